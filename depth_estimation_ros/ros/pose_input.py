"""The pose topic."""

from collections import deque

from geometry_msgs.msg import PoseStamped
from rclpy.node import Node

from ..messages.poses import KEPT_POSES, POSE_TOPIC
from .subscription import MatchedSubscription


class PoseInput:
    def __init__(self, node: Node) -> None:
        self._recent: deque[PoseStamped] = deque(maxlen=KEPT_POSES)
        self.subscription = MatchedSubscription(node, PoseStamped, POSE_TOPIC, self._recent.append, depth=10)

    def recent(self) -> deque[PoseStamped]:
        """A copy, because the executor adds messages while the worker reads these."""
        return self._recent.copy()

    def forget(self) -> None:
        self._recent.clear()
