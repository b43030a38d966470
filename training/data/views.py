"""New views of an RGB-D frame: a turned, zoomed or mirrored camera at the same point."""

import math

import cv2
import numpy as np

from depth_estimation_ros.arrays import Array
from depth_estimation_ros.geometry.camera import Camera
from depth_estimation_ros.geometry.mount import Mount
from depth_estimation_ros.images.resizing import shrink
from depth_estimation_ros.recordings.datasets import Frame

_ZOOMS = (1.0, 1.2, 1.5)
_SLIGHT_ZOOM = (1.0, 1.1)


def _widest_focal(source: Camera, size: tuple[int, int]) -> float:
    return max(size[0] * source.fx / source.width, size[1] * source.fy / source.height)


def centred_view(frame: Frame, size: tuple[int, int], depth_stride: int, rng: np.random.Generator) -> Frame:
    """Zoom, crop the centre and flip, as Tan and others do. The focal length changes; depth does not."""
    focal = _widest_focal(frame.camera, size) * float(rng.choice(_ZOOMS))
    return _parallel_view(frame, size, depth_stride, focal, float(rng.choice([-1.0, 1.0])), np.zeros(2))


def cropped_view(frame: Frame, size: tuple[int, int], depth_stride: int, rng: np.random.Generator) -> Frame:
    """A slight zoom, a random crop and a flip."""
    source = frame.camera
    focal, side = _widest_focal(source, size) * rng.uniform(*_SLIGHT_ZOOM), float(rng.choice([-1.0, 1.0]))
    spare = np.array(source.size) * focal / (source.fx, source.fy) - size
    return _parallel_view(frame, size, depth_stride, focal, side, spare * rng.uniform(-0.5, 0.5, 2))


def _parallel_view(
    frame: Frame, size: tuple[int, int], depth_stride: int, focal: float, side: float, shift: Array
) -> Frame:
    """A view along the frame's own axis, `shift` pixels off its centre. A `side` of -1 mirrors it."""
    source = frame.camera
    cx = (size[0] - 1) / 2 + side * focal * (source.cx - (source.width - 1) / 2) / source.fx + shift[0]
    cy = (size[1] - 1) / 2 + focal * (source.cy - (source.height - 1) / 2) / source.fy + shift[1]
    return reproject(frame, Camera(*size, focal, focal, cx, cy), np.diag([side, 1.0, 1.0]), depth_stride)


def random_view(frame: Frame, size: tuple[int, int], depth_stride: int, rng: np.random.Generator) -> Frame:
    """A random zoom, turn, roll and flip. The image has `size`; depth is `depth_stride` times coarser."""
    source = frame.camera
    width, height = size
    widest_focal = _widest_focal(source, size)
    focal = widest_focal * (rng.uniform(0.97, 1.08) if rng.random() < 0.5 else math.exp(rng.uniform(0, 0.6)))
    spare_x = max(0.0, source.width / source.fx - width / focal) / 2
    spare_y = max(0.0, source.height / source.fy - height / focal) / 2
    centre_x = ((source.width - 1) / 2 - source.cx) / source.fx + rng.uniform(-spare_x, spare_x)
    centre_y = ((source.height - 1) / 2 - source.cy) / source.fy + rng.uniform(-spare_y, spare_y)
    # The new centre is reached by turning the camera, or by a crop that moves its principal point.
    turned = 1.0 if rng.random() < 0.6 else 0.0
    roll = rng.normal(0, 0.2 if rng.random() < 0.2 else 0.02)
    turn = np.array([-math.atan(centre_y) * turned, math.atan(centre_x) * turned, 0.0])
    mirror = np.diag([rng.choice([-1.0, 1.0]), 1.0, 1.0])
    source_from_view = cv2.Rodrigues(turn)[0] @ cv2.Rodrigues(np.array([0.0, 0.0, roll]))[0] @ mirror
    cx = (width - 1) / 2 - (1 - turned) * centre_x * focal * mirror[0, 0]
    cy = (height - 1) / 2 - (1 - turned) * centre_y * focal
    return reproject(frame, Camera(width, height, focal, focal, cx, cy), source_from_view, depth_stride)


def reproject(frame: Frame, view: Camera, source_from_view: Array, depth_stride: int) -> Frame:
    def homography(source: Camera, target: Camera) -> Array:
        return source.matrix @ source_from_view @ np.linalg.inv(target.matrix)

    source = frame.camera
    scale = min(1.0, view.fx / source.fx)
    shrunk = source.resized(round(source.width * scale), round(source.height * scale))
    image = cv2.warpPerspective(
        shrink(frame.image, shrunk.size),
        homography(shrunk, view),
        view.size,
        flags=cv2.INTER_CUBIC | cv2.WARP_INVERSE_MAP,
        borderMode=cv2.BORDER_REPLICATE,
    )
    coarse = view.resized(view.width // depth_stride, view.height // depth_stride)
    source_depth = cv2.warpPerspective(
        frame.depth, homography(source, coarse), coarse.size, flags=cv2.INTER_NEAREST | cv2.WARP_INVERSE_MAP
    )
    mount = frame.mount and Mount.from_down(source_from_view.T @ frame.mount.down, frame.mount.height)
    return Frame(image, source_depth / coarse.along(source_from_view[2]), view, mount)
