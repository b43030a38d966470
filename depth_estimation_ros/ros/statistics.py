"""Counts and timings of frames, written by the workers and read by the executor."""

import statistics
import time
from collections import deque
from typing import NamedTuple

_WINDOW_S = 2.0


class _Timing(NamedTuple):
    finished: float
    latency: float
    network: float
    around_network: float


class FrameStatistics:
    def __init__(self) -> None:
        self.received = self.dropped = self.failed = self.published = 0
        self.last_error = ""
        self.failing = False
        self._last_arrival = time.monotonic()
        self._recent: deque[_Timing] = deque(maxlen=512)

    def arrived(self) -> float:
        self.received += 1
        self._last_arrival = time.monotonic()
        return self._last_arrival

    def offered(self, has_displaced_another: bool) -> None:
        self.dropped += has_displaced_another

    def succeeded(self, arrival: float, started: float, network_seconds: float) -> None:
        now = time.monotonic()
        self.published += 1
        self.failing = False
        self._recent.append(_Timing(now, now - arrival, network_seconds, now - started - network_seconds))

    def failure(self, reason: str) -> None:
        self.failed += 1
        self.last_error = reason
        self.failing = True

    @property
    def silence(self) -> float:
        return time.monotonic() - self._last_arrival

    def values(self) -> dict[str, str]:
        since = time.monotonic() - _WINDOW_S
        recent = [timing for timing in self._recent.copy() if timing.finished > since]

        def median_ms(name: str) -> str:
            times = [getattr(timing, name) for timing in recent]
            return f"{1000 * statistics.median(times):.1f}" if times else ""

        return {
            "rate_hz": f"{len(recent) / _WINDOW_S:.1f}",
            **{f"{name}_ms": median_ms(name) for name in ("latency", "network", "around_network")},
            "frames_received": str(self.received),
            "frames_published": str(self.published),
            "frames_dropped": str(self.dropped),
            "frames_failed": str(self.failed),
            "last_error": self.last_error,
        }
