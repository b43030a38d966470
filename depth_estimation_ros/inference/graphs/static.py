"""Turns a model file's graph into a static one, which has a fixed input size and float32 or int8 layers."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass

import numpy as np
import onnx
from onnx import helper, numpy_helper

from ...arrays import Array

# Smaller layers stay in float32: they take little time, and are the most sensitive to rounding.
MIN_LARGE_WEIGHTS = 4000
# Times the largest activation, 255, this still fits in 16 bits.
MAX_PAIR_SUM = 128


@dataclass(frozen=True)
class Int8Plan:
    """A layer runs in int8 if its type is in `operators` and its input has an activation range."""

    activation_ranges: Mapping[str, tuple[float, float]]
    operators: Collection[str]
    # Without VNNI, x86 adds pairs of products in 16 bits, which full-range weights overflow.
    limits_pairs: bool = False

    @property
    def precision(self) -> str:
        return "int8" if self.activation_ranges else "fp32"


def static_graph(
    model: onnx.ModelProto, size: tuple[int, int], plan: Int8Plan | None = None
) -> onnx.ModelProto:
    """Change `model` in place to take one image size, in float32 or as `plan` says."""
    graph = model.graph
    dimensions = graph.input[0].type.tensor_type.shape.dim
    dimensions[2].dim_value, dimensions[1].dim_value = size
    plan = plan or Int8Plan({}, ())
    weights = stored_weights(graph)
    nodes: list[onnx.NodeProto] = []
    added: dict[str, Array] = {}
    for node in graph.node:
        if node.output[0] in weights:
            continue
        in_int8 = node.op_type in plan.operators and node.input[0] in plan.activation_ranges
        for position, name in enumerate(node.input):
            if name in weights:
                nodes += _weight_nodes(name, weights[name], in_int8, plan.limits_pairs, added)
            elif in_int8 and position == 0:
                node.input[position] = f"{name}.rounded"
                nodes += _rounding_nodes(name, plan.activation_ranges[name], added)
        nodes.append(node)
    used = {name for node in nodes for name in node.input}
    tensors = [tensor for tensor in graph.initializer if tensor.name in used]
    tensors += [numpy_helper.from_array(value, name) for name, value in added.items()]
    static = helper.make_graph(nodes, graph.name, graph.input, graph.output, tensors)
    return helper.make_model(static, opset_imports=model.opset_import, ir_version=model.ir_version)


@dataclass(frozen=True)
class Weight:
    """An int8 weight with one scale for each slice along `axis`."""

    counts: Array
    scales: Array
    axis: int

    def as_float(self) -> Array:
        return self.counts * self._per_slice(self.scales)

    def with_limited_pairs(self) -> "Weight":
        """Coarsen each slice just enough that no two weights of a pair add up to over `MAX_PAIR_SUM`.

        The kernels take input channels four at a time, and pair the first two and the last two. Few pairs
        hold two large weights, so this rounds far less than halving every weight would.
        """
        counts = np.moveaxis(self.counts, (self.axis, 1 - self.axis), (0, 1)).astype(np.int16)
        # With another number of channels a kernel may pair any two weights.
        partners = counts[:, np.arange(counts.shape[1]) ^ 1] if counts.shape[1] % 4 == 0 else counts
        peaks = np.abs(counts + partners).reshape(len(counts), -1).max(axis=1)
        # Rounding can add one to a pair's sum.
        steps = np.where(peaks > MAX_PAIR_SUM, peaks / (MAX_PAIR_SUM - 1), 1).astype(np.float32)
        rounded = np.rint(self.counts / self._per_slice(steps)).astype(np.int8)
        return Weight(rounded, self.scales * steps, self.axis)

    def _per_slice(self, values: Array) -> Array:
        return values.reshape([-1 if axis == self.axis else 1 for axis in range(self.counts.ndim)])


def stored_weights(graph: onnx.GraphProto) -> dict[str, Weight]:
    """The int8 weights, by the name of each float tensor that the graph makes of them."""
    tensors = {tensor.name: tensor for tensor in graph.initializer}
    weights: dict[str, Weight] = {}
    for node in graph.node:
        if node.op_type == "DequantizeLinear" and node.input[0] in tensors:
            counts, scales = (numpy_helper.to_array(tensors[name]) for name in node.input[:2])
            weights[node.output[0]] = Weight(counts, scales, 0)
        elif node.op_type == "Transpose" and node.input[0] in weights:
            matrix = weights[node.input[0]]
            weights[node.output[0]] = Weight(matrix.counts.T, matrix.scales, 1)
    return weights


def _weight_nodes(
    name: str, weight: Weight, in_int8: bool, limits_pairs: bool, added: dict[str, Array]
) -> list[onnx.NodeProto]:
    """The nodes that provide a weight. The constants that it needs are put in `added`."""
    if not in_int8:
        added[name] = weight.as_float()
        return []
    if limits_pairs:
        weight = weight.with_limited_pairs()
    parts = {
        f"{name}.counts": weight.counts,
        f"{name}.scales": weight.scales,
        f"{name}.zero": np.zeros(len(weight.scales), np.int8),
    }
    added.update(parts)
    return [helper.make_node("DequantizeLinear", list(parts), [name], axis=weight.axis)]


def _rounding_nodes(name: str, bounds: tuple[float, float], added: dict[str, Array]) -> list[onnx.NodeProto]:
    """The nodes that round an activation to 8 bits, unless an earlier layer has already added them."""
    step_name, zero_name = f"{name}.step", f"{name}.zero"
    if step_name in added:
        return []
    low, high = min(bounds[0], 0.0), max(bounds[1], 1e-6)
    step = (high - low) / 255
    added[step_name] = np.array(step, np.float32)
    added[zero_name] = np.array(round(-low / step), np.uint8)
    return [
        helper.make_node("QuantizeLinear", [name, step_name, zero_name], [f"{name}.counts"]),
        helper.make_node("DequantizeLinear", [f"{name}.counts", step_name, zero_name], [f"{name}.rounded"]),
    ]
