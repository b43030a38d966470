"""Settings that carry their own type, range and description, for ROS, the command line and the docs."""

import contextlib
import math
import numbers
import os
import re
from collections.abc import Mapping
from dataclasses import dataclass, field, fields, replace
from typing import Any, TypeVar

from ..errors import InputError, suggestion

Declared = TypeVar("Declared", bound="Declarations")
POSITIVE = (math.ulp(0.0), math.inf)
_BOOLEANS = {"true": True, "1": True, "false": False, "0": False}
_UNQUOTED = re.compile(r"-?\d*\.?\d+|true|false", re.IGNORECASE)


@dataclass(frozen=True)
class Declaration:
    default: Any  # None declares a number that may be left unset
    description: str
    bounds: tuple[float, float] = POSITIVE
    choices: tuple[str, ...] = ()
    live: bool = True  # whether a configured node may change it

    @property
    def kind(self) -> type:
        return float if self.default is None else type(self.default)

    @property
    def allowed(self) -> str:
        if self.choices:
            return f"one of {', '.join(self.choices)}"
        if self.kind in (bool, str):
            return "true or false" if self.kind is bool else "text"
        if self.bounds == POSITIVE:
            return "a positive number"
        return f"a {'whole ' * (self.kind is int)}number from {self.bounds[0]:g} to {self.bounds[1]:g}"

    def check(self, name: str, value: Any) -> Any:
        """`value` in the declared type."""
        if self.default is None and (value is None or value == ""):
            return None
        if self.choices:
            # YAML turns the choices "true" and "false" into booleans.
            if (choice := str(value).strip().lower()) in self.choices:
                return choice
        elif self.kind is str:
            if isinstance(value, str | os.PathLike | None):
                return os.fspath(value or "")
        elif self.kind is bool:
            if isinstance(value, bool):
                return value
        elif isinstance(value, numbers.Real) and not isinstance(value, bool):
            number = float(value)
            if self.bounds[0] <= number <= self.bounds[1] and self.kind(number) == number:
                return self.kind(number)
        is_quoted = self.kind is not str and isinstance(value, str) and _UNQUOTED.fullmatch(value)
        hint = ", with no quotes" if is_quoted else ""
        raise InputError(f"{name} is {value!r}, but must be {self.allowed}{hint}.")

    def parse(self, name: str, text: str) -> Any:
        """The value that `text` spells, as typed on a launch line."""
        value: Any = text
        if self.kind is bool:
            value = _BOOLEANS.get(text.lower(), text)
        elif self.kind is not str:
            with contextlib.suppress(ValueError):
                value = float(text)
        return self.check(name, value)


def setting(default: Any, description: str, **details: Any) -> Any:
    return field(default=default, metadata={"declaration": Declaration(default, description, **details)})


@dataclass(frozen=True)
class Declarations:
    """A dataclass of `setting` fields, which checks them."""

    def __post_init__(self) -> None:
        for name, declaration in self.declarations().items():
            object.__setattr__(self, name, declaration.check(name, getattr(self, name)))

    @classmethod
    def declarations(cls) -> dict[str, Declaration]:
        return {entry.name: entry.metadata["declaration"] for entry in fields(cls)}

    def changed(self: Declared, **changes: Any) -> Declared:
        for name in changes.keys() - self.declarations().keys():
            raise InputError(f"There is no setting '{name}'. {suggestion(name, self.declarations())}")
        return replace(self, **changes)

    @classmethod
    def picked_from(cls: type[Declared], values: Mapping[str, Any]) -> Declared:
        """From those of `values` that this class declares."""
        return cls(**{name: values[name] for name in cls.declarations() if name in values})
