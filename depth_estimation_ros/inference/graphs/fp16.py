"""Converts a graph's body, which is its large layers and everything between them, to fp16.

The geometry before the body, and the conversion to metres after it, stay in float32.
"""

import math

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

from .static import MIN_LARGE_WEIGHTS

_WEIGHTED = ("Conv", "ConvTranspose", "MatMul", "Gemm")


def body_nodes(graph: onnx.GraphProto) -> set[str]:
    """The names of the large layers, and of all nodes on a path from one to another."""
    sizes = {tensor.name: math.prod(tensor.dims) for tensor in graph.initializer}
    large = {
        node.name
        for node in graph.node
        if node.op_type in _WEIGHTED and sizes.get(node.input[1], 0) >= MIN_LARGE_WEIGHTS
    }
    after: set[str] = set()
    for node in graph.node:
        if node.name in large or after.intersection(node.input):
            after.update(node.output)
    before: set[str] = set()
    body = set()
    for node in reversed(graph.node):
        if node.name in large or before.intersection(node.output):
            before.update(node.input)
            if node.output[0] in after and node.op_type != "Cast":
                body.add(node.name)
    return body


def with_fp16_body(model: onnx.ModelProto) -> onnx.ModelProto:
    """`model` must come from `folded`, which records the type of every tensor."""
    graph = model.graph
    body = body_nodes(graph)
    constants = {tensor.name: tensor for tensor in graph.initializer}
    floats = {name for name, tensor in constants.items() if tensor.data_type == TensorProto.FLOAT} | {
        entry.name
        for entry in (*graph.input, *graph.value_info, *graph.output)
        if entry.type.tensor_type.elem_type == TensorProto.FLOAT
    }
    available = {*constants, *(entry.name for entry in graph.input)}
    nodes = []

    def provide(name: str, in_fp16: bool) -> str:
        """The name of this tensor in the wanted precision. It is converted the first time it is needed."""
        wanted, other = (_fp16_name(name), name) if in_fp16 else (name, _fp16_name(name))
        if wanted not in available:
            available.add(wanted)
            if name in constants:
                limit = np.finfo(np.float16).max
                values = numpy_helper.to_array(constants[name]).clip(-limit, limit).astype(np.float16)
                constants[wanted] = numpy_helper.from_array(np.asarray(values), wanted)
            else:
                kind = TensorProto.FLOAT16 if in_fp16 else TensorProto.FLOAT
                nodes.append(helper.make_node("Cast", [other], [wanted], f"{wanted}.cast", to=kind))
        return wanted

    for node in graph.node:
        in_fp16 = node.name in body
        for position, name in enumerate(node.input):
            if name in floats:
                is_scale = node.op_type == "Resize" and position > 0  # always float32 in ONNX
                node.input[position] = provide(name, in_fp16 and not is_scale)
        node.output[:] = [_fp16_name(name) if in_fp16 and name in floats else name for name in node.output]
        available.update(node.output)
        nodes.append(node)
    for entry in graph.output:
        provide(entry.name, False)
    used = sorted({name for node in nodes for name in node.input} & constants.keys())
    mixed = helper.make_graph(nodes, graph.name, graph.input, graph.output, [constants[n] for n in used])
    return helper.make_model(mixed, opset_imports=model.opset_import, ir_version=model.ir_version)


def _fp16_name(name: str) -> str:
    return f"{name}.fp16"
