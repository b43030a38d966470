"""The camera's topics, and the calibration that goes with each image."""

import threading
from collections.abc import Callable
from typing import Any

from rclpy.node import Node
from sensor_msgs.msg import CameraInfo, CompressedImage, Image

from ..errors import InputError
from ..geometry.calibration import Calibration, topic_is_rectified
from ..geometry.camera import Camera
from .parameters import Configuration
from .subscription import MatchedSubscription

_INFO_WAIT_S = 0.1
_REMEDY = (
    "Calibrate the camera with camera_calibration and remap camera_info, or set camera_info_url to a "
    "calibration file, or horizontal_fov_deg to the lens's angle."
)


class CameraInput:
    def __init__(self, node: Node, transport: str, on_image: Callable[[Any], None]) -> None:
        self._latest_info: CameraInfo | None = None
        self._info_arrived = threading.Condition()
        self._size = (0, 0)
        self.description = "waiting for an image"
        self.info = MatchedSubscription(node, CameraInfo, "camera_info", self._on_info)
        if transport == "compressed":
            self.images = MatchedSubscription(node, CompressedImage, _compressed_topic(node), on_image)
        else:
            self.images = MatchedSubscription(node, Image, "image", on_image)

    def camera(self, size: tuple[int, int], stamp: Any, configuration: Configuration) -> Camera:
        if size != self._size:
            # Drivers send the image first, so the calibration for a new size is a moment behind it.
            self._size = size
            with self._info_arrived:
                self._info_arrived.wait_for(
                    lambda: self._latest_info is not None and self._latest_info.header.stamp == stamp,
                    _INFO_WAIT_S,
                )
        settings = configuration.node
        named_rectified = topic_is_rectified(self.images.topic)
        rectified = named_rectified if settings.rectified == "auto" else settings.rectified == "true"
        try:
            calibration = configuration.calibration or self._published_calibration()
            camera = calibration.camera(rectified, size)
        except InputError as error:
            if settings.horizontal_fov_deg is None or configuration.calibration:
                self.description = "none usable"
                raise InputError(f"No usable calibration, so no depth. {error} {_REMEDY}") from None
            self.description = f"horizontal_fov_deg = {settings.horizontal_fov_deg:g}"
            return Camera.from_fov(*size, settings.horizontal_fov_deg)
        lens = camera.distortion_model if camera.distortion else "rectified" if rectified else "pinhole"
        calibrated = f"{calibration.width}x{calibration.height}"
        self.description = f"{settings.camera_info_url or self.info.topic}: {calibrated}, {lens}"
        return camera

    def _published_calibration(self) -> Calibration:
        if (info := self._latest_info) is None:
            raise InputError(self.info.why_silent())
        return Calibration.from_message(info)

    def _on_info(self, message: CameraInfo) -> None:
        with self._info_arrived:
            self._latest_info = message
            self._info_arrived.notify()


def _compressed_topic(node: Node) -> str:
    """Follows a remapping of `image/compressed`, or else of `image`, as image_transport does."""
    if node.resolve_topic_name("image/compressed") != node.resolve_topic_name(
        "image/compressed", only_expand=True
    ):
        return "image/compressed"
    return str(node.resolve_topic_name("image")).removesuffix("/compressed") + "/compressed"
