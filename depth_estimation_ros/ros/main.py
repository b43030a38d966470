"""The `mono_depth_node` executable."""

import contextlib
import os
import signal
import sys
import threading

from ..errors import InputError, explain
from .dds import node_profile


def main() -> int:
    # Our matrices are tiny, and idle BLAS threads would spin on the network's cores.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    stopping = threading.Event()
    # A flag, not an exception: `ros2 launch` repeats Ctrl-C, and the second must not break the clean-up.
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: stopping.set())
    try:
        return _run(stopping)
    except (InputError, ModuleNotFoundError) as error:
        print(f"mono_depth_node: {explain(error)}", file=sys.stderr)
        return 1


def _run(stopping: threading.Event) -> int:
    import cv2
    import rclpy
    from rclpy.executors import SingleThreadedExecutor
    from rclpy.signals import SignalHandlerOptions

    from .node import MonoDepthNode

    cv2.setNumThreads(1)  # its steps are short, and a second pool would fight the network's
    with contextlib.ExitStack() as cleanup:
        with node_profile():
            rclpy.init(signal_handler_options=SignalHandlerOptions.NO)
            cleanup.callback(rclpy.try_shutdown)
            node = MonoDepthNode()
        cleanup.callback(node.destroy_node)
        if not node.autostart():
            raise InputError("The node could not start.")
        executor = SingleThreadedExecutor()
        executor.add_node(node)
        while not stopping.is_set():
            executor.spin_once()  # the node's own timers end each wait
    return 0
