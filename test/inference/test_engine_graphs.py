"""The graphs that TensorRT is given, and its real builder, with no GPU."""

import ast
import re
import subprocess
import sys
import zipfile

import numpy as np
import pytest
from doubles.fp16_on_cpu import fp16_session
from support import ROOT, difference, run
from tensorrt_checks import assert_builds, assert_fp16_agrees

from depth_estimation_ros import Camera, DepthEstimator, InputError
from depth_estimation_ros.inference.backends import Request, has_gpu
from depth_estimation_ros.inference.gpu.tensorrt_builder import engine_graph
from depth_estimation_ros.inference.model_file import ModelFile
from depth_estimation_ros.inference.verification import Reference
from depth_estimation_ros.recordings.datasets import list_frames
from depth_estimation_ros.settings import Settings

without_gpu = pytest.mark.skipif(has_gpu(), reason="needs a machine with no GPU")


@pytest.mark.parametrize("precision", ["fp16", "fp32"])
@pytest.mark.parametrize("camera_size", ["640x480", "1280x720"])
@pytest.mark.slow
def test_the_embedded_model_builds(camera_size, precision, tmp_path):
    assert_builds("", camera_size, precision, tmp_path)


@pytest.mark.slow
def test_fp16_agrees_on_real_images(data):
    frames = [list_frames(data / name)[1].load() for name in ("nyu_test", "low_camera")]
    assert_fp16_agrees(ModelFile.open(), frames)


@pytest.mark.slow
def test_fp16_passes_the_check_that_engines_face():
    request = Request(ModelFile.open(), (256, 192), Settings())
    session = fp16_session(engine_graph(request.model, request.size, fp16_body=True))
    names = request.model.outputs
    parity = Reference(request).compare(
        lambda inputs: dict(zip(names, session.run(names, inputs), strict=True))
    )
    assert parity.passes
    assert parity.depth_mean < 0.003


@pytest.mark.slow
def test_the_torch_module_in_fp16_agrees(photo):
    import torch

    from depth_estimation_training.networks.from_model_file import inference_network

    model = ModelFile.open()
    framing = model.metadata.framing(photo.camera, "fast")
    inputs = model.feed(photo.image, framing, photo.mount)
    (expected,) = fp16_session(engine_graph(model, framing.input_size, False)).run(["depth"], inputs)
    depth = inference_network(model, "fp16")(**{name: torch.from_numpy(v) for name, v in inputs.items()})[0]
    assert depth.dtype == torch.float32
    assert 0 < difference(depth.numpy(), expected) < 0.003


def tensorrt_names(before_11):
    """Every attribute that our code reads from something that TensorRT made."""
    owners = r"(trt|builder|network|parser|config|layer|runtime|engine|context)\b|import_tensorrt"
    names = set()
    for file in ("gpu/tensorrt_builder.py", "gpu/tensorrt_runner.py", "runtime_imports.py"):
        for definition in ast.parse((ROOT / "depth_estimation_ros/inference" / file).read_text()).body:
            name = getattr(definition, "name", "")
            if name != "import_onnxruntime" and (before_11 or name != "_allow_fp16_in_body"):
                attributes = (node for node in ast.walk(definition) if isinstance(node, ast.Attribute))
                names |= {node.attr for node in attributes if re.match(owners, ast.unparse(node.value))}
    return {name for name in names if not name.startswith("__")} - {"split"}


@pytest.mark.parametrize("version", ["10.3.0", "10.16.1.11", "11.4.0.106"])
@pytest.mark.slow
def test_the_names_that_we_call_are_in_the_bindings(version, tmp_path):
    wheel = ["--python-version", "3.10", "--only-binary", ":all:", "--platform", "manylinux_2_28_x86_64"]
    wheel += ["--platform", "manylinux_2_17_x86_64", f"tensorrt-cu12-bindings=={version}"]
    subprocess.run(
        [sys.executable, "-m", "pip", "download", "-q", "--no-deps", "-d", tmp_path, *wheel], check=True
    )
    with zipfile.ZipFile(next(tmp_path.iterdir())) as files:
        native = files.read("tensorrt_bindings/tensorrt.so")
        python = files.read("tensorrt_bindings/__init__.py").decode()
    names = tensorrt_names(version.startswith("10."))
    assert {"execute_async_v3", "STRONGLY_TYPED", "nptype"} <= names
    # The linker stores a name that ends another only once, so only the end is anchored.
    assert {
        name for name in names if f"{name}\0".encode() not in native and f"def {name}(" not in python
    } == set()


@without_gpu
@pytest.mark.parametrize("backend", ["tensorrt", "torch"])
def test_a_named_gpu_back_end_never_falls_back(backend):
    with pytest.raises(InputError, match=r"No NVIDIA GPU|not installed"):
        DepthEstimator(backend=backend)


@without_gpu
def test_an_engine_is_not_called_verified_without_a_gpu(small_model, cache):
    pytest.importorskip("tensorrt_rtx")
    result = run("engine", "--model", small_model, "--camera-size", "640x480")
    assert result.exit_code == 1
    assert "--no-verify" in result.output
    assert not cache.exists()


@without_gpu
def test_auto_takes_the_cpu_without_a_word(small_model, caplog):
    estimator = DepthEstimator(small_model)
    estimator.estimate(
        np.random.default_rng(0).integers(0, 256, (48, 64), np.uint8), Camera.from_fov(64, 48, 60)
    )
    assert ";" not in estimator.network.description
    assert not caplog.records
