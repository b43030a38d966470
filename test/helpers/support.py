"""Inputs that several tests build."""

import sys
from pathlib import Path
from types import SimpleNamespace

import cv2
import numpy as np
from click.testing import CliRunner

from depth_estimation_ros.cli.main import main

ROOT = Path(__file__).resolve().parents[2]
BIN = Path(sys.executable).parent
BAYER = ("rggb", "bggr", "gbrg", "grbg")
ENCODINGS = (
    *("rgb8", "bgr8", "rgba8", "bgra8", "8UC3", "mono8", "mono16", "8UC1"),
    *("yuv422", "uyvy", "yuv422_yuy2", "yuyv", "nv12", "nv21"),
    *("16UC1", "16UC3", "yvyu", "nv16", "nv61", "nv24", "nv42"),
    *(f"bayer_{pattern}{bits}" for pattern in BAYER for bits in (8, 16)),
)
CALIBRATION = """image_width: 640
image_height: 480
camera_name: test
camera_matrix:
  rows: 3
  cols: 3
  data: [995.0, 0.0, 261.2, 0.0, 995.0, 234.9, 0.0, 0.0, 1.0]
distortion_model: plumb_bob
distortion_coefficients:
  rows: 1
  cols: 5
  data: [-0.01, 1e-3, 0.0, 0.0, 0.0]
projection_matrix:
  rows: 3
  cols: 4
  data: [990.0, 0.0, 261.0, 0.0, 0.0, 990.0, 235.0, 0.0, 0.0, 0.0, 1.0, 0.0]
"""


def run(*arguments):
    return CliRunner().invoke(main, [str(argument) for argument in arguments], catch_exceptions=False)


def with_noise(image, _rng=np.random.default_rng(0)):  # noqa: B008
    noisy = image.copy()
    noisy[0, :8] ^= _rng.integers(0, 2, (8, 3), np.uint8)
    return noisy


def difference(depth, reference):
    return float(np.nanmean(np.abs(np.minimum(depth, 10) / np.minimum(reference, 10) - 1)))


def _samples(rgb, encoding):
    """Written from the definitions of the formats, so that OpenCV's conversions are checked, not repeated."""
    red, green, blue = (rgb[..., channel].astype(float) for channel in range(3))
    grey = 0.299 * red + 0.587 * green + 0.114 * blue
    planes = {"r": red, "g": green, "b": blue, "a": np.full_like(red, 255)}
    name = {"UC3": "bgr8", "UC1": "mono8"}.get(encoding[-3:], encoding)
    name = {"yuv422": "uyvy", "yuv422_yuy2": "yuyv"}.get(name, name)
    if name.startswith("mono"):
        return grey
    if name.startswith("bayer"):
        mosaic = np.empty_like(red)
        for index, colour in enumerate(name[6:10]):
            cell = np.s_[index // 2 :: 2, index % 2 :: 2]
            mosaic[cell] = planes[colour][cell]
        return mosaic
    if name.endswith("8"):
        return np.dstack([planes[colour] for colour in name[:-1]])
    y, u, v = 16 + grey * 219 / 255, 128 + (blue - grey) * 0.4957, 128 + (red - grey) * 0.6266
    if name in ("nv21", "nv61", "nv42", "yvyu", "yv12"):
        u, v = v, u
    if name in ("i420", "yv12"):
        return np.vstack([y, *(plane[::2, ::2].reshape(-1, y.shape[1]) for plane in (u, v))])
    if name.startswith("nv"):
        down, across = (2, 2) if name in ("nv12", "nv21") else (1, 2) if name in ("nv16", "nv61") else (1, 1)
        return np.vstack([y, np.dstack([u, v])[::down, ::across].reshape(-1, y.shape[1])])
    chroma = np.dstack([u[:, ::2], v[:, ::2]]).reshape(y.shape)
    return np.dstack([y, chroma] if name in ("yuyv", "yvyu") else [chroma, y])


def encoded(rgb, encoding, padding=0, big_endian=False):
    """The fields of an Image message."""
    samples = np.rint(_samples(rgb, encoding))
    samples = (
        (samples * 257).astype(">u2" if big_endian else "<u2")
        if encoding.startswith("16") or (encoding.endswith("16") and encoding != "nv16")
        else samples.astype("u1")
    )
    height, width = rgb.shape[:2]
    rows = samples.reshape(len(samples), -1).view(np.uint8)
    # The colour rows of nv24 are twice as long as the others, and so is their padding.
    planes = (
        [(rows[:height], 1), (rows[height:].reshape(height, -1), 2)]
        if len(rows) == 3 * height
        else [(rows, 1)]
    )
    padded = [np.pad(plane, ((0, 0), (0, times * padding)), constant_values=77) for plane, times in planes]
    return SimpleNamespace(
        width=width,
        height=height,
        encoding=encoding,
        step=padded[0].shape[1],
        is_bigendian=int(big_endian),
        data=b"".join(plane.tobytes() for plane in padded),
    )


def through_lens(image, pinhole, lens):
    """What `lens` sees of a pinhole camera's image."""
    pixels = (
        np.dstack(np.meshgrid(np.arange(lens.width), np.arange(lens.height))).reshape(-1, 1, 2).astype(float)
    )
    model = cv2.fisheye if lens.distortion_model == "equidistant" else cv2
    positions = model.undistortPoints(pixels, lens.matrix, np.array(lens.distortion), P=pinhole.matrix)
    positions = positions.reshape(lens.height, lens.width, 2).astype(np.float32)
    return cv2.remap(image, positions, None, cv2.INTER_CUBIC, borderMode=cv2.BORDER_REPLICATE)
