"""Whether the robot can see. The node publishes the answer on `depth/stop` and `depth/blind_range`."""

import math
import zlib
from collections import deque
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from ..arrays import Array, Pixels
from ..geometry.odometer import size_of

# A driver that hangs may go on handing out its few buffers in turn.
_REMEMBERED_PICTURES = 4
# The robot moves if its camera travels or turns this much within the window. Less may be drift.
_MOVED_METRES, _MOVED_RADIANS, _MOTION_WINDOW_S = 0.02, 0.02, 2.0
_FROZEN = (
    "The camera is frozen: it keeps sending the same picture. Restart its driver. With a simulator, set "
    "use_sim_time."
)
_UNSTAMPED = "Images are stamped zero, so their age is unknown. Check the camera's clock, and use_sim_time."


class Sighting(NamedTuple):
    """What `Health` needs of a frame."""

    picture: Pixels
    stamp: float
    pose: Array | None  # 4x4, in a frame that stands still
    why_blind: Callable[[], str]  # called only if someone asks, since it needs the scan
    blind_range: float = 0.0  # how far ahead a low obstacle can be lost; with memory, nowhere


class Health:
    """`clock` is the one that images are stamped by. `steady_clock` runs on while a simulation is paused.

    One thread may record frames while another asks.
    """

    def __init__(self, clock: Callable[[], float], steady_clock: Callable[[], float]) -> None:
        self._clock, self._steady_clock = clock, steady_clock
        self._freeze_watch = FreezeWatch()
        self._unjudged: deque[tuple[Sighting, float]] = deque(maxlen=1)
        self._is_frozen = False
        self._blindness = ""
        # The stamp and the arrival of the newest usable image, and of the newest that shows a working camera.
        self._usable = self._live = (-math.inf, -math.inf)
        self._blind_range = 0.0
        self.image_age: float | None = None  # of the latest frame, when it was recorded

    def record(self, sighting: Sighting, is_simulated: bool = False) -> None:
        self.image_age = self._clock() - sighting.stamp
        self._is_frozen = self._freeze_watch.is_frozen(sighting, is_simulated)
        if not self._is_frozen:
            self._unjudged.append((sighting, self._steady_clock()))
            self.record_picture(sighting.stamp)

    def record_picture(self, stamp: float) -> None:
        """Note that the camera works, though its picture may show nothing, as in front of a bare wall."""
        if stamp:
            self._live = (stamp, self._steady_clock())

    def must_stop(self, stale_after: float) -> bool:
        """True unless a usable image is at most `stale_after` seconds old, by stamp and by arrival."""
        self._judge_latest()
        return not self._is_fresh(*self._usable, stale_after)

    def blind_range(self, stale_after: float) -> float:
        """How far ahead an obstacle can go unreported: +Inf if the pictures are no use, NaN if none come."""
        if not self.must_stop(stale_after):
            return self._blind_range
        return math.inf if self._is_fresh(*self._live, stale_after) else math.nan

    def problem(self, stale_after: float) -> str:
        """What is wrong with the frames that come, for the user. Empty if nothing is."""
        self._judge_latest()
        age = self.image_age
        if age is not None and abs(age) > stale_after:
            return (
                f"Images are stamped {abs(age):.2f} s in the {'past' if age > 0 else 'future'}. That age is "
                f"over stale_after ({stale_after:g} s). Check the camera's clock, and use_sim_time."
            )
        return _FROZEN if self._is_frozen else self._blindness

    def _is_fresh(self, stamp: float, arrival: float, stale_after: float) -> bool:
        return abs(self._clock() - stamp) <= stale_after and self._steady_clock() - arrival <= stale_after

    def _judge_latest(self) -> None:
        if self._unjudged:
            sighting, recorded_at = self._unjudged.pop()
            self._blindness = sighting.why_blind() if sighting.stamp else _UNSTAMPED
            if not self._blindness:
                self._usable, self._blind_range = (sighting.stamp, recorded_at), sighting.blind_range


class FreezeWatch:
    """A real sensor's noise makes all pictures differ. A simulator's repeat while its robot stands still."""

    def __init__(self) -> None:
        self._recent: deque[int] = deque(maxlen=_REMEMBERED_PICTURES)
        self._reference: tuple[float, Array] | None = None  # a stamp and pose, since the picture last changed
        self._has_moved = False

    def is_frozen(self, sighting: Sighting, is_simulated: bool) -> bool:
        stamp, pose = sighting.stamp, sighting.pose
        checksum = zlib.crc32(np.ascontiguousarray(sighting.picture[::5]).data)
        is_repeat = checksum in self._recent
        if not is_repeat:
            self._recent.append(checksum)
            self._reference, self._has_moved = None, False
        if pose is None:
            return is_repeat and (self._has_moved or not is_simulated)
        since, reference = self._reference or (-math.inf, pose)
        is_moving = _differ(reference, pose)
        if not 0 <= stamp - since <= _MOTION_WINDOW_S:
            self._reference = (stamp, pose)
            # A real camera that froze stays frozen once the robot has stopped for it. A simulated robot may
            # only have spun its wheels against a wall, and must be let go.
            self._has_moved &= not is_simulated
        self._has_moved |= is_moving
        return self._has_moved


def _differ(first: Array, second: Array) -> bool:
    metres, radians = size_of(first - second)
    return metres > _MOVED_METRES or radians > _MOVED_RADIANS
