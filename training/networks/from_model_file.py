"""From a model file back to torch."""

import numpy as np
import torch
from onnx import numpy_helper
from torch import Tensor

from depth_estimation_ros.errors import InputError
from depth_estimation_ros.inference.graphs.static import stored_weights
from depth_estimation_ros.inference.model_file import ModelFile

from . import DepthNetwork
from .architecture import Architecture


def inference_network(model: ModelFile, precision: str) -> DepthNetwork:
    """The head stays in float32, as in an engine."""
    try:
        network = DepthNetwork(Architecture.from_recipe(model.metadata.recipe))
    except (KeyError, TypeError, ValueError) as error:
        raise InputError(
            f"Cannot build a torch network from the recipe in {model.path.name} ({error}). "
            "Upgrade this package, or export the model again."
        ) from None
    network.eval().requires_grad_(False)
    network.load_file_weights(state_dict_of(model))
    if precision == "fp16":
        network.encoder.half()
        network.decoder.half()
    return network.to(memory_format=torch.channels_last)  # type: ignore[call-overload]


def state_dict_of(model: ModelFile) -> dict[str, Tensor]:
    """A model file's weights, for `DepthNetwork.load_file_weights`."""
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
