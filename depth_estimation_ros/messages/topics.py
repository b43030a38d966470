"""The output topics, and how each is made from a frame."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from ..depth_frame import DepthFrame
from ..geometry.rigid import Rigid
from .builders import FLOOR_SUFFIX, Messages
from .observing import Placement


class Output(NamedTuple):
    kind: str
    build: Callable[[Messages, DepthFrame, Any], Any]
    needs_mount: bool = False


def _image(product: str, encoding: str) -> Output:
    return Output(
        "sensor_msgs/msg/Image",
        lambda make, frame, header: make.image(getattr(frame, product), encoding, header),
    )


def _obstacles(product: str) -> Output:
    return Output(
        "sensor_msgs/msg/PointCloud2",
        lambda make, frame, header: make.cloud(getattr(frame.obstacles, product), header),
        needs_mount=True,
    )


def _clearing_scan(make: Messages, frame: DepthFrame, header: Any) -> Any:
    """A costmap clears all the way from the camera. Without memory, that would erase what is out of sight."""
    scan = frame.obstacles.scan
    if frame.prediction.observation.pose is None:
        scan = replace(scan, ranges=np.full_like(scan.ranges, np.nan))
    return make.scan(scan, header)


# They are published in this order, so that what stops a robot never waits for what only people look at.
OUTPUTS = {
    "depth/obstacles": _obstacles("marking"),
    "depth/scan": Output(
        "sensor_msgs/msg/LaserScan", lambda make, frame, header: make.scan(frame.obstacles.scan, header), True
    ),
    "depth/clearing": _obstacles("clearing"),
    "depth/clearing_scan": Output("sensor_msgs/msg/LaserScan", _clearing_scan, needs_mount=True),
    "depth/camera_info": Output(
        "sensor_msgs/msg/CameraInfo", lambda make, frame, header: make.camera_info(frame.camera, header)
    ),
    "depth/image": _image("depth", "32FC1"),
    "depth/points": Output(
        "sensor_msgs/msg/PointCloud2", lambda make, frame, header: make.cloud(frame.cloud, header)
    ),
    "depth/image_raw": _image("millimetres", "16UC1"),
    "depth/color": _image("color", "rgb8"),
    "depth/uncertainty": _image("uncertainty", "32FC1"),
    "depth/preview": _image("preview", "rgb8"),
}


def offered_topics(model_outputs: Iterable[str]) -> list[str]:
    return [topic for topic in OUTPUTS if "spread" in model_outputs or topic != "depth/uncertainty"]


def build_messages(
    make: Messages, topics: Iterable[str], frame: DepthFrame, placement: Placement
) -> dict[str, Any]:
    """Every message is built before any is sent, so that a frame that fails publishes nothing."""
    header = make.header(placement.header.stamp, placement.optical_frame)
    possible = [topic for topic in topics if frame.mount or not OUTPUTS[topic].needs_mount]
    return {topic: OUTPUTS[topic].build(make, frame, header) for topic in possible}


def build_transforms(make: Messages, frame: DepthFrame, placement: Placement) -> list[Any]:
    """The transforms of the frames that we add: an optical frame if the image names none, and the scan's."""
    optical, transforms = make.header(placement.header.stamp, placement.optical_frame), []
    if optical.frame_id != placement.header.frame_id:
        transforms.append(make.transform(placement.header, optical.frame_id, placement.named_from_optical))
    if frame.mount and optical.frame_id:
        floor = Rigid.optical_from_floor(frame.mount)
        transforms.append(make.transform(optical, optical.frame_id + FLOOR_SUFFIX, floor))
    return transforms
