"""Finds or builds a TensorRT engine, and verifies it against the CPU before anything uses it."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from ...errors import InputError
from ..backends import Request, Runner
from ..engine_cache import ANY_GPU, CachedEngine, CacheEntry
from ..verification import Reference, RefusedError
from .precisions import load_fastest_precision


@dataclass(frozen=True)
class EngineFactory:
    """How engines are built and started with one TensorRT version on one GPU.

    A plan is TensorRT's word for an engine in serialized form.
    """

    tensorrt_version: str
    gpu: str
    build: Callable[[str], bytes]  # takes a precision, and returns a plan
    start: Callable[[bytes, str], Runner]  # takes a plan, and a label for the runner's description


@dataclass(frozen=True)
class Engine:
    plan: bytes
    runner: Runner


class EngineLoader:
    """Returns only engines that have just passed the check against the CPU."""

    def __init__(self, request: Request, factory: EngineFactory) -> None:
        self._request = request
        self._factory = factory
        self._reference = Reference(request)

    def from_file(self, path: Path) -> Engine:
        try:
            return self._start_verified(path.read_bytes(), path.name)
        except OSError as error:
            raise InputError(f"Cannot read the engine {path}: {error.strerror}. Check the path.") from None
        except RefusedError as error:
            raise InputError(
                f"The engine {path} is refused: {error}. Build it for this model, camera size and quality "
                "with 'mono-depth engine', or unset 'engine'."
            ) from None

    def fastest(self, retry: bool = False) -> Engine:
        """The engine of the fastest precision that passes, from the cache or newly built.

        A precision whose engine failed the check on an earlier start is skipped, unless `retry` is set.
        """
        remedy = (
            f"Use another back end, or a version other than {self._factory.tensorrt_version}. "
            "To try again with this one, run 'mono-depth engine'."
        )
        load = partial(self._cached_or_built, retry=retry)
        return load_fastest_precision(self._request, load, "engine", remedy)

    def _cached_or_built(self, precision: str, retry: bool) -> Engine:
        request, factory = self._request, self._factory
        entry, entry_for_any_gpu = (
            CacheEntry(request, precision, tensorrt=factory.tensorrt_version, gpu=gpu)
            for gpu in (factory.gpu, ANY_GPU)
        )
        with entry.locked():
            cached = entry.read()
            if cached.refusal and not retry:
                raise RefusedError(cached.refusal)
            if plan := cached.plan or entry_for_any_gpu.read().plan:
                try:
                    return self._start_verified(plan, precision)
                except RefusedError as error:
                    request.report(f"The cached {precision} engine cannot be used: {error}.")
            request.report(f"Building a {precision} TensorRT engine. This happens once, and takes minutes.")
            try:
                plan = factory.build(precision)
            except InputError as error:
                # A failed build is not cached, because the memory that it lacked may be free next time.
                raise RefusedError(str(error).rstrip(".")) from None
            engine = self._start_verified(plan, precision, record_refusal_in=entry)
            entry.write(CachedEngine(plan))
            return engine

    def _start_verified(self, plan: bytes, label: str, record_refusal_in: CacheEntry | None = None) -> Engine:
        runner = self._factory.start(plan, label)
        try:
            self._reference.verify(runner)
        except RefusedError as error:
            if record_refusal_in:
                record_refusal_in.write(CachedEngine(refusal=str(error)))
            raise
        return Engine(plan, runner)
