"""Where a new run's weights come from."""

from collections.abc import Sequence
from pathlib import Path

import torch
from torch import Tensor

from depth_estimation_ros.errors import InputError
from depth_estimation_ros.inference.model_file import ModelFile

from ..networks import DepthNetwork
from ..networks.from_model_file import state_dict_of
from ..recipes import Recipe
from .checkpoint import Checkpoint


def load_starting_weights(network: DepthNetwork, recipe: Recipe, init: Sequence[str]) -> None:
    """Each of `init` is a run's folder, a model file, or "embedded". Several runs are averaged."""
    if len(init) > 1 and not all(Path(source).is_dir() for source in init):
        # Export rescales each model's layers differently, so a mean of exported weights is meaningless.
        raise InputError("Only runs can be averaged. Give each --init a run's folder.")
    if init:
        states = [_state_from(source, network) for source in init]
        network.load_file_weights(
            {name: torch.stack([state[name] for state in states]).mean(0) for name in states[0]}
        )
    elif recipe.pretrained:
        try:
            network.encoder.load_pretrained(recipe.pretrained)
        except Exception as error:  # the hub, safetensors and torch each raise their own types
            reason = str(error).strip().partition("\n")[0]
            raise InputError(
                f"Cannot load the encoder '{recipe.pretrained}' ({reason}). Check the network, "
                "and the encoder's size; or give a folder with --set pretrained=FOLDER. For random weights, "
                "which learn far less, add --set pretrained=."
            ) from None


def _state_from(source: str, network: DepthNetwork) -> dict[str, Tensor]:
    if Path(source).is_dir():
        weights = Checkpoint.load(Path(source)).weights
    else:
        weights = state_dict_of(ModelFile.open(None if source == "embedded" else source))
    wanted = {name: value for name, value in network.state_dict().items() if value.is_floating_point()}
    if any(name not in weights or weights[name].shape != value.shape for name, value in wanted.items()):
        raise InputError(
            f"{source} has another architecture than the recipe. Use the recipe that trained it."
        )
    return {name: weights[name] for name in wanted}
