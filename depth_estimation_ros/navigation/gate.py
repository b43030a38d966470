"""Limits a round robot's velocity to what its camera can see, and shapes the collision monitor's zone."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from ..arrays import Array

SILENCE_S = 0.5  # after which the depth node, or the source of commands, counts as dead
# A robot that sees nothing may be facing a wall, so it may turn, and back away a little.
_BLIND_SPEED, _BLIND_TURN_RATE, _BLIND_METRES = 0.1, 0.6, 0.5
# The zone is this much wider than the robot on each side, and this much longer where it is heading.
_SIDE_MARGIN, _HEAD_MARGIN = 0.02, 0.1
_LEAST_SPEED = 1e-4


class Velocity(NamedTuple):
    speed: float = 0.0
    turn_rate: float = 0.0


class VelocityGate:
    """It stands before the collision monitor. `clock` must run on while a simulation is paused."""

    def __init__(self, radius: float, clock: Callable[[], float]) -> None:
        self._radius, self._clock = radius, clock
        self._blind_range = math.nan
        self._heard_at = self._asked_at = -math.inf
        self._backed = 0.0
        self._direction = 0  # of the zone: 1 for ahead, -1 for behind, and 0 for a turn on the spot
        self._passed = Velocity()

    def hear(self, blind_range: float) -> None:
        """Take what `Health.blind_range` says."""
        self._blind_range, self._heard_at = blind_range, self._clock()
        if math.isfinite(blind_range):
            self._backed = 0.0

    def limit(self, wanted: Velocity) -> Velocity:
        """What may pass of a command. Afterwards `zone` is the one to check it against."""
        now = self._clock()
        self._backed -= min(self._passed.speed, 0) * min(now - self._asked_at, SILENCE_S)
        share = self._share(wanted) if all(map(math.isfinite, wanted)) else 0.0
        passed = Velocity(share * wanted.speed, share * wanted.turn_rate) if share else Velocity()
        direction = int(np.sign(passed.speed)) if abs(passed.speed) > _LEAST_SPEED else 0
        if any(passed) and direction != self._direction:
            # The new zone travels on another topic. One command is dropped, so that the zone arrives first.
            self._direction, passed = direction, Velocity()
        self._passed, self._asked_at = passed, now
        return passed

    @property
    def is_abandoned(self) -> bool:
        """Whether commands have ceased, and the last one left the robot moving."""
        return any(self._passed) and self._clock() - self._asked_at > SILENCE_S

    @property
    def zone(self) -> Array:
        """The x and y of a polygon around the half of the robot that leads.

        The monitor allows no motion at all while a point is inside its zone. One zone around the whole robot
        would trap it, for good if that point is remembered.
        """
        angles = np.linspace(-math.pi / 2, math.pi / 2, 9)
        arc = np.stack([np.cos(angles), np.sin(angles)], 1)
        if not self._direction:
            return 0.001 * arc  # a round robot touches nothing new by turning
        # Without memory, the robot must stop before an obstacle can drop out of the picture.
        unseen = self._blind_range if self._direction > 0 and math.isfinite(self._blind_range) else 0.0
        half_width = self._radius + _SIDE_MARGIN
        head = half_width * arc + (_HEAD_MARGIN + unseen, 0)
        return self._direction * np.vstack([(0, -half_width), head, (0, half_width)])

    def _share(self, wanted: Velocity) -> float:
        """One factor for the speed and the turn, so that the robot keeps to its curve."""
        if math.isnan(self._blind_range) or self._clock() - self._heard_at > SILENCE_S:
            return 0.0
        if math.isfinite(self._blind_range):
            return 1.0
        if wanted.speed > _LEAST_SPEED or (wanted.speed < -_LEAST_SPEED and self._backed >= _BLIND_METRES):
            return 0.0
        return 1 / max(1, -wanted.speed / _BLIND_SPEED, abs(wanted.turn_rate) / _BLIND_TURN_RATE)
