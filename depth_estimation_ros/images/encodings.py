"""From the buffer of a ROS Image to RGB pixels, with no ROS library involved."""

from typing import Any, NamedTuple

import cv2
import numpy as np

from ..arrays import Array, Pixels
from ..errors import InputError
from ..geometry.camera import check_image_size
from .files import decode_image, to_8_bit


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
_TWO_PLANES = {"nv12": _Layout(1, cv2.COLOR_YUV2RGB_NV12), "nv21": _Layout(1, cv2.COLOR_YUV2RGB_NV21)}
LAYOUTS = {
    **{f"{name}{8 * size}": _Layout(*layout, size) for name, layout in _PLAIN.items() for size in (1, 2)},
    "8uc1": _Layout(*_PLAIN["mono"]),
    "8uc3": _Layout(*_PLAIN["bgr"]),  # OpenCV's own order, which is where such images come from
    "8uc4": _Layout(*_PLAIN["bgra"]),
    **dict.fromkeys(("yuv422", "uyvy"), _Layout(2, cv2.COLOR_YUV2RGB_UYVY)),
    **dict.fromkeys(("yuv422_yuy2", "yuyv"), _Layout(2, cv2.COLOR_YUV2RGB_YUY2)),
    **_TWO_PLANES,
}


def decode_message(message: Any) -> Pixels:
    """The pixels of an Image or a CompressedImage. They may be a view of the message's buffer."""
    if not hasattr(message, "encoding"):
        return decode_image(memoryview(message.data))
    encoding = message.encoding.strip().lower()
    layout = LAYOUTS.get(encoding)
    if layout is None:
        raise InputError(
            f"The encoding '{message.encoding[:40]}' is not a camera picture's. Check the topic, or set "
            "the driver to rgb8, bgr8, mono8, yuyv, uyvy, nv12 or a Bayer pattern."
        )
    check_image_size(message.width, message.height)
    pixels = to_8_bit(_view(message, encoding, layout))
    return pixels if layout.conversion is None else cv2.cvtColor(pixels, layout.conversion)


def _view(message: Any, encoding: str, layout: _Layout) -> Array:
    width, rows, data = message.width, message.height, memoryview(message.data)
    two_planes = encoding in _TWO_PLANES
    if ((two_planes or layout.channels == 2) and width % 2) or (two_planes and rows % 2):
        raise InputError(f"{encoding} needs an even size, not {width}x{rows}. Correct the driver.")
    step = message.step
    if two_planes:
        # Some drivers fold the colour plane into the step, so that step times height is the size.
        step = step * 2 // 3 if step * rows == data.nbytes and step * 2 >= width * 3 else step
        rows = rows * 3 // 2
    return view_samples(message, rows, step, layout.channels, f"u{layout.sample_bytes}")


def view_samples(message: Any, rows: int, step: int, channels: int, sample_type: str) -> Array:
    """An Image's buffer as rows x columns x channels, in this machine's byte order."""
    width, data, sample = message.width, memoryview(message.data), np.dtype(sample_type)
    pixel_bytes = channels * sample.itemsize
    step = step or width * pixel_bytes
    # Too many bytes are as suspect as too few: a wrong size or encoding would be read as noise.
    if (
        step < width * pixel_bytes
        or not 0 <= data.nbytes - step * (rows - 1) - width * pixel_bytes < step * rows // 4
    ):
        raise InputError(
            f"A {width}x{message.height} {message.encoding} image with a step of {message.step} "
            f"does not fit its {data.nbytes} bytes. Correct the driver."
        )
    stored = sample.newbyteorder(">" if message.is_bigendian else "<")
    view = np.ndarray((rows, width, channels), stored, data, strides=(step, pixel_bytes, sample.itemsize))
    # OpenCV misreads 16-bit rows that start at odd addresses.
    return view if sample.itemsize == 1 else np.ascontiguousarray(view, sample)
