"""Depth Anything V2, as its real architecture with seeded weights, saved to a folder."""

import json
import shutil

import numpy as np
import pytest
import torch
from doubles.fp16_on_cpu import fp16_session
from safetensors.torch import load_file, save_file
from support import difference, run
from tensorrt_checks import assert_builds, assert_fp16_agrees

from depth_estimation_ros import DepthEstimator
from depth_estimation_ros.inference.gpu.tensorrt_builder import engine_graph
from depth_estimation_ros.inference.model_file import ModelFile
from depth_estimation_training.export.depth_anything import names_a_checkpoint


@pytest.fixture(scope="module")
def small(tmp_path_factory):
    from transformers import DepthAnythingConfig, DepthAnythingForDepthEstimation

    torch.manual_seed(0)
    network = DepthAnythingForDepthEstimation(
        DepthAnythingConfig(depth_estimation_type="metric", max_depth=20)
    )
    with torch.no_grad():
        # As initialised, it gives 10 m everywhere, and any export would agree with that.
        for layer in (*network.neck.modules(), *network.head.modules()):
            if isinstance(layer, torch.nn.Conv2d | torch.nn.ConvTranspose2d):
                torch.nn.init.kaiming_normal_(layer.weight, nonlinearity="linear")
        network.backbone.embeddings.position_embeddings.mul_(20)
        network.head.conv3.weight.mul_(0.3)
        network.head.conv3.bias.fill_(-2)
    folder = tmp_path_factory.mktemp("small")
    network.eval().save_pretrained(folder)
    result = run("export", folder, "--out", folder / "small.onnx")
    assert "Apache-2.0" in result.output
    return network, folder


@pytest.mark.slow
@pytest.mark.parametrize("backend", ["openvino", "onnxruntime", "graph for TensorRT"])
def test_the_export_computes_what_transformers_does(small, photo, backend):
    network, folder = small
    model = ModelFile.open(folder / "small.onnx")
    image = photo.image[:112, 200:354]
    pixels = (image / 255 - (0.485, 0.456, 0.406)) / (0.229, 0.224, 0.225)
    with torch.no_grad():
        expected = network(torch.from_numpy(pixels).float().permute(2, 0, 1)[None]).predicted_depth[0].numpy()
    expected = 1 / (1 / expected).reshape(56, 2, 77, 2).mean((1, 3))
    inputs = {"image": np.ascontiguousarray(image[None])}
    if backend == "graph for TensorRT":
        (depth,) = fp16_session(engine_graph(model, (154, 112), fp16_body=False)).run(None, inputs)
    else:
        depth = DepthEstimator(model.path, backend=backend).network.runner((154, 112))(inputs)["depth"]
    assert expected.std() > 0.05 * expected.mean()
    assert difference(depth[0], expected) < 1e-4


@pytest.mark.slow
def test_it_builds_with_tensorrt(small, tmp_path):
    assert_builds(small[1] / "small.onnx", "640x480", "fp16", tmp_path)


@pytest.mark.slow
def test_half_precision_agrees(small, photo):
    assert_fp16_agrees(ModelFile.open(small[1] / "small.onnx"), [photo], "fast")


@pytest.mark.slow
def test_the_node_runs_it_and_gives_no_obstacles_before_it_has_a_scale(small, client, photo):
    client.run(model=str(small[1] / "small.onnx"), quality="fast", mount_height=1.0)
    client.subscribe("depth/obstacles")
    assert client.answer(photo.image, photo.camera)["depth/image"].width == 640
    status = client.status("needs to see the floor", lambda: client.send_frame(photo.image, photo.camera))
    assert "ignores the lens" in status["message"]
    assert not client.received["depth/obstacles"]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("change", "reason"),
    [({"depth_estimation_type": "relative"}, "not metres"), ({"model_type": "resnet"}, "is a resnet model")],
)
def test_other_checkpoints_are_refused(small, tmp_path, change, reason):
    config = json.loads((small[1] / "config.json").read_text())
    (tmp_path / "config.json").write_text(json.dumps(config | change))
    result = run("export", tmp_path, "--out", tmp_path / "other.onnx")
    assert reason in result.output
    assert not (tmp_path / "other.onnx").exists()


@pytest.mark.slow
def test_missing_weights_are_never_left_random(small, tmp_path):
    shutil.copy(small[1] / "config.json", tmp_path)
    weights = load_file(small[1] / "model.safetensors")
    del weights["head.conv2.weight"]
    save_file(weights, tmp_path / "model.safetensors")
    assert "head.conv2.weight" in run("export", tmp_path, "--out", tmp_path / "a.onnx").output
    assert not (tmp_path / "a.onnx").exists()


def test_a_mistyped_run_is_not_looked_up_on_the_hub():
    assert names_a_checkpoint("depth-anything/Depth-Anything-V2-Metric-Outdoor-Large-hf")
    assert not names_a_checkpoint("runs/secret_warehouse")
