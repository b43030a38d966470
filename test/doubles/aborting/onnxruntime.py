"""Stands in for an ONNX Runtime that aborts the process, as the real one can on ARM with cores turned off.

FAKE_ONNXRUNTIME_ABORTS says when: "import" or "session". FAKE_ONNXRUNTIME_LOG gets a line for each abort.
"""

import os
import resource
from unittest.mock import Mock


def _abort(*_, **__):
    with open(os.environ["FAKE_ONNXRUNTIME_LOG"], "a") as log:
        log.write(f"{os.getpid()}\n")
    os.write(2, b"stl_vector.h: Assertion failed.\n")
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    os.abort()


if os.environ["FAKE_ONNXRUNTIME_ABORTS"] == "import":
    _abort()
disable_telemetry_events, SessionOptions, InferenceSession = Mock(), Mock(), _abort
