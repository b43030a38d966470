"""A thin layer over tf2_ros, which may not be installed."""

import time
from typing import Any

from rclpy.node import Node
from rclpy.time import Time
from std_msgs.msg import Header

from ..errors import InputError
from ..geometry.rigid import Rigid
from .messages import MESSAGES

try:
    import tf2_ros
except ImportError:
    tf2_ros = None

_POLL_S = 0.004


class TransformError(InputError):
    pass


class Transforms:
    """Lookups run on the worker thread, while the node's executor fills the buffer."""

    def __init__(self, node: Node) -> None:
        self.installed = tf2_ros is not None
        if self.installed:
            self._buffer = tf2_ros.Buffer()
            self._listener = tf2_ros.TransformListener(self._buffer, node)
            self._broadcaster = tf2_ros.TransformBroadcaster(node)

    def connects(self, target: str, source: str) -> bool:
        frames = (target.lstrip("/"), source.lstrip("/"))
        return self.installed and all(frames) and bool(self._buffer.can_transform(*frames, Time()))

    def lookup(self, target: Header, source: Header, wait: float, fixed_frame: str = "") -> Rigid:
        """From `source` at its stamp into `target` at its stamp, by way of a frame that stands still."""
        if not self.installed:
            raise TransformError("tf2_ros is not installed.")
        into, out_of = target.frame_id.lstrip("/"), source.frame_id.lstrip("/")
        # The wait is on the wall clock: tf2's own never ends while simulated time stands still.
        deadline = time.monotonic() + wait
        while True:
            try:
                found = self._buffer.lookup_transform_full(
                    into,
                    Time.from_msg(target.stamp),
                    out_of,
                    Time.from_msg(source.stamp),
                    fixed_frame or into,
                )
                return _rigid(found.transform)
            except tf2_ros.TransformException as error:
                if time.monotonic() >= deadline:
                    raise TransformError(f"No transform from '{out_of}' to '{into}': {error}") from None
                time.sleep(_POLL_S)

    def forget(self) -> None:
        """After time has gone back, tf2 would refuse every new transform as too old. Static ones stay."""
        if self.installed:
            self._buffer.clear()

    def broadcast(self, parent: Header, child: str, parent_from_child: Rigid) -> None:
        if self.installed and parent.frame_id:
            self._broadcaster.sendTransform(MESSAGES.transform(parent, child, parent_from_child))


def _rigid(transform: Any) -> Rigid:
    turn, shift = transform.rotation, transform.translation
    return Rigid.from_quaternion((turn.x, turn.y, turn.z, turn.w), (shift.x, shift.y, shift.z))
