"""True ranges from ROS messages: scans, clouds and depth images. No ROS library is involved."""

import struct
from typing import Any

import numpy as np

from ..arrays import Array, DepthMap, Points
from ..errors import InputError
from ..geometry.camera import check_image_size
from ..images.encodings import view_samples
from ..images.files import decode_depth_png
from ..observation import MAX_ANCHORS
from .builders import FLOAT32, FLOAT64

DEPTH_ENCODINGS = {"16uc1": "u2", "mono16": "u2", "32fc1": "f4"}
_COMPRESSED_HEADER = struct.Struct("<iff")


def message_points(message: Any) -> Points:
    """From a LaserScan or a PointCloud2, in its own frame."""
    if hasattr(message, "ranges"):
        limits = (message.range_min, message.range_max)
        return scan_points(np.asarray(message.ranges), message.angle_min, message.angle_increment, limits)
    return _cloud_points(message)


def scan_points(
    ranges: Array, angle_min: float, angle_increment: float, limits: tuple[float, float]
) -> Points:
    """The returns of a 2D lidar, in its own frame."""
    angles = angle_min + angle_increment * np.arange(len(ranges))
    # Drivers report "nothing hit" as range_max, 0, Inf or NaN.
    hit = (ranges > 0) & (ranges >= limits[0]) & (ranges < limits[1])
    ranges, angles = ranges[hit], angles[hit]
    return np.stack([ranges * np.cos(angles), ranges * np.sin(angles), np.zeros_like(angles)], 1)


def decode_depth(message: Any) -> DepthMap:
    """Metres from an Image or from compressedDepth, with 0 for none."""
    if hasattr(message, "encoding"):
        sample = DEPTH_ENCODINGS.get(message.encoding.strip().lower())
        if sample is None:
            raise InputError(f"'{message.encoding[:40]}' is no depth encoding. Use 16UC1 or 32FC1.")
        check_image_size(message.width, message.height)
        values = view_samples(message, message.height, message.step, 1, sample)[..., 0]
        depth = values * np.float32(1 if sample == "f4" else 0.001)
    else:
        depth = _decompress(message.format.lower(), memoryview(message.data))
    return np.where(np.isfinite(depth) & (depth > 0), depth, 0).astype(np.float32, copy=False)


def _decompress(form: str, data: memoryview) -> DepthMap:
    if "rvl" in form:
        raise InputError("compressedDepth in RVL cannot be read. Record it as PNG, or record the raw topic.")
    counts = decode_depth_png(data[_COMPRESSED_HEADER.size :])
    if "32fc1" not in form:
        return counts * np.float32(0.001)
    # Floats are stored as counts of inverse depth.
    _, gain, offset = _COMPRESSED_HEADER.unpack_from(data)
    with np.errstate(all="ignore"):
        return np.where(counts > 0, np.float32(gain) / (counts - np.float32(offset)), np.float32(0))


def _cloud_points(cloud: Any) -> Points:
    if cloud.width * cloud.height > MAX_ANCHORS:
        raise InputError(f"The cloud has over {MAX_ANCHORS} points. Thin it first.")
    fields = {field.name: field for field in cloud.fields}
    order = ">" if cloud.is_bigendian else "<"
    types = {FLOAT32: f"{order}f4", FLOAT64: f"{order}f8"}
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
