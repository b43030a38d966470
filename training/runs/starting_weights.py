"""Where a new run's weights come from."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import torch
from torch import Tensor

from depth_estimation_ros.errors import InputError
from depth_estimation_ros.inference.model_file import ModelFile

from ..data.batches import Batches
from ..networks import DepthNetwork
from ..networks.from_model_file import inference_network
from ..networks.heads import BinHead
from ..recipes import Recipe
from .checkpoint import Checkpoint
from .pruning import prune_to_fit

_PRUNING_FRAMES, _TYPICAL_FRAMES = 192, 32


def load_starting_weights(network: DepthNetwork, recipe: Recipe, init: Sequence[str], data: Batches) -> None:
    """Each of `init` is a run's folder, a model file, or "embedded". Several runs are averaged.

    Weights with wider MLPs than the network's are pruned, by what their neurons do on `data`.
    """
    if len(init) > 1 and not all(Path(source).is_dir() for source in init):
        # Export rescales each model's layers differently, so a mean of exported weights is meaningless.
        raise InputError("Only runs can be averaged. Give each --init a run's folder.")
    if init:
        first, *others = (_at_temperature_of(recipe, source) for source in init)
        for source, other in zip(init[1:], others, strict=True):
            _require_same_shapes(other, first, source)
        first.load_state_dict(_mean_weights([first, *others]))
        prune_to_fit(first, network, lambda: data.first(_PRUNING_FRAMES))
        _require_same_shapes(first, network, init[0])
        network.load_file_weights(first.state_dict())
        return
    _start_at_typical_depth(network, data)
    if recipe.pretrained:
        try:
            network.encoder.load_pretrained(recipe.pretrained)
        except Exception as error:  # the hub, safetensors and torch each raise their own types
            reason = str(error).strip().partition("\n")[0]
            raise InputError(
                f"Cannot load the encoder '{recipe.pretrained}' ({reason}). Check the network, "
                "and the encoder's size; or give a folder with --set pretrained=FOLDER. For random weights, "
                "which learn far less, add --set pretrained=."
            ) from None


def _start_at_typical_depth(network: DepthNetwork, data: Batches) -> None:
    """The network's unit of length shrinks with the input's size, and a bias is slow to learn."""
    targets = [batch.target() for batch in data.first(_TYPICAL_FRAMES)]
    log_depths = torch.cat([target.log_depth[target.valid > 0] for target in targets])
    if len(log_depths):
        network.head.start_at(float(log_depths.median()))


def stored_network(source: str) -> DepthNetwork:
    """The network of a run's folder, of a model file, or of "embedded"."""
    return _network_and_recipe(source)[0]


def _network_and_recipe(source: str) -> tuple[DepthNetwork, Mapping[str, Any]]:
    # Building a network draws random weights, which must not change those that a run draws later.
    with torch.random.fork_rng([]):
        if not Path(source).is_dir():
            model = ModelFile.open(None if source == "embedded" else source)
            return inference_network(model, "fp32"), model.metadata.recipe
        checkpoint = Checkpoint.load(Path(source))
        network = DepthNetwork(checkpoint.recipe.architecture).eval().requires_grad_(False)
    network.load_file_weights(checkpoint.weights)
    return network, checkpoint.recipe.to_mapping()


def _at_temperature_of(recipe: Recipe, source: str) -> DepthNetwork:
    """Scale the bins' scores, so that this recipe's cross entropy finds the distribution that was learnt."""
    network, trained_by = _network_and_recipe(source)
    if isinstance(network.head, BinHead):
        for parameter in network.head.scores.parameters():
            parameter.mul_(_temperature(recipe.to_mapping()) / _temperature(trained_by))
    return network


def _temperature(recipe: Mapping[str, Any]) -> float:
    return next((float(loss["temperature"]) for loss in recipe["losses"] if "temperature" in loss), 1.0)


def _mean_weights(networks: Sequence[DepthNetwork]) -> dict[str, Tensor]:
    states = [network.state_dict() for network in networks]
    return {
        name: torch.stack([state[name] for state in states]).mean(0) if value.is_floating_point() else value
        for name, value in states[0].items()
    }


def _require_same_shapes(stored: DepthNetwork, network: DepthNetwork, source: str) -> None:
    weights = stored.state_dict()
    if any(
        name not in weights or weights[name].shape != value.shape
        for name, value in network.state_dict().items()
    ):
        raise InputError(
            f"{source} has another architecture than the recipe. Use the recipe that trained it."
        )
