"""Constant folding: precomputes every tensor of a static graph that does not depend on an input."""

from collections.abc import Mapping

import cv2
import numpy as np
import onnx
from onnx import helper, numpy_helper, shape_inference
from onnx.reference import ReferenceEvaluator

from ...arrays import Array

_INTERPOLATIONS = {b"linear": cv2.INTER_LINEAR, b"cubic": cv2.INTER_CUBIC}
_MAX_SHAPE_LENGTH = 16


def folded(model: onnx.ModelProto) -> onnx.ModelProto:
    """A copy of `model` in which shapes and position embeddings are constants, and every tensor has a type.

    TensorRT lacks the cubic resize that position embeddings need. Folding here also leaves less for an old
    version to get wrong.
    """
    graph, opset = model.graph, model.opset_import[0].version
    constants = {tensor.name: numpy_helper.to_array(tensor) for tensor in graph.initializer}
    types = {entry.name: entry.type for entry in graph.input}
    nodes = []
    for node in graph.node:
        if node.op_type == "Shape" and node.input[0] in types:
            shape = [side.dim_value for side in types[node.input[0]].tensor_type.shape.dim]
            stand_in = {node.input[0]: np.broadcast_to(np.float32(0), shape)}
            constants.update(_evaluate(node, stand_in, opset))
        elif not any(name in types for name in node.input):
            constants.update(_evaluate(node, constants, opset))
        else:
            types.update(_output_types(node, types, constants, model))
            nodes.append(node)
    used = sorted({name for node in nodes for name in node.input} & constants.keys())
    described = {name: helper.make_value_info(name, kind) for name, kind in types.items()}
    static = helper.make_graph(
        nodes,
        graph.name,
        [described.pop(entry.name) for entry in graph.input],
        [described.pop(entry.name) for entry in graph.output],
        [numpy_helper.from_array(constants[name], name) for name in used],
        value_info=list(described.values()),
    )
    return helper.make_model(static, opset_imports=model.opset_import, ir_version=model.ir_version)


def _evaluate(node: onnx.NodeProto, constants: Mapping[str, Array], opset: int) -> dict[str, Array]:
    inputs = {name: constants[name] for name in node.input if name}
    if node.op_type == "Resize":
        return {node.output[0]: _resize(node, inputs[node.input[0]], inputs[node.input[3]])}
    graph = helper.make_graph(
        [node],
        "fold",
        [onnx.ValueInfoProto(name=name) for name in inputs],
        [onnx.ValueInfoProto(name=name) for name in node.output],
    )
    results = ReferenceEvaluator(graph, opsets={"": opset}).run(None, inputs)
    return {name: np.asarray(value) for name, value in zip(node.output, results, strict=True)}


def _resize(node: onnx.NodeProto, planes: Array, shape: Array) -> Array:
    """Resize with OpenCV, which samples as torch does. ONNX's own evaluator would take minutes."""
    (mode,) = (entry.s for entry in node.attribute if entry.name == "mode")
    size = (int(shape[-1]), int(shape[-2]))
    return np.stack([cv2.resize(plane, size, interpolation=_INTERPOLATIONS[mode]) for plane in planes[0]])[
        None
    ]


def _output_types(
    node: onnx.NodeProto,
    types: Mapping[str, onnx.TypeProto],
    constants: Mapping[str, Array],
    model: onnx.ModelProto,
) -> dict[str, onnx.TypeProto]:
    known = {name: constants[name] for name in node.input if name in constants}
    input_types = {name: types[name] for name in node.input if name in types} | {
        name: helper.make_tensor_type_proto(helper.np_dtype_to_tensor_dtype(value.dtype), value.shape)
        for name, value in known.items()
    }
    shapes = {
        name: numpy_helper.from_array(value, name)
        for name, value in known.items()
        if value.size <= _MAX_SHAPE_LENGTH
    }
    schema = onnx.defs.get_schema(node.op_type, model.opset_import[0].version)
    return shape_inference.infer_node_outputs(
        schema, node, input_types, shapes, opset_imports=list(model.opset_import)
    )
