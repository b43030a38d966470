"""The earlier views, and which of them makes the best stereo pair with the present one."""

import itertools
from collections import deque
from dataclasses import replace

import numpy as np

from ...arrays import Array, DepthMap
from ..stereo.view import View

_MOST_VIEWS = 16
# The best step gives this many pixels of parallax, or is this share of the depth, whichever is shorter.
_BEST_PARALLAX, _BEST_STEP = 14.0, 0.25
# As shares of that step: the shortest that measures anything, and how far apart views are kept.
_LEAST_STEP, _SPACING = 0.2, 0.12
# Long steps are precise, and short ones show what has only just come into view, so they take turns.
_AIMS = (0.6, 1.2)
_LEAST_OVERLAP = 0.3
# A lens is never quite where the robot's description says, so a turn spoils the length of a short step.
_LEAST_METRES_PER_RADIAN = 0.25
_PROBES = np.stack(np.meshgrid(np.linspace(0.08, 0.92, 7), np.linspace(0.08, 0.92, 5)), -1).reshape(-1, 2)


class History:
    def __init__(self) -> None:
        self._views: deque[View] = deque(maxlen=_MOST_VIEWS)
        self._last_is_near = False
        self._aims = itertools.cycle(_AIMS)

    def add(self, view: View, depth: DepthMap) -> View | None:
        """Returns its best partner, or None if the camera has not moved enough. `depth` is the guess."""
        partner = None
        if self._views:
            steps, overlaps = self._compare(view, depth)
            aim = next(self._aims)
            is_useful = (steps >= _LEAST_STEP) & (overlaps >= _LEAST_OVERLAP)
            merits = is_useful * overlaps * np.minimum(steps / aim, aim / steps.clip(min=_LEAST_STEP))
            partner = self._views[int(merits.argmax())] if is_useful.any() else None
            # A camera that waits keeps its older views, and only renews the last.
            if self._last_is_near:
                self._views.pop()
            last = len(self._views) - 1
            self._last_is_near = steps[last] < _SPACING and overlaps[last] > 0.8
        self._views.append(replace(view))  # without what it has cached
        return partner

    def _compare(self, view: View, depth: DepthMap) -> tuple[Array, Array]:
        """For each earlier view, its step as a share of the best, and how much of this view it shows."""
        rays = view.rays(_PROBES * view.camera.size)
        columns, rows = (_PROBES * depth.shape[::-1]).astype(int).T
        depths = depth[rows, columns]
        rotations, shifts = map(np.array, zip(*(view.odometry_to(each) for each in self._views), strict=True))
        turned = rays @ rotations.swapaxes(1, 2)
        moved = turned + shifts[:, None] / depths[:, None]
        far, near = (view.pixels(points.reshape(-1, 3)) for points in (turned, moved))
        shown = view.shows(near).reshape(len(shifts), -1)
        parallax = np.hypot(*(near - far).T).reshape(shown.shape)
        mean_parallax = (parallax * shown).sum(1) / shown.sum(1).clip(min=1)
        lengths = np.linalg.norm(shifts, axis=1)
        steps = np.maximum(mean_parallax / _BEST_PARALLAX, lengths / (_BEST_STEP * np.median(depths)))
        angles = np.arccos(((np.trace(rotations, axis1=1, axis2=2) - 1) / 2).clip(-1, 1))
        return steps * (lengths >= _LEAST_METRES_PER_RADIAN * angles), shown.mean(1)
