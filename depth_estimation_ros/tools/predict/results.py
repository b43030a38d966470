"""The files that `mono-depth predict` writes."""

import itertools
import struct
import zlib
from pathlib import Path

import numpy as np
import yaml

from ...arrays import Array
from ...depth_frame import DepthFrame
from ...files import write_bytes
from ...geometry.calibration_checks import misfit
from ...geometry.camera import Camera
from ...images.files import encode_image
from ...recordings.pictures import FRAME_NAME

# Each result says near its start that it is ours, so that a later run can remove it and nothing else.
_MARK = b"written by mono-depth predict"
_PNG_TEXT = b"tEXtComment\0" + _MARK
_PNG_MARK = struct.pack(">I", len(_PNG_TEXT) - 4) + _PNG_TEXT + struct.pack(">I", zlib.crc32(_PNG_TEXT))
_JPEG_MARK = b"\xff\xfe" + struct.pack(">H", 2 + len(_MARK)) + _MARK
_PNG_HEADER_BYTES, _JPEG_HEADER_BYTES = 33, 20
_PLY_START = b"ply\nformat binary_little_endian 1.0\ncomment metres; x right, y down, z forward\n"
_ENDINGS = ("_depth.png", "_preview.jpg", "_cloud.ply")
_PLY_HEADER = """comment {mark}
element vertex {count}
property float x
property float y
property float z
property uchar red
property uchar green
property uchar blue
end_header
"""


def result_paths(stem: Path) -> list[Path]:
    return [stem.with_name(stem.name + ending) for ending in _ENDINGS]


def frame_stems(folder: Path) -> set[Path]:
    """The frames of a video for which its folder holds files that are named like results."""
    stems = {path.name.removesuffix(ending) for ending in _ENDINGS for path in folder.glob(f"*{ending}")}
    return {folder / stem for stem in stems if FRAME_NAME.fullmatch(stem)}


def write_results(frame: DepthFrame, stem: Path) -> None:
    depth, preview, cloud = result_paths(stem)
    png, jpeg = encode_image(frame.millimetres, depth.suffix), encode_image(frame.preview, preview.suffix)
    write_bytes(depth, png[:_PNG_HEADER_BYTES], _PNG_MARK, png[_PNG_HEADER_BYTES:])
    write_bytes(preview, jpeg[:_JPEG_HEADER_BYTES], _JPEG_MARK, jpeg[_JPEG_HEADER_BYTES:])
    write_ply(cloud, frame.cloud)


def remove_results(stem: Path) -> None:
    """Remove what an earlier run wrote under this name. A file of the user's with such a name is kept."""
    starts = {path: _start_of(path) for path in result_paths(stem)}
    depth, preview, cloud = starts.values()
    # Version 0.1 left no mark, but its cloud has a header of its own, and vouches for the two pictures.
    is_older = cloud.startswith(_PLY_START + b"element vertex")
    are_ours = (
        depth.startswith(_PNG_MARK, _PNG_HEADER_BYTES) or (is_older and depth.startswith(b"\x89PNG")),
        preview.startswith(_JPEG_MARK, _JPEG_HEADER_BYTES) or (is_older and preview.startswith(b"\xff\xd8")),
        cloud.startswith(_PLY_START + b"comment " + _MARK) or is_older,
    )
    for path in itertools.compress(starts, are_ours):
        path.unlink(missing_ok=True)


def _start_of(path: Path) -> bytes:
    if path.is_symlink() or not path.is_file():
        return b""
    with path.open("rb") as file:
        return file.read(200)


def write_ply(path: Path, cloud: Array) -> None:
    points = cloud.reshape(-1, 4).compress(np.isfinite(cloud[..., 2]).ravel(), axis=0)
    octets = points.view(np.uint8)
    octets[:, 12], octets[:, 14] = octets[:, 14].copy(), octets[:, 12].copy()  # PLY has red first
    # Leaving out each point's spare byte in one strided copy is several times faster than field by field.
    vertices = np.ndarray(len(points), "V15", octets, strides=(16,)).copy()
    header = _PLY_HEADER.format(mark=_MARK.decode(), count=len(points)).encode()
    write_bytes(path, _PLY_START, header, vertices.view(np.uint8).data)


def write_camera(path: Path, camera: Camera) -> None:
    """The pinhole of the depth images, as a ROS calibration file."""

    def matrix(values: Array) -> dict[str, object]:
        return {"rows": values.shape[0], "cols": values.shape[1], "data": values.ravel().tolist()}

    content = {
        "image_width": camera.width,
        "image_height": camera.height,
        "camera_name": "depth",
        "camera_matrix": matrix(camera.matrix),
        "distortion_model": "plumb_bob",
        "distortion_coefficients": matrix(np.zeros((1, 5))),
        "rectification_matrix": matrix(np.eye(3)),
        "projection_matrix": matrix(camera.projection),
    }
    if misfit((camera.fx, camera.fy, camera.cx, camera.cy), camera.size):
        content["cropped"] = True  # or a region of interest would be refused when the file is read again
    write_bytes(path, yaml.safe_dump(content, sort_keys=False, default_flow_style=None).encode())
