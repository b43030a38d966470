"""Corrects the surfaces by measured points, without pushing away anything that may be moving.

A thing that moves away from the camera shows too little parallax, exactly as a farther, still thing would.
Only the network and the floor can tell the two apart. So points may pull a surface much nearer, but
push it only a little, and not at all where many of them are far beyond what the network sees.
"""

import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ...arrays import Array, Mask
from ..depth_grid import DepthGrid, Neighbourhoods, Reach
from ..spreading import Ranges, spread_ranges
from ..stereo.view import View
from ..surfaces import Surfaces
from .landmarks import Landmarks
from .scale import ScaleFilter


class _Limits(NamedTuple):
    # In log depth, beyond the scale that most points share.
    most_push: float
    suspect_from: float
    # The share of the network's variance that stays on a measured object, away from its points.
    between_points: float


_WITH_MOUNT, _WITHOUT_MOUNT = _Limits(0.05, 0.12, 0.02), _Limits(0.15, 0.25, 0.8)
_FLOOR_SLACK, _LEAST_FLOOR_POINTS = 0.05, 20
# With a mount, a plain wall is about right already. It must not follow a thin leg that was far too far.
_MOST_PULL, _MOST_PULL_AT_POINTS = 0.05, 0.55
_LEAST_VARIANCE_SHARE = 0.03
# Neighbouring points share the error of the step, so each counts as if its deviation were this much larger.
_SHARED_ERROR = 2.7
_LEAST_DEVIATION, _FLOOR_DEVIATION = 0.01, 0.03  # a floor may shine
# Suspect points are counted around each cell at two sizes. Each comes with points that are taken as still, so
# that a stray one counts for little.
_AROUND = ((Reach(1.5, 5.0, 5.0), 0.5), (Reach(1.0, 2.0, 2.0), 2.0))
# The shares of suspect points up to which a surface is pushed in full, and from which it is not pushed.
_SUSPECT_SHARES = (0.3, 0.55)


def apply_landmarks(
    surfaces: Surfaces, view: View, landmarks: Landmarks, scale_filter: ScaleFilter
) -> tuple[Surfaces, float]:
    """Also returns the log of the scale that most points share."""
    rows, columns, errors = landmarks.on(surfaces, view)
    errors = errors - landmarks.caution
    measured, on_floor, grid = landmarks.is_measured, surfaces.floor[rows, columns], DepthGrid(surfaces.depth)
    variances = _SHARED_ERROR**2 * landmarks.variances + _FLOOR_DEVIATION**2 * on_floor + _LEAST_DEVIATION**2
    ranges = Ranges(*(values[measured] for values in (rows, columns, errors, variances)))
    limits = _WITH_MOUNT if surfaces.has_mount_scale else _WITHOUT_MOUNT
    scale = 0.0 if surfaces.has_mount_scale else float(np.median(ranges.errors))
    spreading = spread_ranges(surfaces, grid, ranges, scale)

    still_scale = min(scale, _floor_error(surfaces, ranges) + _FLOOR_SLACK)
    most_push = max(still_scale + limits.most_push, 0) if scale_filter.is_proven else 0
    is_suspect = ~measured | (errors - still_scale > limits.suspect_from + np.sqrt(landmarks.variances))
    stillness = _stillness(grid, grid.cells(rows, columns)[~on_floor], is_suspect[~on_floor])
    push = spreading.change.clip(0, most_push) * stillness
    pull = spreading.change
    if surfaces.has_mount_scale:
        pull = np.maximum(
            pull, (_MOST_PULL_AT_POINTS - _MOST_PULL) * spreading.detail_doubt - _MOST_PULL_AT_POINTS
        )
    change = np.where(spreading.change > 0, push, pull)
    depth = np.where(surfaces.floor, surfaces.depth, surfaces.depth * np.exp(change))

    spread = surfaces.spread
    if spread is not None:
        left = spreading.object_doubt**2 + limits.between_points * spreading.detail_doubt
        left += 1 - stillness + _LEAST_VARIANCE_SHARE
        variance = left * spread**2 + (spreading.change - change) ** 2 + np.float32(scale_filter.variance)
        spread = np.minimum(np.sqrt(variance), spread)
    return replace(surfaces, depth=depth, spread=spread, is_scaled=True), scale


def _floor_error(surfaces: Surfaces, ranges: Ranges) -> float:
    """The floor stands still, even when most points lie on something that moves. Inf if it has few."""
    if surfaces.floor_probability is None or surfaces.has_mount_scale:
        return math.inf
    errors = ranges.errors[surfaces.floor_probability[ranges.rows, ranges.columns] > 0.5]
    return float(np.median(errors)) if len(errors) >= _LEAST_FLOOR_POINTS else math.inf


def _stillness(grid: DepthGrid, cells: Array, is_suspect: Mask) -> Array:
    """A map that is 1 on surfaces that stand still, and 0 on those that may not."""
    shares = []
    for reach, still_points in _AROUND:
        around = Neighbourhoods(grid, cells, reach)
        shares.append(around.sums(is_suspect) / (around.sums(np.ones(len(cells))) + np.float32(still_points)))
    low, high = _SUSPECT_SHARES
    return ((high - grid.at_pixels(np.maximum(*shares))[0]) / np.float32(high - low)).clip(0, 1)
