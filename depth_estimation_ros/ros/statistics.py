"""Counts and timings of frames, written by the worker and read by the executor."""

import statistics
import time
from collections import deque

_WINDOW_S = 2.0


class FrameStatistics:
    def __init__(self) -> None:
        self.received = self.dropped = self.failed = self.published = 0
        self.last_error = ""
        self.failing = False
        self._last_arrival = time.monotonic()
        self._recent: deque[tuple[float, float]] = deque(maxlen=256)  # when finished, and the latency

    def arrived(self) -> float:
        self.received += 1
        self._last_arrival = time.monotonic()
        return self._last_arrival

    def succeeded(self, arrival: float) -> None:
        now = time.monotonic()
        self.published += 1
        self.failing = False
        self._recent.append((now, now - arrival))

    def failure(self, reason: str) -> None:
        self.failed += 1
        self.last_error = reason
        self.failing = True

    @property
    def silence(self) -> float:
        return time.monotonic() - self._last_arrival

    def values(self) -> dict[str, str]:
        since = time.monotonic() - _WINDOW_S
        latencies = [latency for finished, latency in self._recent.copy() if finished > since]
        return {
            "rate_hz": f"{len(latencies) / _WINDOW_S:.1f}",
            "latency_ms": f"{1000 * statistics.median(latencies):.1f}" if latencies else "",
            "frames_received": str(self.received),
            "frames_published": str(self.published),
            "frames_dropped": str(self.dropped),
            "frames_failed": str(self.failed),
            "last_error": self.last_error,
        }
