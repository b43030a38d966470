"""Lists what a ROS parameter file says, as it is written. ROS itself still reads the values."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import yaml

from ..errors import InputError

EVERY_NODE = "/**"
_PARAMETERS = "ros__parameters"
# ROS parses with libyaml, which accepts a few tabs that PyYAML's own parser does not.
_LOADER = getattr(yaml, "CSafeLoader", yaml.SafeLoader)


@dataclass(frozen=True)
class Entry:
    """One parameter, from a file or from the command line."""

    place: str  # for messages
    section: str  # the nodes that it is for, with a leading slash
    name: str  # nested names are joined by dots
    text: str | None  # None for a list
    is_quoted: bool = False

    def is_for(self, node: str) -> bool:
        """`node` is a full name. `/*` stands for one part of it, and `/**` for any number."""
        pattern = re.escape(self.section).replace(r"/\*\*", r"(/\w+)*").replace(r"/\*", r"/\w+")
        return re.fullmatch(pattern, node) is not None


def read_parameter_file(path: Path) -> list[Entry]:
    try:
        content = path.read_bytes()
    except OSError as error:
        raise InputError(
            f"Cannot read the parameter file {path}: {error.strerror}. Check the path."
        ) from None
    try:
        documents = list(yaml.compose_all(content, _LOADER))
    except yaml.YAMLError as error:
        raise InputError(_syntax_message(path, content, error)) from None
    return [entry for document in documents for entry in _sections(path, document, "")]


def read_parameter_values(path: Path) -> list[Any]:
    """Each document of a file that has passed the checks above, as nested dictionaries."""
    read_parameter_file(path)
    return list(yaml.load_all(path.read_bytes(), _LOADER))


def _sections(path: Path, node: yaml.Node, section: str) -> Iterator[Entry]:
    if not isinstance(node, yaml.MappingNode):
        if not section and node.value == "":
            return  # an empty document
        what = f"'{section.rsplit('/', 1)[-1]}'" if section else "this"
        raise InputError(
            f"{_place(path, node)}: {what} is not under '{_PARAMETERS}:'. Start with '{EVERY_NODE}:', "
            f"indent '{_PARAMETERS}:' (two underscores) under it, and each 'name: value' under that."
        )
    for key, value in node.value:
        if key.value == _PARAMETERS and section:
            yield from _parameters(path, value, section, "")
        else:
            yield from _sections(path, value, f"{section}/{str(key.value).strip('/')}")


def _parameters(path: Path, node: yaml.Node, section: str, prefix: str) -> Iterator[Entry]:
    if not isinstance(node, yaml.MappingNode):
        raise InputError(
            f"{_place(path, node)}: '{_PARAMETERS}:' needs 'name: value' lines indented under it."
        )
    for key, value in node.value:
        name, place = f"{prefix}{key.value}", _place(path, key)
        if value.start_mark.line < key.start_mark.line:
            raise InputError(f"{place}: ROS reads no YAML aliases. Write out the value of {name}.")
        if isinstance(value, yaml.MappingNode):
            yield from _parameters(path, value, section, f"{name}.")
        elif isinstance(value, yaml.SequenceNode):
            yield Entry(place, section, name, None)
        elif value.value or value.style:
            yield Entry(place, section, name, value.value, bool(value.style))
        else:
            raise InputError(
                f'{place}: {name} has no value. Give one, write "" for none, or delete the line.'
            )


def _place(path: Path, node: yaml.Node) -> str:
    return f"{path}, line {node.start_mark.line + 1}"


def _syntax_message(path: Path, content: bytes, error: yaml.YAMLError) -> str:
    if not isinstance(error, yaml.MarkedYAMLError) or error.problem_mark is None:
        return f"{path} is not UTF-8 text. Save it as UTF-8."
    number = error.problem_mark.line
    nearby = b"".join(content.splitlines()[max(number - 1, 0) : number + 1])
    if b"\t" in nearby or "\xa0".encode() in nearby:
        remedy = "It has a tab or a no-break space: use plain spaces."
    else:
        remedy = "Check the indentation, the quotes and the space after each colon, also on the line before."
    return f"{path}, line {number + 1}, is not valid YAML ({error.problem}). {remedy}"
