"""Points that motion has measured, and how they are carried into later frames."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ...arrays import Array, Mask
from ..stereo.tracking import follow
from ..stereo.two_views import MIN_CORNERS, locate
from ..stereo.view import View, exposure_gain, sampled
from ..surfaces import Surfaces

_NEIGHBOURS = np.array([(0, 0), (-1, 0), (1, 0), (0, -1), (0, 1), (-1, -1), (-1, 1), (1, -1), (1, 1)]).T
_LOOK = np.array([(0, 0), (-3, 0), (3, 0), (0, -3), (0, 3), (-4, -4), (4, 4), (-4, 4), (4, -4)]).T[
    ..., None
]  # pixels around a point
# A point has changed if its grey levels differ by this much, plus this share of their own range.
_CHANGED_GREY, _CHANGED_SHARE = 5.0, 0.2
_MISS_PIXELS = 1.5
# If the network has brought a point's pixel nearer than this, in log depth, something may be in front of it.
_FLICKER, _HIDDEN = 0.05, 0.25
_CELL = 6  # pixels
_AGEING = 0.01  # added to a point's deviation each time that it passes to a new keyframe
_MOST_POINTS = 2000
MOST_DEVIATION = 0.2


class Landmarks(NamedTuple):
    """One entry for each point, as one view sees it."""

    pixels: Array
    depths: Array
    variances: Array  # of log depth. Inf marks a place that does not look as a still scene would
    caution: Array  # how much nearer than its depth it is taken to be, in log depth

    def where(self, chosen: Array) -> "Landmarks":
        return Landmarks(*(values[chosen] for values in self))

    def scaled(self, log_scale: float) -> "Landmarks":
        return self._replace(depths=self.depths * math.exp(log_scale))

    @property
    def points(self) -> int:
        """How many are measured."""
        return int(np.count_nonzero(self.is_measured))

    @property
    def is_measured(self) -> Mask:
        return np.isfinite(self.variances)

    def places(self, surfaces: Surfaces, view: View) -> tuple[Array, Array]:
        """Each one's row and column in the surfaces, kept off their border."""
        width, height = surfaces.camera.size
        columns = ((self.pixels[:, 0] + 0.5) * (width / view.camera.width)).astype(int).clip(1, width - 2)
        rows = ((self.pixels[:, 1] + 0.5) * (height / view.camera.height)).astype(int).clip(1, height - 2)
        return rows, columns

    def on(self, surfaces: Surfaces, view: View) -> tuple[Array, Array, Array]:
        """Each one's row and column in the surfaces, and log(its depth / the depth there).

        A point on an outline belongs to the nearer side.
        """
        (rows, columns), width = self.places(surfaces, view), surfaces.camera.width
        around = (rows * width + columns)[:, None] + (_NEIGHBOURS[0] * width + _NEIGHBOURS[1])
        depths = surfaces.depth.ravel()[around]
        candidates = np.where(surfaces.floor.ravel()[around], np.float32(np.inf), depths)
        candidates[:, 0] = depths[:, 0]
        chosen = around[np.arange(len(around)), candidates.argmin(1)]
        return *np.divmod(chosen, width), np.log(self.depths / surfaces.depth.ravel()[chosen])


@dataclass(frozen=True, eq=False)
class Keyframe:
    """The last view that was measured. Depths are in metres."""

    view: View
    corners: Landmarks
    landmarks: Landmarks
    errors: Array  # as `Landmarks.on` gave them

    def carried_to(self, view: View, surfaces: Surfaces) -> Landmarks | None:
        """The landmarks in a later view. None if its picture does not confirm where the camera is."""
        corners, step = self._points(self.corners), self.view.odometry_to(view)
        expected = view.pixels(step.apply(corners))
        shown = view.shows(expected)
        found, is_found = follow(self.view.grey, view.grey, self.corners.pixels[shown], expected[shown])
        if is_found.sum() < MIN_CORNERS // 2:
            return None
        step, misses = locate(view, corners[shown][is_found], found[is_found], step)
        if np.count_nonzero(misses < _MISS_PIXELS) < max(MIN_CORNERS // 2, 0.4 * shown.sum()):
            return None
        points = step.apply(self._points(self.landmarks))
        pixels = view.pixels(points)
        shown = view.shows(pixels)
        before, errors_before = self.landmarks.where(shown), self.errors[shown]
        carried = Landmarks(pixels[shown], points[shown, 2], before.variances, before.caution)
        if not carried.is_measured.any():
            return None
        errors = carried.on(surfaces, view)[2]
        drift = errors - errors_before
        drift -= np.median(drift[carried.is_measured])
        is_hidden = (drift > _HIDDEN) | self._has_changed(before.pixels, view, carried.pixels)
        # Only a new measurement may push a surface farther than the last one did.
        caution = np.minimum(drift - _FLICKER, errors).clip(min=0)
        return carried._replace(variances=np.where(is_hidden, np.inf, carried.variances), caution=caution)

    def _points(self, landmarks: Landmarks) -> Array:
        return self.view.rays(landmarks.pixels) * landmarks.depths[:, None]

    def _has_changed(self, pixels: Array, view: View, later_pixels: Array) -> Mask:
        before = sampled(self.view.smooth, *(pixels.T[:, None] + _LOOK))
        after = sampled(view.smooth, *(later_pixels.T[:, None] + _LOOK))
        difference = np.abs(after - before * exposure_gain(after[0], before[0])).mean(0)
        return difference > _CHANGED_GREY + _CHANGED_SHARE * np.ptp(before, axis=0)


def partners(new: Landmarks, old: Landmarks) -> tuple[Array, Array]:
    """The indices of the measured points that share a place in the picture, in `new` and in `old`."""
    keys = [
        np.where(each.is_measured, (each.pixels // _CELL) @ (1, 4096), -side)
        for side, each in enumerate((new, old), 1)
    ]
    _, in_new, in_old = np.intersect1d(keys[0], keys[1], return_indices=True)
    return in_new, in_old


def merged(new: Landmarks, old: Landmarks) -> Landmarks:
    """The new points, averaged with the old ones that they confirm; and old ones where nothing is new."""
    old = old._replace(variances=old.variances + _AGEING**2)
    in_new, in_old = partners(new, old)
    differences = np.log(old.depths[in_old] / new.depths[in_new])
    total = new.variances[in_new] + old.variances[in_old]
    gains = np.where(differences**2 < 9 * total, new.variances[in_new] / total, 0)
    depths, variances = new.depths.copy(), new.variances.copy()
    depths[in_new] *= np.exp(gains * differences)
    variances[in_new] *= 1 - gains
    is_kept = old.variances < MOST_DEVIATION**2
    is_kept[in_old] = False
    old = old._replace(caution=0 * old.caution).where(is_kept)
    old = old.where(np.argsort(old.variances, kind="stable")[: max(_MOST_POINTS - len(depths), 0)])
    return Landmarks(
        *map(np.concatenate, zip((new.pixels, depths, variances, new.caution), old, strict=True))
    )
