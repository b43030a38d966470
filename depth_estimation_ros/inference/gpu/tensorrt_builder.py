"""Builds a TensorRT engine from a model file."""

from typing import Any

import onnx

from ...errors import InputError
from ..child_process import CrashError, call_in_child
from ..graphs.folding import folded
from ..graphs.fp16 import body_nodes, with_fp16_body
from ..graphs.static import static_graph
from ..model_file import ModelFile
from ..runtime_imports import import_tensorrt, release_of, tensorrt_logger

# From this release on, TensorRT fully supports strong typing, which takes each precision from the graph.
_FIRST_FULLY_TYPED = (10, 12)


def build_engine(model: ModelFile, size: tuple[int, int], precision: str) -> bytes:
    """Build in a child process, which can be stopped at any time, crashes alone, and frees all its memory."""
    try:
        return call_in_child(_build_here, model, size, precision)
    except CrashError as crash:
        raise InputError(f"TensorRT's builder {crash}. Free some memory, or add swap.") from None


def engine_graph(model: ModelFile, size: tuple[int, int], fp16_body: bool) -> onnx.ModelProto:
    """The graph that TensorRT is given."""
    graph = folded(static_graph(model.graph(), size))
    for index, node in enumerate(graph.graph.node):
        node.name = f"{node.op_type}_{index}"  # layers are looked up by name, so names must be unique
    return with_fp16_body(graph) if fp16_body else graph


def _build_here(model: ModelFile, size: tuple[int, int], precision: str) -> bytes:
    trt = import_tensorrt()
    is_typed = trt.__name__ == "tensorrt_rtx" or release_of(trt) >= _FIRST_FULLY_TYPED
    graph = engine_graph(model, size, fp16_body=is_typed and precision == "fp16")
    builder = trt.Builder(tensorrt_logger())
    network = builder.create_network(is_typed << int(trt.NetworkDefinitionCreationFlag.STRONGLY_TYPED))
    parser = trt.OnnxParser(network, tensorrt_logger())
    if not parser.parse(graph.SerializeToString()):
        raise InputError(f"TensorRT cannot read the model: {parser.get_error(0)}. Try another back end.")
    config = builder.create_builder_config()
    # TF32 has the same 10-bit mantissa as fp16, which is too coarse for the conversion to metres.
    config.clear_flag(trt.BuilderFlag.TF32)
    if precision == "fp16" and not is_typed:
        _allow_fp16_in_body(trt, network, config, graph.graph)
    plan = builder.build_serialized_network(network, config)
    if plan is None:
        raise InputError("TensorRT could not build the engine. Free some memory, or try another back end.")
    return bytes(plan)


def _allow_fp16_in_body(trt: Any, network: Any, config: Any, graph: onnx.GraphProto) -> None:
    """Without strong typing, allow fp16 everywhere, then ask for float32 on each layer outside the body."""
    config.set_flag(trt.BuilderFlag.FP16)
    config.set_flag(trt.BuilderFlag.PREFER_PRECISION_CONSTRAINTS)
    in_fp32 = {node.name for node in graph.node if node.op_type != "Cast"} - body_nodes(graph)
    for index in range(network.num_layers):
        layer = network.get_layer(index)
        if layer.name in in_fp32 and layer.get_output(0).dtype == trt.float32:
            layer.precision = trt.float32
            layer.set_output_type(0, trt.float32)
