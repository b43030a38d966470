"""What the estimator is given for one frame, whether it comes from the node, a bag, a data set or Python."""

import math
from dataclasses import dataclass

import cv2
import numpy as np

from .arrays import Pixels, Points
from .errors import InputError
from .geometry.camera import Camera, check_image_size
from .geometry.mount import Mount

MAX_ANCHORS = 4_000_000


@dataclass(frozen=True, eq=False)
class Observation:
    """Making one checks it. Its image is then RGB, and its camera has the image's size."""

    image: Pixels
    camera: Camera
    mount: Mount | None = None
    anchors: Points | None = None  # true points in the optical frame
    stamp: float | None = None  # seconds; a frame without one stands alone

    def __post_init__(self) -> None:
        image = _as_rgb(self.image)
        object.__setattr__(self, "image", image)
        object.__setattr__(self, "camera", self.camera.fitted_to(image.shape[1], image.shape[0]))
        if self.anchors is not None:
            object.__setattr__(self, "anchors", _as_points(self.anchors))


def _as_rgb(image: Pixels) -> Pixels:
    image = np.asarray(image)
    if image.dtype != np.uint8 or image.ndim not in (2, 3) or math.prod(image.shape[2:]) not in (1, 3):
        raise InputError(f"The image is {image.dtype} with the shape {image.shape}. Give uint8 RGB or grey.")
    check_image_size(image.shape[1], image.shape[0])
    return image if image.shape[2:] == (3,) else cv2.cvtColor(image, cv2.COLOR_GRAY2RGB)


def _as_points(anchors: Points) -> Points:
    points = np.asarray(anchors, np.float32)
    if points.ndim != 2 or points.shape[1] != 3 or len(points) > MAX_ANCHORS:
        raise InputError(f"Anchors have the shape {points.shape}. Give up to {MAX_ANCHORS} rows of x, y, z.")
    return points
