"""Finds and reads calibration files."""

import os
import re
from pathlib import Path
from typing import Any
from urllib.parse import unquote

from ..errors import InputError, suggestion
from .calibration import FISHEYE, Calibration
from .calibration_formats import FORMATS, read_entries

# What the tools call each entry, in lower case and without separators. ROS's own name comes first.
_WIDTH, _HEIGHT = ("imagewidth", "width"), ("imageheight", "height")
_SIZE = ("resolution", "cameraresolution", "imagesize")
_K = ("cameramatrix", "k", "intrinsicmatrix", "mtx")
_P = ("projectionmatrix", "p", "projection")
_D = (
    *("distortioncoefficients", "d", "distortion", "distortioncoeffs"),
    *("distcoeffs", "distcoeff", "distcoefs", "distcoefficients", "dist"),
)
_LIKE_DISTORTION = re.compile(r"dist(?!ance|ortionmodel)|coef|radial|tangential|k1$|^(kc|d\d)$")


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
            if _split_camera_name(path := Path(prefix, "share", rest))[0].exists():
                return path
        raise InputError(f"No sourced package holds {url}. Source its workspace, or give a path.")
    raise InputError(f"Cannot open {url}. Give a path, or a file:// or package:// URL.")


def read_calibration(path: Path) -> Calibration:
    """In a file with several cameras, a path that ends like `camchain.yaml#cam1` chooses one."""
    file, name = _split_camera_name(path)
    content = read_entries(file)
    try:
        return _calibration(_Entries(_one_camera(content, name)))
    except InputError as error:
        raise InputError(f"{file}: {error}") from None


def _split_camera_name(path: Path) -> tuple[Path, str]:
    file, _, name = path.name.rpartition("#")
    return (path.with_name(file), name) if file and not path.exists() else (path, "")


def _one_camera(content: dict[str, Any], name: str) -> dict[str, Any]:
    def is_camera(value: Any) -> bool:
        return isinstance(value, dict) and any(_plain(key) in (*_K, *_P, "intrinsics") for key in value)

    # camera_calibration names a pair's cameras like narrow_stereo/left, and a file's name can hold no slash.
    cameras = {str(key).replace("/", "_"): value for key, value in content.items() if is_camera(value)}
    if name:
        if name not in cameras:
            advice = suggestion(name, cameras) if cameras else f"Leave out '#{name}'."
            raise InputError(f"It has no camera named '{name}'. {advice}")
        return cameras[name]
    if is_camera(content) or not cameras:
        return content
    if len(cameras) > 1:
        raise InputError(
            f"It holds the cameras {', '.join(cameras)}. Choose one by ending the path with its name, as in "
            f"'#{next(iter(cameras))}'."
        )
    return next(iter(cameras.values()))


def _plain(key: Any) -> str:
    return re.sub(r"[\W_]", "", str(key).lower())


class _Entries:
    """A mapping whose keys are found however they are capitalised or separated."""

    def __init__(self, content: dict[Any, Any]) -> None:
        self.content = content

    def key(self, *names: str) -> Any:
        """The file's own spelling of whichever of these names it uses, or None."""
        keys = [key for name in names for key in self.content if _plain(key) == name]
        for other in keys[1:]:
            # A bare `width` beside `image_width` may be a calibration board's, so sizes may differ.
            is_alias = _plain(other) == _plain(keys[0]) or names in (_K, _D)
            if is_alias and self.content[other] != self.content[keys[0]]:
                raise InputError(f"'{keys[0]}' is given twice, also as '{other}'. Remove one.")
        return keys[0] if keys else None

    def value(self, *names: str) -> Any:
        return self.content.get(self.key(*names))

    def text(self, name: str) -> str:
        value = self.value(name)
        return "" if value is None else str(value).strip().lower()

    def numbers(self, *names: str, count: int = 0) -> tuple[float, ...]:
        key, value = self.key(*names), self.value(*names)
        if value is None:
            return ()
        if isinstance(value, dict):
            value = _Entries(value).value("data")
        rows: list[Any] = value[:20] if isinstance(value, list) else [value]
        try:
            found = tuple(
                float(cell) for row in rows for cell in (row[:20] if isinstance(row, list) else [row])
            )
        except (TypeError, ValueError, OverflowError):
            raise InputError(
                f"{key} must hold numbers that are written like 525.0. In YAML, put commas between them."
            ) from None
        if count and len(found) != count:
            raise InputError(f"{key} holds {len(found)} numbers, but needs {count}.")
        return found

    def pixels(self, *names: str, count: int = 1) -> tuple[int, ...]:
        """Whole numbers, which are 0 if the entry is missing."""
        values = self.numbers(*names, count=count) or (0.0,) * count
        for value in values:
            if not (0 <= value < 1e6 and value.is_integer()):
                raise InputError(f"{self.key(*names)} is {value:g}, but must be a whole number of pixels.")
        return tuple(map(int, values))


def _calibration(entries: _Entries) -> Calibration:
    if (projection := entries.text("cameramodel")) not in ("", "pinhole"):
        raise InputError(
            f"The camera model '{projection}' is not supported. Calibrate with Kalibr's pinhole-radtan or "
            "pinhole-equi, or use a rectified image."
        )
    size = (*entries.pixels(*_WIDTH), *entries.pixels(*_HEIGHT))
    width, height = size if any(size) else entries.pixels(*_SIZE, count=2)
    k, p = entries.numbers(*_K, count=9), entries.numbers(*_P, count=12)
    if not k and entries.key("intrinsics"):
        fx, fy, cx, cy = entries.numbers("intrinsics", count=4) or (0.0,) * 4
        k = (fx, 0.0, cx, 0.0, fy, cy, 0.0, 0.0, 1.0)
    if not (width and height and (k or p)):
        raise InputError(
            "A calibration needs image_width, image_height and camera_matrix. Add what is missing. "
            f"The file may be {FORMATS}."
        )
    roi = entries.value("roi")
    region = _Entries(roi if isinstance(roi, dict) else {})
    left, top, across, down = (region.pixels(name)[0] for name in ("xoffset", "yoffset", "width", "height"))
    binning = (entries.pixels("binningx")[0], entries.pixels("binningy")[0])
    is_cropped = entries.text("cropped") == "true"
    return Calibration(width, height, k, p, *_lens(entries), binning, (left, top, across, down), is_cropped)


def _lens(entries: _Entries) -> tuple[tuple[float, ...], str]:
    """The coefficients and the model's name. A distortion that the file holds is never silently dropped."""
    d, model = entries.numbers(*_D), entries.text("distortionmodel")
    if not model and (flag := entries.text("fisheyemodel")):  # from OpenCV's calibration sample
        model = "plumb_bob" if flag in ("0", "false") else FISHEYE
    if entries.value(*_D) is None:
        for key in entries.content:
            if _LIKE_DISTORTION.search(_plain(key)) or _plain(key) in _D:
                raise InputError(
                    f"'{key}' looks like distortion, but cannot be read as such. Write it as "
                    "distortion_coefficients: [k1, k2, p1, p2, k3]."
                )
        if model not in ("", "none"):
            raise InputError("It names a distortion_model but has no distortion_coefficients. Add them.")
    if len(d) == 4 and any(d) and not model:
        raise InputError(
            "Four coefficients fit both plumb_bob and equidistant. Add a distortion_model, or in place of "
            "ost.txt give the ost.yaml that was saved with it."
        )
    return d, model
