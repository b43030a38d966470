"""The files that `mono-depth predict` writes."""

from pathlib import Path

import numpy as np
import yaml

from ...arrays import Array
from ...depth_frame import DepthFrame
from ...files import write_bytes
from ...geometry.camera import Camera
from ...images.files import write_image

_PLY_HEADER = """ply
format binary_little_endian 1.0
comment metres; x right, y down, z forward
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
    return [stem.with_name(stem.name + ending) for ending in ("_depth.png", "_preview.jpg", "_cloud.ply")]


def write_results(frame: DepthFrame, stem: Path) -> None:
    depth, preview, cloud = result_paths(stem)
    write_image(depth, frame.millimetres)
    write_image(preview, frame.preview)
    write_ply(cloud, frame.cloud)


def write_ply(path: Path, cloud: Array) -> None:
    points = cloud.reshape(-1, 4).compress(np.isfinite(cloud[..., 2]).ravel(), axis=0)
    octets = points.view(np.uint8)
    octets[:, 12], octets[:, 14] = octets[:, 14].copy(), octets[:, 12].copy()  # PLY has red first
    # Leaving out each point's spare byte in one strided copy is several times faster than field by field.
    vertices = np.ndarray(len(points), "V15", octets, strides=(16,)).copy()
    write_bytes(path, _PLY_HEADER.format(count=len(points)).encode(), vertices.view(np.uint8).data)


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
    write_bytes(path, yaml.safe_dump(content, sort_keys=False, default_flow_style=None).encode())
