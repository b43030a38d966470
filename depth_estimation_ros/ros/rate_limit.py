"""Chooses frames at a lower rate than the camera's."""

import math


class RateLimit:
    """A frame is taken or left as it arrives, so that none grows old while it waits for its turn."""

    def __init__(self) -> None:
        self._last_turn = -math.inf

    def admits(self, now: float, max_hz: float | None) -> bool:
        period = 1 / max_hz if max_hz else 0.0
        if now < self._last_turn + period:
            return False
        # Turns follow each other, not the frames, or each frame's lateness would lower the rate.
        self._last_turn = max(self._last_turn + period, now - period / 2)
        return True
