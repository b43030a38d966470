"""Follows a camera's poses: how far they have carried it, and whether they have jumped."""

import math

import numpy as np

from ..arrays import Array

# A step may differ from what was expected by a fixed slack, plus what hard acceleration adds in its time.
_SLACK_METRES, _METRES_PER_S2 = 0.1, 3.0
_SLACK_RADIANS, _RADIANS_PER_S2 = 0.3, 8.0
# Until two poses have shown how the camera moves, it may move this fast.
_FASTEST_METRES_PER_S, _FASTEST_RADIANS_PER_S = 2.0, 4.0
# A turn on the spot spoils odometry about as much as this much driving.
_METRES_PER_RADIAN = 0.1
# A pose must get this far before its travel counts, so that jitter adds up to nothing while the robot waits.
_LEAST_TRAVEL = 0.05


class Odometer:
    def __init__(self) -> None:
        self.metres = 0.0
        self._last: tuple[float, Array] | None = None  # a stamp and its pose
        self._counted_to: Array | None = None
        self._velocity: Array | None = None  # the change of the pose's matrix in a second

    def advance(self, stamp: float, pose: Array) -> bool:
        """Take the next pose, which is 4x4. True if no robot could have moved like that."""
        last_stamp, last_pose = self._last or (stamp, pose)
        elapsed, step = stamp - last_stamp, pose - last_pose
        has_jumped = not self._is_possible(step, elapsed)
        if has_jumped or elapsed > 0:
            self._velocity = None if has_jumped else step / elapsed
        self._last = (stamp, pose)
        if has_jumped or self._counted_to is None:
            self._counted_to = pose
        metres, radians = size_of(pose - self._counted_to)
        if (travel := metres + _METRES_PER_RADIAN * radians) >= _LEAST_TRAVEL:
            self.metres, self._counted_to = self.metres + travel, pose
        return has_jumped

    def _is_possible(self, step: Array, elapsed: float) -> bool:
        limits = np.array([_SLACK_METRES, _SLACK_RADIANS])
        limits += np.array([_METRES_PER_S2, _RADIANS_PER_S2]) * elapsed**2
        if self._velocity is None:
            limits += np.array([_FASTEST_METRES_PER_S, _FASTEST_RADIANS_PER_S]) * elapsed
            return bool((size_of(step) <= limits).all())
        # A robot goes on as it did, or it stops dead.
        return any((size_of(change) <= limits).all() for change in (step - self._velocity * elapsed, step))


def size_of(change: Array) -> tuple[float, float]:
    """The metres and radians in the difference of two poses' matrices. The angle holds for small turns."""
    return float(np.linalg.norm(change[:3, 3])), float(np.linalg.norm(change[:3, :3])) / math.sqrt(2)
