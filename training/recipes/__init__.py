"""A recipe: the YAML file that says what to train, and how."""

import inspect
import json
import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import MISSING, asdict, dataclass, field, fields
from pathlib import Path
from typing import Any, TypeVar

from depth_estimation_ros.errors import InputError, suggestion
from depth_estimation_ros.files import MAX_YAML_BYTES, parse_yaml_mapping, read_text

SHIPPED = Path(__file__).parent
_CHOICES = {"optimizer": ("adamw", "muon", "sgd", "yellowfin"), "augmentation": ("robot", "zoom")}
Built = TypeVar("Built")


def _converted(key: str, value: Any, example: Any) -> Any:
    """`value` as the type of `example`. YAML reads 3e-5 as text, which people mean as a number."""
    if isinstance(example, tuple) and isinstance(value, list | tuple) and (value or not example):
        return tuple(_converted(key, entry, example[0] if example else 0.5) for entry in value)
    if isinstance(example, bool):
        if isinstance(value, bool):
            return value
        raise InputError(f"The recipe's '{key}' is {value!r}. Give true or false.")
    if isinstance(example, str) and isinstance(value, str | None):
        return value or ""
    if (
        isinstance(example, int | float)
        and isinstance(value, int | float | str)
        and not isinstance(value, bool)
    ):
        try:
            number = float(value)
        except ValueError:
            number = math.nan
        if 0 <= number < math.inf and number == type(example)(number):
            return type(example)(number)
    shown = json.dumps([0.5] if example == () else example)
    raise InputError(f"The recipe's '{key}' is {value!r}. Give a value like {shown}.")


def _checked(values: Mapping[str, Any], examples: Mapping[str, Any], owner: str) -> dict[str, Any]:
    for key in values:
        if key not in examples:
            raise InputError(f"'{key}' is not a key of {owner}. {suggestion(str(key), examples)}")
    return {key: _converted(key, value, examples[key]) for key, value in values.items()}


@dataclass(frozen=True)
class Part:
    """A named encoder, decoder, head or loss, with its options."""

    name: str
    options: dict[str, Any] = field(default_factory=dict)

    @classmethod
    def parse(cls, key: str, entry: Any) -> "Part":
        if not isinstance(entry, dict) or not isinstance(entry.get("name"), str):
            raise InputError(f"The recipe's '{key}' needs a name, as in '{key}: {{name: ...}}'.")
        return cls(entry["name"], {option: value for option, value in entry.items() if option != "name"})

    def build(self, known: Mapping[str, Callable[..., Built]], *arguments: Any) -> Built:
        if self.name not in known:
            raise InputError(
                f"The recipe names '{self.name}', which is unknown. {suggestion(self.name, known)}"
            )
        options = list(inspect.signature(known[self.name]).parameters.values())[len(arguments) :]
        examples = {option.name: option.default for option in options}
        return known[self.name](*arguments, **_checked(self.options, examples, f"'{self.name}'"))


@dataclass(frozen=True)
class Recipe:
    encoder: Part
    decoder: Part
    head: Part
    losses: tuple[Part, ...]
    pretrained: str = ""
    sizes: tuple[tuple[int, ...], ...] = ((320, 240),)
    quality_pixels: tuple[int, ...] = (49152, 76800, 110592)
    max_range: float = 10.0
    mount_share: float = 0.0
    moved_share: float = 0.0
    augmentation: str = "robot"
    fill_holes: bool = False
    check_depth_unit: bool = True
    steps: int = 1000
    batch: int = 6
    accumulation: int = 1
    optimizer: str = "adamw"
    momentum: float = 0.9
    max_gradient_norm: float = 2.0
    learning_rate: float = 1e-3
    encoder_learning_rate: float = 5e-5
    layer_decay: float = 0.85
    weight_decay: float = 0.02
    warmup_steps: int = 100
    cooldown_share: float = 0.5
    drops: tuple[float, ...] = ()
    validation_share: float = 0.04
    checkpoint_steps: int = 500
    seed: int = 0

    def __post_init__(self) -> None:
        for key in ("steps", "batch", "accumulation", "checkpoint_steps", "max_range", "learning_rate"):
            if not getattr(self, key):
                raise InputError(f"The recipe's '{key}' is 0. Give a positive value.")
        for key in ("mount_share", "moved_share", "cooldown_share", "validation_share", "momentum"):
            if getattr(self, key) > 1:
                raise InputError(f"The recipe's '{key}' is over 1. Give a share from 0 to 1.")
        if any(share > 1 for share in self.drops):
            raise InputError("The recipe's 'drops' are shares of the steps. Give them as in [0.6, 0.8].")
        for key, known in _CHOICES.items():
            object.__setattr__(self, key, choice := getattr(self, key).strip().lower())
            if choice not in known:
                raise InputError(f"The recipe's '{key}' is '{choice}'. {suggestion(choice, known)}")
        if len({loss.name for loss in self.losses}) < len(self.losses):
            raise InputError("The recipe lists a loss twice. Remove one.")
        if any(len(size) != 2 or any(side % 16 or not side for side in size) for size in self.sizes):
            raise InputError("Each of the recipe's 'sizes' must be [width, height], in multiples of 16.")
        if len(self.quality_pixels) != 3:
            raise InputError("The recipe's 'quality_pixels' needs three numbers: fast, balanced, accurate.")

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
        examples = {entry.name: entry.default for entry in fields(cls)}
        plain = {key: value for key, value in mapping.items() if examples.get(key) is not MISSING}
        settings = _checked(plain, examples, "a recipe")
        encoder, decoder, head = (Part.parse(key, mapping.get(key)) for key in ("encoder", "decoder", "head"))
        losses = mapping.get("losses")
        if not isinstance(losses, list) or not losses:
            raise InputError("The recipe needs a list of 'losses', as in '- {name: log_error}'.")
        return cls(encoder, decoder, head, tuple(Part.parse("losses", loss) for loss in losses), **settings)

    def changed(self, assignments: Sequence[str]) -> "Recipe":
        """From texts such as `batch=2` and `encoder.dilated=false`, whose values are YAML."""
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
        def flat(part: Part) -> dict[str, Any]:
            return {"name": part.name, **part.options}

        parts = {key: flat(getattr(self, key)) for key in ("encoder", "decoder", "head")}
        return asdict(self) | parts | {"losses": [flat(loss) for loss in self.losses]}
