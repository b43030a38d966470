"""Writes bags as a robot would record them."""

import itertools
import struct

import cv2
import numpy as np
from rosbags.rosbag2 import CompressionFormat, CompressionMode, StoragePlugin, Writer

from depth_estimation_ros.geometry.optical_frame import BODY_FROM_OPTICAL
from depth_estimation_ros.geometry.projection import depth_points
from depth_estimation_ros.geometry.rigid import Rigid
from depth_estimation_ros.navigation.scan import Scan
from depth_estimation_ros.recordings.bags.storage import Record
from depth_estimation_ros.recordings.bags.writing import MESSAGES, BagWriter

START = 1_700_000_000
CAMERA = "camera_optical_frame"


def header(time, frame=CAMERA):
    sec, nanosec = divmod(round(time * 1e9), 10**9)
    return MESSAGES.header(MESSAGES.kind("builtin_interfaces/msg/Time")(START + sec, nanosec), frame)


def tf(time, *links):
    """Each link is a parent, a child, and the transform from the child into the parent."""
    transforms = [MESSAGES.transform(header(time, parent), child, pose) for parent, child, pose in links]
    return MESSAGES.kind("tf2_msgs/msg/TFMessage")(transforms)


def compressed(time, form, content):
    return MESSAGES.kind("sensor_msgs/msg/CompressedImage")(
        header(time), form, np.frombuffer(content, np.uint8)
    )


def depth_message(time, depth, form, frame=CAMERA):
    millimetres = np.rint(depth * 1000).astype(np.uint16)
    if form == "16UC1":
        return MESSAGES.image(millimetres, form, header(time, frame))
    if form == "32FC1":
        return MESSAGES.image(np.where(depth > 0, depth, np.float32(np.nan)), form, header(time, frame))
    gain, offset = 100 * 101, 1 - 100 * 101 / 10  # image_transport's defaults
    inverse = np.where(depth > 0, gain / depth.clip(min=0.2) + offset, 0).round().astype(np.uint16)
    counts = inverse if form.startswith("32FC1") else millimetres
    content = rvl(counts) if "rvl" in form else cv2.imencode(".png", counts)[1].tobytes()
    prefix = struct.pack("<iff", 0, gain, offset) if "compressedDepth" in form else b""
    return compressed(time, form, prefix + content)


def rvl(counts):
    """Encodes number by number, as the format is defined, to check our decoder's array arithmetic."""
    numbers, previous = [], 0
    runs = [list(run) for _, run in itertools.groupby(counts.ravel().tolist(), bool)]
    runs = [[]] * bool(runs[0][0]) + runs + [[]]
    for empty, measured in zip(runs[::2], runs[1::2], strict=False):
        numbers += [len(empty), len(measured)]
        for value in measured:
            numbers.append(2 * (value - previous) if value >= previous else 2 * (previous - value) - 1)
            previous = value
    digits = ""
    for number in numbers:
        while number > 7:
            digits, number = digits + f"{number & 7 | 8:x}", number >> 3
        digits += f"{number:x}"
    words = [int(digits[start : start + 8].ljust(8, "0"), 16) for start in range(0, len(digits), 8)]
    return struct.pack(f"<{2 + len(words)}I", *counts.shape[::-1], *words)


def scan_message(time, frame):
    """What a level lidar at the camera's own place would see, in the frame `laser`."""
    ahead, left, up = BODY_FROM_OPTICAL.apply(depth_points(frame.depth, frame.camera)).T
    level = np.abs(up) < ahead / frame.camera.fy
    ranges = np.full(360, np.inf, np.float32)
    beams = np.rint(np.arctan2(left, ahead)[level] / np.radians(0.25)).astype(int) + 180
    np.minimum.at(ranges, beams, np.hypot(ahead, left)[level])
    message = MESSAGES.scan(Scan(ranges, np.radians(-45), np.radians(0.25), 12.0), header(time))
    message.header.frame_id = "laser"
    return message


def moment(time, frame, supervision="16UC1"):
    """The messages of one frame, as pairs of time and a mapping by topic."""
    messages = {
        "/camera/color/image_raw": MESSAGES.image(frame.image, "rgb8", header(time)),
        "/camera/color/camera_info": MESSAGES.camera_info(frame.camera, header(time)),
    }
    if supervision == "scan":
        messages["/scan"] = scan_message(time, frame)
        messages["/tf_static"] = tf(time, (CAMERA, "laser", BODY_FROM_OPTICAL.inverse()))
    elif supervision:
        messages["/camera/aligned/image_raw"] = depth_message(time, frame.depth, supervision)
    if frame.mount:
        messages["/tf"] = tf(
            time, ("base_footprint", CAMERA, Rigid.optical_from_floor(frame.mount).inverse())
        )
    return time, messages


def write_bag(path, moments, storage="MCAP", compression=None):
    writer = Writer(path, version=8, storage_plugin=StoragePlugin[storage])
    if compression:
        writer.set_compression(CompressionMode[compression], CompressionFormat.ZSTD)
    with writer:
        bag = BagWriter(writer)
        for time, messages in moments:
            for topic, message in messages.items():
                bag.write(Record(topic, START * 10**9 + round(time * 1e9), message))
    return path
