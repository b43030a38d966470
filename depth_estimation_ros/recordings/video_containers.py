"""Two things about a video file that OpenCV does not tell reliably: its orientation, and whether it is whole.

OpenCV's frame count is often an estimate, so a shortfall does not show that a file was cut. And the release
in Ubuntu 24.04 turns portrait videos the wrong way.
"""

import os
import struct
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO

from ..images.orientation import AS_STORED, orientation_of_matrix

_MATROSKA, _JPEG_START, _JPEG_END = b"\x1a\x45\xdf\xa3", b"\xff\xd8", b"\xff\xd9"
_MATROSKA_SEGMENT = b"\x18\x53\x80\x67"
_MP4_STARTS = (b"ftyp", b"moov", b"mdat", b"wide", b"free")
_TAIL_BYTES = 4096


def video_orientation(path: Path) -> int:
    """From the matrix in the header of an MP4's or a MOV's video track, as one of EXIF's numbers."""
    with path.open("rb") as file:
        spans = [(0, path.stat().st_size)] if _read(file, 4, 4) in _MP4_STARTS else []
        for wanted in (b"moov", b"trak", b"tkhd"):
            spans = [
                (start, end) for span in spans for kind, start, end in _boxes(file, *span) if kind == wanted
            ]
        for _, end in spans:  # a track's header ends with its matrix, its width and its height
            if len(tail := _read(file, max(0, end - 44), 44)) == 44:
                a, b, _, c, d, *_, width, height = struct.unpack(">11i", tail)
                if width and height:
                    return orientation_of_matrix(a, b, c, d)
    return AS_STORED


def is_cut_short(path: Path) -> bool:
    """Whether the file ends inside one of its own parts. Each container states the lengths of those."""
    size = path.stat().st_size
    with path.open("rb") as file:
        start = _read(file, 0, 8)
        if start[4:] in _MP4_STARTS:
            parts = _boxes(file, 0, size)
            return any(end > size and kind in (b"mdat", b"moov", b"moof") for kind, _, end in parts)
        if start.startswith(b"RIFF"):
            return _avi_end(file) > size
        if start.startswith(_MATROSKA):
            return _matroska_end(file, size) > size
        return start.startswith(_JPEG_START) and _JPEG_END not in _read(file, max(0, size - 64), 64)


def ends_in_zeros(path: Path) -> bool:
    """As a file does whose space was reserved and then not filled, by a download or before a power cut."""
    with path.open("rb") as file:
        return not any(_read(file, max(0, path.stat().st_size - _TAIL_BYTES), _TAIL_BYTES))


def _read(file: BinaryIO, position: int, count: int) -> bytes:
    return os.pread(file.fileno(), count, position)


def _boxes(file: BinaryIO, position: int, end: int) -> Iterator[tuple[bytes, int, int]]:
    """Each MP4 box's kind, and where its content starts and ends."""
    while position + 8 <= end and len(head := _read(file, position, 16)) >= 8:
        length, header = int.from_bytes(head[:4], "big") or end - position, 8
        if length == 1:
            length, header = int.from_bytes(head[8:], "big", signed=True), 16
        if length < header:
            return
        yield head[4:8], position + header, position + length
        position += length


def _avi_end(file: BinaryIO) -> int:
    position = 0
    while (head := _read(file, position, 8)).startswith(b"RIFF"):
        # A recorder fills in the length when it closes the file, so one that was killed leaves none.
        position += 8 + (int.from_bytes(head[4:], "little") or 0xFFFFFFFF)
    return position


def _matroska_end(file: BinaryIO, size: int) -> int:
    """An element is an id, a length and content. The leading zeros of each number say how long it is."""
    position = 0
    while position < size and (head := _read(file, position, 12).ljust(12, b"\1"))[0] >= 0x10:
        id_bytes = 9 - head[0].bit_length()
        length_bytes = 9 - head[id_bytes].bit_length()
        unknown = (1 << 7 * length_bytes) - 1
        length = int.from_bytes(head[id_bytes : id_bytes + length_bytes], "big") & unknown
        # A live recording leaves the lengths of its outer elements open, and their children follow at once.
        position += id_bytes + length_bytes + (0 if length == unknown else length)
        if head.startswith(_MATROSKA_SEGMENT) and length != unknown:
            break
    return position
