"""Keeps an abort inside ONNX Runtime from ending the node.

On ARM, ONNX Runtime can abort the whole process when it is imported or when it starts a session, if some
cores are turned off, as in a Jetson's lower power modes. Python cannot catch an abort, so on ARM the first
use of ONNX Runtime happens in a child process.
"""

import functools
import platform
from collections.abc import Callable
from typing import Any

import numpy as np
from onnx import TensorProto, helper

from ...errors import InputError
from ..backends import install_command
from ..child_process import CrashError, Result, call_in_child
from ..runtime_imports import import_onnxruntime

_is_guarded_child = False


def onnxruntime_may_abort() -> bool:
    """Whether to guard it here. On x86 the fault does not exist, and a child would only slow the start."""
    return platform.machine().lower().startswith(("aarch64", "arm")) and not _is_guarded_child


def call_guarded(function: Callable[..., Result], *arguments: Any) -> Result:
    """Call a function that uses ONNX Runtime in a child, and turn a crash into an error with the remedy."""
    try:
        return call_in_child(_call_as_guarded_child, function, *arguments)
    except CrashError as crash:
        if crash.may_be_out_of_memory:
            raise InputError(f"ONNX Runtime {crash}. Free some memory, or add swap, then restart.") from None
        raise InputError(
            f"ONNX Runtime {crash}. On ARM it can crash when some CPU cores are turned off. Turn them all "
            "on (on a Jetson, choose such a power mode with 'sudo nvpmodel'), or install OpenVINO with "
            f"'{install_command('openvino')}'. Then restart."
        ) from None


def require_onnxruntime_starts() -> None:
    """Raise `InputError` if loading ONNX Runtime into this process would end it."""
    if onnxruntime_may_abort() and (failure := _trial_failure()):
        raise InputError(failure)


@functools.cache
def _trial_failure() -> str:
    """Cached, because otherwise a node without a runner would start a crashing child for every frame."""
    try:
        call_guarded(_run_smallest_model)
    except InputError as error:
        return str(error)
    return ""


def _call_as_guarded_child(function: Callable[..., Result], *arguments: Any) -> Result:
    global _is_guarded_child
    _is_guarded_child = True
    return function(*arguments)


def _run_smallest_model() -> None:
    source, result = (helper.make_tensor_value_info(name, TensorProto.FLOAT, [1]) for name in "xy")
    graph = helper.make_graph([helper.make_node("Relu", ["x"], ["y"])], "trial", [source], [result])
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 18)], ir_version=8)
    runtime = import_onnxruntime()
    options = runtime.SessionOptions()
    options.intra_op_num_threads = 1
    session = runtime.InferenceSession(model.SerializeToString(), options, ["CPUExecutionProvider"])
    session.run(None, {"x": np.ones(1, np.float32)})
