"""What the estimator is given for one frame, whether it comes from the node, a bag, a data set or Python."""

import math
from dataclasses import dataclass

import cv2
import numpy as np

from .arrays import Array, Pixels, Points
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
    pose: Array | None = None  # 4x4, from the optical frame into a frame that stands still, such as odom

    def __post_init__(self) -> None:
        image = _as_rgb(self.image)
        object.__setattr__(self, "image", image)
        object.__setattr__(self, "camera", self.camera.fitted_to(image.shape[1], image.shape[0]))
        if self.anchors is not None:
            object.__setattr__(self, "anchors", _as_points(self.anchors))
        if self.pose is not None:
            if self.stamp is None:
                raise InputError("A pose needs the time at which it held. Give a stamp too, in seconds.")
            object.__setattr__(self, "pose", _as_pose(self.pose))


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


def _as_pose(pose: Array) -> Array:
    matrix = np.array(pose, np.float64)
    if matrix.shape != (4, 4) or not np.isfinite(matrix).all():
        raise InputError(f"The pose has the shape {matrix.shape}, or holds NaN or Inf. Give a finite 4x4.")
    rotation = matrix[:3, :3]
    error = max(np.abs(rotation @ rotation.T - np.eye(3)).max(), np.abs(matrix[3] - (0, 0, 0, 1)).max())
    if error > 1e-3 or np.linalg.det(rotation) < 0:
        raise InputError(
            "The pose is not a rigid transform. Give a rotation in its first three rows and columns, the "
            "position in its last column, and 0, 0, 0, 1 as its last row."
        )
    return matrix
