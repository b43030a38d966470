"""Guesses how a camera with no mount is held, so that RViz can stand its room upright on the grid.

The guess is only for people to look at. No depth or obstacle depends on it.
"""

import math

import numpy as np

from ..arrays import Array
from ..geometry.mount import MAX_HEIGHT, MIN_HEIGHT, Mount

_COLUMNS = 40
_NARROWING_DEG = (44, 30, 20, 12, 12)  # under 45 at first, so that a level camera takes no wall for the floor
_LEAST_FLOOR = 0.03  # of the picture
_SMOOTHING = 0.1  # the weight of each new cloud


class Levelling:
    def __init__(self) -> None:
        self._down, self._height = Mount(1.0).down, 1.0
        self._weight = 1.0

    def update(self, cloud: Array) -> Mount:
        """`cloud` is rows x columns x (x, y, z) in the optical frame, with NaN for no point."""
        step = max(1, cloud.shape[1] // _COLUMNS)
        grid = cloud[::step, ::step].astype(np.float64)
        points = grid[np.isfinite(grid[..., 2])]
        if len(points):
            self._down = _unit(self._down + self._weight * (_gravity(grid) - self._down))
            self._height += self._weight * (np.percentile(points @ self._down, 95) - self._height)
            self._weight = _SMOOTHING
        return Mount.from_down(self._down, min(max(self._height, MIN_HEIGHT), MAX_HEIGHT))


def _gravity(grid: Array) -> Array:
    """The common normal of the floor and table tops. With none in view, the camera is taken to be level."""
    corner = grid[:-1, :-1]
    normals = _unit(np.cross(grid[:-1, 1:] - corner, grid[1:, :-1] - corner).reshape(-1, 3))
    down = level = Mount(1.0).down
    for degrees in _NARROWING_DEG:
        flat = normals[normals @ down > math.cos(math.radians(degrees))]
        if len(flat) <= _LEAST_FLOOR * len(normals):
            return level
        down = _unit(flat.sum(0))
    return down


def _unit(vectors: Array) -> Array:
    return vectors / np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True), 1e-12)
