"""ROS's CameraInfo, from a message or a file, and the camera that it describes."""

import math
import os
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from urllib.parse import unquote

from ..errors import InputError
from ..files import MAX_YAML_BYTES, parse_yaml_mapping, read_text
from .camera import FISHEYE, Camera

_MODEL_NAMES = {"": "plumb_bob", "radtan": "plumb_bob", "fisheye": FISHEYE, "kannala_brandt": FISHEYE}


def topic_is_rectified(topic: str) -> bool:
    """True for `image_rect_color` and `rectified/image`, but not for `direct` or `unrectified`."""
    return re.search(r"((?<![A-Za-z])[rR]|(?<=[a-z])R)ect(?!ang)", topic) is not None


@dataclass(frozen=True)
class Calibration:
    """The fields of CameraInfo. Size and region of interest are in the sensor's own pixels."""

    width: int
    height: int
    k: tuple[float, ...]
    p: tuple[float, ...] = ()
    d: tuple[float, ...] = ()
    distortion_model: str = ""
    binning: tuple[int, int] = (1, 1)
    roi: tuple[int, int, int, int] = (0, 0, 0, 0)  # left, top, width, height

    @classmethod
    def from_message(cls, info: Any) -> "Calibration":
        k, p, d = (tuple(map(float, values)) for values in (info.k, info.p, info.d))
        roi = (info.roi.x_offset, info.roi.y_offset, info.roi.width, info.roi.height)
        return cls(
            info.width, info.height, k, p, d, info.distortion_model, (info.binning_x, info.binning_y), roi
        )

    @classmethod
    def from_url(cls, url: str) -> "Calibration":
        """From a path, or a `file://` or `package://` URL as camera drivers take them."""
        scheme, separator, rest = url.strip().partition("://")
        if not separator:
            return cls.from_yaml(Path(scheme).expanduser())
        rest = rest.replace("${ROS_HOME}", os.environ.get("ROS_HOME", "~/.ros"))
        if scheme.lower() == "file":
            return cls.from_yaml(Path(unquote(rest)).expanduser())
        if scheme.lower() == "package":
            for prefix in filter(None, os.environ.get("AMENT_PREFIX_PATH", "").split(os.pathsep)):
                if (path := Path(prefix, "share", rest)).exists():
                    return cls.from_yaml(path)
            raise InputError(f"No sourced package holds {url}. Source its workspace, or give a path.")
        raise InputError(f"Cannot open {url}. Give a path, or a file:// or package:// URL.")

    @classmethod
    def from_yaml(cls, path: Path) -> "Calibration":
        """From a file of `camera_calibration`, or the saved output of `ros2 topic echo --once`."""
        text = read_text(path, MAX_YAML_BYTES)
        # Neither OpenCV's first line and matrix tag nor the closing line of an echo is plain YAML.
        text = re.sub(r"\A%YAML:.*|!!opencv-matrix|^---\s*\Z", "", text, flags=re.MULTILINE)
        entries = _lower_keys(parse_yaml_mapping(text, path))
        try:
            calibration = _from_entries(entries)
            calibration.camera(rectified=False)
        except InputError as error:
            raise InputError(f"{path}: {error}") from None
        return calibration

    def camera(self, rectified: bool, size: tuple[int, int] | None = None) -> Camera:
        """The camera of a raw image, which goes with K and D, or of a rectified one, which goes with P."""
        sensor = self._sensor(rectified, size)
        left, top, width, height = self.roi
        if width and height and (width, height) != sensor.size:
            if left + width > sensor.width or top + height > sensor.height:
                raise InputError(
                    "The calibration's region of interest leaves the sensor. Correct the driver."
                )
            if size == sensor.size:
                raise InputError(
                    "The calibration has a region of interest, but the image has the whole sensor's size. "
                    "Clear the region, or set camera_info_url."
                )
            sensor = sensor.cropped(left, top, width, height)
        across, down = (max(1, factor) for factor in self.binning)
        width, height = max(1, sensor.width // across), max(1, sensor.height // down)
        binned = sensor.cropped(0, 0, width * across, height * down).resized(width, height)
        return binned.fitted_to(*size) if size else binned

    def _sensor(self, rectified: bool, size: tuple[int, int] | None) -> Camera:
        from_k, from_p = _intrinsics(self.k, 3), _intrinsics(self.p, 4)
        intrinsics = (from_p or from_k) if rectified else (from_k or from_p)
        if intrinsics is None:
            raise InputError("The calibration has no focal length: K and P are zero or NaN.")
        width, height = (self.width, self.height) if self.width and self.height else size or (0, 0)
        if rectified:
            return Camera(width, height, *intrinsics)
        model = self.distortion_model.strip().lower()
        return Camera(width, height, *intrinsics, self.d, _MODEL_NAMES.get(model, model))


def _intrinsics(matrix: tuple[float, ...], columns: int) -> tuple[float, float, float, float] | None:
    if len(matrix) != 3 * columns:
        return None
    fx, fy, cx, cy = matrix[0], matrix[columns + 1], matrix[2], matrix[columns + 2]
    # Some drivers send an identity matrix for "uncalibrated".
    return (fx, fy, cx, cy) if fx > 1 and fy > 1 and math.isfinite(fx + fy + cx + cy) else None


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
