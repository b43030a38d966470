"""Chooses a back end, and loads it as a `Runner`. A back end's runtime is imported only when it is used."""

import ctypes
import importlib
import importlib.util
import logging
import os
import platform
import shlex
import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Protocol

from ..arrays import Array
from ..errors import InputError, explain
from ..settings import Settings
from .model_file import ModelFile

Tensors = dict[str, Array]
GPU_BACKENDS = ("tensorrt", "torch")
TENSORRT_MODULES = ("tensorrt", "tensorrt_rtx")
NO_TENSORRT = "TensorRT is not installed. On a Jetson it comes with JetPack: see docs/jetson.md."
NO_GPU = "No NVIDIA GPU was found. Check the driver with nvidia-smi, or start the container with the GPU."


class Runner(Protocol):
    """One model, compiled for one input size."""

    description: str

    def __call__(self, inputs: Tensors) -> Tensors:
        """Run the model. The returned arrays belong to the caller: a later call does not overwrite them."""
        ...


@dataclass(frozen=True)
class Request:
    """The argument of each back end's `load` function, which returns a `Runner`."""

    model: ModelFile
    size: tuple[int, int]  # the width and height of the network's input
    settings: Settings
    report: Callable[[str], object] = logging.getLogger(__name__).warning  # shows progress and warnings

    @property
    def threads(self) -> int:
        return thread_count(self.settings)


def thread_count(settings: Settings) -> int:
    return settings.threads or min(4, usable_cores())


def cpu_backends() -> list[str]:
    """The installed CPU back ends, fastest first."""
    by_speed = ["openvino", "onnxruntime"] if platform.machine() == "x86_64" else ["onnxruntime", "openvino"]
    return [name for name in by_speed if _is_installed(name)]


def usable_backends(requested: str, model: ModelFile) -> list[str]:
    """The back ends to try for a value of the `backend` setting, fastest first."""
    if requested != "auto":
        if reason := why_unusable(requested, model):
            raise InputError(f"The back end {requested} cannot be used. {reason}")
        return [requested]
    if not cpu_backends():
        raise InputError(f"No runtime for the CPU is installed. Run: {install_command('onnxruntime')}")
    return [name for name in GPU_BACKENDS if not why_unusable(name, model)] + cpu_backends()


def why_unusable(backend: str, model: ModelFile) -> str:
    """The reason, as a sentence for the user. It is empty if the back end can be used."""
    if backend == "tensorrt" and not any(map(_is_installed, TENSORRT_MODULES)):
        return NO_TENSORRT
    if backend != "tensorrt" and not _is_installed(backend):
        return f"It is not installed. Run: {install_command(backend)}"
    if backend == "torch" and not model.metadata.recipe:
        return "It runs only models from 'mono-depth train'. Use tensorrt or a CPU runtime."
    return NO_GPU if backend in GPU_BACKENDS and not has_gpu() else ""


def load_runner(backends: Sequence[str], request: Request) -> Runner:
    """Load the first of `backends` that works. Its description says why any earlier ones failed."""
    failures = []
    for name in backends:
        module = f".gpu.{name}_runner" if name in GPU_BACKENDS else f".cpu.{name}_runner"
        try:
            runner: Runner = importlib.import_module(module, __package__).load(request)
        except Exception as error:  # each runtime raises its own types
            failures.append(f"{name} failed: {explain(error)}")
        else:
            width, height = request.size
            runner.description = "; ".join([f"{runner.description}, {width}x{height}", *failures])
            return runner
    raise InputError(f"Cannot run {request.model.path.name}. {' '.join(failures)}")


def has_gpu() -> bool:
    """Asks the driver itself, so that a robot without a GPU never pays for importing torch."""
    try:
        return bool(ctypes.CDLL("libcuda.so.1").cuInit(0) == 0)
    except OSError:
        return False


def usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def install_command(package: str) -> str:
    """Names this Python, because the node's virtual environment is usually not activated."""
    return f"{shlex.quote(sys.executable)} -m pip install {package}"


def _is_installed(module: str) -> bool:
    return importlib.util.find_spec(module) is not None
