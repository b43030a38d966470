"""True ranges from ROS messages: scans, clouds and depth images. No ROS library is involved."""

import struct
from typing import Any

import numpy as np

from ..arrays import Array, DepthMap, Points
from ..errors import InputError
from ..geometry.camera import check_image_size
from ..images.buffers import view_samples
from ..images.files import decode_depth_values
from ..images.rvl import decode_rvl
from .clouds import cloud_points

DEPTH_ENCODINGS = {"16uc1": "u2", "mono16": "u2", "32fc1": "f4"}
_COMPRESSED_HEADER = struct.Struct("<iff")
_PICTURE_SIGNATURES = (b"\x89PNG", b"II*\0", b"MM\0*")


def message_points(message: Any) -> Points:
    """The points of a LaserScan or a PointCloud2, in the message's own frame."""
    if hasattr(message, "ranges"):
        limits = (message.range_min, message.range_max)
        return scan_points(np.asarray(message.ranges), message.angle_min, message.angle_increment, limits)
    return cloud_points(message)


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
    """Metres from an Image or a CompressedImage, with 0 where nothing was measured."""
    if hasattr(message, "encoding"):
        sample = DEPTH_ENCODINGS.get(message.encoding.strip().lower())
        if sample is None:
            raise InputError(f"'{message.encoding[:40]}' is no depth encoding. Use 16UC1 or 32FC1.")
        check_image_size(message.width, message.height)
        depth = _in_metres(view_samples(message, 1, sample)[..., 0])
    else:
        depth = _decompress(message.format.lower(), memoryview(message.data))
    return np.where(np.isfinite(depth) & (depth > 0), depth, 0).astype(np.float32, copy=False)


def _decompress(form: str, data: memoryview) -> DepthMap:
    """compressedDepth puts a header before its PNG or RVL. The plain `compressed` transport has none."""
    if bytes(data[:4]) in _PICTURE_SIGNATURES:
        return _in_metres(decode_depth_values(data))
    content = data[_COMPRESSED_HEADER.size :]
    is_rvl = "rvl" in form and bytes(content[:4]) not in _PICTURE_SIGNATURES
    counts = decode_rvl(content) if is_rvl else decode_depth_values(content)
    if "32fc1" not in form:
        return _in_metres(counts)
    # Floats are stored as counts of inverse depth.
    _, gain, offset = _COMPRESSED_HEADER.unpack_from(data)
    with np.errstate(all="ignore"):
        return np.where(counts > 0, np.float32(gain) / (counts - np.float32(offset)), np.float32(0))


def _in_metres(values: Array) -> DepthMap:
    """Floats are metres already, and whole numbers are millimetres."""
    return values * np.float32(1 if values.dtype.kind == "f" else 0.001)
