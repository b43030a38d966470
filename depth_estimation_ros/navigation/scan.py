"""Gathers an image's pixels into the beams of a level scan."""

import math
from dataclasses import dataclass, replace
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

    def with_points(self, points: Array, width: float, limits: Array) -> "Scan":
        """Grown to a full turn, with obstacles of this width at these rows of x and y.

        A reading claims that the way up to it is free, so none goes past its beam's entry in `limits`.
        """
        before = max(0, math.floor((self.angle_min + math.pi) / self.angle_increment))
        count = max(math.ceil(math.tau / self.angle_increment), before + len(self.ranges))
        angle_min, seen = self.angle_min - before * self.angle_increment, np.s_[before : before + len(limits)]
        ranges = np.hypot(*points.T).clip(min=self.range_min).astype(np.float32)
        centres = np.rint((np.arctan2(points[:, 1], points[:, 0]) - angle_min) / self.angle_increment)
        half_widths = np.rint(np.arctan(width / 2 / ranges) / self.angle_increment + 0.25).astype(int)
        widths = 2 * half_widths + 1
        firsts = centres.astype(int) - half_widths - (widths.cumsum() - widths)
        nearest = np.full(count, np.inf, np.float32)
        np.minimum.at(
            nearest, (firsts.repeat(widths) + np.arange(widths.sum())) % count, ranges.repeat(widths)
        )
        nearest[nearest >= self.range_max] = np.nan
        nearest[seen] = np.fmin(self.ranges, np.where(nearest[seen] <= limits, nearest[seen], np.nan))
        return replace(self, ranges=nearest, angle_min=angle_min)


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
        self.floor_ranges = plane.ranges
        self.floor_begins = self.nearest(self.floor_ranges, np.ones(bearings.shape, bool))
        sideways = np.abs(plane.left)
        ahead = self.floor_ranges[sideways <= sideways.min() + 1 / focal]
        self.blind_zone, self.floor_ends_ahead = float(ahead.min()), float(ahead.max())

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
