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
from ..spreading import Ranges, Spreading, spread_ranges
from ..stereo.view import View
from ..surfaces import Surfaces
from .landmarks import Landmarks
from .scale import ScaleFilter


# Errors, pushes and pulls are natural logarithms of ratios of depth.
class _Limits(NamedTuple):
    # Beyond the scale that most points share.
    most_push: float
    suspect_from: float
    # The share of the network's variance that stays on a measured object, away from its points.
    between_points: float


_WITH_MOUNT, _WITHOUT_MOUNT = _Limits(0.05, 0.12, 0.02), _Limits(0.05, 0.25, 0.8)
# Points that share a larger error than this may all lie on one thing that moves. A model that tells no
# uncertainty may not know the lens either, and gets more room.
_MOST_SCALE, _MOST_UNKNOWN_SCALE = 0.3, 0.75
# The floor and the rest each bound the common error, to within this, if they have this many points.
_SLACK, _LEAST_POINTS = 0.05, 20
_BELOW_FLOOR, _MIRRORING_SHARE = 0.12, 0.4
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
    errors, deviations = errors - landmarks.caution, np.sqrt(landmarks.variances)
    measured, on_floor, grid = landmarks.is_measured, surfaces.floor[rows, columns], DepthGrid(surfaces.depth)
    if surfaces.floor_probability is not None:
        on_floor |= surfaces.floor_probability[rows, columns] > 0.5
    limits, scale, still_scale = _WITH_MOUNT, 0.0, 0.0
    if not surfaces.has_mount_scale:
        limits, (scale, still_scale) = _WITHOUT_MOUNT, _common_errors(errors[measured], on_floor[measured])
        still_scale = min(still_scale, _MOST_SCALE if surfaces.spread is not None else _MOST_UNKNOWN_SCALE)
    used = measured & ~_reflections(errors - scale, on_floor & measured)
    if not used.any():
        return surfaces, scale
    variances = (_SHARED_ERROR * deviations) ** 2 + _FLOOR_DEVIATION**2 * on_floor + _LEAST_DEVIATION**2
    ranges = Ranges(*(values[used] for values in (rows, columns, errors, variances)))
    spreading = spread_ranges(surfaces, grid, ranges, scale)

    is_suspect = ~measured | (errors - still_scale > limits.suspect_from + deviations)
    stillness = _stillness(grid, grid.cells(rows, columns)[~on_floor], is_suspect[~on_floor])
    most_push = max(still_scale + limits.most_push, 0) if scale_filter.is_proven else 0
    push = spreading.change.clip(0, most_push) * stillness
    change = np.where(spreading.change > 0, push, _pull(spreading, surfaces.has_mount_scale))
    depth = np.where(surfaces.floor, surfaces.depth, surfaces.depth * np.exp(change))

    spread = surfaces.spread
    if spread is not None:
        left = spreading.object_doubt**2 + limits.between_points * spreading.detail_doubt
        left += 1 - stillness + _LEAST_VARIANCE_SHARE
        variance = left * spread**2 + (spreading.change - change) ** 2 + np.float32(scale_filter.variance)
        spread = np.minimum(np.sqrt(variance), spread)
    return replace(surfaces, depth=depth, spread=spread, is_scaled=True), scale


def _reflections(errors: Array, on_floor: Mask) -> Mask:
    """Points that lie below the floor. On a floor with many, even those that seem right match by chance."""
    is_below = on_floor & (errors > _BELOW_FLOOR)
    return on_floor if is_below.sum() > _MIRRORING_SHARE * on_floor.sum() else is_below


def _pull(spreading: Spreading, has_mount_scale: bool) -> Array:
    """With a mount, a plain wall is about right already. It must not follow a thin leg that was too far."""
    if not has_mount_scale:
        return spreading.change
    least = (_MOST_PULL_AT_POINTS - _MOST_PULL) * spreading.detail_doubt - _MOST_PULL_AT_POINTS
    return np.maximum(spreading.change, least)


def _common_errors(errors: Array, on_floor: Mask) -> tuple[float, float]:
    """The error that most points share, and the most of it that is surely no moving thing's.

    A floor may mirror the room, and anything else may move. Either only ever adds to the error.
    """
    floor, rest = (
        float(np.median(each)) if len(each) >= _LEAST_POINTS else math.inf
        for each in (errors[on_floor], errors[~on_floor])
    )
    common = min(float(np.median(errors)), rest + _SLACK)
    return common, min(common, floor + _SLACK)


def _stillness(grid: DepthGrid, cells: Array, is_suspect: Mask) -> Array:
    """A map that is 1 on surfaces that stand still, and 0 on those that may not."""
    shares = []
    for reach, still_points in _AROUND:
        around = Neighbourhoods(grid, cells, reach)
        shares.append(around.sums(is_suspect) / (around.sums(np.ones(len(cells))) + np.float32(still_points)))
    low, high = _SUSPECT_SHARES
    return ((high - grid.at_pixels(np.maximum(*shares))[0]) / np.float32(high - low)).clip(0, 1)
