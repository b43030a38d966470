"""Scales a model that marks no floor, by finding the mount's plane in the shape of its depth."""

import math
from dataclasses import replace

import cv2
import numpy as np

from ..arrays import Array, Mask
from ..geometry.floor_plane import FloorPlane
from ..geometry.projection import surface_normals
from ..observation import Observation
from .floor import FIRM_DESCENT, MIN_FLOOR_SHARE
from .surfaces import Surfaces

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

    def __call__(self, surfaces: Surfaces, observation: Observation) -> Surfaces:
        plane, camera = surfaces.plane, surfaces.camera
        if plane is None or surfaces.floor_probability is not None:
            return surfaces
        columns = min(_SEARCH_COLUMNS, camera.width)
        rows = max(3, round(columns * camera.height / camera.width))
        grid = FloorPlane(camera.resized(columns, rows), plane.mount)
        nearness = cv2.resize(1 / surfaces.depth, (columns, rows), interpolation=cv2.INTER_AREA)
        level = surface_normals(nearness, grid.camera) @ plane.mount.down > _LEVEL
        self._scale = _floor_scale(nearness, level, grid) or self._scale
        if self._scale is None:
            return surfaces
        depth = surfaces.depth * np.float32(self._scale)
        ratios = plane.depth_ratios(depth)
        floor = cv2.resize(level.view(np.uint8), camera.size, interpolation=cv2.INTER_NEAREST).view(bool)
        floor &= np.abs(ratios - 1) < min(_SNAP_METRES / plane.mount.height, _SNAP_SHARE)
        depth = np.divide(depth, ratios, out=depth, where=floor)
        return replace(surfaces, depth=depth, floor=floor, is_scaled=True)


def _floor_scale(nearness: Array, level: Mask, grid: FloorPlane) -> float | None:
    ratios = grid.descent / nearness / grid.mount.height
    ordered = np.sort(np.log(ratios[level & (grid.descent > FIRM_DESCENT)]))
    support = np.arange(1, len(ordered) + 1) - np.searchsorted(ordered, ordered - _PLANE_THICKNESS)
    planes = np.flatnonzero(support >= MIN_FLOOR_SHARE * ratios.size)
    if not len(planes):
        return None
    # A bed taken for the floor would put everything too far, so only the lowest plane will do.
    last = planes[-1]
    nearby = np.flatnonzero(np.abs(ordered - ordered[last]) <= _PLANE_THICKNESS)
    last = int(nearby[np.argmax(support[nearby])])
    scale = math.exp(-float(np.median(ordered[last + 1 - support[last] : last + 1])))
    has_things_below = (ratios * scale > 1.25).mean() > _MAX_SHARE_BELOW
    return scale if _MIN_SCALE < scale < _MAX_SCALE and not has_things_below else None
