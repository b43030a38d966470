"""Finds what the network takes for floor, but motion measures above it.

A step with the floor's own covering and a box with the rug's pattern both look like floor in one picture.
Their parallax does not.
"""

import math
from dataclasses import replace

import cv2
import numpy as np

from ...arrays import Array, Mask, Points
from ...settings import Settings
from ..masks import grown
from ..stereo.view import View
from ..surfaces import Surfaces
from .landmarks import Landmarks

_REACH = 2.5  # metres
_LEAST_DESCENT = 0.03
# A point is off the floor by this many deviations. Besides its own error, these count: a share of its depth,
# and the radians by which a robot rocks.
_DEVIATIONS, _SCALE_ERROR, _TILT_ERROR = 2.0, 0.03, 0.012
# Points this many pixels from what is surely an obstacle take on its parallax.
_SURELY_NO_FLOOR, _OUTLINE = 0.05, 2
# The floor in front is given by the nearest points in each of a few upright bands of the picture.
_BANDS, _NEAREST_POINTS = 3, 15
# In pixels: how far a point speaks for its surface, and how far that may move until the next frame.
_POINT_RADIUS, _DRIFT = 2, 7
# It takes this many points to overrule the network, and this share of all, within a bell of this many pixels.
# A few neighbouring points can all be matched with the wrong stripe of a pattern.
_LEAST_POINTS, _LEAST_SHARE, _BELL = 7, 0.55, 4


class RiseCheck:
    def __init__(self) -> None:
        self._found_before: Mask | None = None

    def __call__(
        self, surfaces: Surfaces, view: View, landmarks: Landmarks, settings: Settings
    ) -> tuple[Surfaces, Points | None]:
        """It only ever adds hazards. Also returns the points above the floor, even where they are too few."""
        plane, probability = surfaces.plane, surfaces.floor_probability
        if plane is None or probability is None:
            return surfaces, None
        is_obstacle = grown((probability < _SURELY_NO_FLOOR) & ~surfaces.floor, _OUTLINE)
        may_change = ~is_obstacle & (plane.descent > _LEAST_DESCENT)
        rows, columns = landmarks.places(surfaces, view)
        is_near = np.minimum(landmarks.depths, plane.depth[rows, columns]) < _REACH
        used = may_change[rows, columns] & is_near
        landmarks, rows, columns = landmarks.where(used), rows[used], columns[used]

        # A point's rise is how much steeper its ray would have to be for it to lie on the floor.
        rays = view.rays(landmarks.pixels)
        descents = rays @ plane.mount.down
        needed = plane.mount.height / landmarks.depths
        rises = needed - descents
        noise = _DEVIATIONS * np.sqrt((landmarks.variances + _SCALE_ERROR**2) * needed**2 + _TILT_ERROR**2)
        may_be_floor = landmarks.is_measured
        if self._found_before is not None and self._found_before.shape == probability.shape:
            may_be_floor = may_be_floor & ~self._found_before[rows, columns]
        # A wrong mount or a bump tilts the whole floor. A hazard is also off the floor in front of it.
        over_front = rises - _rises_in_front(
            rises, descents, columns * _BANDS // surfaces.camera.width, may_be_floor
        )
        least_rises = np.maximum(noise, settings.obstacle_min_height / landmarks.depths)
        is_above = np.minimum(rises, over_front) > least_rises

        self._found_before = None
        if is_above.sum() > _LEAST_POINTS:
            log_ratios = np.log(np.maximum(descents / needed, 1e-3))
            found, ratios = _raised_parts(rows, columns, log_ratios, is_above, may_change.shape)
            found &= may_change
            if found.any():
                self._found_before = grown(found, _DRIFT)
                level, depth = plane.depth * ratios, surfaces.depth
                depth = np.where(found & (surfaces.floor | (level < depth)), level, depth)
                floor, probability = surfaces.floor & ~found, probability * ~found
                surfaces = replace(surfaces, depth=depth, floor=floor, floor_probability=probability)
        return surfaces, rays[is_above] * landmarks.depths[is_above, None]


def _rises_in_front(rises: Array, descents: Array, bands: Array, may_be_floor: Mask) -> Array:
    """For each point, the usual rise of the nearest points in its band."""
    usual = np.zeros(_BANDS)
    for band in np.unique(bands[may_be_floor]):
        points = np.flatnonzero(may_be_floor & (bands == band))
        usual[band] = np.median(rises[points[np.argsort(-descents[points])[:_NEAREST_POINTS]]])
    return usual[bands]


def _raised_parts(
    rows: Array, columns: Array, log_ratios: Array, is_above: Mask, shape: tuple[int, ...]
) -> tuple[Mask, Array]:
    """Where the points above the floor are evidence enough, and their depth over the floor's there."""
    weights = is_above.astype(np.float32)
    sums = np.zeros((*shape, 3), np.float32)
    terms = [np.ones_like(weights), weights, weights * log_ratios]
    np.add.at(sums, (rows, columns), np.column_stack(terms).astype(np.float32))
    every, above, total = cv2.split(cv2.GaussianBlur(sums, (0, 0), _BELL) * np.float32(math.tau * _BELL**2))
    is_shown = (above > _LEAST_POINTS) & (above > _LEAST_SHARE * every)
    ratios = np.exp(total / np.maximum(above, np.float32(1e-6)))
    return is_shown & grown(sums[..., 1] > 0, _POINT_RADIUS), ratios
