"""Scales a model that marks no floor, by finding the mount's plane in the shape of its depth."""

import math

import cv2
import numpy as np

from ..arrays import Array, DepthMap, Mask
from ..geometry.camera import Camera
from ..geometry.mount import Mount
from ..inference.network import NetworkOutput
from .floor import FIRM_DESCENT, MIN_FLOOR_SHARE
from .stamps import StampWatch

_SEARCH_COLUMNS = 80
_LEVEL = math.cos(math.radians(15))
_PLANE_THICKNESS = 0.12  # a natural logarithm of a ratio of heights
_MIN_SCALE, _MAX_SCALE = 0.08, 2.5
_MAX_SHARE_BELOW = 0.03
_SNAP_METRES, _SNAP_SHARE = 0.04, 0.1


class FloorFinder:
    """The scale is held while the floor is out of sight, as it is just before a wall."""

    def __init__(self) -> None:
        self._scale: float | None = None
        self._stamps = StampWatch()

    def __call__(
        self, output: NetworkOutput, mount: Mount, stamp: float | None
    ) -> tuple[DepthMap, Mask, bool]:
        """Depth, the floor's mask, and whether that depth has a scale."""
        held = self._scale if self._stamps.continues(stamp) else None
        camera = output.camera
        columns = min(_SEARCH_COLUMNS, camera.width)
        grid = camera.resized(columns, max(3, round(columns * camera.height / camera.width)))
        nearness = cv2.resize(1 / output.depth, grid.size, interpolation=cv2.INTER_AREA)
        level = _is_level(nearness, grid, mount.down)
        self._scale = _floor_scale(nearness, level, grid, mount) or held
        if self._scale is None:
            return output.depth, np.zeros(output.depth.shape, bool), False
        depth = output.depth * np.float32(self._scale)
        drop = depth * camera.along(mount.down) / np.float32(mount.height)
        floor = cv2.resize(level.view(np.uint8), camera.size, interpolation=cv2.INTER_NEAREST).view(bool)
        floor &= np.abs(drop - 1) < min(_SNAP_METRES / mount.height, _SNAP_SHARE)
        return np.divide(depth, drop, out=depth, where=floor), floor, True


def _is_level(nearness: Array, grid: Camera, down: Array) -> Mask:
    """On a plane, inverse depth is the dot product of the ray with the plane's normal."""
    x, y = grid.rays
    per_y, per_x = np.gradient(nearness, 1 / grid.fy, 1 / grid.fx)
    normals = np.stack([per_x, per_y, nearness - x * per_x - y * per_y], -1)
    return normals @ down > _LEVEL * np.linalg.norm(normals, axis=-1)


def _floor_scale(nearness: Array, level: Mask, grid: Camera, mount: Mount) -> float | None:
    descent = grid.along(mount.down)
    drops = descent / nearness / mount.height
    ordered = np.sort(np.log(drops[level & (descent > FIRM_DESCENT)]))
    support = np.arange(1, len(ordered) + 1) - np.searchsorted(ordered, ordered - _PLANE_THICKNESS)
    planes = np.flatnonzero(support >= MIN_FLOOR_SHARE * drops.size)
    if not len(planes):
        return None
    # A bed taken for the floor would put everything too far, so only the lowest plane will do.
    last = planes[-1]
    nearby = np.flatnonzero(np.abs(ordered - ordered[last]) <= _PLANE_THICKNESS)
    last = int(nearby[np.argmax(support[nearby])])
    scale = math.exp(-float(np.median(ordered[last + 1 - support[last] : last + 1])))
    has_things_below = (drops * scale > 1.25).mean() > _MAX_SHARE_BELOW
    return scale if _MIN_SCALE < scale < _MAX_SCALE and not has_things_below else None
