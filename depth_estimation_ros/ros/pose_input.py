"""A recent pose of the camera, which tells a robot that stands still from a camera that has frozen."""

import contextlib
from typing import Any

import numpy as np
from geometry_msgs.msg import PoseStamped
from rclpy.node import Node
from rclpy.time import Time

from ..arrays import Array
from ..errors import InputError
from ..geometry.rigid import Rigid
from ..messages.builders import seconds
from ..messages.transforms import Transforms
from .subscription import MatchedSubscription

# Odometry often lags the images a little. An older pose says nothing, since its source may have died.
_MAX_AGE_S = 0.25


class PoseInput:
    def __init__(self, node: Node, transforms: Transforms) -> None:
        self._transforms = transforms
        self._latest: PoseStamped | None = None
        self.subscription = MatchedSubscription(node, PoseStamped, "camera_pose", self._on_pose)

    def recent(self, image: Any, fixed_frame: str) -> Array | None:
        """For an image's header: from `camera_pose` if that is published, and otherwise from TF."""
        stamp, message = seconds(image.stamp), self._latest
        if message and abs(seconds(message.header.stamp) - stamp) <= _MAX_AGE_S:
            turn, place = message.pose.orientation, message.pose.position
            with np.errstate(all="ignore"):
                pose = Rigid.from_quaternion((turn.x, turn.y, turn.z, turn.w), (place.x, place.y, place.z))
            return pose.matrix if np.isfinite(pose.matrix).all() else None
        if not self._transforms.connects(fixed_frame, image.frame_id):
            return None
        for earlier in (0.0, _MAX_AGE_S):
            moment = Time(nanoseconds=max(1, Time.from_msg(image.stamp).nanoseconds - round(earlier * 1e9)))
            with contextlib.suppress(InputError):
                return self._transforms.lookup(fixed_frame, image.frame_id, moment.to_msg()).matrix
        return None

    def _on_pose(self, message: PoseStamped) -> None:
        self._latest = message
