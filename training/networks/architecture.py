"""The part of a recipe that says which network to build.

The node's torch back end reads this from a model file, on machines that have torch but no Pydantic.
"""

import inspect
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, TypeVar

from depth_estimation_ros.errors import InputError, suggestion

Built = TypeVar("Built")


@dataclass(frozen=True)
class Part:
    """A named encoder, decoder, head or loss, with its options as the recipe wrote them."""

    name: str
    options: dict[str, Any] = field(default_factory=dict)

    @classmethod
    def from_mapping(cls, mapping: Mapping[str, Any]) -> "Part":
        return cls(mapping["name"], {key: value for key, value in mapping.items() if key != "name"})

    def to_mapping(self) -> dict[str, Any]:
        return {"name": self.name, **self.options}

    def defaults(self, factories: Mapping[str, Callable[..., Any]]) -> dict[str, Any]:
        """Every option that this part can take, with its default. Refuses an unknown name or option.

        A part's options are those parameters of its factory that have a default.
        """
        if self.name not in factories:
            raise InputError(
                f"The recipe names '{self.name}', which is unknown. {suggestion(self.name, factories)}"
            )
        parameters = inspect.signature(factories[self.name]).parameters.values()
        defaults = {entry.name: entry.default for entry in parameters if entry.default is not entry.empty}
        for key in self.options:
            if key not in defaults:
                advice = suggestion(str(key), defaults) if defaults else "It has no options."
                raise InputError(f"'{key}' is not a key of '{self.name}'. {advice}")
        return defaults

    def build(self, factories: Mapping[str, Callable[..., Built]], *arguments: Any) -> Built:
        defaults = self.defaults(factories)
        options = {key: _as_type_of(defaults[key], value) for key, value in self.options.items()}
        return factories[self.name](*arguments, **options)


@dataclass(frozen=True)
class Architecture:
    encoder: Part
    decoder: Part
    head: Part
    takes_plane: bool  # whether the camera's mount is an input
    marks_floor: bool  # whether a floor mask is an output

    @classmethod
    def from_recipe(cls, recipe: Mapping[str, Any]) -> "Architecture":
        """From a validated recipe, as the mapping that runs and model files store."""
        encoder, decoder, head = (Part.from_mapping(recipe[key]) for key in ("encoder", "decoder", "head"))
        takes_plane = recipe.get("mount_share", 0) > 0
        marks_floor = takes_plane and any(loss["name"] == "floor" for loss in recipe["losses"])
        return cls(encoder, decoder, head, takes_plane, marks_floor)


def _as_type_of(default: Any, value: Any) -> Any:
    """Options are stored as YAML read them, so a number such as 3e-5 may be a string."""
    if isinstance(default, tuple):
        return tuple(_as_type_of(default[0], entry) for entry in value)
    return type(default)(float(value))
