"""The output topics. Only those with a subscriber are computed."""

from collections.abc import Callable
from typing import Any, NamedTuple

from rclpy.node import Node
from sensor_msgs.msg import CameraInfo, Image, LaserScan, PointCloud2
from std_msgs.msg import Header

from ..depth_frame import DepthFrame
from .messages import camera_info_message, cloud_message, image_message, scan_message


class _Output(NamedTuple):
    kind: Any
    build: Callable[[DepthFrame, Header], Any]
    needs_mount: bool = False


def _image(product: str, encoding: str) -> _Output:
    return _Output(Image, lambda frame, header: image_message(getattr(frame, product), encoding, header))


# In the order of publishing: what stops a robot first, what only people look at last.
OUTPUTS = {
    "depth/obstacles": _Output(
        PointCloud2, lambda frame, header: cloud_message(frame.obstacles.marking, header), True
    ),
    "depth/scan": _Output(LaserScan, lambda frame, header: scan_message(frame.obstacles.scan, header), True),
    "depth/clearing": _Output(
        PointCloud2, lambda frame, header: cloud_message(frame.obstacles.clearing, header), True
    ),
    "depth/camera_info": _Output(CameraInfo, lambda frame, header: camera_info_message(frame.camera, header)),
    "depth/image": _image("depth", "32FC1"),
    "depth/points": _Output(PointCloud2, lambda frame, header: cloud_message(frame.cloud, header)),
    "depth/image_raw": _image("millimetres", "16UC1"),
    "depth/color": _image("color", "rgb8"),
    "depth/uncertainty": _image("uncertainty", "32FC1"),
    "depth/preview": _image("preview", "rgb8"),
}


class Outputs:
    def __init__(self, node: Node, has_uncertainty: bool) -> None:
        self._node = node
        # Reliable, which suits every subscriber; one deep, so that a slow one gets no backlog.
        self._publishers = {
            topic: node.create_publisher(output.kind, topic, 1)
            for topic, output in OUTPUTS.items()
            if has_uncertainty or topic != "depth/uncertainty"
        }

    def wanted(self) -> list[str]:
        return [topic for topic, publisher in self._publishers.items() if publisher.get_subscription_count()]

    def build(self, frame: DepthFrame, header: Header) -> dict[str, Any]:
        """All messages are made before any is sent, so that a frame that fails publishes nothing."""
        possible = [topic for topic in self.wanted() if frame.mount or not OUTPUTS[topic].needs_mount]
        return {topic: OUTPUTS[topic].build(frame, header) for topic in possible}

    def publish(self, messages: dict[str, Any]) -> None:
        for topic, message in messages.items():
            self._publishers[topic].publish(message)

    def destroy(self) -> None:
        for publisher in self._publishers.values():
            self._node.destroy_publisher(publisher)
