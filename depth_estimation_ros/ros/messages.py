"""Arrays to ROS messages, and back."""

import array
from typing import Any

import numpy as np
from sensor_msgs.msg import CameraInfo, Image, LaserScan, PointCloud2, PointField
from std_msgs.msg import Header

from ..anchors import MAX_POINTS
from ..arrays import Array, Points
from ..camera import Camera
from ..errors import InputError
from ..scan import Scan

FLOOR_SUFFIX = "_floor"
_FIELDS = [
    PointField(name=name, offset=4 * index, datatype=PointField.FLOAT32, count=1)
    for index, name in enumerate(("x", "y", "z", "rgb"))
]


def seconds(stamp: Any) -> float:
    return float(stamp.sec + stamp.nanosec * 1e-9)


def _buffer(values: Array, code: str = "B") -> "array.array[Any]":
    # rclpy takes an array.array as it is, but checks anything else element by element.
    buffer = array.array(code)
    buffer.frombytes(np.ascontiguousarray(values).reshape(-1).view(np.uint8).data)
    return buffer


def image_message(pixels: Array, encoding: str, header: Header) -> Image:
    height, width = pixels.shape[:2]
    step = pixels.nbytes // height
    return Image(
        header=header, height=height, width=width, encoding=encoding, step=step, data=_buffer(pixels)
    )


def camera_info_message(camera: Camera, header: Header) -> CameraInfo:
    return CameraInfo(
        header=header,
        height=camera.height,
        width=camera.width,
        distortion_model=camera.distortion_model,
        d=list(camera.distortion) or [0.0] * 5,
        k=camera.matrix.ravel(),
        r=np.eye(3).ravel(),
        p=camera.projection.ravel(),
    )


def cloud_message(points: Array, header: Header) -> PointCloud2:
    """From float32 rows x columns x 4, which may hold NaN, or from a finite list of x, y, z."""
    organised = points.ndim == 3
    height, width, fields = points.shape if organised else (1, *points.shape)
    return PointCloud2(
        header=header,
        height=height,
        width=width,
        fields=_FIELDS[:fields],
        point_step=4 * fields,
        row_step=4 * fields * width,
        data=_buffer(points),
        is_dense=not organised,
    )


def scan_message(scan: Scan, header: Header) -> LaserScan:
    return LaserScan(
        header=Header(stamp=header.stamp, frame_id=header.frame_id + FLOOR_SUFFIX),
        angle_min=scan.angle_min,
        angle_max=float(scan.angles[-1]),
        angle_increment=scan.angle_increment,
        range_min=scan.range_min,
        range_max=scan.range_max,
        ranges=_buffer(scan.ranges, "f"),
    )


def cloud_points(cloud: PointCloud2) -> Points:
    if cloud.width * cloud.height > MAX_POINTS:
        raise InputError(f"The cloud has over {MAX_POINTS} points. Thin it first.")
    fields = {field.name: field for field in cloud.fields}
    order = ">" if cloud.is_bigendian else "<"
    types = {PointField.FLOAT32: f"{order}f4", PointField.FLOAT64: f"{order}f8"}
    shape, strides = (cloud.height, cloud.width), (cloud.row_step, cloud.point_step)
    if not cloud.width * cloud.height:
        return np.empty((0, 3), np.float32)
    try:
        axes = [
            np.ndarray(
                shape, types[fields[name].datatype], memoryview(cloud.data), fields[name].offset, strides
            )
            for name in "xyz"
        ]
    except (KeyError, TypeError, ValueError):
        raise InputError("The cloud needs float x, y and z, and as many bytes as its size says.") from None
    return np.stack(axes, -1).reshape(-1, 3).astype(np.float32)
