"""A recipe: the YAML file that says what to train, and how."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, fields
from pathlib import Path
from typing import Annotated, Any

from pydantic import ConfigDict, Field, StrictBool, TypeAdapter, ValidationError, field_validator
from pydantic.dataclasses import dataclass

from depth_estimation_ros.errors import InputError, suggestion
from depth_estimation_ros.files import MAX_YAML_BYTES, parse_yaml_mapping, read_text

from ..losses import LOSSES
from ..networks import DECODERS, ENCODERS, HEADS
from ..networks.architecture import Architecture, Part
from .values import (
    Count,
    Number,
    PositiveCount,
    PositiveNumber,
    Share,
    Size,
    Text,
    describe,
    one_of,
    part_from,
)

SHIPPED = Path(__file__).parent


@dataclass(frozen=True, config=ConfigDict(extra="forbid"))
class Recipe:
    """Its fields are the keys of the YAML file. docs/training.md explains each of them."""

    encoder: Annotated[Part, part_from(ENCODERS)]
    decoder: Annotated[Part, part_from(DECODERS)]
    head: Annotated[Part, part_from(HEADS)]
    losses: Annotated[tuple[Annotated[Part, part_from(LOSSES)], ...], Field(min_length=1)]
    pretrained: Text = ""
    teacher: Text = ""
    sizes: Annotated[tuple[Size, ...], Field(min_length=1)] = ((320, 240),)
    quality_pixels: tuple[Count, ...] = (49152, 76800, 110592)
    max_range: PositiveNumber = 10.0
    mount_share: Share = 0.0
    moved_share: Share = 0.0
    augmentation: Annotated[Text, one_of("robot", "zoom", "crop")] = "robot"
    fill_holes: StrictBool = False
    check_depth_unit: StrictBool = True
    steps: PositiveCount = 1000
    batch: PositiveCount = 6
    accumulation: PositiveCount = 1
    optimizer: Annotated[Text, one_of("adamw", "muon", "sgd", "yellowfin")] = "adamw"
    momentum: Share = 0.9
    max_gradient_norm: Number = 2.0
    learning_rate: PositiveNumber = 1e-3
    encoder_learning_rate: Number = 5e-5
    layer_decay: Number = 0.85
    weight_decay: Number = 0.02
    warmup_steps: Count = 100
    cooldown_share: Share = 0.5
    drops: tuple[Share, ...] = ()
    validation_share: Share = 0.04
    checkpoint_steps: PositiveCount = 500
    seed: Count = 0

    @field_validator("losses")
    @classmethod
    def _each_loss_once(cls, losses: tuple[Part, ...]) -> tuple[Part, ...]:
        if len({loss.name for loss in losses}) < len(losses):
            raise InputError("The recipe lists a loss twice. Remove one.")
        return losses

    @field_validator("quality_pixels")
    @classmethod
    def _one_for_each_quality(cls, pixels: tuple[int, ...]) -> tuple[int, ...]:
        if len(pixels) != 3:
            raise InputError("The recipe's 'quality_pixels' needs three numbers: fast, balanced, accurate.")
        return pixels

    @classmethod
    def load(cls, name_or_path: str) -> "Recipe":
        shipped = {path.stem: path for path in SHIPPED.glob("*.yaml")}
        path = shipped.get(name_or_path, Path(name_or_path))
        if not path.is_file():
            raise InputError(
                f"'{name_or_path}' is no file or shipped recipe. {suggestion(name_or_path, shipped)}"
            )
        return cls.from_mapping(parse_yaml_mapping(read_text(path, MAX_YAML_BYTES), path))

    @classmethod
    def from_mapping(cls, mapping: Mapping[str, Any]) -> "Recipe":
        try:
            return TypeAdapter(cls).validate_python(dict(mapping))
        except ValidationError as error:
            raise InputError(describe(error, [entry.name for entry in fields(cls)])) from None

    @property
    def architecture(self) -> Architecture:
        return Architecture.from_recipe(self.to_mapping())

    def changed(self, assignments: Sequence[str]) -> "Recipe":
        """A copy with assignments such as `batch=2` or `encoder.dilated=false`. The values are YAML."""
        mapping = self.to_mapping()
        for assignment in assignments:
            path, equals, text = assignment.partition("=")
            key, _, option = path.strip().partition(".")
            if not equals or (option and key not in ("encoder", "decoder", "head")):
                raise InputError(f"Cannot set '{assignment}'. Write it as in batch=2 or head.bins=50.")
            value = parse_yaml_mapping(f"value: {text}", assignment)["value"]
            mapping[key] = mapping[key] | {option: value} if option else value
        return self.from_mapping(mapping)

    def to_mapping(self) -> dict[str, Any]:
        """The form in which runs and model files store a recipe."""
        parts = {key: getattr(self, key).to_mapping() for key in ("encoder", "decoder", "head")}
        mapping = asdict(self) | parts | {"losses": [loss.to_mapping() for loss in self.losses]}
        # A run without a teacher is stored exactly as format 1 always was.
        return {key: value for key, value in mapping.items() if key != "teacher" or value}
