"""A camera's geometry, at the size of the images that it sends."""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import numpy as np

from ..arrays import Array
from ..errors import InputError
from .calibration import FISHEYE, Calibration
from .calibration_checks import check_calibration
from .calibration_files import read_calibration

MAX_PIXELS = 64_000_000
MIN_SIDE = 16
MAX_ASPECT = 8
# The first two names stand for one model of OpenCV's, and drivers use either name with any number of terms.
_COEFFICIENT_COUNTS = {
    **dict.fromkeys(("plumb_bob", "rational_polynomial"), (4, 5, 8, 12, 14)),
    FISHEYE: (4,),
}


def check_image_size(width: int, height: int) -> None:
    if width * height > MAX_PIXELS:
        raise InputError(
            f"An image of {width}x{height} is over the limit of {MAX_PIXELS // 10**6} megapixels. "
            "Lower the camera's resolution."
        )
    if min(width, height) < MIN_SIDE or max(width, height) > MAX_ASPECT * min(width, height):
        raise InputError(
            f"An image of {width}x{height} is too small or too narrow. Each side needs {MIN_SIDE} pixels, "
            f"and one may be at most {MAX_ASPECT} times the other."
        )


@dataclass(frozen=True)
class Camera:
    """Intrinsics in pixels, with pixel centres at whole numbers, and ROS's lens models."""

    width: int
    height: int
    fx: float
    fy: float
    cx: float
    cy: float
    distortion: tuple[float, ...] = ()
    distortion_model: str = "plumb_bob"

    def __post_init__(self) -> None:
        # numpy's own scalars would turn every float32 map that they touch into float64.
        for name in ("fx", "fy", "cx", "cy"):
            object.__setattr__(self, name, float(getattr(self, name)))
        for name in ("width", "height"):
            if not float(side := getattr(self, name)).is_integer():
                raise InputError(f"The camera's {name} is {side}. Give a whole number of pixels.")
            object.__setattr__(self, name, int(side))
        coefficients = tuple(float(value) for value in np.ravel(self.distortion))
        # A fisheye with zero coefficients still bends lines; any other lens is then a pinhole.
        if self.distortion_model != FISHEYE and not any(coefficients):
            coefficients = ()
            object.__setattr__(self, "distortion_model", "plumb_bob")
        elif self.distortion_model == FISHEYE and not any(coefficients[4:]):
            coefficients = (*coefficients, 0.0, 0.0, 0.0, 0.0)[:4]
        object.__setattr__(self, "distortion", coefficients)
        self._check()

    def _check(self) -> None:
        numbers = (self.fx, self.fy, self.cx, self.cy, *self.distortion)
        if min(self.width, self.height) < 1 or not all(map(math.isfinite, numbers)):
            raise InputError("The calibration has no size, or holds NaN or Inf. Calibrate the camera again.")
        longest = max(self.width, self.height)
        if not (longest / 40 < self.fx < longest * 100 and self.fx / 8 <= self.fy <= self.fx * 8):
            raise InputError(
                f"Focal lengths of {self.fx:g} and {self.fy:g} do not fit {self.width}x{self.height}. "
                "Give them in pixels, not millimetres."
            )
        if max(abs(self.cx), abs(self.cy)) > 10 * (longest + self.fx):
            raise InputError(
                f"The principal point ({self.cx:g}, {self.cy:g}) is far outside the image. Calibrate again."
            )
        counts = _COEFFICIENT_COUNTS.get(self.distortion_model)
        if counts is None:
            raise InputError(
                f"The lens model '{self.distortion_model}' is unknown. Calibrate with one of "
                f"{', '.join(_COEFFICIENT_COUNTS)}, or use the rectified image."
            )
        if self.distortion and len(self.distortion) not in counts:
            raise InputError(
                f"{self.distortion_model} takes {' or '.join(map(str, counts))} coefficients, "
                f"not {len(self.distortion)}. Correct the calibration."
            )

    @classmethod
    def from_fov(cls, width: int, height: int, horizontal_fov_deg: float) -> "Camera":
        """A pinhole with square pixels. Depth is only as true as the angle given."""
        if not 5 <= horizontal_fov_deg <= 170:
            raise InputError(f"The field of view is {horizontal_fov_deg:g}. Give 5 to 170, in degrees.")
        focal = width / 2 / math.tan(math.radians(horizontal_fov_deg) / 2)
        return cls(width, height, focal, focal, (width - 1) / 2, (height - 1) / 2)

    @classmethod
    def from_yaml(cls, path: str | Path, rectified: bool = False) -> "Camera":
        """From a calibration file of ROS, OpenCV or Kalibr. Despite the name, INI and XML are read too."""
        return cls.from_calibration(load_calibration(Path(path)), rectified)

    @classmethod
    def from_calibration(
        cls, calibration: Calibration, rectified: bool = False, size: tuple[int, int] | None = None
    ) -> "Camera":
        """The camera of an image of `size`, after the driver's region of interest and binning."""
        intrinsics = calibration.intrinsics(rectified)
        stated = (calibration.width, calibration.height)
        sensor = cls(*(stated if all(stated) else size or (0, 0)), *intrinsics)
        if not rectified:
            sensor = replace(sensor, distortion=calibration.d, distortion_model=calibration.lens_model)
        check_calibration(calibration, rectified, sensor.size)
        left, top, width, height = calibration.roi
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
        across, down = (max(1, factor) for factor in calibration.binning)
        width, height = max(1, sensor.width // across), max(1, sensor.height // down)
        binned = sensor.cropped(0, 0, width * across, height * down).resized(width, height)
        return binned.fitted_to(*size) if size else binned

    @property
    def size(self) -> tuple[int, int]:
        return self.width, self.height

    @property
    def matrix(self) -> Array:
        return np.array([[self.fx, 0.0, self.cx], [0.0, self.fy, self.cy], [0.0, 0.0, 1.0]])

    @property
    def projection(self) -> Array:
        return np.hstack([self.matrix, np.zeros((3, 1))])

    @cached_property
    def rays(self) -> tuple[Array, Array]:
        """x/z for each column and y/z for each row of a pinhole, shaped to broadcast over an image."""
        x = (np.arange(self.width) - self.cx) / self.fx
        y = (np.arange(self.height) - self.cy) / self.fy
        return x.astype(np.float32)[None, :], y.astype(np.float32)[:, None]

    def along(self, direction: Array) -> Array:
        """For each pixel of a pinhole, how far its ray moves along `direction` per metre of depth."""
        x, y = self.rays
        a, b, c = (float(value) for value in direction)
        return a * x + (b * y + c)

    def project(self, x: Array, y: Array, z: Array | float) -> tuple[Array, Array]:
        """The column and row in a pinhole's image of each point of the optical frame."""
        return self.fx * x / z + self.cx, self.fy * y / z + self.cy

    def resized(self, width: int, height: int) -> "Camera":
        """The same view on another pixel grid."""
        across, down = width / self.width, height / self.height
        return replace(
            self,
            width=width,
            height=height,
            fx=self.fx * across,
            fy=self.fy * down,
            cx=(self.cx + 0.5) * across - 0.5,
            cy=(self.cy + 0.5) * down - 0.5,
        )

    def cropped(self, left: int, top: int, width: int, height: int) -> "Camera":
        return replace(self, width=width, height=height, cx=self.cx - left, cy=self.cy - top)

    def without_distortion(self) -> "Camera":
        return replace(self, distortion=(), distortion_model="plumb_bob")

    def has_shape_of(self, width: int, height: int) -> bool:
        return abs(width * self.height / (height * self.width) - 1) <= 0.01

    def fitted_to(self, width: int, height: int) -> "Camera":
        """This camera for an image that is a scaled copy of the calibrated one."""
        if (width, height) == self.size:
            return self
        if not self.has_shape_of(width, height):
            raise InputError(
                f"The image is {width}x{height}, but the calibration is for {self.width}x{self.height}, "
                "which has another shape. Calibrate the camera at the resolution that it runs at."
            )
        return self.resized(width, height)


def load_calibration(path: Path) -> Calibration:
    """Read a calibration file, and refuse it at once if it describes no usable camera."""
    calibration = read_calibration(path)
    try:
        Camera.from_calibration(calibration)
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    return calibration
