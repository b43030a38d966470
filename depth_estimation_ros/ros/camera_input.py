"""The camera's topics, and the calibration that goes with each image."""

import threading
import time
from collections.abc import Callable
from typing import Any

from rclpy.node import Node
from sensor_msgs.msg import CameraInfo, CompressedImage, Image

from ..errors import InputError
from ..geometry.calibration import Calibration
from ..geometry.camera import Camera
from ..messages.builders import seconds
from ..messages.observing import Rig
from .subscription import MatchedSubscription

_INFO_WAIT_S = 0.1
# DDS connects each topic on its own, and sends a lost message again at a heartbeat, which comes every 3 s.
_DISCOVERY_S, _REDELIVERY_S = 1.0, 3.5
_REMEDY = (
    "Calibrate the camera with camera_calibration and remap camera_info, or set camera_info_url to a "
    "calibration file, or horizontal_fov_deg to the lens's angle."
)


class CameraInput:
    def __init__(self, node: Node, transport: str, on_image: Callable[[Any], None]) -> None:
        self.latest_info: CameraInfo | None = None
        self._info_arrived = threading.Condition()
        self._size, self._size_changed_at = (0, 0), 0.0
        self.description = "waiting for an image"
        self.info = MatchedSubscription(node, CameraInfo, "camera_info", self._on_info)
        kind = CompressedImage if transport == "compressed" else Image
        self.images = MatchedSubscription(node, kind, image_topic(node, transport), on_image)

    def camera(self, size: tuple[int, int], stamp: Any, rig: Rig) -> Camera:
        if size != self._size:
            # Drivers send the image first, so the calibration for a new size is a moment behind it.
            self._size, self._size_changed_at = size, time.monotonic()
            with self._info_arrived:
                self._info_arrived.wait_for(
                    lambda: self.latest_info is not None and self.latest_info.header.stamp == stamp,
                    _INFO_WAIT_S,
                )
        camera, calibration = self._calibrated(size, stamp, rig)
        if calibration:
            source = "camera_info_url" if rig.calibration else self.info.topic
            lens = (
                camera.distortion_model if camera.distortion else "rectified" if rig.rectified else "pinhole"
            )
            self.description = f"{source}: {calibration.width}x{calibration.height}, {lens}"
        else:
            self.description = f"horizontal_fov_deg = {rig.horizontal_fov_deg:g}"
        return camera

    def _calibrated(self, size: tuple[int, int], stamp: Any, rig: Rig) -> tuple[Camera, Calibration | None]:
        while True:
            info = self.latest_info
            try:
                return rig.camera(size, info)
            except InputError as error:
                if rig.calibration or not self._may_be_on_its_way(info, stamp):
                    self.description = "none usable"
                    reason = error if info or rig.calibration else self.info.why_silent(last_resort="")
                    raise InputError(f"No usable calibration, so no depth. {reason} {_REMEDY}") from None
            with self._info_arrived:
                if self.latest_info is info:
                    self._info_arrived.wait(_INFO_WAIT_S)

    def _may_be_on_its_way(self, latest: CameraInfo | None, stamp: Any) -> bool:
        """Whether the calibration for the first images, or the first of a new size, can still arrive."""
        if latest is not None and seconds(latest.header.stamp) >= seconds(stamp):
            return False
        patience = _REDELIVERY_S if self.info.has_publisher else _DISCOVERY_S
        return self.info.is_open and time.monotonic() - self._size_changed_at < patience

    def _on_info(self, message: CameraInfo) -> None:
        with self._info_arrived:
            self.latest_info = message
            self._info_arrived.notify()


def image_topic(node: Node, transport: str) -> str:
    """For compressed images it follows a remapping of `image/compressed`, or else of `image`."""
    if transport == "raw":
        return "image"
    if node.resolve_topic_name("image/compressed") != node.resolve_topic_name(
        "image/compressed", only_expand=True
    ):
        return "image/compressed"
    return str(node.resolve_topic_name("image")).removesuffix("/compressed") + "/compressed"
