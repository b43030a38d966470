"""Close-ups of real surfaces, from frames that were taken a metre or more away.

A small part of the frame is enlarged, and declared to be seen through an ordinary lens from nearer by. Things
keep their real size. Without these views, a network learns that whatever looks real is far.
"""

import math
from dataclasses import replace

import cv2
import numpy as np

from depth_estimation_ros.arrays import Array
from depth_estimation_ros.geometry.camera import Camera
from depth_estimation_ros.geometry.floor_plane import FloorPlane
from depth_estimation_ros.geometry.mount import Mount
from depth_estimation_ros.recordings.datasets import Frame

from .moved_views import HAND_HELD_HEIGHT
from .views import reproject

_DISTANCES = (0.2, 1.3)
_WINDOWS = (0.12, 0.6)  # shares of the frame's width; a smaller part would be all blur
_CANDIDATES = 4
# Registered images have a blank border, and a view that turns towards it spreads out.
_BORDER, _SPREAD = 0.02, 1.3
_MEAN_GREY, _MOST_GAIN = 110, 2.5
_CLEAR_OF_THE_FLOOR = 0.08


def close_view(
    frame: Frame, size: tuple[int, int], depth_stride: int, rng: np.random.Generator
) -> Frame | None:
    """None if the camera is low already, or the part that was drawn has no depth."""
    source = frame.camera
    columns, rows = (rng.uniform(0.1, 0.9, (_CANDIDATES, 2)) * source.size).astype(int).T
    depths = frame.depth[rows, columns]
    if (frame.mount and frame.mount.height < HAND_HELD_HEIGHT) or not depths.all():
        return None
    aim = int(depths.argmin())
    lens = Camera.from_fov(*size, rng.uniform(55, 85))
    distance = math.exp(rng.uniform(*np.log(_DISTANCES)))
    window = source.fx * max(size) / lens.fx * distance / depths[aim]
    window = float(np.clip(window, *np.multiply(_WINDOWS, min(source.size) * 4 / 3)))
    focal = source.fx * max(size) / window
    margin = _SPREAD * np.array(size) / 2 * source.fx / focal + _BORDER * np.array(source.size)
    u, v = np.clip((columns[aim], rows[aim]), margin, source.size - margin)
    turn = np.array([-math.atan((v - source.cy) / source.fy), math.atan((u - source.cx) / source.fx), 0.0])
    source_from_view = cv2.Rodrigues(turn)[0] @ np.diag([rng.choice([-1.0, 1.0]), 1.0, 1.0])
    view = reproject(frame, replace(lens, fx=focal, fy=focal), source_from_view, depth_stride)
    if focal < lens.fx or (view.depth > 0).mean() < 0.5:
        return None
    # A camera would set its exposure by what it sees now.
    image = cv2.convertScaleAbs(view.image, alpha=min(_MEAN_GREY / (view.image.mean() + 1), _MOST_GAIN))
    close = Frame(image, _from_nearer(view.depth, focal / lens.fx), lens, None)
    return replace(close, mount=_mount_under(view, close, rng))


def _from_nearer(depth: Array, zoom: float) -> Array:
    """The subject comes `zoom` times nearer, and keeps some of its relief. Planes stay planes."""
    is_known = depth > 0
    inverse = 1 / depth[is_known]
    subject, farthest = np.median(inverse), inverse.min()
    # Seen from nearer, a step in depth is a larger share of the distance. The background must stay finite.
    relief = min(math.sqrt(zoom), (subject - farthest / zoom) / max(subject - farthest, 1e-6))
    nearer = np.zeros_like(depth)
    nearer[is_known] = 1 / (zoom * (subject + relief * (inverse - subject)))
    return nearer


def _mount_under(view: Frame, close: Frame, rng: np.random.Generator) -> Mount | None:
    """A floor somewhere below all that the close-up shows. None if it shows the real floor."""
    if view.mount is None:
        return None
    size = view.depth.shape[::-1]
    if FloorPlane(view.camera.resized(*size), view.mount).heights(view.depth).min() < _CLEAR_OF_THE_FLOOR:
        return None
    lowest = float((FloorPlane(close.camera.resized(*size), view.mount).descent * close.depth).max())
    return replace(view.mount, height=max(lowest, 0.05) + math.exp(rng.uniform(math.log(0.03), 0)))
