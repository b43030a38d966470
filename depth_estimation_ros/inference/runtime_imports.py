"""Imports the runtimes. It turns off the CPU runtimes' telemetry, which also writes identifiers to disk."""

import functools
import importlib
import importlib.util
import os
import sys
import threading
from typing import Any

from ..errors import InputError
from .backends import NO_TENSORRT, TENSORRT_MODULES

_OPENVINO_CONVERTER = "openvino.tools.ovc"
_ONE_IMPORT_AT_A_TIME = threading.Lock()


def import_onnxruntime() -> Any:
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    runtime = importlib.import_module("onnxruntime")
    runtime.disable_telemetry_events()
    return runtime


def import_openvino() -> Any:
    # OpenVINO's model converter sends telemetry when it is imported. It is optional and unused, so hide it.
    with _ONE_IMPORT_AT_A_TIME:
        if "openvino" in sys.modules:
            return importlib.import_module("openvino")
        sys.modules[_OPENVINO_CONVERTER] = None  # type: ignore[assignment]
        try:
            return importlib.import_module("openvino")
        finally:
            del sys.modules[_OPENVINO_CONVERTER]


def import_tensorrt() -> Any:
    """Import TensorRT, or TensorRT-RTX if only that is installed."""
    for name in filter(importlib.util.find_spec, TENSORRT_MODULES):
        trt = importlib.import_module(name)
        if name == "tensorrt" and release_of(trt) < (10, 3):
            raise InputError(f"TensorRT {trt.__version__} is too old. Use 10.3, as in JetPack 6.1, or newer.")
        return trt
    raise InputError(NO_TENSORRT)


def release_of(trt: Any) -> tuple[int, ...]:
    """The major and minor version."""
    return tuple(map(int, trt.__version__.split(".")[:2]))


def tensorrt_version() -> str:
    trt = import_tensorrt()
    return f"{trt.__name__} {trt.__version__}"


@functools.cache
def tensorrt_logger() -> Any:
    """The one logger. TensorRT keeps using the first that it is given, for the life of the process."""
    trt = import_tensorrt()
    return trt.Logger(trt.Logger.ERROR)
