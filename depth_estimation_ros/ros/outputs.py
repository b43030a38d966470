"""The output topics' publishers. Only topics with a subscriber are computed."""

from collections.abc import Iterable
from typing import Any

from rclpy.node import Node
from rclpy.publisher import PublisherEventCallbacks

from ..depth_frame import DepthFrame
from ..messages.observing import Placement
from ..messages.topics import OUTPUTS, build_messages
from .messages import MESSAGES


def create_publisher(node: Node, kind: Any, topic: str, depth: int) -> Any:
    # The executor would go through each default QoS event handler for every image that arrives.
    return node.create_publisher(
        kind, topic, depth, event_callbacks=PublisherEventCallbacks(use_default_callbacks=False)
    )


class Outputs:
    def __init__(self, node: Node, topics: Iterable[str]) -> None:
        self._node = node
        # Reliable, which suits every subscriber; one deep, so that a slow one gets no backlog.
        self._publishers = {
            topic: create_publisher(node, MESSAGES.kind(OUTPUTS[topic].kind), topic, 1) for topic in topics
        }

    def wanted(self) -> list[str]:
        return [topic for topic, publisher in self._publishers.items() if publisher.get_subscription_count()]

    def build(self, frame: DepthFrame, placement: Placement) -> dict[str, Any]:
        return build_messages(MESSAGES, self.wanted(), frame, placement)

    def publish(self, messages: dict[str, Any]) -> None:
        for topic, message in messages.items():
            self._publishers[topic].publish(message)

    def destroy(self) -> None:
        for publisher in self._publishers.values():
            self._node.destroy_publisher(publisher)
