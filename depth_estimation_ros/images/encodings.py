"""From the buffer of a ROS Image to RGB pixels, with no ROS library involved."""

import re
from typing import Any, NamedTuple

import cv2
import numpy as np

from ..arrays import Pixels
from ..errors import InputError
from ..geometry.camera import check_image_size
from .buffers import roughness, view_samples
from .files import decode_image, to_8_bit
from .planar import PLANAR_LAYOUTS, decode_planar


class _Layout(NamedTuple):
    channels: int
    conversion: int | None
    sample_bytes: int = 1


# OpenCV names a Bayer pattern by its second row, where ROS names it by its first.
_BAYER = {
    "rggb": cv2.COLOR_BayerBG2RGB,
    "bggr": cv2.COLOR_BayerRG2RGB,
    "gbrg": cv2.COLOR_BayerGR2RGB,
    "grbg": cv2.COLOR_BayerGB2RGB,
}
_PLAIN = {
    "rgb": (3, None),
    "bgr": (3, cv2.COLOR_BGR2RGB),
    "rgba": (4, cv2.COLOR_RGBA2RGB),
    "bgra": (4, cv2.COLOR_BGRA2RGB),
    "mono": (1, cv2.COLOR_GRAY2RGB),
    **{f"bayer_{pattern}": (1, conversion) for pattern, conversion in _BAYER.items()},
}
_LAYOUTS = {
    **{f"{name}{8 * size}": _Layout(*layout, size) for name, layout in _PLAIN.items() for size in (1, 2)},
    # Images that name only their type come from OpenCV, whose order of colours is BGR.
    **{
        f"{8 * size}uc{_PLAIN[name][0]}": _Layout(*_PLAIN[name], size)
        for name in ("mono", "bgr", "bgra")
        for size in (1, 2)
    },
    **dict.fromkeys(("yuv422", "uyvy"), _Layout(2, cv2.COLOR_YUV2RGB_UYVY)),
    **dict.fromkeys(("yuv422_yuy2", "yuyv", "yuy2"), _Layout(2, cv2.COLOR_YUV2RGB_YUY2)),
    "yvyu": _Layout(2, cv2.COLOR_YUV2RGB_YVYU),
}
CAMERA_ENCODINGS = frozenset((*_LAYOUTS, *PLANAR_LAYOUTS))
_VIDEO_START_CODES = (b"\0\0\1", b"\0\0\0\1")


def decode_message(message: Any) -> Pixels:
    """The pixels of an Image or a CompressedImage. They may be a view of the message's buffer."""
    if not hasattr(message, "encoding"):
        return _decompress(getattr(message, "format", "").lower(), memoryview(message.data))
    encoding = message.encoding.strip().lower()
    if encoding not in CAMERA_ENCODINGS:
        raise InputError(
            f"The encoding '{message.encoding[:40]}' is not a camera picture's. Check the topic, or set "
            "the driver to rgb8, bgr8, mono8, yuyv, uyvy, nv12 or a Bayer pattern."
        )
    check_image_size(message.width, message.height)
    if encoding in PLANAR_LAYOUTS:
        return decode_planar(message, PLANAR_LAYOUTS[encoding])
    layout = _LAYOUTS[encoding]
    if layout.channels == 2 and message.width % 2:
        raise InputError(f"{encoding} needs an even width, not {message.width}. Correct the driver.")
    pixels = to_8_bit(view_samples(message, layout.channels, f"u{layout.sample_bytes}"))
    return pixels if layout.conversion is None else cv2.cvtColor(pixels, layout.conversion)


def is_video_packet(data: memoryview) -> bool:
    """Whether these bytes are a piece of an H.264 or H.265 stream."""
    return bytes(data[:4]).startswith(_VIDEO_START_CODES)


def _decompress(form: str, data: memoryview) -> Pixels:
    """The bytes tell the compression. The text, as in `bayer_rggb8; png compressed`, tells a mosaic."""
    if is_video_packet(data):
        raise InputError(
            "The image is a piece of H.264 or H.265 video, which is read only from bags. Use the camera's "
            "raw or JPEG topic, or decode it with image_transport's republish."
        )
    pixels = decode_image(data)
    source, _, target = form.partition(";")
    pattern = re.match(r"\s*bayer_(rggb|bggr|gbrg|grbg)", source)
    if pattern and _is_mosaic(pixels, may_be_converted="mono" in target):
        return cv2.cvtColor(cv2.extractChannel(pixels, 0), _BAYER[pattern[1]])
    return pixels


def _is_mosaic(pixels: Pixels, may_be_converted: bool) -> bool:
    """Some versions of image_transport demosaic before they compress, and still name the Bayer pattern."""
    rows = pixels[:: len(pixels) // 16 | 1]
    if not np.array_equal(rows[..., 0], rows[..., 2]):
        return False
    # In a plain grey picture, neighbours are more alike than pixels two apart. In a mosaic they are not.
    return not may_be_converted or roughness(rows, axis=1) > 0.9 * roughness(rows[:, ::2], axis=1)
