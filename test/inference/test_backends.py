import os
import subprocess
import sys
from dataclasses import replace

import numpy as np
import onnx
import pytest
from support import difference

from depth_estimation_ros import DepthEstimator, InputError
from depth_estimation_ros.inference.cpu import int8, openvino_runner
from depth_estimation_ros.inference.graphs.splitting import head_input, split
from depth_estimation_ros.inference.graphs.static import static_graph
from depth_estimation_ros.inference.model_file import EMBEDDED, ModelFile
from depth_estimation_ros.inference.runtime_imports import import_onnxruntime


@pytest.mark.parametrize("without_vnni", [False, pytest.param(True, marks=pytest.mark.slow)])
@pytest.mark.parametrize("backend", ["openvino", "onnxruntime"])
def test_int8_agrees_with_the_file_in_float(photo, backend, without_vnni, monkeypatch):
    if without_vnni:
        monkeypatch.setattr(int8, "_products_may_saturate", lambda: True)
    network = DepthEstimator(backend=backend).network
    framing = network.model.metadata.framing(photo.camera, "balanced")
    runtime = import_onnxruntime()
    options = runtime.SessionOptions()
    options.graph_optimization_level = runtime.GraphOptimizationLevel.ORT_DISABLE_ALL
    plain = runtime.InferenceSession(str(EMBEDDED), options)
    (expected,) = plain.run(["depth"], network.model.feed(photo.image, framing, photo.mount))
    assert difference(network(photo.image, photo.camera, photo.mount, "balanced").depth, expected[0]) < 0.02
    assert network.description.startswith(f"{backend} int8")


def test_auto_falls_back_and_a_named_back_end_does_not(photo, monkeypatch):
    monkeypatch.setattr(openvino_runner, "shared_core", lambda: 1 / 0)
    automatic = DepthEstimator()
    automatic.estimate(photo.image, photo.camera)
    assert automatic.network.description.startswith("onnxruntime")
    with pytest.raises(InputError, match="openvino failed"):
        DepthEstimator(backend="openvino").estimate(photo.image, photo.camera)


def test_output_that_is_not_finite_fails_the_frame(photo, tmp_path):
    model = ModelFile.open().graph()
    (bias,) = (tensor for tensor in model.graph.initializer if tensor.name == "head.scores.bias")
    bias.CopyFrom(onnx.numpy_helper.from_array(np.full(bias.dims, np.nan, np.float32), bias.name))
    onnx.save(model, tmp_path / "broken.onnx")
    with pytest.raises(InputError, match="not finite"):
        DepthEstimator(tmp_path / "broken.onnx", backend="onnxruntime").estimate(photo.image, photo.camera)


@pytest.mark.slow
def test_the_runtimes_write_no_ids_and_need_no_torch(tmp_path):
    script = """
import sys, numpy as np
from depth_estimation_ros import Camera, DepthEstimator
image = np.random.default_rng(0).integers(0, 256, (48, 64, 3), np.uint8)
for backend in ("openvino", "onnxruntime"):
    DepthEstimator(backend=backend).estimate(image, Camera.from_fov(64, 48, 60))
assert not {"torch", "rclpy", "openvino_telemetry"} & set(sys.modules)
"""
    # Both runtimes keep quiet by themselves when they find CI's variables, which would hide a leak.
    subprocess.run(
        [sys.executable, "-c", script], env={"HOME": str(tmp_path), "PATH": os.environ["PATH"]}, check=True
    )
    (entries,) = tmp_path.glob("*/*")
    assert [entries.parent] == list(tmp_path.iterdir())
    assert entries == tmp_path / ".cache/depth_estimation_ros"
    assert {path.suffix for path in entries.iterdir()} == {".entry"}


def test_fp32_turns_int8_off(photo):
    estimator = DepthEstimator(precision="fp32", quality="fast")
    estimator.estimate(photo.image, photo.camera)
    assert " fp32" in estimator.network.description


@pytest.mark.slow
def test_layers_that_int8_spoils_are_left_in_float(photo):
    from depth_estimation_training.export.quantization import trustworthy_ranges

    model = ModelFile.open()
    feeds = [model.feed(photo.image, model.metadata.framing(photo.camera, "fast"), photo.mount)]
    ranges = model.metadata.activation_ranges
    assert trustworthy_ranges(model, feeds) == ranges
    coarse = next(node.input[0] for node in model.graph().graph.node if node.op_type == "Conv")
    spoilt = replace(model.metadata, activation_ranges={coarse: None} | ranges | {coarse: (-1e4, 1e4)})
    kept = trustworthy_ranges(replace(model, metadata=spoilt), feeds)
    assert coarse not in kept
    assert len(kept) > 0.7 * len(ranges)


@pytest.mark.slow
def test_the_head_keeps_its_precision_when_the_body_is_in_bfloat16(photo):
    network = DepthEstimator(backend="openvino").network
    depth = network(photo.image, photo.camera, None, "fast").depth
    assert len(np.unique(depth)) > 0.9 * depth.size


@pytest.mark.slow
def test_the_two_parts_of_a_split_graph_give_what_the_whole_does(photo):
    model = ModelFile.open()
    framing = model.metadata.framing(photo.camera, "fast")
    whole, feed = (
        static_graph(model.graph(), framing.input_size),
        model.feed(photo.image, framing, photo.mount),
    )
    boundary = head_input(whole.graph)

    def run(graph, given):
        session = import_onnxruntime().InferenceSession(graph.SerializeToString())
        return session.run(None, {entry.name: given[entry.name] for entry in graph.graph.input})

    body, head = split(whole, boundary)
    assert np.allclose(run(head, feed | {boundary: run(body, feed)[0]}), run(whole, feed), atol=1e-3)
