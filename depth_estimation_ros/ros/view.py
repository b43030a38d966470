"""A small node that runs beside RViz, and gives it an upright frame and the camera's picture.

RViz needs the name of its fixed frame at launch, when the camera's frame is not yet known, and a webcam comes
with no TF. RViz also cannot follow a driver's QoS or read all of its encodings.
"""

import time
from typing import Any

import cv2
import numpy as np
import tf2_ros
from rclpy.clock import Clock, ClockType
from rclpy.node import Node
from sensor_msgs.msg import CompressedImage, Image, LaserScan, PointCloud2
from std_msgs.msg import Header

from ..errors import InputError
from ..geometry.rigid import IDENTITY, Rigid
from ..images.encodings import decode_message
from .camera_input import image_topic
from .levelling import Levelling
from .messages import MESSAGES
from .subscription import MatchedSubscription

_PICTURE_PERIOD_S = 0.06
_PICTURE_WIDTH = 640
_MOUNT_HOLDS_S = 2.0


class ViewNode(Node):
    def __init__(self) -> None:
        super().__init__("mono_depth_view")
        self._frame = self.declare_parameter("frame", "depth_view").value
        transport = self.declare_parameter("image_transport", "raw").value
        self._broadcaster = tf2_ros.TransformBroadcaster(self)
        self._levelling = Levelling()
        self._floor_frame, self._floor_seen_at, self._shown_at = "", -np.inf, -np.inf
        self._pictures = self.create_publisher(Image, "depth/view/camera", 1)
        self.create_subscription(LaserScan, "depth/scan", self._on_scan, 1)
        self.create_subscription(PointCloud2, "depth/points", self._on_cloud, 1)
        kind = CompressedImage if transport == "compressed" else Image
        images = MatchedSubscription(self, kind, image_topic(self, transport), self._on_image)
        self.create_timer(0.2, images.follow_publishers, clock=Clock(clock_type=ClockType.STEADY_TIME))

    def _on_scan(self, scan: LaserScan) -> None:
        """A scan comes only with a mount, and its frame lies on the floor under the camera."""
        self._floor_frame, self._floor_seen_at = scan.header.frame_id, time.monotonic()

    def _on_cloud(self, cloud: PointCloud2) -> None:
        if not cloud.header.frame_id:
            return  # TF cannot refer to a frame with no name
        if time.monotonic() - self._floor_seen_at < _MOUNT_HOLDS_S:
            parent, pose = Header(stamp=cloud.header.stamp, frame_id=self._floor_frame), IDENTITY
        else:
            points = np.frombuffer(cloud.data, np.float32).reshape(cloud.height, cloud.width, -1)[..., :3]
            parent, pose = cloud.header, Rigid.optical_from_floor(self._levelling.update(points))
        self._broadcaster.sendTransform(MESSAGES.transform(parent, self._frame, pose))

    def _on_image(self, message: Any) -> None:
        now = time.monotonic()
        if now - self._shown_at < _PICTURE_PERIOD_S or not self._pictures.get_subscription_count():
            return
        self._shown_at = now
        try:
            pixels = decode_message(message)
        except InputError:
            return  # the depth node reports it
        if (shrink := _PICTURE_WIDTH / pixels.shape[1]) < 1:
            size = (_PICTURE_WIDTH, max(1, round(shrink * pixels.shape[0])))
            pixels = cv2.resize(pixels, size, interpolation=cv2.INTER_AREA)
        self._pictures.publish(MESSAGES.image(pixels, "rgb8", message.header))
