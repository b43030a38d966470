"""Writes a graph's int8 matrix products as 1x1 convolutions, which compute the same sums.

On x86 without VNNI, OpenVINO has a fast int8 kernel for convolutions, but multiplies int8 matrices no faster
than float ones.
"""

from dataclasses import replace

import numpy as np
import onnx
from onnx import helper, numpy_helper

from ...arrays import Array
from .static import Int8Plan, Weight, stored_weights


def convolve_products(graph: onnx.GraphProto, plan: Int8Plan) -> Int8Plan:
    """Change a model file's graph in place, and return the plan that suits it then."""
    weights, ranges = stored_weights(graph), dict(plan.activation_ranges)
    nodes: list[onnx.NodeProto] = []
    constants: dict[str, Array] = {}
    for node in graph.node:
        if node.op_type != "MatMul" or node.input[0] not in ranges or node.input[1] not in weights:
            nodes.append(node)
            continue
        source, weight = node.input[0], weights[node.input[1]]
        planes = f"{source}.planes"
        if planes not in ranges:
            ranges[planes] = ranges[source]
            nodes += _to_planes(source, planes, len(weight.counts), constants)
        nodes += _convolution(source, planes, weight, node.output[0], constants)
    graph.ClearField("node")
    graph.node.extend(nodes)
    graph.initializer.extend(numpy_helper.from_array(value, name) for name, value in constants.items())
    return replace(plan, activation_ranges=ranges)


def _to_planes(source: str, planes: str, channels: int, constants: dict[str, Array]) -> list[onnx.NodeProto]:
    """The rows of `source` become the pixels of a picture that is one pixel high."""
    constants[f"{planes}.shape"] = np.array([1, 1, -1, channels], np.int64)
    return [
        helper.make_node("Reshape", [source, f"{planes}.shape"], [f"{planes}.pixels"]),
        helper.make_node("Transpose", [f"{planes}.pixels"], [planes], perm=[0, 3, 1, 2]),
    ]


def _convolution(
    source: str, planes: str, weight: Weight, result: str, constants: dict[str, Array]
) -> list[onnx.NodeProto]:
    counts, scales, width, filters, maps, pixels, rows, shape = (
        f"{result}.{part}"
        for part in ("kernel", "kernel_scales", "width", "filters", "maps", "pixels", "rows", "shape")
    )
    constants[counts], constants[scales] = weight.counts.T[:, :, None, None], weight.scales
    constants[width] = np.array([len(weight.scales)], np.int64)
    return [
        helper.make_node("DequantizeLinear", [counts, scales], [filters], axis=0),
        helper.make_node("Conv", [planes, filters], [maps]),
        helper.make_node("Transpose", [maps], [pixels], perm=[0, 2, 3, 1]),
        helper.make_node("Shape", [source], [rows], end=-1),
        helper.make_node("Concat", [rows, width], [shape], axis=0),
        helper.make_node("Reshape", [pixels, shape], [result]),
    ]
