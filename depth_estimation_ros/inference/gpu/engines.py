"""From a model to an engine that has proved itself on this GPU: from the cache, or newly built."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from ...errors import InputError
from ..backends import Request, Runner
from ..verification import Reference, precisions
from .engine_cache import ANY_GPU, CacheEntry, Stored


class UnusableEngineError(InputError):
    """This engine is at fault, and another might work."""


@dataclass(frozen=True)
class Toolchain:
    version: str
    gpu: str
    build: Callable[[str], bytes]  # from a precision
    open: Callable[[bytes, str], Runner]  # from an engine and its label


@dataclass(frozen=True)
class Engine:
    plan: bytes
    runner: Runner


class Engines:
    def __init__(self, request: Request, toolchain: Toolchain) -> None:
        self._request = request
        self._toolchain = toolchain
        self._reference = Reference(request)

    def from_file(self, path: Path) -> Engine:
        try:
            return self._prove(path.read_bytes(), path.name)
        except OSError as error:
            raise InputError(f"Cannot read the engine {path}: {error.strerror}. Check the path.") from None
        except UnusableEngineError as error:
            raise InputError(
                f"The engine {path} is refused: {error}. Build it for this model, camera size and quality "
                "with 'mono-depth engine', or unset 'engine'."
            ) from None

    def best(self, retry: bool = False) -> Engine:
        """With `retry`, a precision that was refused earlier is built again."""
        refusals = []
        for precision in precisions(self._request):
            try:
                return self._at(precision, retry)
            except UnusableEngineError as error:
                refusals.append(f"The {precision} engine is refused: {error}.")
                self._request.report(refusals[-1])
        raise InputError(
            f"{' '.join(refusals)} Use another back end or TensorRT version than {self._toolchain.version}; "
            "'mono-depth engine' tries again."
        )

    def _at(self, precision: str, retry: bool) -> Engine:
        request, toolchain = self._request, self._toolchain
        entry, portable = (
            CacheEntry(request, precision, toolchain.version, gpu) for gpu in (toolchain.gpu, ANY_GPU)
        )
        with entry.locked():
            stored = entry.read()
            if stored.refusal and not retry:
                raise UnusableEngineError(stored.refusal)
            if plan := stored.plan or portable.read().plan:
                try:
                    return self._prove(plan, precision)
                except UnusableEngineError as error:
                    request.report(f"The cached {precision} engine is of no use: {error}.")
            request.report(f"Building a {precision} TensorRT engine. This happens once, and takes minutes.")
            try:
                plan = toolchain.build(precision)
            except InputError as error:  # not remembered: the memory that it lacked may be free next time
                raise UnusableEngineError(str(error).rstrip(".")) from None
            engine = self._prove(plan, precision, entry)
            entry.write(Stored(plan))
            return engine

    def _prove(self, plan: bytes, label: str, refusal_goes_to: CacheEntry | None = None) -> Engine:
        runner = self._toolchain.open(plan, label)
        parity = self._reference.compare(runner)
        if not parity.passes:
            if refusal_goes_to:
                refusal_goes_to.write(Stored(refusal=str(parity)))
            raise UnusableEngineError(str(parity))
        runner.description += f", {parity}"
        return Engine(plan, runner)
