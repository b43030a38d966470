"""Keeps the runners for the current input size, and prepares GPU runners in the background."""

import logging
import threading
from collections.abc import Callable
from concurrent.futures import Future
from dataclasses import dataclass
from functools import partial

from ..errors import InputError
from ..settings import Settings
from .backends import GPU_BACKENDS, Request, Runner, load_runner, usable_backends
from .model_file import ModelFile

Size = tuple[int, int]

# One return to an earlier size is a camera that was switched back. More are pictures of mixed shapes.
_RETURNS_WHEN_MIXED, _MOST_MIXED_SIZES = 2, 4


class NotReadyError(InputError):
    """The back end that the user named is still being prepared."""


@dataclass
class _Entry:
    """What there is for one input size."""

    runner: Runner | None = None
    awaits_gpu: bool = False
    gpu_status: str = ""  # the GPU runner's progress, or why it failed


class RunnerCache:
    """Call it with an input size, as (width, height), to get a runner for that size.

    It keeps the runners for one size and for its transpose, because a camera that rolls alternates between
    the two. Any other size drops both, until earlier sizes keep coming back: it then keeps the latest few.
    A call waits for a GPU runner, unless `never_wait` has been called.
    """

    def __init__(self, model: ModelFile, settings: Settings) -> None:
        backends = usable_backends(settings.backend, model)
        self._model, self._settings = model, settings
        self._first_choice = backends[0]
        self._gpu_backends = [name for name in backends if name in GPU_BACKENDS]
        self._cpu_backends = [name for name in backends if name not in GPU_BACKENDS]
        self._entries: dict[Size, _Entry] = {}
        self._latest = _Entry()
        self._seen: set[Size] = set()
        self._returns = 0
        # Only one job runs at a time, so that a camera that keeps changing size cannot pile up builds.
        self._gpu_job: tuple[Size, Future[Runner]] | None = None
        self._waits = True
        self._report: Callable[[str], object] = logging.getLogger(__name__).warning

    def never_wait(self, report: Callable[[str], object]) -> None:
        """Stop waiting for GPU runners, and send messages about their progress to `report`.

        Until a GPU runner is ready, `auto` then uses the CPU, and a named back end raises `NotReadyError`.
        """
        self._waits, self._report = False, report

    @property
    def description(self) -> str:
        """Describes the runner for the latest size. This may be read from any thread."""
        entry = self._latest
        runner, status = entry.runner, entry.gpu_status
        if runner is None:
            return status or f"{self._first_choice}, waiting for an image"
        return f"{runner.description}; {status}" if status else runner.description

    def __call__(self, size: Size) -> Runner:
        entry = self._select(size)
        self._collect_gpu_job()
        if entry.awaits_gpu and self._gpu_job is None:
            self._start_gpu_job(size)
            self._collect_gpu_job()
        if entry.runner is None:
            if not self._cpu_backends:
                raise (NotReadyError if entry.awaits_gpu else InputError)(entry.gpu_status)
            entry.runner = load_runner(self._cpu_backends, self._request(size))
        return entry.runner

    def _select(self, size: Size) -> _Entry:
        if size not in self._entries:
            self._make_room_for(size)
            uses_gpu = bool(self._gpu_backends)
            status = f"Preparing {self._first_choice}." if uses_gpu else ""
            self._entries[size] = _Entry(awaits_gpu=uses_gpu, gpu_status=status)
        self._latest = self._entries[size]
        return self._latest

    def _make_room_for(self, size: Size) -> None:
        """Frees old weights before the new ones are loaded."""
        self._returns += size in self._seen
        self._seen.add(size)
        if self._returns >= _RETURNS_WHEN_MIXED:
            self._entries = dict(list(self._entries.items())[1 - _MOST_MIXED_SIZES :])
        elif size[::-1] not in self._entries:
            self._entries = {}

    def _request(self, size: Size) -> Request:
        return Request(self._model, size, self._settings, partial(self._report_status, size))

    def _start_gpu_job(self, size: Size) -> None:
        self._gpu_job = (size, Future())
        threading.Thread(target=self._load_on_gpu, args=self._gpu_job, name="prepare", daemon=True).start()

    def _load_on_gpu(self, size: Size, future: "Future[Runner]") -> None:
        try:
            future.set_result(load_runner(self._gpu_backends, self._request(size)))
        except InputError as error:
            future.set_exception(error)

    def _collect_gpu_job(self) -> None:
        """Store a finished job's outcome under the size that it was started for, if that is still kept."""
        if self._gpu_job is None:
            return
        size, future = self._gpu_job
        if not (self._waits or future.done()):
            return
        failure = future.exception()  # waits for the job to end
        self._gpu_job = None
        entry = self._entries.get(size)
        if entry is None:
            return
        entry.awaits_gpu = False
        if failure is None:
            entry.runner, entry.gpu_status = future.result(), ""
        else:
            fallback = " Falling back to the CPU." if self._cpu_backends else ""
            self._report_status(size, f"{failure}{fallback}")

    def _report_status(self, size: Size, status: str) -> None:
        if entry := self._entries.get(size):
            entry.gpu_status = status
        self._report(status)
