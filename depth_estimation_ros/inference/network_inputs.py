"""What a network is given. Training and inference share these definitions."""

import math
from dataclasses import dataclass

import cv2
import numpy as np

from ..arrays import Array, Pixels
from ..geometry.camera import Camera
from ..geometry.mount import Mount
from ..images.resizing import shrink


def intrinsics_input(camera: Camera) -> Array:
    return np.array([camera.fx, camera.fy, camera.cx, camera.cy], np.float32)


def plane_input(mount: Mount | None) -> Array:
    """Down in the optical frame, then the height. All zeros stand for an unknown mount."""
    return np.array([*mount.down, mount.height] if mount else [0, 0, 0, 0], np.float32)


@dataclass(frozen=True)
class Framing:
    """Fits a whole view into a network's input with square pixels, padding the right or the bottom."""

    content: Camera
    input_size: tuple[int, int]

    @classmethod
    def choose(cls, camera: Camera, pixel_budget: int, multiple: int, output_stride: int) -> "Framing":
        """The grid of at most `pixel_budget` pixels that shows the view largest."""
        view_width, view_height = camera.width / camera.fx, camera.height / camera.fy
        cells = pixel_budget // multiple**2
        focal = multiple * max(
            min(columns / view_width, cells // columns / view_height) for columns in range(1, cells + 1)
        )
        width, height = (
            max(1, round(focal * view / output_stride)) * output_stride for view in (view_width, view_height)
        )
        padded_width, padded_height = (math.ceil(side / multiple) * multiple for side in (width, height))
        return cls(camera.resized(width, height), (padded_width, padded_height))

    def image_input(self, pixels: Pixels) -> Pixels:
        content = shrink(pixels, self.content.size)
        right, bottom = self.input_size[0] - self.content.width, self.input_size[1] - self.content.height
        return cv2.copyMakeBorder(content, 0, bottom, 0, right, cv2.BORDER_REPLICATE)

    def without_padding(self, output: Array) -> Array:
        stride = self.input_size[0] // output.shape[1]
        return output[: self.content.height // stride, : self.content.width // stride]
