"""Compressed pictures, from files and from topics."""

import io
import struct
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import lru_cache
from pathlib import Path

import cv2
import numpy as np
from PIL import Image

from ..arrays import Array, Pixels
from ..errors import InputError
from ..files import write_bytes
from ..geometry.calibration import Calibration
from ..geometry.camera import check_image_size
from .orientation import AS_STORED, as_stored, oriented

_HEIF_SUFFIXES = (".heic", ".heif")
IMAGE_SUFFIXES = (".jpg", ".jpeg", ".png", ".bmp", ".tif", ".tiff", ".webp", ".ppm", ".pgm", *_HEIF_SUFFIXES)
_FORMATS = ("JPEG", "PNG", "BMP", "TIFF", "WEBP", "PPM")
_HEIF_BRANDS = (b"ftypheic", b"ftypheix", b"ftypmif1")
_MAX_FILE_BYTES = 1 << 30
_JPEG_SCAN, _JPEG_END = 0xDA, b"\xff\xd9"
_EXIF_ORIENTATION = 0x0112
_DAMAGED = "The picture is damaged or cut short. Check its source."
_SAMPLES = 4000


def _open(data: bytes | memoryview, formats: tuple[str, ...] = _FORMATS) -> Image.Image:
    """Pillow reads the header alone, so that an oversized picture is refused before it is allocated."""
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            header = Image.open(io.BytesIO(data), formats=formats)
    except Image.DecompressionBombError:
        raise InputError(
            "The picture is far over the limit of 64 megapixels. Lower its resolution."
        ) from None
    except (OSError, ValueError, SyntaxError):
        raise InputError(f"The data is not a picture in a known format. Use {', '.join(_FORMATS)}.") from None
    check_image_size(*header.size)
    return header


def _decode(data: bytes | memoryview, flags: int) -> Array:
    """The pixels as they are stored, whatever orientation the picture states."""
    # OpenCV 4 fills the rest of a JPEG that lacks its end mark with grey, where obstacles would be missed.
    cut_short = _open(data).format in ("JPEG", "MPO") and not _has_jpeg_end(bytes(data))
    pixels = cv2.imdecode(np.frombuffer(data, np.uint8), flags | cv2.IMREAD_IGNORE_ORIENTATION)
    if cut_short or pixels is None:
        raise InputError(_DAMAGED)
    return pixels


def _has_jpeg_end(data: bytes) -> bool:
    """The segments before the pixels are skipped, since a thumbnail in them has an end mark of its own."""
    start = 2
    while start + 4 < len(data) and data[start] == 0xFF and data[start + 1] not in (0xFF, _JPEG_SCAN):
        start += 2 + int.from_bytes(data[start + 2 : start + 4], "big")
    return data.rfind(_JPEG_END, start) >= 0


def to_8_bit(pixels: Array) -> Array:
    """16-bit cameras fill 10, 12, 14 or 16 bits and do not say which, so the bright pixels must tell.

    The brightest hundredth is left out, so that hot pixels, glints or a row of metadata decide nothing.
    """
    if pixels.dtype == np.uint8:
        return pixels
    if pixels.dtype != np.uint16:
        raise InputError(f"The picture holds {pixels.dtype} values. Give 8 or 16 bits per channel.")
    samples = pixels.reshape(-1)[_sample_positions(pixels.size)]
    rank = _SAMPLES - _SAMPLES // 100
    used_bits = max(8, int(np.partition(samples, rank)[rank]).bit_length())
    return cv2.convertScaleAbs(pixels, alpha=255 / (2 ** (used_bits + used_bits % 2) - 1))


@lru_cache(maxsize=4)
def _sample_positions(size: int) -> Array:
    """Scattered, because a regular grid could fall on one column or on one colour of a mosaic."""
    return np.sort(np.random.default_rng(0).integers(0, size, _SAMPLES))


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


@contextmanager
def _naming(path: Path) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise InputError(f"Cannot read {path}: {error}") from None


def read_image(path: Path) -> Pixels:
    """The pixels as they are stored, which is how they match a depth image or a mask."""
    with _naming(path):
        return decode_image(_read_bytes(path))


def read_photo(path: Path, calibration: Calibration | None = None) -> Pixels:
    """The pixels as people see them, or, with a calibration, the way round that it describes them."""
    with _naming(path):
        data = _read_bytes(path)
        if data[4:12] in _HEIF_BRANDS:
            return oriented(*_decode_heif(data), calibration)
        return oriented(decode_image(data), _orientation(data), calibration)


def _orientation(data: bytes) -> int:
    """This is never a TIFF's own tag, which OpenCV applies whatever it is asked."""
    exif = Image.Exif()
    with warnings.catch_warnings(), suppress(OSError, ValueError, SyntaxError, struct.error):
        warnings.simplefilter("ignore")  # like any viewer, show a picture with damaged metadata as stored
        exif.load(_open(data).info.get("exif", b""))
        if isinstance(orientation := exif.get(_EXIF_ORIENTATION), int):
            return orientation
    return AS_STORED


def _decode_heif(data: bytes) -> tuple[Pixels, int]:
    """The stored pixels and the orientation of a picture in the format that iPhones save."""
    try:
        import pillow_heif
    except ModuleNotFoundError:
        raise InputError(
            "HEIC pictures need pillow-heif. Install this package's [heic] extra, or export them as JPEG."
        ) from None
    pillow_heif.register_heif_opener()
    picture = _open(data, ("HEIF",))
    try:
        pixels = np.array(picture.convert("RGB"))
    except (OSError, ValueError, EOFError, RuntimeError):
        raise InputError(_DAMAGED) from None
    orientation = picture.info.get("original_orientation") or AS_STORED
    return as_stored(pixels, orientation), orientation  # the decoder has turned it upright


def decode_depth_values(data: bytes | memoryview) -> Array:
    """The 16-bit counts or the floats in a compressed depth image."""
    values = _decode(data, cv2.IMREAD_ANYDEPTH)
    if values.dtype not in (np.uint16, np.float32):
        raise InputError("It is not a 16-bit image. Save depth as a 16-bit PNG.")
    return values


def read_depth_png(path: Path) -> Array:
    with _naming(path):
        counts = decode_depth_values(_read_bytes(path))
        if counts.dtype != np.uint16:
            raise InputError("It holds floats. Save depth as a 16-bit PNG.")
        return counts


def encode_image(pixels: Array, suffix: str) -> memoryview:
    """RGB or single-channel pixels, in the format that a file name's suffix stands for."""
    stored = cv2.cvtColor(pixels, cv2.COLOR_RGB2BGR) if pixels.ndim == 3 else pixels
    return cv2.imencode(suffix, stored)[1].reshape(-1).data


def write_image(path: Path, pixels: Array) -> None:
    write_bytes(path, encode_image(pixels, path.suffix))
