"""Imports the runtimes so that they send no telemetry and write no ids. Both do by default."""

import importlib
import os
import sys
from typing import Any

_OPENVINO_CONVERTER = "openvino.tools.ovc"


def import_onnxruntime() -> Any:
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    runtime = importlib.import_module("onnxruntime")
    runtime.disable_telemetry_events()
    return runtime


def import_openvino() -> Any:
    # OpenVINO reports its own import from its model converter, which is optional and which we never use.
    if "openvino" in sys.modules:
        return importlib.import_module("openvino")
    sys.modules[_OPENVINO_CONVERTER] = None  # type: ignore[assignment]
    try:
        return importlib.import_module("openvino")
    finally:
        del sys.modules[_OPENVINO_CONVERTER]
