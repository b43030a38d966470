"""Prepares a network for int8 activations, and measures their ranges."""

import copy
import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import onnx
import torch
from torch import Tensor, nn

from depth_estimation_ros.arrays import Array
from depth_estimation_ros.inference.backends import Request, cpu_backends, load_runner
from depth_estimation_ros.inference.graphs.static import stored_weights
from depth_estimation_ros.inference.model_file import ModelFile
from depth_estimation_ros.inference.runtime_imports import import_onnxruntime
from depth_estimation_ros.inference.verification import Reference
from depth_estimation_ros.settings import Settings

from ..networks import DepthNetwork

_CHECKED_FEEDS = 16
_MAX_INT8_ERROR = 0.03


@torch.no_grad()
def balance_activations(network: DepthNetwork, samples: Sequence[tuple[Tensor, ...]]) -> None:
    """Scale down outlier channels, and scale up the weights that read them, as SmoothQuant does.

    No output changes. All channels of an activation share one int8 scale, so a few large ones would leave
    the others too little resolution.
    """
    links = network.encoder.rescalable_links()
    if not links:
        return
    peaks: dict[nn.Module, Tensor] = {}

    def record(layer: nn.Module, inputs: tuple[Tensor, ...]) -> None:
        peak = inputs[0].abs().flatten(0, -2).amax(0)
        peaks[layer] = torch.maximum(peak, peaks.get(layer, peak))

    hooks = [readers[0].register_forward_pre_hook(record) for _, readers in links]
    for sample in samples[:16]:
        network(*sample)
    for hook in hooks:
        hook.remove()
    for source, readers in links:
        weight_peaks = torch.cat([reader.weight for reader in readers]).abs().amax(0)
        gains = (peaks[readers[0]].clamp(min=1e-4) / weight_peaks.clamp(min=1e-4)).sqrt()
        gains /= gains.median()  # keeps the weights at a size that fine-tuning suits
        source.weight.div_(gains.view(-1, *[1] * (source.weight.ndim - 1)))
        source.bias.div_(gains)
        for reader in readers:
            reader.weight.mul_(gains)


def activation_ranges(
    model: onnx.ModelProto, feeds: Sequence[dict[str, Array]]
) -> dict[str, tuple[float, float]]:
    """The range of the input to each layer with int8 weights. Those that int8 suits least come first."""
    graph = model.graph
    weights = stored_weights(graph)
    layers = [node for node in graph.node if node.op_type in ("MatMul", "Conv") and node.input[1] in weights]
    names = sorted({node.input[0] for node in layers})
    if not names:  # no layer is large enough to have int8 weights
        return {}
    probe = copy.deepcopy(model)
    probe.graph.output.extend(onnx.ValueInfoProto(name=name) for name in names)
    runtime = import_onnxruntime()
    options = runtime.SessionOptions()
    options.log_severity_level = 3
    # ONNX Runtime 1.23 breaks the graph when it moves a Transpose across an int8 weight.
    options.graph_optimization_level = runtime.GraphOptimizationLevel.ORT_DISABLE_ALL
    session = runtime.InferenceSession(probe.SerializeToString(), options, ["CPUExecutionProvider"])
    measures = np.array(
        [
            [(-value.min(), value.max(), np.abs(value).mean()) for value in session.run(names, feed)]
            for feed in feeds
        ]
    )
    # Use the whole range: the largest values carry depth's scale, so clipping costs more than coarse steps.
    lows, highs, _ = measures.max(axis=0).T
    typical_share = measures[..., 2].mean(axis=0) / (lows + highs).clip(min=1e-12)
    return {names[index]: (-float(lows[index]), float(highs[index])) for index in np.argsort(typical_share)}


def trustworthy_ranges(model: ModelFile, feeds: Sequence[dict[str, Array]]) -> dict[str, tuple[float, float]]:
    """The ranges of the activations that can be int8 while depth stays within `_MAX_INT8_ERROR`.

    Ranges are dropped from the start of the model's list. An activation without a range stays in float.
    """
    rows, columns = feeds[0]["image"].shape[1:3]
    request = Request(model, (columns, rows), Settings())
    reference = Reference(request, feeds[:_CHECKED_FEEDS])
    ranges = list(model.metadata.activation_ranges.items())
    for share in (0, 0.1, 0.25, 0.5, 0.75):
        kept = dict(ranges[math.ceil(share * len(ranges)) :])
        trial = replace(model, metadata=replace(model.metadata, activation_ranges=kept))
        error = reference.mean_error(load_runner(cpu_backends(), replace(request, model=trial)))
        if error <= _MAX_INT8_ERROR:
            return kept
    return {}
