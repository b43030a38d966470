"""The shipped recipes, with networks and images small enough to train in seconds."""

import yaml
from support import BIN

from depth_estimation_training.recipes import Recipe

TINY = Recipe.load("default").to_mapping() | {
    "encoder": {"name": "dinov2", "width": 64, "blocks": 4, "frozen_blocks": 0},
    "decoder": {"name": "detail", "widths": [32, 16, 16]},
    "pretrained": "",
    "sizes": [[64, 48]],
    "quality_pixels": [3072, 3072, 3072],
    "steps": 120,
    "learning_rate": 2e-3,  # the default suits a pretrained encoder, and this one is random
    "warmup_steps": 5,
    "checkpoint_steps": 40,
}


SMALL = ["pretrained=", "sizes=[[64, 48]]", "quality_pixels=[3072, 3072, 3072]", "batch=2", "accumulation=1"]


NARROW = {
    "dilated-resnet50": [
        *("encoder.width=8", "decoder.widths=[32, 32]", "head.nearest=4", "head.farthest=20"),
        "learning_rate=0.01",
    ],
    "gan-resnet50": [
        *("encoder.width=8", "decoder.widths=[32, 16, 16, 16]"),
        # The recipe's weight of 10 is for metres, and at this size the network's unit is 0.38 m.
        "losses=[{name: squared_error, weight: 1.5, linear: true}, {name: adversarial, widths: [8, 16]}]",
    ],
}


def narrow(name, *changes):
    return Recipe.load(name).changed([*SMALL, *NARROW[name], *changes])


def train_command(recipe, frames, out):
    """The command line that trains `recipe`. Its file is written beside the run's folder."""
    file = out.with_suffix(".yaml")
    file.write_text(yaml.safe_dump(recipe))
    return [BIN / "mono-depth", "train", file, "--data", frames, "--out", out]
