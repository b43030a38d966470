"""Decodes RVL, the lossless depth compression that ROS's compressedDepth transport offers beside PNG.

The format is from Wilson, "Fast Lossless Depth Image Compression", 2017. After the width and height comes a
stream of numbers, three bits to a nibble: a count of empty pixels, a count of measured ones, each measured
one's difference from the one before, and so on.
"""

import struct

import numpy as np

from ..arrays import Array
from ..errors import InputError
from ..geometry.camera import check_image_size

_SIZE = struct.Struct("<II")
_DAMAGED = "The RVL depth image is damaged or cut short. Check its source, or record depth as PNG."


def decode_rvl(data: memoryview) -> Array:
    """Rows x columns of 16-bit counts."""
    if len(data) < _SIZE.size + 4:
        raise InputError(_DAMAGED)
    width, height = _SIZE.unpack_from(data)
    check_image_size(width, height)
    numbers = _numbers(data[_SIZE.size :])
    runs: list[int] = []  # alternately of empty and of measured pixels
    is_difference = np.ones(len(numbers), bool)
    position, remaining = 0, width * height
    while remaining > 0 and position + 2 <= len(numbers):
        empty, measured = numbers[position : position + 2].tolist()
        is_difference[position : position + 2] = False
        runs += (empty, measured)
        position, remaining = position + 2 + measured, remaining - empty - measured
    if remaining or position > len(numbers):
        raise InputError(_DAMAGED)
    zigzag = numbers[:position][is_difference[:position]]  # 0, 1, 2, 3 stand for 0, -1, 1, -2
    counts = np.zeros(width * height, np.uint16)
    counts[np.repeat(np.arange(len(runs)) % 2 == 1, runs)] = np.cumsum((zigzag >> 1) ^ -(zigzag & 1))
    return counts.reshape(height, width)


def _numbers(data: memoryview) -> Array:
    """Each little-endian word holds eight nibbles, highest first. A nibble's top bit means: more follow."""
    octets = np.frombuffer(data, "<u4", len(data) // 4).byteswap().view(np.uint8)
    nibbles = np.stack([octets >> 4, octets & 15], axis=1).ravel()
    ends = np.flatnonzero(nibbles < 8)
    lengths = np.diff(ends, prepend=-1)
    if not ends.size or lengths.max() > 10:
        raise InputError(_DAMAGED)
    numbers = nibbles[ends].astype(np.int32)  # a number's last nibble holds its highest bits
    for back in range(1, lengths.max()):
        longer = np.flatnonzero(lengths > back)
        numbers[longer] = numbers[longer] << 3 | nibbles[ends[longer] - back] & 7
    return numbers
