"""The command, the runner and the node, on NVIDIA's real CUDA bindings over the stand-ins in doubles/."""

import subprocess
import sys
from pathlib import Path

import pytest
from support import BIN, difference

from depth_estimation_ros import DepthEstimator


def engine(model, *options):
    command = [BIN / "mono-depth", "engine", "--model", model, "--camera-size", "640x480", *options]
    return subprocess.run(command, capture_output=True, text=True)


def python(script, *arguments):
    result = subprocess.run([sys.executable, "-c", script, *arguments], capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    assert "Exception" not in result.stderr
    return result.stdout


ESTIMATE = """
import ctypes, gc, sys, numpy as np
from depth_estimation_ros import *
cuda = ctypes.CDLL("libcuda.so.1")
images = np.random.default_rng(0).integers(0, 256, (2, 96, 128, 3), np.uint8)
camera = Camera.from_fov(128, 96, 60)
estimator = DepthEstimator(sys.argv[1], **dict(zip(sys.argv[2::2], sys.argv[3::2])))
try:
    frames = [estimator.estimate(image, camera) for image in images]
except InputError as error:
    print("refused", error)
else:
    cpu = DepthEstimator(sys.argv[1], backend="onnxruntime")
    for image, frame in zip(images, frames):
        assert np.nanmean(abs(frame.depth / cpu.estimate(image, camera).depth - 1)) < 0.003
    print(estimator.network.description, "graphed" * bool(cuda.fake_graph_launches()))
del estimator
gc.collect()
assert cuda.fake_live_allocations() == 0
assert "torch" not in sys.modules
"""


@pytest.mark.slow
def test_the_command_builds_what_the_estimator_then_uses(gpu, small_model):
    builds = gpu()
    assert "fp16 on Stand-in GPU, within" in engine(small_model).stdout
    printed = python(ESTIMATE, small_model)
    assert printed.startswith("tensorrt 11.0.0 fp16")
    assert "graphed" in printed
    assert [(build["precision"], build["typed"]) for build in builds()] == [("fp16", True)]


@pytest.mark.slow
def test_an_old_tensorrt_gets_the_flag_and_keeps_the_head_exact(gpu, small_model):
    builds = gpu(version="10.3.0")
    assert engine(small_model).returncode == 0
    (build,) = builds()
    assert (build["precision"], build["typed"]) == ("fp16", False)
    assert build["exact"] == ["Transpose_1", "Conv_4", "Exp_5", "Squeeze_6"]


@pytest.mark.slow
def test_a_builder_that_crashes_gives_way_to_fp32(gpu, small_model):
    gpu(fp16="crash")
    result = engine(small_model)
    assert "signal 9" in result.stderr
    assert "fp32 on" in result.stdout


@pytest.mark.slow
def test_refused_engines_write_no_file_and_only_auto_goes_on(gpu, small_model, tmp_path):
    gpu(fp16="nan", fp32="wrong")
    result = engine(small_model, "--out", tmp_path / "a.engine")
    assert result.returncode == 1
    assert "off by 3.00%" in result.stderr
    assert not (tmp_path / "a.engine").exists()
    assert python(ESTIMATE, small_model, "backend", "tensorrt").startswith("refused")
    assert "Falling back to the CPU" in python(ESTIMATE, small_model)


@pytest.mark.slow
def test_an_engine_that_was_only_built_is_verified_when_loaded(gpu, small_model, tmp_path):
    gpu(fp16="wrong")
    assert engine(small_model, "--no-verify", "--out", tmp_path / "a.engine").returncode == 0
    named = ("backend", "tensorrt", "engine", tmp_path / "a.engine")
    assert "is refused: depth is off by" in python(ESTIMATE, small_model, *named)
    assert "takes 128x96, not 64x48" in python(ESTIMATE, small_model, *named, "quality", "fast")


@pytest.mark.parametrize(
    ("function", "outcome"),
    [
        ("cuMemAlloc", "cuMemAlloc gave CUDA_ERROR_OUT_OF_MEMORY"),
        ("cuGraphLaunch", "cuGraphLaunch gave"),
        ("cuLaunchHostFunc", "could not run the engine"),
        ("cuGraphInstantiateWithFlags", "without a CUDA graph"),
    ],
)
@pytest.mark.slow
def test_a_failing_cuda_call_is_named_and_leaks_nothing(gpu, small_model, monkeypatch, function, outcome):
    gpu()
    monkeypatch.setenv("FAKE_CUDA_FAILS", function)
    assert outcome in python(ESTIMATE, small_model, "backend", "tensorrt")


@pytest.mark.slow
def test_the_node_answers_from_the_cpu_while_it_builds(client, gpu, small_model, photo, tmp_path):
    from node_driver import floats

    gpu(gate=str(tmp_path / "go"))
    client.run(model=str(small_model))
    send = lambda: client.send_frame(photo.image, photo.camera)  # noqa: E731
    assert "tensorrt" not in client.status("Building a fp16", send)["backend"]
    before = floats(client.answer(photo.image, photo.camera)["depth/image"])
    (tmp_path / "go").touch()
    client.status("fp16 on Stand-in GPU", send)
    after = floats(client.answer(photo.image, photo.camera)["depth/image"])
    assert difference(before, DepthEstimator(small_model).estimate(photo.image, photo.camera).depth) < 1e-5
    assert 0 < difference(after, before) < 0.003


@pytest.mark.slow
def test_a_named_tensorrt_stays_silent_yet_alive_and_stops_mid_build(
    client, gpu, small_model, photo, tmp_path
):
    builds = gpu(gate=str(tmp_path / "never"))
    client.run(model=str(small_model), backend="tensorrt")
    client.status("Building a fp16", lambda: client.send_frame(photo.image, photo.camera))
    assert client.set(max_range=4.0).successful
    assert client.stays_silent(lambda: client.send_frame(photo.image, photo.camera)[0])
    assert client.spin_until(builds, 30)
    assert client.stop_node() == 0
    status = Path(f"/proc/{builds()[0]['pid']}/status")
    assert client.spin_until(lambda: not status.exists() or "zombie" in status.read_text(), 5)


@pytest.mark.parametrize(("options", "reason"), [("ro", "Read-only"), ("size=4k", "No space")])
@pytest.mark.slow
def test_the_node_uses_an_engine_that_it_cannot_keep(client, gpu, small_model, photo, cache, options, reason):
    on_own_disk = (
        *("unshare", "--map-root-user", "--mount", "sh", "-c"),
        *(f'mount -t tmpfs -o {options} none "$0" && exec "$@"', str(cache.parent)),
    )
    if subprocess.run([*on_own_disk, "true"], capture_output=True).returncode:
        pytest.skip("needs a mount namespace, to make a read-only or full disk")
    gpu()
    client.run(
        model=str(small_model), backend="tensorrt", command=(*on_own_disk, str(BIN / "mono_depth_node"))
    )
    assert client.answer(photo.image, photo.camera)
    assert reason in client.log
    assert "XDG_CACHE_HOME" in client.log
