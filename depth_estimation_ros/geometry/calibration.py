"""A calibration as ROS's CameraInfo states it. `Camera.from_calibration` fits it to an image."""

import math
import re
from dataclasses import dataclass
from typing import Any

from ..errors import InputError

FISHEYE = "equidistant"
_MODEL_NAMES = {
    **dict.fromkeys(("", "radtan", "radial_tangential"), "plumb_bob"),
    **dict.fromkeys(("equi", "fisheye", "kannala_brandt"), FISHEYE),
}
Intrinsics = tuple[float, float, float, float]  # fx, fy, cx, cy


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
    cropped: bool = False  # a file's statement that its principal point is truly far from the centre

    def __post_init__(self) -> None:
        object.__setattr__(self, "k", _by_rows(self.k, 3))
        object.__setattr__(self, "p", _by_rows(self.p, 4))

    @classmethod
    def from_message(cls, info: Any) -> "Calibration":
        k, p, d = (tuple(map(float, values)) for values in (info.k, info.p, info.d))
        roi = (info.roi.x_offset, info.roi.y_offset, info.roi.width, info.roi.height)
        return cls(
            info.width, info.height, k, p, d, info.distortion_model, (info.binning_x, info.binning_y), roi
        )

    @property
    def lens_model(self) -> str:
        """The distortion model under ROS's own name for it."""
        name = re.sub(r"[\s-]+", "_", self.distortion_model.strip().lower())
        return _MODEL_NAMES.get(name, name)

    @property
    def baseline(self) -> tuple[float, float]:
        """How many metres to the right of and below a stereo pair's first camera this one is."""
        from_p = _intrinsics(self.p, 4)
        return (-self.p[3] / from_p[0], -self.p[7] / from_p[1]) if from_p else (0.0, 0.0)

    def intrinsics(self, rectified: bool) -> Intrinsics:
        """fx, fy, cx and cy: from K for a raw image, and from P for a rectified one."""
        from_k, from_p = _intrinsics(self.k, 3), _intrinsics(self.p, 4)
        found = (from_p or from_k) if rectified else (from_k or from_p)
        if found is None:
            raise InputError(
                "The calibration has no focal length: K and P are zero or NaN, or not in pixels."
            )
        return found


def _by_rows(matrix: tuple[float, ...], columns: int) -> tuple[float, ...]:
    """MATLAB and Eigen list a matrix column by column, which the places of its zeros give away."""
    if len(matrix) != 3 * columns or any(matrix[index] for index in (1, 2, 5)) or not all(matrix[6:8]):
        return matrix
    return tuple(value for row in range(3) for value in matrix[row::3])


def _intrinsics(matrix: tuple[float, ...], columns: int) -> Intrinsics | None:
    if len(matrix) != 3 * columns:
        return None
    fx, fy, cx, cy = matrix[0], matrix[columns + 1], matrix[2], matrix[columns + 2]
    # Some drivers send an identity matrix for "uncalibrated".
    return (fx, fy, cx, cy) if fx > 1 and fy > 1 and math.isfinite(fx + fy + cx + cy) else None
