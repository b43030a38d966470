"""Gathers an image's pixels into the beams of a level scan."""

import math
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from ..arrays import Array, Mask
from ..geometry.floor_plane import FloorPlane

RANGE_MIN = 0.05
_NARROWEST, _WIDEST = math.radians(0.5), math.radians(0.99)
_MAX_HALF_WIDTH = 4


@dataclass(frozen=True)
class Scan:
    """Ranges along the floor, anticlockwise. +Inf: seen clear. NaN: unknown. Too close: `range_min`."""

    ranges: Array
    angle_min: float
    angle_increment: float
    range_max: float
    range_min: float = RANGE_MIN

    @property
    def angles(self) -> Array:
        return self.angle_min + self.angle_increment * np.arange(len(self.ranges))


class Beams:
    """Which beams each pixel of a mounted camera falls in."""

    def __init__(self, plane: FloorPlane) -> None:
        focal, bearings = plane.camera.fx, np.arctan2(plane.left, plane.forward)
        pixels_per_radian = plane.outward * focal
        self._increment = min(max(1 / focal, _NARROWEST), _WIDEST)
        self._angle_min = float(bearings.min())
        positions = (bearings - self._angle_min) / self._increment + 0.5
        self._index = positions.astype(np.int32)
        self._count = int(self._index.max()) + 1
        # Through a wide lens, or near the point below the camera, one pixel covers several beams.
        half_width = 0.5 / np.maximum(pixels_per_radian * self._increment, 0.5 / _MAX_HALF_WIDTH)
        self._first = (positions - half_width + 0.5).astype(np.int32).clip(0, self._index)
        self._last = (positions + half_width - 0.5).astype(np.int32).clip(self._index, self._count - 1)
        # The range at which each pixel's ray meets the floor, and where each beam's floor enters the picture.
        self.floor_ranges = plane.depth * plane.outward
        self.floor_begins = self.nearest(self.floor_ranges, np.ones(bearings.shape, bool))
        sideways = np.abs(plane.left)
        self.floor_ends_ahead = float(self.floor_ranges[sideways <= sideways.min() + 1 / focal].max())

    def nearest(self, ranges: Array, chosen: Mask) -> Array:
        """For each beam, the least range among the chosen pixels, or Inf."""
        nearest = np.full(self._count, np.inf, np.float32)
        beams, last, values = self._first[chosen], self._last[chosen], ranges[chosen]
        while len(beams):
            np.minimum.at(nearest, beams, values)
            wider = beams < last
            beams, last, values = beams[wider] + 1, last[wider], values[wider]
        return nearest

    def any(self, chosen: Mask) -> Mask:
        return self.nearest(np.zeros(chosen.shape, np.float32), chosen) == 0

    def at_pixels(self, per_beam: Array) -> Array:
        return per_beam[self._index]

    def scan(self, ranges: Array, range_max: float) -> Scan:
        # Consumers skip readings outside the limits, and an obstacle must not be skipped.
        range_max = max(range_max, 2 * RANGE_MIN)
        inside = ranges.clip(RANGE_MIN, 0.999 * range_max)
        ranges = np.where(np.isfinite(ranges), inside, ranges).astype(np.float32)
        return Scan(ranges, self._angle_min, self._increment, range_max)


beams_of = lru_cache(maxsize=2)(Beams)
