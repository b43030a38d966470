"""From depth images to points, and from points to the pixels that they fall on."""

import math
from functools import lru_cache

import cv2
import numpy as np

from ..arrays import Array, DepthMap, Points
from .calibration import FISHEYE
from .camera import Camera

_NEAREST = 0.05
_HIDDEN_RATIO = 1.12
_MAX_GAP_PIXELS = 31


def depth_points(depth: DepthMap, camera: Camera) -> Points:
    seen = depth > 0
    return pixel_rays(camera)[seen] * depth[seen, None]


@lru_cache(maxsize=2)
def pixel_rays(camera: Camera) -> Array:
    """Rows x columns x (x / z, y / z, 1)."""
    if not camera.distortion:
        return np.stack([camera.along(axis) for axis in np.eye(3)], -1)
    pixels = np.dstack(np.meshgrid(np.arange(camera.width), np.arange(camera.height))).reshape(-1, 1, 2)
    model = cv2.fisheye if camera.distortion_model == FISHEYE else cv2
    flat = model.undistortPoints(pixels.astype(float), camera.matrix, np.array(camera.distortion))
    rays = np.ones((camera.height, camera.width, 3), np.float32)
    rays[..., :2] = flat.reshape(camera.height, camera.width, 2)
    return rays


def surface_normals(nearness: Array, camera: Camera) -> Array:
    """Unit normals that point away from a pinhole, from its map of inverse depth.

    On a plane, inverse depth is the dot product of each ray with the plane's normal.
    """
    x, y = camera.rays
    per_y, per_x = np.gradient(nearness, 1 / camera.fy, 1 / camera.fx)
    normals = np.stack([per_x, per_y, nearness - x * per_x - y * per_y], -1).astype(np.float32)
    return normals / np.linalg.norm(normals, axis=-1, keepdims=True)


def points_in_view(points: Points, camera: Camera, nearest: float) -> tuple[Array, Array, Array]:
    """The row, column and depth of each point that a pinhole sees beyond `nearest`."""
    x, y, z = points.T
    with np.errstate(all="ignore"):
        columns, rows = map(np.rint, camera.project(x, y, z))
    inside = (z > nearest) & (z < np.inf)
    inside &= (columns >= 0) & (columns < camera.width) & (rows >= 0) & (rows < camera.height)
    return rows[inside].astype(int), columns[inside].astype(int), z[inside]


def nearness_image(points: Points, camera: Camera, nearest: float = _NEAREST) -> Array:
    """The inverse depth of the nearest point in each pixel, or 0."""
    rows, columns, depth = points_in_view(points, camera, nearest)
    nearness = np.zeros((camera.height, camera.width), np.float32)
    np.maximum.at(nearness.reshape(-1), rows * camera.width + columns, (1 / depth).astype(np.float32))
    return nearness


def depth_image(points: Points, camera: Camera, has_parallax: bool) -> DepthMap:
    """`points` are in the optical frame. 0 where none falls, or the camera could not see it."""
    nearness = nearness_image(points, camera)
    seen = nearness > 0
    if has_parallax and seen.any():
        # The background shows through the gaps between a nearer surface's points. A closing shuts those gaps.
        _, _, width, height = cv2.boundingRect(seen.view(np.uint8))
        gap = min(int(3 * math.sqrt(width * height / seen.sum())) | 1, _MAX_GAP_PIXELS)
        front = cv2.morphologyEx(nearness, cv2.MORPH_CLOSE, np.ones((gap, gap)))
        # That surface may also reach up to one spacing past its last point.
        reach = 2 * (gap // 3) + 1
        seen &= cv2.dilate(front, np.ones((reach, reach))) < _HIDDEN_RATIO * nearness
    return np.divide(1, nearness, out=np.zeros_like(nearness), where=seen)
