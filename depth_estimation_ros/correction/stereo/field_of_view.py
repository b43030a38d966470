"""Measures a lens's field of view by how far the picture moves while odometry says that the robot turns."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from ...arrays import Array, DepthMap
from ...errors import InputError
from ...geometry.camera import Camera
from ...geometry.rigid import Rigid
from .tracking import find_corners, track
from .view import View

_LEAST_TURN, _MOST_TURN = math.radians(4), math.radians(15)  # between the two views of a pair
_MOST_METRES_PER_RADIAN = 1.0  # a wider curve moves the picture mostly by parallax
_LEAST_TOTAL_TURN, _ENOUGH_PAIRS = math.radians(45), 300
_LEAST_CORNERS = 6
# Near the edges of a wide lens, a turn moves the picture alike for many focal lengths.
_CENTRAL_SHARE = 0.6
_FIELDS_OF_VIEW = np.arange(20.0, 141.0, 2.0)  # degrees


class _Pair(NamedTuple):
    angle: float
    lags: Array  # for each field of view, how many pixels less the corners moved than odometry says


class FieldOfViewMeter:
    """Takes the lens for a pinhole with square pixels, centred on the picture."""

    def __init__(self) -> None:
        self._earlier: View | None = None
        self._pairs: list[_Pair] = []

    def add(self, view: View, guess_depth: Callable[[], DepthMap]) -> None:
        earlier = self._earlier or view
        step = view.odometry_to(earlier)
        is_turn = np.linalg.norm(step.translation) <= _MOST_METRES_PER_RADIAN * max(step.angle, _LEAST_TURN)
        if is_turn and step.angle < _LEAST_TURN:
            self._earlier = earlier
            return
        self._earlier = view
        if not is_turn or step.angle > _MOST_TURN or len(self._pairs) >= _ENOUGH_PAIRS:
            return
        x, y = view.camera.rays
        is_central = np.hypot(x, y) < _CENTRAL_SHARE * max(x.max(), y.max())
        now, before, depth = track(
            view, earlier, find_corners(view, is_central), view.enlarged(guess_depth()), step
        )
        if len(now) >= _LEAST_CORNERS:
            lenses = (Camera.from_fov(*view.camera.size, degrees) for degrees in _FIELDS_OF_VIEW)
            self._pairs.append(
                _Pair(step.angle, np.array([_lag(lens, now, before, depth, step) for lens in lenses]))
            )

    def degrees(self) -> float:
        """From left to right."""
        if sum(pair.angle for pair in self._pairs) < _LEAST_TOTAL_TURN:
            raise InputError(
                "The focal length cannot be measured: too few turns could be followed. Record the robot "
                "turning slowly on the spot, once each way, in a room with things to see."
            )
        # A wider lens expects less movement, so the lag falls, and passes zero at the true one.
        lags = np.median([pair.lags / pair.angle for pair in self._pairs], axis=0)
        if not lags[-1] < 0 < lags[0]:
            raise InputError(
                "No lens of 20 to 140 degrees fits the robot's turns. Check odometry and the camera's frame."
            )
        return float(np.interp(0, -lags, _FIELDS_OF_VIEW))


def _lag(lens: Camera, now: Array, before: Array, depth: Array, step: Rigid) -> float:
    """Counted along the movement alone, since a rocking robot moves the picture across it."""
    points = np.column_stack([(now - (lens.cx, lens.cy)) / lens.fx, np.ones(len(now))]) * depth[:, None]
    expected = np.column_stack(lens.project(*step.apply(points).T))
    direction = np.median(expected - now, axis=0)
    return float(np.median((expected - before) @ direction) / np.linalg.norm(direction))
