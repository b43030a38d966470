"""ONNX Runtime aborts, on a machine that passes for ARM. Whatever could be ended runs in its own process."""

import os
import platform
import subprocess
import sys

import numpy as np
import pytest
from support import BIN, ROOT

from depth_estimation_ros import Camera, DepthEstimator
from depth_estimation_ros.inference.backends import Request, load_runner
from depth_estimation_ros.inference.cpu import abort_guard
from depth_estimation_ros.inference.model_file import ModelFile
from depth_estimation_ros.inference.verification import Reference
from depth_estimation_ros.settings import Settings

DOUBLES = ROOT / "test" / "doubles"
ESTIMATE_THRICE = """
import sys, numpy as np
from depth_estimation_ros import Camera, DepthEstimator, InputError
estimator = DepthEstimator(sys.argv[1], backend=sys.argv[2])
image = np.random.default_rng(0).integers(0, 256, (48, 64, 3), np.uint8)
for _ in range(3):
    try:
        estimator.estimate(image, Camera.from_fov(64, 48, 60))
        print(estimator.network.description)
    except InputError as error:
        print("refused:", error)
"""
CHECK_A_RUNNER = """
import sys
from depth_estimation_ros.inference.backends import Request, load_runner
from depth_estimation_ros.inference.model_file import ModelFile
from depth_estimation_ros.inference.verification import Reference
from depth_estimation_ros.settings import Settings
request = Request(ModelFile.open(sys.argv[1]), (64, 48), Settings(), lambda _: None)
reference = Reference(request)
print("onnxruntime" in sys.modules)
print(reference.compare(load_runner([sys.argv[2]], request)))
"""


@pytest.fixture
def arm(monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(DOUBLES / "arm"), prepend=os.pathsep)
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")


@pytest.fixture
def aborts(arm, monkeypatch, tmp_path):
    """Makes ONNX Runtime abort in child processes. Returns a function that counts the aborts."""
    log = tmp_path / "aborts"
    log.touch()
    monkeypatch.setenv("PYTHONPATH", str(DOUBLES / "aborting"), prepend=os.pathsep)
    monkeypatch.setenv("FAKE_ONNXRUNTIME_LOG", str(log))
    monkeypatch.setenv("FAKE_ONNXRUNTIME_ABORTS", "session")
    return lambda: len(log.read_text().splitlines())


def printed_by(script, *arguments):
    return subprocess.check_output([sys.executable, "-c", script, *arguments], text=True).splitlines()


@pytest.mark.parametrize(("moment", "backend"), [("import", "auto"), ("session", "onnxruntime")])
def test_an_abort_becomes_an_error_with_the_remedy(aborts, small_model, monkeypatch, moment, backend):
    monkeypatch.setenv("FAKE_ONNXRUNTIME_ABORTS", moment)
    first, *later = printed_by(ESTIMATE_THRICE, small_model, backend)
    assert "ONNX Runtime ended with signal 6 (stl_vector.h: Assertion failed.)" in first
    assert "sudo nvpmodel" in first
    assert f"{sys.executable} -m pip install openvino" in first
    assert later == [first, first]
    assert aborts() == 1


@pytest.mark.slow
def test_openvino_takes_over_as_the_message_promises(aborts, small_model, monkeypatch):
    monkeypatch.setenv("FAKE_ARM_HAS_OPENVINO", "1")
    assert printed_by(ESTIMATE_THRICE, small_model, "auto")[-1].startswith("openvino fp32")
    assert printed_by(CHECK_A_RUNNER, small_model, "openvino") == ["False", "within 0.00% of the CPU"]
    assert aborts() == 2


@pytest.mark.slow
def test_on_arm_the_reference_is_right_and_leaves_onnxruntime_unloaded(arm, small_model):
    assert printed_by(CHECK_A_RUNNER, small_model, "onnxruntime") == ["False", "within 0.00% of the CPU"]


def test_x86_starts_no_child(small_model, monkeypatch):
    monkeypatch.setattr(platform, "machine", lambda: "x86_64")
    monkeypatch.setattr(abort_guard, "call_in_child", lambda *_: pytest.fail("a child was started"))
    monkeypatch.setitem(sys.modules, "openvino", None)
    abort_guard._trial_failure.cache_clear()
    request = Request(ModelFile.open(small_model), (64, 48), Settings())
    assert Reference(request).compare(load_runner(["onnxruntime"], request)).passes
    image = np.random.default_rng(0).integers(0, 256, (48, 64, 3), np.uint8)
    DepthEstimator(small_model, backend="onnxruntime").estimate(image, Camera.from_fov(64, 48, 60))


@pytest.mark.slow
def test_the_engine_command_says_what_to_do_and_blames_no_engine(aborts, gpu, small_model, cache):
    builds = gpu()
    # The stand-in TensorRT imports ONNX Runtime, so only a session may abort.
    command = [BIN / "mono-depth", "engine", "--model", small_model, "--camera-size", "640x480"]
    result = subprocess.run(command, capture_output=True, text=True)
    assert result.returncode == 1
    assert "sudo nvpmodel" in result.stderr
    assert builds() == []
    assert not list(cache.glob("*.entry"))


@pytest.mark.slow
@pytest.mark.parametrize(("backend", "children"), [("tensorrt", 1), ("auto", 2)])
def test_the_node_survives_and_says_what_to_do(client, aborts, gpu, small_model, photo, backend, children):
    def send():
        return client.send_frame(photo.image, photo.camera)[0]

    gpu()
    client.run(model=str(small_model), backend=backend)
    assert "sudo nvpmodel" in client.status("float32 reference", send)["backend"]
    assert "sudo nvpmodel" in client.log
    assert client.stays_silent(send)
    assert client.set(max_range=4.0).successful
    assert aborts() == children
    assert client.stop_node() == 0
