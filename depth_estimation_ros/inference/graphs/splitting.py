"""Cuts a static graph in two before its head, so that each part can run at its own precision.

`onnx.utils.Extractor` gives the same parts, but it would add 0.8 s to every start with onnx 1.17, and 1.8 s
with 1.14. ROS 2 Humble's numpy allows no newer onnx than 1.17.
"""

from collections.abc import Sequence

import onnx
from onnx import TensorProto, helper

_CHANNELS_LAST = [0, 2, 3, 1]


def head_input(graph: onnx.GraphProto) -> str | None:
    """The name of the tensor at which the head begins, or None if the graph cannot be cut at one tensor.

    It is the feature map that is transposed to channels-last after the last convolution.
    """
    found = None
    for node in reversed(graph.node):
        if node.op_type == "Conv":
            break
        if node.op_type == "Transpose" and any(entry.ints == _CHANNELS_LAST for entry in node.attribute):
            found = node.input[0]
    head = _ancestors(graph, [entry.name for entry in graph.output], found)
    return None if any(node.op_type == "Conv" for node in head) else found


def split(model: onnx.ModelProto, at: str) -> tuple[onnx.ModelProto, onnx.ModelProto]:
    """Return the part that computes the tensor `at`, and the part that reads it. Its shape is left open."""
    graph = model.graph
    boundary = helper.make_tensor_value_info(at, TensorProto.FLOAT, [None] * 4)

    def part(outputs: Sequence[onnx.ValueInfoProto], given: str | None) -> onnx.ModelProto:
        nodes = _ancestors(graph, [entry.name for entry in outputs], given)
        used = {name for node in nodes for name in node.input}
        inputs = [entry for entry in (*graph.input, *([boundary] if given else [])) if entry.name in used]
        tensors = [tensor for tensor in graph.initializer if tensor.name in used]
        piece = helper.make_graph(nodes, graph.name, inputs, outputs, tensors)
        return helper.make_model(piece, opset_imports=model.opset_import, ir_version=model.ir_version)

    return part([boundary], None), part(graph.output, at)


def _ancestors(graph: onnx.GraphProto, outputs: Sequence[str], given: str | None) -> list[onnx.NodeProto]:
    """The nodes that are needed to compute `outputs` when the tensor `given` is already known."""
    needed, nodes = set(outputs), []
    for node in reversed(graph.node):
        if given not in node.output and needed.intersection(node.output):
            nodes.append(node)
            needed.update(node.input)
    return nodes[::-1]
