"""From a camera's image to a pinhole image at the size of the depth."""

import math

import cv2
import numpy as np

from ..arrays import Array, Mask, Pixels
from ..errors import InputError
from ..geometry.calibration import FISHEYE
from ..geometry.camera import MIN_SIDE, Camera
from ..geometry.distortion import folded_pixels, without_cancelling_poles
from .resizing import shrink
from .visibility import Visibility

_AUTOMATIC_WIDTH = 640


class Rectifier:
    """Shrinks and undistorts images. The pinhole keeps the camera's own K and optical frame."""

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
            lens = without_cancelling_poles(small)
            x, y = _source_positions(lens)
            self._maps = cv2.convertMaps(x, y, cv2.CV_16SC2)
            inside = (x >= -0.5) & (x <= width - 0.5) & (y >= -0.5) & (y <= height - 0.5)
            unknown = ~inside | folded_pixels(lens)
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
        camera.matrix,
        np.array(camera.distortion or [0.0] * 4),
        np.eye(3),
        camera.matrix,
        camera.size,
        cv2.CV_32FC1,
    )


def _fitted_mask(mask: Mask, camera: Camera) -> Array:
    rows, columns = mask.shape
    if not camera.has_shape_of(columns, rows):
        raise InputError(
            f"self_mask is {columns}x{rows}, which is not the shape of the {camera.width}x{camera.height} "
            "image. Paint it over a frame of this camera."
        )
    return cv2.resize(mask.astype(np.uint8) * 255, camera.size, interpolation=cv2.INTER_AREA)
