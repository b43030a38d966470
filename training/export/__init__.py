"""From a run to a model file. See docs/model-format.md."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import onnx
from onnx import helper, numpy_helper
from torch import nn

from depth_estimation_ros.errors import InputError
from depth_estimation_ros.files import atomic
from depth_estimation_ros.inference.graphs.static import MIN_LARGE_WEIGHTS
from depth_estimation_ros.inference.model_file import Metadata, ModelFile
from depth_estimation_ros.settings import QUALITIES

from ..networks import DepthNetwork
from ..networks.encoder import SIZE_MULTIPLE
from ..runs.checkpoint import Checkpoint
from .quantization import activation_ranges, balance_activations, trustworthy_ranges
from .tracing import trace


def export_run(run: Path, out: Path, changes: Sequence[str] = ()) -> None:
    checkpoint = Checkpoint.load(run)
    export_checkpoint(replace(checkpoint, recipe=checkpoint.recipe.changed(changes)), out)


def export_checkpoint(checkpoint: Checkpoint, out: Path) -> None:
    recipe = checkpoint.recipe
    network = DepthNetwork(recipe.architecture).eval()
    try:
        network.load_file_weights(checkpoint.weights)
    except (KeyError, RuntimeError):
        raise InputError("The run's weights do not fit the changed recipe. Train a run with it.") from None
    samples = [
        tuple(checkpoint.calibration[name][index : index + 1] for name in network.inputs)
        for index in range(len(checkpoint.calibration["image"]))
    ]
    balance_activations(network, samples)
    model = trace(network, dict(zip(network.inputs, samples[0], strict=True)), network.outputs, SIZE_MULTIPLE)
    _store_weights_as_int8(model, network)
    feeds = [
        {name: tensor.numpy() for name, tensor in zip(network.inputs, sample, strict=True)}
        for sample in samples
    ]
    metadata = Metadata(
        scale="metres",
        max_range=recipe.max_range,
        size_multiple=SIZE_MULTIPLE,
        output_stride=network.decoder.stride,
        quality_pixels=dict(zip(QUALITIES, recipe.quality_pixels, strict=True)),
        recipe=recipe.to_mapping(),
        activation_ranges=activation_ranges(model, feeds),
    )
    metadata.attach(model)
    _keep_unused_weights(model, network)
    onnx.checker.check_model(model)
    with atomic(out) as scratch:
        scratch.write_bytes(model.SerializeToString())
        kept = trustworthy_ranges(ModelFile.open(scratch), feeds)
        if kept.keys() != metadata.activation_ranges.keys():
            replace(metadata, activation_ranges=kept).attach(model)
            scratch.write_bytes(model.SerializeToString())


def _keep_unused_weights(model: onnx.ModelProto, network: DepthNetwork) -> None:
    """Tracing drops what no output needs, but loading the file back into torch needs everything."""
    stored = {tensor.name for tensor in model.graph.initializer}
    for name, value in network.state_dict().items():
        if name not in stored and value.is_floating_point():
            model.graph.initializer.append(numpy_helper.from_array(value.numpy(), name))


def _store_weights_as_int8(model: onnx.ModelProto, network: DepthNetwork) -> None:
    graph = model.graph
    names = {
        f"{name}.weight"
        for name, layer in network.named_modules()
        if isinstance(layer, nn.Linear | nn.Conv2d) and layer.weight.numel() >= MIN_LARGE_WEIGHTS
    }
    for node in graph.node:
        node.input[:] = [f"{name}.float" if name in names else name for name in node.input]
    for tensor in list(graph.initializer):
        if (name := tensor.name) in names:
            values = numpy_helper.to_array(tensor)
            scales = np.abs(values).max(tuple(range(1, values.ndim)), keepdims=True).clip(min=1e-12) / 127
            tensor.CopyFrom(numpy_helper.from_array(np.rint(values / scales).astype(np.int8), name))
            graph.initializer.append(numpy_helper.from_array(scales.ravel(), f"{name}.scales"))
            graph.node.insert(
                0, helper.make_node("DequantizeLinear", [name, f"{name}.scales"], [f"{name}.float"], axis=0)
            )
