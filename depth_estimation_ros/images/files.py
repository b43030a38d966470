"""Compressed pictures, from files and from topics."""

import io
import warnings
from pathlib import Path

import cv2
import numpy as np
from PIL import Image

from ..arrays import Array, Pixels
from ..errors import InputError
from ..files import write_bytes
from ..geometry.camera import check_image_size

IMAGE_SUFFIXES = (".jpg", ".jpeg", ".png", ".bmp", ".tif", ".tiff", ".webp", ".ppm", ".pgm")
_FORMATS = ("JPEG", "PNG", "BMP", "TIFF", "WEBP", "PPM")
_MAX_FILE_BYTES = 1 << 30
_JPEG_END = b"\xff\xd9"


def _decode(data: bytes | memoryview, flags: int) -> Array:
    stream = io.BytesIO(data)
    # Pillow reads the header alone, so that an oversized picture is refused before it is allocated.
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            header = Image.open(stream, formats=_FORMATS)
    except Image.DecompressionBombError:
        raise InputError(
            "The picture is far over the limit of 64 megapixels. Lower its resolution."
        ) from None
    except (OSError, ValueError, SyntaxError):
        raise InputError(f"The data is not a picture in a known format. Use {', '.join(_FORMATS)}.") from None
    check_image_size(*header.size)
    # OpenCV 4 fills the rest of a JPEG that lacks its end mark with grey, where obstacles would be missed.
    cut_short = header.format == "JPEG" and _JPEG_END not in stream.read()
    # A calibration describes the sensor's own rows and columns, so an EXIF rotation must not be applied.
    pixels = cv2.imdecode(np.frombuffer(data, np.uint8), flags | cv2.IMREAD_IGNORE_ORIENTATION)
    if cut_short or pixels is None:
        raise InputError("The picture is damaged or cut short. Check its source.")
    return pixels


def to_8_bit(pixels: Array) -> Array:
    """16-bit cameras fill 10, 12, 14 or 16 bits and do not say which, so the brightest pixel tells."""
    if pixels.dtype == np.uint8:
        return pixels
    if pixels.dtype != np.uint16:
        raise InputError(f"The picture holds {pixels.dtype} values. Give 8 or 16 bits per channel.")
    used_bits = max(8, int(pixels.max()).bit_length())
    return cv2.convertScaleAbs(pixels, alpha=255 / (2 ** (used_bits + used_bits % 2) - 1))


def decode_image(data: bytes | memoryview) -> Pixels:
    pixels = to_8_bit(_decode(data, cv2.IMREAD_COLOR | cv2.IMREAD_ANYDEPTH))
    return cv2.cvtColor(pixels, cv2.COLOR_BGR2RGB, dst=pixels)


def _read_bytes(path: Path) -> bytes:
    try:
        if not path.is_file() or path.stat().st_size > _MAX_FILE_BYTES:
            raise InputError("It is missing, or over the limit of 1 GiB. Check the path.")
        return path.read_bytes()
    except OSError as error:
        raise InputError(f"{error.strerror}. Check the path and permissions.") from None


def read_image(path: Path) -> Pixels:
    try:
        return decode_image(_read_bytes(path))
    except InputError as error:
        raise InputError(f"Cannot read {path}: {error}") from None


def decode_depth_png(data: bytes | memoryview) -> Array:
    counts = _decode(data, cv2.IMREAD_ANYDEPTH)
    if counts.dtype != np.uint16:
        raise InputError("It is not a 16-bit image. Save depth as a 16-bit PNG.")
    return counts


def read_depth_png(path: Path) -> Array:
    try:
        return decode_depth_png(_read_bytes(path))
    except InputError as error:
        raise InputError(f"Cannot read {path}: {error}") from None


def write_image(path: Path, pixels: Array) -> None:
    """Write RGB or single-channel pixels, in the format that the path's suffix names."""
    stored = cv2.cvtColor(pixels, cv2.COLOR_RGB2BGR) if pixels.ndim == 3 else pixels
    write_bytes(path, cv2.imencode(path.suffix, stored)[1].data)
