"""The anchor topics."""

from collections import deque
from typing import Any

from rclpy.node import Node

from ..messages.observing import ANCHOR_TOPICS
from .messages import MESSAGES
from .subscription import MatchedSubscription

_KEPT_MESSAGES = 12


class AnchorInput:
    def __init__(self, node: Node) -> None:
        self._recent: dict[str, deque[Any]] = {topic: deque(maxlen=_KEPT_MESSAGES) for topic in ANCHOR_TOPICS}
        self.subscriptions = [
            MatchedSubscription(node, MESSAGES.kind(kind), topic, self._recent[topic].append, depth=3)
            for topic, kind in ANCHOR_TOPICS.items()
        ]

    def recent(self) -> dict[str, deque[Any]]:
        """Copies, because the executor adds messages while the worker reads these."""
        return {topic: messages.copy() for topic, messages in self._recent.items()}
