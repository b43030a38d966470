"""Finds and reads calibration files."""

import os
import re
from pathlib import Path
from typing import Any
from urllib.parse import unquote

from ..errors import InputError
from ..files import MAX_YAML_BYTES, parse_yaml_mapping, read_text
from .calibration import Calibration


def calibration_path(url: str) -> Path:
    """From a path, or a `file://` or `package://` URL as camera drivers take them."""
    scheme, separator, rest = url.strip().partition("://")
    if not separator:
        return Path(scheme).expanduser()
    rest = rest.replace("${ROS_HOME}", os.environ.get("ROS_HOME", "~/.ros"))
    if scheme.lower() == "file":
        return Path(unquote(rest)).expanduser()
    if scheme.lower() == "package":
        for prefix in filter(None, os.environ.get("AMENT_PREFIX_PATH", "").split(os.pathsep)):
            if (path := Path(prefix, "share", rest)).exists():
                return path
        raise InputError(f"No sourced package holds {url}. Source its workspace, or give a path.")
    raise InputError(f"Cannot open {url}. Give a path, or a file:// or package:// URL.")


def read_calibration(path: Path) -> Calibration:
    """From a file of `camera_calibration`, or the saved output of `ros2 topic echo --once`."""
    text = read_text(path, MAX_YAML_BYTES)
    # Neither OpenCV's first line and matrix tag nor the closing line of an echo is plain YAML.
    text = re.sub(r"\A%YAML:.*|!!opencv-matrix|^---\s*\Z", "", text, flags=re.MULTILINE)
    entries = _lower_keys(parse_yaml_mapping(text, path))
    try:
        return _from_entries(entries)
    except InputError as error:
        raise InputError(f"{path}: {error}") from None


def _lower_keys(mapping: dict[Any, Any]) -> dict[str, Any]:
    return {str(key).strip().lower(): value for key, value in mapping.items()}


def _from_entries(entries: dict[str, Any]) -> Calibration:
    def numbers(*names: str, count: int = 0, source: dict[str, Any] = entries) -> tuple[float, ...]:
        name = next((name for name in names if source.get(name) is not None), None)
        if name is None:
            return ()
        value = _lower_keys(source[name]).get("data") if isinstance(source[name], dict) else source[name]
        rows: list[Any] = value[:20] if isinstance(value, list) else [value]
        try:
            found = tuple(
                float(cell) for row in rows for cell in (row[:20] if isinstance(row, list) else [row])
            )
        except (TypeError, ValueError, OverflowError):
            raise InputError(f"{name} must hold numbers, written like 525.0 with commas between.") from None
        if count and len(found) != count:
            raise InputError(f"{name} holds {len(found)} numbers, but needs {count}.")
        return found

    def whole(*names: str, source: dict[str, Any] = entries) -> int:
        value = (numbers(*names, count=1, source=source) or (0.0,))[0]
        if not (0 <= value < 1e6 and value.is_integer()):
            raise InputError(f"{names[0]} is {value:g}, but must be a whole number of pixels.")
        return int(value)

    width, height = whole("image_width", "width"), whole("image_height", "height")
    k, p = numbers("camera_matrix", "k", count=9), numbers("projection_matrix", "p", count=12)
    if not (width and height and (k or p)):
        raise InputError(
            "A calibration needs image_width, image_height and camera_matrix. Add what is missing."
        )
    d = numbers("distortion_coefficients", "d")
    model = str(entries.get("distortion_model") or "")
    if not d and model and "d" not in entries and "distortion_coefficients" not in entries:
        raise InputError("It names a distortion_model but has no distortion_coefficients. Add them.")
    if len(d) == 4 and any(d) and not model:
        raise InputError("Four coefficients fit both plumb_bob and equidistant. Add a distortion_model.")
    region = _lower_keys(entries["roi"]) if isinstance(entries.get("roi"), dict) else {}
    left, top, across, down = (
        whole(name, source=region) for name in ("x_offset", "y_offset", "width", "height")
    )
    binning = (whole("binning_x"), whole("binning_y"))
    return Calibration(width, height, k, p, d, model, binning, (left, top, across, down))
