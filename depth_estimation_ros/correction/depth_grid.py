"""A coarse grid over depth, row and column, in which neighbours are near each other on one surface."""

import math
from functools import lru_cache
from typing import NamedTuple

import cv2
import numpy as np

from ..arrays import Array, DepthMap

_CELLS = 40  # along the picture's longer side
_LAYER, _MOST_LAYERS = 0.12, 28  # a layer's thickness, in log depth


class Reach(NamedTuple):
    """The distances, in cells, at which a point counts for 1 / e."""

    layers: float
    rows: float
    columns: float


class DepthGrid:
    """Values on the grid are flat arrays, with one entry for each cell."""

    def __init__(self, depth: DepthMap) -> None:
        log_depth = np.log(depth)
        low, high = float(log_depth.min()), float(log_depth.max())
        self._layers = (log_depth - low) / np.float32(max(_LAYER, (high - low) / _MOST_LAYERS))
        self._cell = max(depth.shape) / _CELLS
        rows, columns = (int((side - 1) / self._cell) + 2 for side in depth.shape)
        self.shape = (int(self._layers.max()) + 2, rows, columns)

    def cells(self, rows: Array, columns: Array) -> Array:
        """The cells of these pixels."""
        places = (self._layers[rows, columns], rows / self._cell, columns / self._cell)
        return np.ravel_multi_index([np.rint(place).astype(int) for place in places], self.shape)

    def at_pixels(self, *values: Array) -> list[Array]:
        """A map for each array of values, interpolated between the cells."""
        height, width = self._layers.shape
        below = np.floor(self._layers)
        share = self._layers - below
        # The layers lie one under the other, as one tall picture.
        x = np.tile(np.arange(width, dtype=np.float32) / np.float32(self._cell), (height, 1))
        y = below * self.shape[1] + np.arange(height, dtype=np.float32)[:, None] / np.float32(self._cell)
        maps = []
        for stack in (each.reshape(-1, self.shape[2]) for each in values):
            near, far = (cv2.remap(stack[start:], x, y, cv2.INTER_LINEAR) for start in (0, self.shape[1]))
            maps.append(near + (far - near) * share)
        return maps


class Neighbourhoods:
    """Sums values of some points around every cell, each weighted by how near its point is."""

    def __init__(self, grid: DepthGrid, cells: Array, reach: Reach) -> None:
        axes = [_axis(*each) for each in zip(grid.shape, reach, strict=True)]
        places = np.unravel_index(cells, grid.shape)
        bins = [place // width for place, (width, _) in zip(places, axes, strict=True)]
        self._weights = [weights for _, weights in axes]
        self._shape = tuple(weights.shape[1] for weights in self._weights)
        self._bins = np.ravel_multi_index(bins, self._shape)
        # How much each point counts in its own cell.
        self.own = np.prod([self._weights[axis][places[axis], bins[axis]] for axis in range(3)], 0)

    def sums(self, values: Array) -> Array:
        layers, rows, columns = self._weights
        binned = np.bincount(self._bins, values, math.prod(self._shape)).astype(np.float32)
        across = (binned.reshape(-1, self._shape[2]) @ columns.T).reshape(*self._shape[:2], -1)
        return (layers @ (rows @ across).reshape(self._shape[0], -1)).ravel()


@lru_cache(maxsize=256)
def _axis(cells: int, reach: float) -> tuple[int, Array]:
    """Points are binned first, to save work. How wide a bin is, and how much each counts in each cell."""
    width = max(1, int(reach / 2))
    distances = np.abs(np.arange(cells)[:, None] - np.arange(0, cells, width) - (width - 1) / 2)
    weights = np.exp(-((distances / reach) ** 1.5))
    # Products of tiny weights would be subnormal numbers, which are slow.
    return width, np.where(weights > 1e-6, weights, 0).astype(np.float32)
