"""Spreads a few true ranges over the whole picture. Lidar, ToF, landmarks and motion all use it.

The network's error in log depth is taken to be a common scale, plus smooth fields of three sizes. Two pixels
share a field's value if they are near each other in the picture and in depth, so a correction stays on its
own surface. This is a Gaussian process, solved one size at a time, so that its cost hardly grows with the
number of ranges.
"""

from typing import NamedTuple

import cv2
import numpy as np

from ..arrays import Array
from .depth_grid import DepthGrid, Neighbourhoods, Reach
from .robust import biweight
from .surfaces import Surfaces


class _Size(NamedTuple):
    """Deviations are multiples of how much the network's errors scatter in the picture."""

    reach: Reach
    deviation: float
    deviation_with_mount: float  # the floor has then set most things right, but for their details
    # The network errs most where its depth is not flat: on thin things and outlines.
    gain_by_roughness: float


_ROOM = _Size(Reach(5.0, 10.0, 14.0), 2.4, 1.05, 0.0)
_OBJECT = _Size(Reach(1.0, 5.5, 7.5), 0.8, 0.55, 6.0)
_DETAIL = _Size(Reach(1.7, 0.9, 0.8), 0.38, 0.38, 45.0)
_SCALE_DEVIATION, _SCALE_DEVIATION_WITH_MOUNT = 1.0, 0.33
_LEAST_SCATTER = 0.075
_THIRD_OF_NORMAL = 0.43  # a third of a normal distribution lies within this many deviations
_MOST_GAIN = 5.0
# A range is an outlier this many deviations from what the others say. One that is farther than the camera
# sees may have passed under an obstacle, or be a reflection, so it is trusted less.
_MOST_NEARER, _MOST_FARTHER = 3.4, 3.0
_ROUNDS = 3
_FIRST_ROUND_SLACK = 1.8  # until the fields are fitted, a whole region may look like outliers


class Ranges(NamedTuple):
    """One entry for each true range, on the pixels of the surfaces."""

    rows: Array
    columns: Array
    errors: Array  # log(true depth / the surfaces' depth)
    variances: Array  # of those errors


class Spreading(NamedTuple):
    change: Array  # a map of what to add to log depth
    # Maps that fall from 1 to 0 where ranges lie on the same object, and on the same detail of it.
    object_doubt: Array
    detail_doubt: Array
    residuals: Array  # how far each range is from what the others say
    is_used: Array


def spread_ranges(
    surfaces: Surfaces, grid: DepthGrid, ranges: Ranges, scale: float, most_farther: float = np.inf
) -> Spreading:
    """`scale` is the error that most ranges share. None is used that is `most_farther` beyond the rest."""
    errors, cells = ranges.errors - scale, grid.cells(ranges.rows, ranges.columns)
    # By the best third alone, since more than half of a lidar's ranges may be of another surface.
    third = len(errors) // 3
    scatter = max(_LEAST_SCATTER, float(np.partition(np.abs(errors), third)[third]) / _THIRD_OF_NORMAL)
    sizes, gain_maps = (_ROOM, _OBJECT, _DETAIL), _gains(surfaces)
    fields = [
        _Field(
            Neighbourhoods(grid, cells, size.reach),
            cells,
            gains[ranges.rows, ranges.columns],
            scatter * (size.deviation_with_mount if surfaces.has_mount_scale else size.deviation),
        )
        for size, gains in zip(sizes, gain_maps, strict=True)
    ]
    scale_deviation = _SCALE_DEVIATION_WITH_MOUNT if surfaces.has_mount_scale else _SCALE_DEVIATION
    residuals, expected = (
        errors,
        _FIRST_ROUND_SLACK**2 * np.sum([field.prior * field.gains**2 for field in fields], 0),
    )
    for _ in range(_ROUNDS):
        deviations = np.sqrt(expected + ranges.variances)
        trust = biweight(residuals, _MOST_NEARER * deviations, _MOST_FARTHER * deviations) * (
            residuals < most_farther
        )
        weights = trust / ranges.variances
        for field in reversed(fields):
            weights = field.weigh(weights)
        common_variance = 1 / (weights.sum() + (scale_deviation * scatter) ** -2)
        common = float(weights @ errors * common_variance)
        left, expected = errors - common, np.full(len(errors), common_variance)
        for field in fields:
            left, residuals, expected = field.fit(left, expected)
    doubt, detail_doubt, *changes = grid.at_pixels(
        fields[1].doubt, fields[2].doubt, *(field.values for field in fields)
    )
    change = np.float32(scale + common) + changes[0] + gain_maps[1] * changes[1] + gain_maps[2] * changes[2]
    return Spreading(change, doubt, detail_doubt, residuals, trust > 0)


def _gains(surfaces: Surfaces) -> list[Array]:
    """For each field, a map of how strong it is."""
    nearness = 1 / surfaces.depth  # which is linear on any plane
    roughness = cv2.blur(np.abs(nearness - cv2.blur(nearness, (5, 5))) * surfaces.depth, (5, 5))
    gains = [
        np.minimum(1 + size.gain_by_roughness * roughness, _MOST_GAIN) for size in (_ROOM, _OBJECT, _DETAIL)
    ]
    if surfaces.spread is not None:
        gains[-1] *= surfaces.spread / surfaces.typical_spread
    return gains


class _Field:
    """Call `weigh` from the smallest field to the largest, and then `fit` from the largest."""

    def __init__(self, around: Neighbourhoods, cells: Array, gains: Array, deviation: float) -> None:
        self._around, self._cells, self.gains, self.prior = around, cells, gains, deviation**2

    def weigh(self, weights: Array) -> Array:
        """The weights for the next larger field, to which a cluster of ranges counts as about one."""
        self._weights = weights * self.gains
        self._precision = self._around.sums(self._weights * self.gains)
        self._precision += np.float32(1 / self.prior)
        self._precision_at_ranges = self._precision[self._cells]
        return weights / (self.prior * self._precision_at_ranges)

    def fit(self, errors: Array, variances: Array) -> tuple[Array, Array, Array]:
        """What is left of the errors; the same if each had no say in its own fit; and that fit's variance."""
        self._sums = self._around.sums(self._weights * errors)
        sums, precision, gains = self._sums[self._cells], self._precision_at_ranges, self.gains
        own = self._weights * self._around.own
        others = np.maximum(precision - own * gains, 1 / self.prior)
        return (
            errors - gains * (sums / precision),
            errors - gains * (sums - own * errors) / others,
            variances / (others * self.prior) ** 2 + gains**2 / others,
        )

    @property
    def values(self) -> Array:
        return self._sums / self._precision

    @property
    def doubt(self) -> Array:
        return np.float32(1 / self.prior) / self._precision
