"""Whether the robot can see. The node publishes the answer on `depth/stop`."""

import math
from collections.abc import Callable


class Health:
    def __init__(self, clock: Callable[[], float]) -> None:
        self._clock = clock
        self._last_usable = -math.inf

    def record(self, arrival: float) -> None:
        """A frame that arrived at this time of the clock has given obstacles."""
        self._last_usable = arrival

    def must_stop(self, stale_after: float) -> bool:
        return self._clock() - self._last_usable >= stale_after
