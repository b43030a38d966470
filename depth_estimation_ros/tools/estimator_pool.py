"""Works on several frames at once, for when the last result matters and not each one's latency."""

import queue
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any, TypeVar

import cv2

from ..depth_frame import DepthFrame
from ..estimator import DepthEstimator
from ..inference.backends import GPU_BACKENDS, thread_count, usable_backends
from ..settings import Settings

Result = TypeVar("Result")
_MAX_COPIED_MODEL_BYTES = 100e6


class EstimatorPool:
    """A network to each core does more frames than one network on all, and leaves no core idle between."""

    def __init__(self, settings: Settings, frames: int, is_sequence: bool = False) -> None:
        cv2.setNumThreads(1)  # the frames already fill the cores
        self.settings = settings
        first = DepthEstimator(**vars(settings))
        self.model = first.network.model
        # Such a model carries the floor's scale from each frame to the next.
        keeps_order = is_sequence and "floor" not in self.model.outputs
        is_single = (
            keeps_order
            or usable_backends(settings.backend, self.model)[0] in GPU_BACKENDS
            or self.model.path.stat().st_size > _MAX_COPIED_MODEL_BYTES
            or frames < 2
        )
        count = 1 if is_single else min(thread_count(settings), frames)
        share = vars(settings.changed(threads=thread_count(settings) // count))
        self._idle: queue.LifoQueue[DepthEstimator] = queue.LifoQueue()
        for _ in range(count):
            self._idle.put(first if count == 1 else DepthEstimator(**share))
        self._workers = 1 if keeps_order else thread_count(settings) + (count == 1)

    def estimate(self, *arguments: Any, **options: Any) -> DepthFrame:
        """`DepthEstimator.estimate`, from any thread."""
        estimator = self._idle.get()
        try:
            return estimator.estimate(*arguments, **options)
        finally:
            self._idle.put(estimator)

    def run(self, jobs: Iterable[Callable[[], Result]]) -> Iterator[Result]:
        """The jobs' results, in order. Only a few are taken ahead, so memory does not grow with the input."""
        pending: deque[Future[Result]] = deque()
        with ThreadPoolExecutor(self._workers) as workers:
            for job in jobs:
                pending.append(workers.submit(job))
                if len(pending) > 2 * self._workers:
                    yield pending.popleft().result()
            while pending:
                yield pending.popleft().result()
