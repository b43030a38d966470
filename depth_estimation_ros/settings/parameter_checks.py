"""Refuses parameters that are meant for our node, but that ROS would ignore or misread in silence."""

import re
from collections.abc import Sequence

from ..errors import InputError, suggestion
from .node import DECLARATIONS, NODE_NAME
from .parameter_files import EVERY_NODE, Entry
from .spelling import edit_distance, intended_name

_ROS_NAMES = ("use_sim_time", "start_type_description_service", "qos_overrides")
_NAMES = (*DECLARATIONS, "use_sim_time")
# Other nodes have parameters of these names too, so one of them alone does not show that it is meant for us.
_COMMON_NAMES = re.compile(
    r"model|backend|precision|engine|quality|threads|decimation|max_range|max_rate|rectified|autostart"
    r"|fixed_frame|image_transport|camera_info_url|use_sim_time"
)
# Headings that people put above our parameters.
_OUR_GROUPS = re.compile(
    r"(mono_)?depth\w*|(ros_+)?param(eter)?s|settings|camera|network|outputs|mount|navigation|lifecycle"
)
_OCTAL = re.compile(r"[+-]?0+[1-7][0-7]+")
_FRAME = re.compile(r"(?!(null|none)$)([\w/][\w/.:-]*)?", re.IGNORECASE)


def check_parameters(entries: Sequence[Entry], node: str) -> None:
    """`entries` are all from one file, or all from the command line. `node` is our node's full name."""
    ours = [entry for entry in entries if entry.is_for(node)]
    _check_sections(entries, ours, node)
    for entry in ours:
        if entry.name in _NAMES:
            _check_value(entry)
        elif entry.name.split(".")[0] not in _ROS_NAMES:
            _refuse_if_meant_for_us(entry, ours)


def check_no_repeats(entries: Sequence[Entry], node: str) -> None:
    """In a file, ROS keeps the last of two values, which is seldom the one that was just edited."""
    seen: dict[tuple[str, str], Entry] = {}
    for entry in (entry for entry in entries if entry.name in _NAMES and entry.is_for(node)):
        if seen.setdefault((entry.section, entry.name), entry).text != entry.text:
            raise InputError(f"{entry.place}: {entry.name} is given twice, with different values. Keep one.")


def _check_sections(entries: Sequence[Entry], ours: Sequence[Entry], node: str) -> None:
    if any(map(_names_a_node, ours)):
        return  # we have a section of our own, so the others are for other cameras
    name = node.rsplit("/", 1)[1]
    for entry in entries:
        if entry.name in DECLARATIONS and not entry.is_for(node):
            namespace, last = entry.section.rsplit("/", 1)
            like_ours = edit_distance(last.lower(), name) <= 2 or last in (NODE_NAME, f"{NODE_NAME}_node")
            if like_ours and namespace and last == name and ours:
                continue  # another camera's section, in a file that has something for us too
            if like_ours or not (
                any(e.name in DECLARATIONS for e in ours) or _COMMON_NAMES.fullmatch(entry.name)
            ):
                raise InputError(
                    f"{entry.place}: {entry.name} is set for '{entry.section}', but this node is '{node}', "
                    f"so ROS would ignore it. Put its parameters under '{node}:' or '{EVERY_NODE}:'."
                )


def _names_a_node(entry: Entry) -> bool:
    return not entry.section.endswith("*")


def _refuse_if_meant_for_us(entry: Entry, entries: Sequence[Entry]) -> None:
    intended = intended_name(entry.name, _NAMES) or _nested_name(entry, entries)
    if intended:
        nesting = " It goes directly under 'ros__parameters:', as one name." * ("." in entry.name)
        unit = f" {DECLARATIONS[intended].description}" if intended in DECLARATIONS else ""
        raise InputError(
            f"{entry.place}: there is no parameter {entry.name!r}. Did you mean '{intended}'?{nesting}{unit} "
            "If it is another node's parameter, put it under that node's name."
        )
    if _names_a_node(entry):
        raise InputError(
            f"{entry.place}: there is no parameter {entry.name!r}. {suggestion(entry.name, _NAMES)}"
        )


def _nested_name(entry: Entry, entries: Sequence[Entry]) -> str | None:
    """Ours under a heading, as in `camera.mount_height`, or with something under it: `mount_height.value`."""
    parts = entry.name.split(".")
    if len(parts) > 1 and parts[0] in DECLARATIONS and not _COMMON_NAMES.fullmatch(parts[0]):
        return parts[0]
    for start in range(1, len(parts)):
        if intended := intended_name(".".join(parts[start:]), DECLARATIONS):
            group = ".".join(parts[:start]) + "."
            siblings = [other.name.removeprefix(group) for other in entries if other.name.startswith(group)]
            is_our_group = _OUR_GROUPS.fullmatch(parts[start - 1]) and all(
                intended_name(sibling, _NAMES) for sibling in siblings
            )
            if is_our_group or not _COMMON_NAMES.fullmatch(intended):
                return intended
    return None


def _check_value(entry: Entry) -> None:
    """Only what ROS would turn into another value that is allowed. The declarations check the rest."""
    if entry.text is None or entry.name not in DECLARATIONS:
        return
    if DECLARATIONS[entry.name].kind is not str and not entry.is_quoted and _OCTAL.fullmatch(entry.text):
        raise InputError(
            f"{entry.place}: ROS reads {entry.name}: {entry.text} as the octal number {int(entry.text, 8)}. "
            "Drop the leading zero."
        )
    if entry.name.endswith("_frame") and not _FRAME.fullmatch(entry.text):
        raise InputError(
            f"{entry.place}: {entry.name} is {entry.text!r}, which is no TF frame's name. "
            'Write the bare name, or "" for none.'
        )
