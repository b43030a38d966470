"""The `mono_depth_node`, `mono_depth_view` and `mono_depth_gate` executables."""

import contextlib
import mmap
import os
import signal
import sys
import threading
import traceback
from collections.abc import Callable
from typing import Any

from ..errors import InputError, explain, is_out_of_memory
from ..settings.node import NODE_NAME, REFUSED
from .arguments import RosArguments
from .dds import SMALL_INPUTS, node_profile

_FAILED_WHILE_RUNNING = 2
_SPARE_ADDRESS_SPACE = 256 << 20


def main() -> int:
    return _run("mono_depth_node", _start_node)


def view() -> int:
    return _run("mono_depth_view", _start_view)


def gate() -> int:
    return _run("mono_depth_gate", _start_gate)


def _run(program: str, start: Callable[[contextlib.ExitStack], Any]) -> int:
    # Our matrices are tiny, and idle BLAS threads would spin on the network's cores.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    stopping = threading.Event()
    # A flag, not an exception: `ros2 launch` repeats Ctrl-C, and the second must not break the clean-up.
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: stopping.set())
    status_on_error = REFUSED
    try:
        with contextlib.ExitStack() as cleanup:
            _require_spare_memory()
            node = start(cleanup)
            status_on_error = _FAILED_WHILE_RUNNING
            _spin(node, stopping)
    except Exception as error:
        if isinstance(error, InputError | ModuleNotFoundError) or is_out_of_memory(error):
            print(f"{program}: {explain(error)}", file=sys.stderr)
        else:
            traceback.print_exc()
        return status_on_error
    return 0


def _start_node(cleanup: contextlib.ExitStack) -> Any:
    arguments = RosArguments(sys.argv, NODE_NAME)
    arguments.check_parameters()

    from .node import MonoDepthNode

    with node_profile(map(arguments.topic, SMALL_INPUTS)):
        node = _create(MonoDepthNode, cleanup)
    if not node.autostart():
        raise InputError("The node could not start.")
    return node


def _start_view(cleanup: contextlib.ExitStack) -> Any:
    from .view import ViewNode

    with node_profile():
        return _create(ViewNode, cleanup)


def _start_gate(cleanup: contextlib.ExitStack) -> Any:
    from .gate_node import GateNode

    return _create(GateNode, cleanup)


def _create(kind: Callable[[], Any], cleanup: contextlib.ExitStack) -> Any:
    import cv2
    import rclpy
    from rclpy.exceptions import ParameterException
    from rclpy.signals import SignalHandlerOptions

    cv2.setNumThreads(1)  # its steps are short, and a second pool would fight the network's
    _require_spare_memory()
    try:
        rclpy.init(signal_handler_options=SignalHandlerOptions.NO)
    except RuntimeError as error:
        raise InputError(f"ROS cannot start with these arguments. Correct this: {error}") from None
    cleanup.callback(rclpy.try_shutdown)
    try:
        node = kind()
    except ParameterException as error:  # one that ROS declares itself, such as use_sim_time
        raise InputError(f"{error}. Correct its value.") from None
    cleanup.callback(node.destroy_node)
    return node


def _require_spare_memory() -> None:
    """Raises under a tight limit, where OpenBLAS would exit and Fast DDS would hang. It touches no page."""
    mmap.mmap(-1, _SPARE_ADDRESS_SPACE, mmap.MAP_PRIVATE, mmap.PROT_READ).close()


def _spin(node: Any, stopping: threading.Event) -> None:
    from rclpy.executors import SingleThreadedExecutor

    executor = SingleThreadedExecutor()
    executor.add_node(node)
    while not stopping.is_set():
        executor.spin_once()  # the node's own timers end each wait
