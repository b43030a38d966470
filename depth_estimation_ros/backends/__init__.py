"""Runtimes for a model file, behind one contract. Each is imported only when it is used."""

import importlib
import importlib.util
import os
import platform
from typing import Protocol

from ..arrays import Array
from ..errors import InputError
from ..model_file import ModelFile


class Runner(Protocol):
    """One model, compiled for one input size."""

    description: str

    def __init__(self, model: ModelFile, size: tuple[int, int], threads: int) -> None: ...

    def __call__(self, inputs: dict[str, Array]) -> dict[str, Array]:
        """The caller owns the arrays that come back."""
        ...


def installed_backends(requested: str) -> list[str]:
    """The runtimes to try, fastest first."""
    by_speed = ["openvino", "onnxruntime"] if platform.machine() == "x86_64" else ["onnxruntime", "openvino"]
    wanted = by_speed if requested == "auto" else [requested]
    found = [name for name in wanted if importlib.util.find_spec(name)]
    if not found:
        raise InputError(f"The back end {wanted[0]} is not installed. Run: pip install {wanted[0]}")
    return found


def load_runner(backends: list[str], model: ModelFile, size: tuple[int, int], threads: int) -> Runner:
    threads = threads or min(4, usable_cores())
    failures = []
    for name in backends:
        try:
            runner: Runner = importlib.import_module(f".{name}_cpu", __name__).CpuRunner(model, size, threads)
        except InputError:
            raise
        except Exception as error:  # each runtime raises its own types
            failures.append(f"{name} failed: {error}")
        else:
            runner.description = "; ".join([f"{runner.description}, {size[0]}x{size[1]}", *failures])
            return runner
    raise InputError(f"No back end can run {model.path}. Reinstall it, or try another. {' '.join(failures)}")


def usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
