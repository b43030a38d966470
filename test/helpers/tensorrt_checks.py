"""What every kind of model must satisfy for TensorRT."""

import onnx
import pytest
from doubles.fp16_on_cpu import fp16_session
from support import difference, run

from depth_estimation_ros import Camera
from depth_estimation_ros.inference.gpu.tensorrt_builder import engine_graph
from depth_estimation_ros.inference.model_file import ModelFile

# Supported since before 10.3, by docs/operators.md of onnx/onnx-tensorrt at its 10.1 release.
OPSETS = range(9, 21)
OPERATORS = {
    *("Add", "Sub", "Mul", "Div", "Neg", "Reciprocal", "Sqrt", "Pow", "Exp", "Log", "Sin", "Cos", "Erf"),
    *("Clip", "Min", "Max", "Greater", "Relu", "Sigmoid", "Tanh", "Softmax", "ArgMax"),
    *("Conv", "ConvTranspose", "MatMul", "Gemm", "MaxPool", "AveragePool", "ReduceMean", "Resize"),
    *("BatchNormalization", "LayerNormalization", "Cast", "Identity", "Concat", "Gather", "Slice", "Split"),
    *("Reshape", "Transpose", "Squeeze", "Unsqueeze", "Expand", "DepthToSpace"),
}
CONSTANT_AFTER_FIRST_INPUT = ("ReduceMean", "Slice", "Squeeze", "Unsqueeze", "Reshape", "Resize", "Expand")


def assert_fits_10_3(model):
    onnx.checker.check_model(model, full_check=True)
    assert [(entry.domain, entry.version in OPSETS) for entry in model.opset_import] == [("", True)]
    assert {node.op_type for node in model.graph.node} - OPERATORS == set()
    constants = {tensor.name for tensor in model.graph.initializer} | {""}
    for node in model.graph.node:
        attributes = {entry.name: onnx.helper.get_attribute_value(entry) for entry in node.attribute}
        assert "image" not in node.input or node.op_type == "Cast"
        assert node.op_type not in CONSTANT_AFTER_FIRST_INPUT or set(node.input[1:]) <= constants
        assert node.op_type != "LayerNormalization" or len(node.output) == 1
        if node.op_type == "Resize":
            assert attributes["mode"] in (b"linear", b"nearest")
            assert not attributes.get("antialias")


def assert_builds(path, camera_size, precision, folder):
    pytest.importorskip("tensorrt_rtx")
    model = ModelFile.open(path)
    size = model.metadata.framing(
        Camera.from_fov(*map(int, camera_size.split("x")), 60), "balanced"
    ).input_size
    graph = engine_graph(model, size, precision == "fp16")
    assert_fits_10_3(graph)
    options = ("--model", path, "--camera-size", camera_size, "--precision", precision)
    result = run("engine", *options, "--no-verify", "--out", folder / "model.engine")
    assert result.exit_code == 0, result.output
    assert "{}x{}".format(*size) in result.output
    weights = sum(len(tensor.raw_data) for tensor in graph.graph.initializer)
    assert (folder / "model.engine").stat().st_size > 0.8 * weights


def assert_fp16_agrees(model, frames, quality="balanced"):
    size = model.metadata.framing(frames[0].camera, quality).input_size
    full, half = (fp16_session(engine_graph(model, size, fp16_body)) for fp16_body in (False, True))
    for frame in frames:
        for mount in {None, frame.mount if "plane" in model.inputs else None}:
            inputs = model.feed(frame.image, model.metadata.framing(frame.camera, quality), mount)
            error = difference(half.run(["depth"], inputs)[0], full.run(["depth"], inputs)[0])
            assert 1e-6 < error < 0.003
