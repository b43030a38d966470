"""A recent pose of the camera, which tells a robot that stands still from a camera that has frozen."""

import numpy as np
from geometry_msgs.msg import PoseStamped
from rclpy.node import Node
from rclpy.time import Time

from ..arrays import Array
from ..errors import InputError
from ..geometry.rigid import Rigid
from ..messages.builders import seconds
from ..messages.observing import Placement
from ..messages.transforms import Transforms
from .subscription import MatchedSubscription

# Odometry often lags the images a little. An older pose says nothing, since its source may have died.
_MAX_AGE_S = 0.25


class PoseInput:
    def __init__(self, node: Node, transforms: Transforms) -> None:
        self._transforms = transforms
        self._latest: PoseStamped | None = None
        self.subscription = MatchedSubscription(node, PoseStamped, "camera_pose", self._on_pose)

    def recent(self, placement: Placement, fixed_frame: str) -> Array | None:
        """From `camera_pose` if that is published, and otherwise from TF."""
        image, message = placement.header, self._latest
        stamp = seconds(image.stamp)
        if message and abs(seconds(message.header.stamp) - stamp) <= _MAX_AGE_S:
            turn, place = message.pose.orientation, message.pose.position
            with np.errstate(all="ignore"):
                pose = Rigid.from_quaternion((turn.x, turn.y, turn.z, turn.w), (place.x, place.y, place.z))
            return pose.matrix if np.isfinite(pose.matrix).all() else None
        if placement.pose is not None or not self._transforms.connects(fixed_frame, image.frame_id):
            return placement.pose
        earlier = Time(nanoseconds=max(1, round((stamp - _MAX_AGE_S) * 1e9))).to_msg()
        try:
            pose = self._transforms.lookup(fixed_frame, image.frame_id, earlier)
        except InputError:
            return None
        return pose.after(placement.named_from_optical).matrix

    def _on_pose(self, message: PoseStamped) -> None:
        self._latest = message
