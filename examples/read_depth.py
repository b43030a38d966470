"""Prints the depth straight ahead and the nearest point. Run it beside the node: python3 read_depth.py"""

import contextlib

import numpy as np
import rclpy
from cv_bridge import CvBridge
from rclpy.executors import ExternalShutdownException
from rclpy.node import Node
from sensor_msgs.msg import Image, PointCloud2
from sensor_msgs_py import point_cloud2


class DepthReader(Node):
    def __init__(self) -> None:
        super().__init__("depth_reader")
        self._bridge = CvBridge()
        # Reliable, the default: a best-effort subscriber loses most messages of this size.
        self.create_subscription(Image, "depth/image", self._on_depth, 1)
        self.create_subscription(PointCloud2, "depth/points", self._on_cloud, 1)

    def _on_depth(self, message: Image) -> None:
        depth = self._bridge.imgmsg_to_cv2(message)  # metres; NaN is unknown, +Inf is out of range
        ahead = depth[message.height // 2, message.width // 2]
        self.get_logger().info(f"Straight ahead: {ahead:.2f} m", throttle_duration_sec=1.0)

    def _on_cloud(self, message: PointCloud2) -> None:
        points = point_cloud2.read_points_numpy(message, field_names=["x", "y", "z"]).reshape(-1, 3)
        distances = np.linalg.norm(points, axis=1)
        if np.isfinite(distances).any():
            self.get_logger().info(f"Nearest point: {np.nanmin(distances):.2f} m", throttle_duration_sec=1.0)


if __name__ == "__main__":
    rclpy.init()
    with contextlib.suppress(KeyboardInterrupt, ExternalShutdownException):
        rclpy.spin(DepthReader())
