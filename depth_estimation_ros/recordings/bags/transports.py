"""Turns what image_transport's plug-ins record into the two message types that the rest of the code reads."""

import struct
import sys
import zlib
from typing import Any

import numpy as np

from ...messages.builders import Messages

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

__all__ = ["VIDEO_TYPES", "ZSTD_MAGIC", "decompress", "unwrapped", "zstd"]

ZSTD_MAGIC = b"\x28\xb5\x2f\xfd"
_MAX_MESSAGE_BYTES = 1 << 29
_ZSTD_IMAGE_HEADER = struct.Struct("<IIBII")
# A bag from Humble does not hold the definitions of its types.
VIDEO_TYPES = {
    "ffmpeg_image_transport_msgs/msg/FFMPEGPacket": "std_msgs/Header header\nint32 width\nint32 height\n"
    "string encoding\nuint64 pts\nuint8 flags\nbool is_bigendian\nuint8[] data",
    "foxglove_msgs/msg/CompressedVideo": "builtin_interfaces/Time timestamp\nstring frame_id\n"
    "uint8[] data\nstring format",
}


def decompress(content: bytes | memoryview) -> bytes:
    """Zstandard or gzip. The transport that is called zstd writes gzip in Jazzy."""
    if content[:4] == ZSTD_MAGIC:
        return zstd.ZstdDecompressor().decompress(content, _MAX_MESSAGE_BYTES)
    return zlib.decompressobj(32 + zlib.MAX_WBITS).decompress(content, _MAX_MESSAGE_BYTES)


def unwrapped(message: Any, make: Messages) -> Any:
    """A video packet becomes a CompressedImage, and a zstd image an Image. Anything else is left alone."""
    kind = message.__msgtype__
    if kind in VIDEO_TYPES:
        if hasattr(message, "header"):
            header, form = message.header, message.encoding
        else:
            header, form = make.header(message.timestamp, message.frame_id), message.format
        return make.kind("sensor_msgs/msg/CompressedImage")(header, form, message.data)
    if kind != "sensor_msgs/msg/CompressedImage" or message.format != "zstd":
        return message
    height, width, is_bigendian, step, name_bytes = _ZSTD_IMAGE_HEADER.unpack_from(message.data)
    rest = memoryview(message.data)[_ZSTD_IMAGE_HEADER.size :]
    encoding, data = bytes(rest[:name_bytes]).decode(), np.frombuffer(decompress(rest[name_bytes:]), np.uint8)
    return make.kind("sensor_msgs/msg/Image")(
        message.header, height, width, encoding, is_bigendian, step, data
    )
