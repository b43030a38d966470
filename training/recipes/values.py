"""The types of a recipe's values, as Pydantic validates them, and its errors in plain words."""

from collections.abc import Callable, Collection, Mapping
from typing import Annotated, Any

from pydantic import AfterValidator, BeforeValidator, Field, StrictBool, TypeAdapter, ValidationError

from depth_estimation_ros.errors import InputError, suggestion

from ..networks.architecture import Part
from ..networks.encoder import SIZE_MULTIPLE


def _number(value: Any) -> Any:
    """YAML reads 3e-5 as a string, which we accept. Pydantic would take true for 1, which we refuse."""
    if isinstance(value, bool):
        raise ValueError("Give a number.")
    try:
        return float(value) if isinstance(value, str) else value
    except ValueError:
        raise ValueError("Give a number.") from None


def _size(size: tuple[int, ...]) -> tuple[int, ...]:
    if len(size) != 2 or any(side % SIZE_MULTIPLE or not side for side in size):
        raise ValueError(f"Give each size as [width, height], in multiples of {SIZE_MULTIPLE}.")
    return size


Count = Annotated[int, Field(ge=0), BeforeValidator(_number)]
PositiveCount = Annotated[int, Field(gt=0), BeforeValidator(_number)]
Number = Annotated[float, Field(ge=0, allow_inf_nan=False), BeforeValidator(_number)]
PositiveNumber = Annotated[float, Field(gt=0, allow_inf_nan=False), BeforeValidator(_number)]
Share = Annotated[float, Field(ge=0, le=1), BeforeValidator(_number)]
Size = Annotated[tuple[Count, ...], AfterValidator(_size)]
Text = Annotated[str, BeforeValidator(lambda value: "" if value is None else value)]

# A part's option must be of the same kind as its default.
_OPTION_TYPES: dict[type, TypeAdapter[Any]] = {
    bool: TypeAdapter(StrictBool),
    int: TypeAdapter(Count),
    float: TypeAdapter(Number),
    tuple: TypeAdapter(Annotated[tuple[Count, ...], Field(min_length=1)]),
}
# By Pydantic's type of error. The braces are filled from the error's context.
_REMEDIES = {
    "value_error": "{error}",
    "bool_type": "Give true or false.",
    "string_type": "Give a name.",
    "tuple_type": "Give a list, in square brackets.",
    "too_short": "Give a list of {min_length} or more.",
    "greater_than": "Give a positive value.",
    "greater_than_equal": "Give 0 or more.",
    "less_than_equal": "Give a share from 0 to 1.",
}


def one_of(*choices: str) -> AfterValidator:
    """Accepts any of `choices`, in any case."""

    def check(value: str) -> str:
        if (choice := value.strip().lower()) not in choices:
            raise ValueError(suggestion(choice, choices))
        return choice

    return AfterValidator(check)


def part_from(factories: Mapping[str, Callable[..., Any]]) -> BeforeValidator:
    """Accepts `{name: ..., option: ...}`, if it names one of `factories` and the options suit that one."""

    def check(value: Any) -> Part:
        if isinstance(value, dict) and isinstance(value.get("name"), str):
            value = Part.from_mapping(value)
        if not isinstance(value, Part):
            raise ValueError(f"It needs a name, as in {{name: {next(iter(factories))}}}.")
        defaults = value.defaults(factories)
        for key, option in value.options.items():
            try:
                _OPTION_TYPES[type(defaults[key])].validate_python(option)
            except ValidationError as error:
                raise InputError(_describe_value(key, error.errors()[0])) from None
        return value

    return BeforeValidator(check)


def describe(error: ValidationError, keys: Collection[str]) -> str:
    """One mistake in a recipe whose valid keys are `keys`, with its remedy."""
    # A misspelt key is also reported as a missing one. The misspelling is the more helpful of the two.
    mistake = min(error.errors(), key=lambda entry: entry["type"] == "missing")
    if isinstance(cause := mistake.get("ctx", {}).get("error"), InputError):
        return str(cause)
    key = str(mistake["loc"][0])
    if key not in keys:
        return f"'{key}' is not a key of a recipe. {suggestion(key, keys)}"
    if mistake["type"] == "missing":
        return f"The recipe has no '{key}'. docs/training.md lists the choices."
    return _describe_value(key, mistake)


def _describe_value(key: str, mistake: Mapping[str, Any]) -> str:
    if mistake["type"] in _REMEDIES:
        remedy = _REMEDIES[mistake["type"]].format(**mistake.get("ctx", {}))
    else:
        remedy = "Give a whole number." if mistake["type"].startswith("int_") else f"{mistake['msg']}."
    return f"The recipe's '{key}' cannot take {mistake['input']!r}. {remedy}"
