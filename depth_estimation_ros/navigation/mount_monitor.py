"""Keeps checking the mount against the pictures, on a thread of its own, and holds the verdict."""

import math
import os
import sys
import threading
from collections import deque
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass

from ..correction.mount_check import MountCheck
from ..errors import explain
from ..geometry.mount import Mount

# Seconds, by the images' stamps. A check counts a fixed time after it began, so that a replay gives what the
# robot gave however fast it runs. While the checks agree with the mount, they are made less often.
_DELAY_S, _SETTLED_PERIOD_S = 0.25, 2.0
_VOTES = 3
# A mount that changes this much from one frame to the next has been set anew, and has not just moved.
_NEW_TILT, _NEW_HEIGHT_RATIO = math.radians(8), 1.2
_LOWER_PRIORITY = 10


@dataclass(frozen=True)
class MountVerdict:
    description: str = "not checked yet"
    is_doubted: bool = False
    is_contradicted: bool = False

    @property
    def problem(self) -> str:
        """For the user. Empty if the mount is not in doubt."""
        if not self.is_doubted:
            return ""
        return (
            f"The picture disagrees with the mount ({self.description}). Check its height in metres, and its "
            "pitch and roll in radians."
        )


class MountMonitor:
    def __init__(self) -> None:
        self.waits = True  # for a check that is due and not finished; the node never does
        self._thread = ThreadPoolExecutor(1, "mount_check", _lower_priority)
        self._running: Future[MountCheck | None] | None = None
        self.reset()

    def reset(self) -> None:
        self._verdict = MountVerdict()
        self._checks: deque[MountCheck] = deque(maxlen=_VOTES)
        self._mount: Mount | None = None
        self._began = -math.inf
        self._awaits_result = False

    def update(self, mount: Mount, stamp: float, check: Callable[[], MountCheck | None]) -> MountVerdict:
        """Call it for each frame. `check` examines this frame, and is run only if a check is due."""
        if self._mount and _is_set_anew(self._mount, mount):
            self.reset()
        self._mount = mount
        elapsed = abs(stamp - self._began)  # also when stamps go back, as when a bag loops
        if self._running and elapsed >= _DELAY_S and (self.waits or self._running.done()):
            self._collect(self._running)
            self._running = None
        is_settled = len(self._checks) == _VOTES and not any(each.contradicts for each in self._checks)
        if not self._running and elapsed >= (_SETTLED_PERIOD_S if is_settled else _DELAY_S):
            self._running, self._began, self._awaits_result = self._thread.submit(check), stamp, True
        return self._verdict

    def _collect(self, finished: "Future[MountCheck | None]") -> None:
        failure = finished.exception()
        if not self._awaits_result:  # it was about a mount or a camera that has since changed
            return
        if failure or (check := finished.result()) is None:
            description = f"not checked: {explain(failure)}" if failure else "not in sight"
            if not self._verdict.is_doubted:
                self._verdict = MountVerdict(description)
            return
        self._checks.append(check)
        # One picture can mislead, and a wrong mount stays wrong. A tie changes nothing.
        votes, verdict = len(self._checks), self._verdict
        doubts = sum(each.disagrees for each in self._checks) + verdict.is_doubted / 4
        contradictions = sum(each.contradicts for each in self._checks) + verdict.is_contradicted / 4
        self._verdict = MountVerdict(str(check), 2 * doubts > votes, 2 * contradictions > votes)


def _is_set_anew(before: Mount, now: Mount) -> bool:
    if before == now:
        return False
    ratio = max(before.height, now.height) / min(before.height, now.height)
    return ratio > _NEW_HEIGHT_RATIO or before.down @ now.down < math.cos(_NEW_TILT)


def _lower_priority() -> None:
    """So that a check takes the time that frames leave over. Only Linux gives each thread a priority."""
    if sys.platform == "linux":
        thread = threading.get_native_id()
        os.setpriority(os.PRIO_PROCESS, thread, os.getpriority(os.PRIO_PROCESS, thread) + _LOWER_PRIORITY)
