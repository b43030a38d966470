"""From a camera's image to a pinhole image at the size of the depth."""

import math

import cv2
import numpy as np

from ..arrays import Array, Mask, Pixels
from ..errors import InputError
from ..geometry.calibration import FISHEYE
from ..geometry.camera import MIN_SIDE, Camera
from .resizing import shrink
from .visibility import Visibility

_AUTOMATIC_WIDTH = 640


class Rectifier:
    """Undistorts into the camera's own K, so that depth stays in the frame that the image names."""

    def __init__(self, source: Camera, decimation: int, self_mask: Mask | None = None) -> None:
        step = decimation or math.ceil(source.width / _AUTOMATIC_WIDTH)
        width, height = source.width // step, source.height // step
        if min(width, height) < MIN_SIDE:
            raise InputError(f"A decimation of {step} leaves only {width}x{height} pixels. Lower it.")
        # Dropping the last odd pixels keeps the ratio to the colour image a whole number.
        self._kept = np.s_[: height * step, : width * step]
        small = source.cropped(0, 0, width * step, height * step).resized(width, height)
        self.camera = small.without_distortion()
        self._maps: tuple[Array, Array] | None = None
        unknown = np.zeros((height, width), bool)
        if small.distortion:
            x, y = _source_positions(small)
            self._maps = cv2.convertMaps(x, y, cv2.CV_16SC2)
            inside = (x >= -0.5) & (x <= width - 0.5) & (y >= -0.5) & (y <= height - 0.5)
            unknown = ~inside | _folded(small)
        if self_mask is not None:
            unknown |= self(_fitted_mask(self_mask, source)) > 0
        self.visibility = Visibility(unknown if unknown.any() else None)

    def __call__(self, pixels: Pixels) -> Pixels:
        """The result never shares memory with `pixels`."""
        small = shrink(pixels[self._kept], self.camera.size)
        if self._maps is None:
            return small.copy() if np.may_share_memory(small, pixels) else small
        return cv2.remap(small, *self._maps, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)


def _source_positions(camera: Camera) -> tuple[Array, Array]:
    make = cv2.fisheye if camera.distortion_model == FISHEYE else cv2
    return make.initUndistortRectifyMap(
        camera.matrix, np.array(camera.distortion), np.eye(3), camera.matrix, camera.size, cv2.CV_32FC1
    )


def _folded(camera: Camera) -> Mask:
    """Past its first turning point a lens polynomial runs back into the image, and would show it twice."""
    x, y = camera.rays
    pixel_radii = np.hypot(x, y)
    radii = np.linspace(0, float(pixel_radii.max()), 1000)
    d = (*camera.distortion, *[0.0] * 4)
    polynomial = np.polynomial.polynomial.polyval
    if camera.distortion_model == FISHEYE:
        angles = np.arctan(radii)
        bent = angles * polynomial(angles**2, (1, *d[:4]))
    else:
        bent = radii * polynomial(radii**2, (1, d[0], d[1], d[4])) / polynomial(radii**2, (1, *d[5:8]))
    turns = np.flatnonzero(np.diff(bent) <= 0)
    folded: Mask = pixel_radii > (radii[turns[0]] if turns.size else np.inf)
    return folded


def _fitted_mask(mask: Mask, camera: Camera) -> Array:
    rows, columns = mask.shape
    if not camera.has_shape_of(columns, rows):
        raise InputError(
            f"self_mask is {columns}x{rows}, which is not the shape of the {camera.width}x{camera.height} "
            "image. Paint it over a frame of this camera."
        )
    return cv2.resize(mask.astype(np.uint8) * 255, camera.size, interpolation=cv2.INTER_AREA)
