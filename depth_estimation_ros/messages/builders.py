"""Arrays to ROS messages, for any library's message classes: rclpy's in the node, rosbags' in a bag."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..arrays import Array
from ..geometry.camera import Camera
from ..geometry.rigid import Rigid
from ..navigation.scan import Scan

FLOOR_SUFFIX = "_floor"
FLOAT32, FLOAT64 = 7, 8  # the codes of these types in a PointField


def seconds(stamp: Any) -> float:
    return float(stamp.sec + stamp.nanosec * 1e-9)


def nearest_by_stamp(messages: Iterable[Any], stamp: Any) -> Any:
    """The message whose stamp is nearest, or None if there are none. A tie goes to the later message."""
    time = seconds(stamp)
    return min(
        reversed(list(messages)), key=lambda entry: abs(seconds(entry.header.stamp) - time), default=None
    )


@dataclass(frozen=True)
class Messages:
    kind: Callable[[str], Any]  # a message class, from a name such as "sensor_msgs/msg/Image"
    sequence: Callable[[Array], Any]  # converts a flat array for a message field of variable length

    def header(self, stamp: Any, frame_id: str) -> Any:
        return self.kind("std_msgs/msg/Header")(stamp=stamp, frame_id=frame_id)

    def image(self, pixels: Array, encoding: str, header: Any) -> Any:
        height, width = pixels.shape[:2]
        return self.kind("sensor_msgs/msg/Image")(
            header=header,
            height=height,
            width=width,
            encoding=encoding,
            is_bigendian=0,
            step=pixels.nbytes // height,
            data=self._bytes(pixels),
        )

    def camera_info(self, camera: Camera, header: Any) -> Any:
        region = self.kind("sensor_msgs/msg/RegionOfInterest")
        return self.kind("sensor_msgs/msg/CameraInfo")(
            header=header,
            height=camera.height,
            width=camera.width,
            distortion_model=camera.distortion_model,
            d=self.sequence(np.array(camera.distortion or [0.0] * 5)),
            k=camera.matrix.ravel(),
            r=np.eye(3).ravel(),
            p=camera.projection.ravel(),
            binning_x=0,
            binning_y=0,
            roi=region(x_offset=0, y_offset=0, height=0, width=0, do_rectify=False),
        )

    def cloud(self, points: Array, header: Any) -> Any:
        """`points` are float32: rows x columns x (x, y, z, colour) with NaN for none, or finite N x 3."""
        organised = points.ndim == 3
        height, width, count = points.shape if organised else (1, *points.shape)
        field = self.kind("sensor_msgs/msg/PointField")
        return self.kind("sensor_msgs/msg/PointCloud2")(
            header=header,
            height=height,
            width=width,
            fields=[
                field(name=name, offset=4 * index, datatype=FLOAT32, count=1)
                for index, name in enumerate(("x", "y", "z", "rgb")[:count])
            ],
            is_bigendian=False,
            point_step=4 * count,
            row_step=4 * count * width,
            data=self._bytes(points),
            is_dense=not organised,
        )

    def scan(self, scan: Scan, header: Any) -> Any:
        return self.kind("sensor_msgs/msg/LaserScan")(
            header=self.header(header.stamp, header.frame_id + FLOOR_SUFFIX),
            angle_min=scan.angle_min,
            angle_max=float(scan.angles[-1]),
            angle_increment=scan.angle_increment,
            time_increment=0.0,
            scan_time=0.0,
            range_min=scan.range_min,
            range_max=scan.range_max,
            ranges=self.sequence(scan.ranges),
            intensities=self.sequence(np.empty(0, np.float32)),
        )

    def transform(self, parent: Any, child: str, parent_from_child: Rigid) -> Any:
        def geometry(name: str, axes: str, values: Array) -> Any:
            return self.kind(f"geometry_msgs/msg/{name}")(**dict(zip(axes, values.tolist(), strict=True)))

        transform = self.kind("geometry_msgs/msg/Transform")(
            translation=geometry("Vector3", "xyz", parent_from_child.translation),
            rotation=geometry("Quaternion", "xyzw", parent_from_child.quaternion),
        )
        return self.kind("geometry_msgs/msg/TransformStamped")(
            header=parent, child_frame_id=child, transform=transform
        )

    def _bytes(self, values: Array) -> Any:
        return self.sequence(np.ascontiguousarray(values).reshape(-1).view(np.uint8))
