"""Keeps a runner for the current input size, and bridges the minutes in which a GPU's is being made."""

import logging
import threading
from collections.abc import Callable
from concurrent.futures import Future
from dataclasses import replace

from ..errors import InputError
from ..settings import Settings
from .backends import GPU_BACKENDS, Request, Runner, load_runner, usable_backends
from .model_file import ModelFile


class NotReadyError(InputError):
    """The named back end is still being prepared."""


class RunnerCache:
    """Waits for a GPU's runner, unless told to `never_wait`."""

    def __init__(self, model: ModelFile, settings: Settings) -> None:
        backends = usable_backends(settings.backend, model)
        self._first_choice = backends[0]
        self._on_gpu = [name for name in backends if name in GPU_BACKENDS]
        self._on_cpu = [name for name in backends if name not in GPU_BACKENDS]
        self._request = Request(model, (0, 0), settings, self._note)
        self._runner: Runner | None = None
        self._job: tuple[Request, Future[Runner]] | None = None
        self._wants_gpu = False
        self._gpu_news = ""
        self._waits = True
        self._report: Callable[[str], object] = logging.getLogger(__name__).warning

    def never_wait(self, report: Callable[[str], object]) -> None:
        """Meanwhile `auto` answers from the CPU, and a named back end raises `NotReadyError`."""
        self._waits, self._report = False, report

    @property
    def description(self) -> str:
        runner, news = self._runner, self._gpu_news
        if runner is None:
            return news or f"{self._first_choice}, waiting for an image"
        return f"{runner.description}; {news}" if news else runner.description

    def __call__(self, size: tuple[int, int]) -> Runner:
        if size != self._request.size:
            self._runner = None  # frees its weights before the next are built
            self._request = replace(self._request, size=size)
            self._wants_gpu = bool(self._on_gpu)
        if self._wants_gpu:
            self._follow_job()
        if self._runner is None:
            if not self._on_cpu:
                raise (NotReadyError if self._wants_gpu else InputError)(self._gpu_news)
            self._runner = load_runner(self._on_cpu, self._request)
        return self._runner

    def _follow_job(self) -> None:
        """One job runs at a time, so that a camera that keeps changing size cannot pile up builds."""
        if self._job is None:
            self._gpu_news = f"Preparing {self._first_choice}."
            self._job = (self._request, Future())
            threading.Thread(target=self._work, args=self._job, name="prepare", daemon=True).start()
        request, future = self._job
        if not (self._waits or future.done()):
            return
        failure = future.exception()
        self._job = None
        if request.size == self._request.size:
            self._wants_gpu = False
            if failure:
                self._note(f"{failure} Going on with the CPU." if self._on_cpu else str(failure))
            else:
                self._runner, self._gpu_news = future.result(), ""

    def _work(self, request: Request, future: "Future[Runner]") -> None:
        try:
            future.set_result(load_runner(self._on_gpu, request))
        except InputError as error:
            future.set_exception(error)

    def _note(self, news: str) -> None:
        self._gpu_news = news
        self._report(news)
