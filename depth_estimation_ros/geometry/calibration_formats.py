"""The syntax of calibration files: YAML, ROS's INI and OpenCV's XML each become a mapping of entries."""

import re
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

from ..errors import InputError
from ..files import MAX_YAML_BYTES, parse_yaml_mapping, read_text

FORMATS = "ROS's YAML or INI (ost.txt), OpenCV's YAML, XML or JSON, or Kalibr's camchain"


def read_entries(path: Path) -> dict[str, Any]:
    """The format is told from the content, because tools and people name these files freely."""
    text = read_text(path, MAX_YAML_BYTES)
    if text.lstrip().startswith("<"):
        return _parse_xml(text.lstrip(), path)
    if re.search(r"^[ \t]*\[[ \t]*image[ \t]*\]", text, re.MULTILINE | re.IGNORECASE):
        return _parse_ini(text, path)
    # OpenCV's first line and matrix tags are not plain YAML, and nor is the line that closes an echo.
    text = re.sub(r"^%YAML:.*|!!opencv-[\w-]+|^---\s*\Z", "", text, flags=re.MULTILINE)
    try:
        return parse_yaml_mapping(text, path)
    except InputError as error:
        raise InputError(f"A calibration must be {FORMATS}. {error}") from None


def _parse_xml(text: str, path: Path) -> dict[str, Any]:
    def mapping(parent: ElementTree.Element, depth: int) -> dict[str, Any]:
        entries: dict[str, Any] = {}
        for child in parent:
            if child.tag in entries and child.tag != "_":  # OpenCV gives that name to the items of a list
                raise InputError(f"{path} gives <{child.tag}> twice. Remove one.")
            words = (child.text or "").replace('"', "").split()
            value = words[0] if len(words) == 1 else words or None
            entries[child.tag] = mapping(child, depth - 1) if len(child) and depth else value
        return entries

    try:
        return mapping(ElementTree.fromstring(text), depth=2)
    except ElementTree.ParseError as error:
        raise InputError(f"{path} is not valid XML. Correct this: {error}") from None


def _parse_ini(text: str, path: Path) -> dict[str, Any]:
    """Each name is followed by its numbers. A stereo pair's file has an [image] section for each camera."""
    cameras: dict[str, dict[str, Any]] = {}
    entries: dict[str, list[str]] = {}
    numbers: list[str] = []
    for number, line in enumerate(text.splitlines(), 1):
        line = re.split("[#;]", line)[0].strip()
        if section := re.fullmatch(r"\[(.*)\]", line):
            name, numbers = section[1].strip(), []
            if name.lower() == "image":
                entries = {}
            elif name.lower() != "externals":
                cameras[name if name not in cameras else f"{name}{len(cameras)}"] = entries
            continue
        if named := re.match(r"(?!nan\b|inf\b)([a-z][a-z_\s]*[a-z])\s*[=:]?", line, re.IGNORECASE):
            if named[1] in entries:
                raise InputError(f"{path}, line {number}: '{named[1]}' is given twice. Remove one.")
            numbers = entries[named[1]] = []
            line = line[named.end() :]
        numbers.extend(line.split())
    return cameras or entries
