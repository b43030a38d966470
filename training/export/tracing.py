"""From a torch module to an ONNX graph of dynamic size."""

import logging
import warnings
from collections.abc import Mapping, Sequence

import onnx
import torch
from onnx import helper
from onnxscript import optimizer
from torch import Tensor, nn

_OPSET = 18


def trace(
    network: nn.Module, sample: Mapping[str, Tensor], outputs: Sequence[str], stride: int
) -> onnx.ModelProto:
    """The first input is the image, whose sides are multiples of `stride`."""
    rows, columns = (stride * torch.export.Dim(name, min=2, max=1024) for name in ("rows", "columns"))
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        program = torch.onnx.export(
            network,
            tuple(sample.values()),
            input_names=list(sample),
            output_names=outputs,
            opset_version=_OPSET,
            dynamic_shapes=({1: rows, 2: columns}, *[None] * (len(sample) - 1)),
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
    """Fold constants, because TensorRT needs axes as plain constants.

    The weights are declared as inputs while this is done, so that they are not folded and keep their names.
    """
    weights, inputs = list(model.graph.initializer), len(model.graph.input)
    model.graph.ClearField("initializer")
    model.graph.input.extend(helper.make_tensor_value_info(w.name, w.data_type, w.dims) for w in weights)
    optimizer.fold_constants(model)
    optimizer.remove_unused_nodes(model)
    del model.graph.input[inputs:]
    model.graph.initializer.extend(weights)
    return model
