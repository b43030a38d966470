"""Keeps compiled models, or engines, on disk. docs/model-format.md gives the format of an entry."""

import contextlib
import fcntl
import hashlib
import json
import os
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from ..files import write_bytes
from .backends import Request

FORMAT_VERSION = 1
ANY_GPU = "any"  # the key of an engine that TensorRT-RTX built without a GPU, which runs on any


@dataclass(frozen=True)
class CachedEngine:
    """Either a serialized engine, or the reason why the engine that was built here failed its check."""

    plan: bytes = b""
    refusal: str = ""


class CacheEntry:
    """The cache's file for one model, input size, precision, and whatever else it `depends_on`."""

    def __init__(self, request: Request, precision: str, **depends_on: str) -> None:
        self._request = request
        size = "{}x{}".format(*request.size)
        self._key = {
            "format_version": FORMAT_VERSION,
            "model": request.model.digest,
            "size": size,
            "precision": precision,
            **depends_on,
        }
        folder = Path(os.environ.get("XDG_CACHE_HOME") or _home() / ".cache", "depth_estimation_ros")
        self.path = folder / f"{size}-{precision}-{_digest(json.dumps(self._key).encode())[:20]}.entry"

    def read(self) -> CachedEngine:
        """A missing, stale or damaged entry reads as empty, since a damaged engine may crash its runtime."""
        with contextlib.suppress(OSError):
            header, _, plan = self.path.read_bytes().partition(b"\n")
            with contextlib.suppress(ValueError, KeyError, TypeError):
                fields = json.loads(header)
                if fields["key"] == self._key and fields["sha256"] == _digest(plan):
                    return CachedEngine(plan, str(fields["refusal"]))
        return CachedEngine()

    def write(self, cached: CachedEngine) -> bool:
        """Return whether it was written. A full or read-only disk gives a warning, not an error."""
        header = {"key": self._key, "sha256": _digest(cached.plan), "refusal": cached.refusal}
        try:
            write_bytes(self.path, json.dumps(header).encode(), b"\n", cached.plan)
        except OSError as error:
            self._request.report(
                f"Cannot keep the engine in {self.path.parent} ({error.strerror}), so every start will "
                "build it. Free some space, or point XDG_CACHE_HOME to a folder that can be written."
            )
            return False
        return True

    @contextlib.contextmanager
    def locked(self) -> Iterator[None]:
        """Lock the entry, so that of two nodes that start together only one builds the engine.

        The lock is released when its process ends, even in a crash.
        """
        with contextlib.ExitStack() as held:
            with contextlib.suppress(OSError):  # an unwritable folder has no entry to protect
                self.path.parent.mkdir(parents=True, exist_ok=True)
                lock = held.enter_context(self.path.with_suffix(".lock").open("a"))
                try:
                    fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
                except BlockingIOError:
                    self._request.report("Waiting for another process that is building the same engine.")
                    fcntl.flock(lock, fcntl.LOCK_EX)
            yield


def _home() -> Path:
    try:
        return Path.home()
    except RuntimeError:  # a container's user may have none, which counts as one that cannot be written
        return Path(os.devnull)


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()
