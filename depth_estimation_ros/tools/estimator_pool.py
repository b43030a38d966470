"""Works on several frames at once, for when the last result matters and not each one's latency."""

import contextlib
import queue
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeVar

import cv2

from ..depth_frame import DepthFrame, Prediction
from ..estimator import DepthEstimator, Finish
from ..inference.backends import GPU_BACKENDS, thread_count, usable_backends
from ..inference.model_file import ModelFile
from ..observation import Observation
from ..settings import Settings

Result = TypeVar("Result")
_MAX_COPIED_MODEL_BYTES = 100e6


class EstimatorPool:
    """A network to each core does more frames than one network on all, and leaves no core idle between."""

    def __init__(self, settings: Settings, frames: int) -> None:
        cv2.setNumThreads(1)  # the frames already fill the cores
        self.settings, self.model = settings, ModelFile.open(settings.model)
        is_single = (
            usable_backends(settings.backend, self.model)[0] in GPU_BACKENDS
            or self.model.path.stat().st_size > _MAX_COPIED_MODEL_BYTES
        )
        count = 1 if is_single else max(1, min(thread_count(settings), frames))
        share = vars(settings.changed(threads=thread_count(settings) // count))
        estimators = [DepthEstimator(**share) for _ in range(count)]
        self._idle: queue.LifoQueue[DepthEstimator] = queue.LifoQueue()
        for estimator in estimators:
            self._idle.put(estimator)
        self._workers = thread_count(settings) + (count == 1)
        # A sequence is predicted on any estimator, and then corrected by this one alone, in order.
        self._in_order = estimators[0]

    def begin(self, observation: Observation) -> Finish:
        """A frame of a sequence, from any thread. Call the results in order."""
        return self._in_order.begin(observation, self._predict)

    def estimate_alone(self, observation: Observation) -> DepthFrame:
        """From any thread. Do not mix this with a sequence, since it resets the estimator that it takes."""
        with self._borrowed() as estimator:
            return estimator.estimate_alone(observation)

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

    def _predict(self, observation: Observation) -> Prediction:
        with self._borrowed() as estimator:
            return estimator.predict(observation)

    @contextlib.contextmanager
    def _borrowed(self) -> Iterator[DepthEstimator]:
        estimator = self._idle.get()
        try:
            yield estimator
        finally:
            self._idle.put(estimator)
