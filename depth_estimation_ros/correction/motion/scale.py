"""Pictures measure shape, but no length. This decides their scale, and learns how good the odometry is.

Three things tell the scale of a new measurement: odometry's step, the points that were measured before, and
the network. A scale is a natural logarithm of metres per unit of the measurement.
"""

import math
from typing import NamedTuple

import numpy as np

from ..stereo.two_views import Tolerance, TwoViews

_FIRST_ERROR, _LEAST_ERROR = 0.08, 0.01  # as shares of a step's length
_FIRST_TURN_ERROR, _LEAST_TURN_ERROR = 0.015, 0.003  # radians
_LENS_METRES = 0.03  # how far a lens may be from where the poses put it, which a turn makes into a step
_LEARNING = 0.15  # the weight of the latest step
# A step is refused if it is this far from what the pictures show: in radians, and in its length.
_MOST_HEADING_ERROR, _MOST_TURN_ERROR = 0.35, 0.15
_MOST_FIRST_HEADING_ERROR, _MOST_FIRST_TURN_ERROR = 0.2, 0.035  # with no earlier points to check its length
_MOST_ERROR = 0.14  # odometry that usually errs by more is not used
_MOST_SURPRISE, _MOST_DEVIATIONS = 0.15, 3.0
_PROOF = 4  # steps
_PATIENCE = 20  # after this many refused lengths in a row, it may be the earlier points that are wrong
# With no mount the network errs the same way for as long as it sees the same things. So its word counts less,
# and more steps are averaged before odometry is blamed.
_NETWORK_STUBBORNNESS, _SLOW_LEARNING = 1.5, 0.05

ASTRAY = "the poses disagree with the pictures: they may stick, jump or come late"
SLIPPING = "odometry's distance disagrees with the pictures: the wheels may slip"


class Estimate(NamedTuple):
    value: float
    variance: float

    def fused(self, other: "Estimate") -> "Estimate":
        gain = self.variance / (self.variance + other.variance)
        return Estimate(self.value + gain * (other.value - self.value), gain * other.variance)


class ScaleFilter:
    def __init__(self) -> None:
        # Running means of squared errors: of a step as a share of its length, and of its turn.
        self._step_variance, self._turn_variance = _FIRST_ERROR**2, _FIRST_TURN_ERROR**2
        self._excess = 0.0  # how much farther odometry has lately put things than the network has
        self._steps = self._refused = 0
        self.variance = 0.0  # of the latest scale

    @property
    def odometry_error(self) -> float | None:
        return math.sqrt(self._step_variance) if self._steps else None

    @property
    def is_proven(self) -> bool:
        """Whether enough steps have agreed with the pictures that it was not by chance."""
        return self._steps >= _PROOF

    @property
    def tolerance(self) -> Tolerance:
        return Tolerance(
            math.sqrt(self._turn_variance + _LEAST_TURN_ERROR**2),
            math.sqrt((self._step_variance + _LEAST_ERROR**2) / 2),
        )

    def update(
        self, pair: TwoViews, network: Estimate, has_mount: bool, earlier: Estimate | None, novelty: float
    ) -> tuple[float | None, str]:
        """The scale if it is known, and the reason if odometry had no part in it.

        `novelty` is the share of the step that no earlier update has used.
        """
        if earlier:
            earlier = Estimate(earlier.value, earlier.variance + self.variance)
            self.variance = earlier.variance
        odometry = math.log(pair.metres_per_unit)
        # Odometry that errs sideways errs as much in length, and the pictures do show the direction.
        squared_error = min(pair.heading_error, _MOST_HEADING_ERROR) ** 2 / 2
        self._step_variance += _LEARNING * (squared_error - self._step_variance)
        self._turn_variance += _LEARNING * (min(pair.turn_error, _MOST_TURN_ERROR) ** 2 - self._turn_variance)
        is_astray = pair.heading_error > (_MOST_HEADING_ERROR if earlier else _MOST_FIRST_HEADING_ERROR)
        is_astray |= pair.turn_error > (_MOST_TURN_ERROR if earlier else _MOST_FIRST_TURN_ERROR)
        if is_astray or self._step_variance > _MOST_ERROR**2:
            return earlier.value if earlier else None, ASTRAY
        variance = max(self._step_variance, squared_error) + _LEAST_ERROR**2 + pair.length_variance
        variance += (
            _LENS_METRES * pair.odometry.angle / float(np.linalg.norm(pair.odometry.translation))
        ) ** 2
        if earlier and (odometry - earlier.value) ** 2 > max(
            _MOST_SURPRISE**2, _MOST_DEVIATIONS**2 * (earlier.variance + variance)
        ):
            self._refused += 1
            if self._refused < _PATIENCE:
                return earlier.value, SLIPPING
            earlier = None
        self._refused = 0

        excess = odometry - network.value
        self._steps += 1
        self._excess += max(_LEARNING if has_mount else _SLOW_LEARNING, 1 / self._steps) * (
            excess - self._excess
        )
        # A network with no mount can be three times too far, and wheels that slip never bring things nearer.
        deviation = math.sqrt(network.variance)
        suspicion = abs(self._excess) if has_mount else self._excess
        if not earlier:
            suspicion = max(suspicion, (abs(excess) if has_mount else excess) - deviation / 2)
        if suspicion > max(2 * deviation, _MOST_SURPRISE):
            return None, SLIPPING
        variance += (2 * max(suspicion - deviation, 0)) ** 2
        network = Estimate(
            network.value,
            _NETWORK_STUBBORNNESS**2 * network.variance + (0 if has_mount else min(excess, 0) ** 2),
        )
        scale = Estimate(odometry, variance).fused(network)
        if earlier:
            scale = Estimate(scale.value, scale.variance / novelty).fused(earlier)
        self.variance = scale.variance
        return scale.value, ""
