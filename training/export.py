"""From a run to a model file, and back. See docs/model-format.md."""

import logging
import warnings
from pathlib import Path

import numpy as np
import onnx
import torch
from onnx import helper, numpy_helper
from onnxscript import optimizer
from torch import Tensor, nn

from depth_estimation_ros.backends.graphs import stored_weights
from depth_estimation_ros.files import write_bytes
from depth_estimation_ros.model_file import Metadata, ModelFile
from depth_estimation_ros.settings import QUALITIES

from .networks import DepthNetwork
from .quantization import activation_ranges, balance_activations
from .run_folder import Checkpoint

INPUTS = ("image", "intrinsics", "plane")
OUTPUTS = ("depth", "spread", "floor")
_OPSET = 18
# Smaller layers stay in float: they cost little, and are the most sensitive.
_MIN_INT8_WEIGHTS = 4000


def export_run(run: Path, out: Path) -> None:
    checkpoint = Checkpoint.load(run)
    recipe = checkpoint.recipe
    network = DepthNetwork(recipe).eval()
    network.load_state_dict(checkpoint.weights)
    samples = [
        tuple(checkpoint.calibration[name][index : index + 1] for name in INPUTS)
        for index in range(len(checkpoint.calibration["image"]))
    ]
    balance_activations(network, samples)
    model = _trace(network, samples[0])
    _store_weights_as_int8(model, network)
    feeds = [
        {name: tensor.numpy() for name, tensor in zip(INPUTS, sample, strict=True)} for sample in samples
    ]
    Metadata(
        scale="metres",
        max_range=recipe.max_range,
        size_multiple=network.encoder.stride,
        output_stride=network.decoder.stride,
        quality_pixels=dict(zip(QUALITIES, recipe.quality_pixels, strict=True)),
        recipe=recipe.to_mapping(),
        activation_ranges=activation_ranges(model, feeds),
    ).attach(model)
    onnx.checker.check_model(model)
    write_bytes(out, model.SerializeToString())


def state_dict_of(model: ModelFile) -> dict[str, Tensor]:
    """A model file's weights, for `DepthNetwork.load_state_dict`."""
    graph = model.graph().graph
    arrays = {tensor.name: numpy_helper.to_array(tensor) for tensor in graph.initializer}
    weights = stored_weights(graph)
    return {
        name: torch.from_numpy(
            weights[f"{name}.float"].as_float() if array.dtype == np.int8 else array.copy()
        )
        for name, array in arrays.items()
        if not name.endswith(".scales")
    }


def _trace(network: DepthNetwork, sample: tuple[Tensor, ...]) -> onnx.ModelProto:
    stride = network.encoder.stride
    rows, columns = (stride * torch.export.Dim(name, min=2, max=1024) for name in ("rows", "columns"))
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        program = torch.onnx.export(
            network,
            sample,
            input_names=INPUTS,
            output_names=OUTPUTS,
            opset_version=_OPSET,
            dynamic_shapes=({1: rows, 2: columns}, None, None),
            # The optimiser would fold weights into new tensors, under new names.
            optimize=False,
            verbose=False,
        )
    assert program is not None
    model = _with_constants_folded(program.model_proto)
    graph = model.graph
    # These notes hold stack traces, with the paths of the machine that exported.
    for noted in (graph, *graph.node, *graph.input, *graph.output, *graph.initializer):
        noted.ClearField("metadata_props")
    graph.ClearField("value_info")
    model.ir_version = 8  # the oldest that has this opset, for the runtimes of older robots
    return model


def _with_constants_folded(model: onnx.ModelProto) -> onnx.ModelProto:
    """TensorRT needs axes as plain constants. Weights pose as inputs meanwhile, to keep their names."""
    weights = list(model.graph.initializer)
    model.graph.ClearField("initializer")
    model.graph.input.extend(helper.make_tensor_value_info(w.name, w.data_type, w.dims) for w in weights)
    optimizer.fold_constants(model)
    optimizer.remove_unused_nodes(model)
    del model.graph.input[len(INPUTS) :]
    model.graph.initializer.extend(weights)
    return model


def _store_weights_as_int8(model: onnx.ModelProto, network: DepthNetwork) -> None:
    graph = model.graph
    names = {
        f"{name}.weight"
        for name, layer in network.named_modules()
        if isinstance(layer, nn.Linear | nn.Conv2d) and layer.weight.numel() >= _MIN_INT8_WEIGHTS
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
