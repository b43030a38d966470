"""A thin layer over tf2_ros, which may not be installed."""

import time
from typing import Any

from rclpy.node import Node
from rclpy.time import Time

from ..errors import InputError
from ..geometry.rigid import Rigid
from ..messages.builders import seconds

try:
    import tf2_ros
except ImportError:
    tf2_ros = None

_POLL_S = 0.004
_LATE_REMEDY = (
    " If the camera's own process sends this transform, its images can push TF out of Fast DDS's shared "
    "memory: give that process config/fastdds_shm.xml."
)


class Tf2Transforms:
    """Meets the `Transforms` contract. The worker looks up, while the node's executor fills the buffer."""

    def __init__(self, node: Node) -> None:
        self.installed = tf2_ros is not None
        if self.installed:
            self._buffer = tf2_ros.Buffer()
            self._listener = tf2_ros.TransformListener(self._buffer, node)
            self._broadcaster = tf2_ros.TransformBroadcaster(node)

    def connects(self, target: str, source: str) -> bool:
        frames = (target.lstrip("/"), source.lstrip("/"))
        return self.installed and all(frames) and bool(self._buffer.can_transform(*frames, Time()))

    def lookup(self, target: str, source: str, stamp: Any, wait: float = 0.0) -> Rigid:
        if not self.installed:
            raise InputError("tf2_ros is not installed.")
        into, out_of = target.lstrip("/"), source.lstrip("/")
        moment = Time() if stamp is None else Time.from_msg(stamp)
        # The wait is on the wall clock: tf2's own never ends while simulated time stands still.
        deadline = time.monotonic() + wait
        while True:
            try:
                return _rigid(self._buffer.lookup_transform(into, out_of, moment).transform)
            except tf2_ros.TransformException as error:
                if time.monotonic() >= deadline:
                    remedy = _LATE_REMEDY if isinstance(error, tf2_ros.ExtrapolationException) else ""
                    raise InputError(f"No transform from '{out_of}' to '{into}': {error}.{remedy}") from None
                time.sleep(_POLL_S)

    def latest_stamp(self, target: str, source: str) -> float:
        try:
            latest = self._buffer.lookup_transform(target.lstrip("/"), source.lstrip("/"), Time())
        except tf2_ros.TransformException as error:
            raise InputError(f"No transform from '{source}' to '{target}': {error}.") from None
        return seconds(latest.header.stamp)

    def forget(self) -> None:
        """After time has gone back, tf2 would refuse every new transform as too old. Static ones stay."""
        if self.installed:
            self._buffer.clear()

    def broadcast(self, transforms: list[Any]) -> None:
        if self.installed and transforms:
            self._broadcaster.sendTransform(transforms)


def _rigid(transform: Any) -> Rigid:
    turn, shift = transform.rotation, transform.translation
    return Rigid.from_quaternion((turn.x, turn.y, turn.z, turn.w), (shift.x, shift.y, shift.z))
