"""Where a new run's weights come from."""

from pathlib import Path

from depth_estimation_ros.errors import InputError
from depth_estimation_ros.model_file import ModelFile

from .export import state_dict_of
from .networks import DepthNetwork
from .recipe import Recipe
from .run_folder import Checkpoint


def load_starting_weights(network: DepthNetwork, recipe: Recipe, init: str | None) -> None:
    """`init` is a run's folder, a model file, or "embedded"."""
    if init:
        if Path(init).is_dir():
            weights = Checkpoint.load(Path(init)).weights
        else:
            weights = state_dict_of(ModelFile.open(None if init == "embedded" else init))
        wanted = network.state_dict()
        if any(name not in weights or weights[name].shape != wanted[name].shape for name in wanted):
            raise InputError(
                f"{init} has another architecture than the recipe. Use the recipe that trained it."
            )
        network.load_state_dict({name: weights[name] for name in wanted})
    elif recipe.pretrained:
        try:
            network.encoder.load_pretrained(recipe.pretrained)
        except (OSError, KeyError, RuntimeError, ValueError) as error:
            raise InputError(
                f"Cannot load the encoder '{recipe.pretrained}' ({error}). Check the network, "
                "and the encoder's size; or set 'pretrained' to a folder, or add --init embedded."
            ) from None
