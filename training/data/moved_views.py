"""Views of an RGB-D frame from a camera that has moved: real surfaces, from lower down and closer up.

Hand-held sets are recorded from chest height and a few metres away. Without these views, a network would
see a robot's viewpoint only in rendered pictures.
"""

import math
from dataclasses import replace

import cv2
import numpy as np

from depth_estimation_ros.arrays import Array
from depth_estimation_ros.geometry.camera import Camera
from depth_estimation_ros.geometry.floor_plane import FloorPlane
from depth_estimation_ros.geometry.mount import Mount
from depth_estimation_ros.geometry.projection import depth_points, nearness_image, pixel_rays
from depth_estimation_ros.recordings.datasets import Frame

_TRIES = 6
_MIN_SEEN_SHARE = 0.8
_NEAREST = 0.15
HAND_HELD_HEIGHT = 0.9
_GRID_STRIDE = 4
_BORDER = 0.02  # registered images have a blank border, which must not land in the middle of a view
_FLOOR_NOISE = 0.025
_LEG_CONTRAST = 18
_LEVEL = np.array([0.0, 1.0, 0.0])


def moved_view(
    frame: Frame, size: tuple[int, int], depth_stride: int, rng: np.random.Generator
) -> Frame | None:
    """A view from a random pose. None if the camera is already low, or no pose that was tried suits."""
    if frame.mount and frame.mount.height < HAND_HELD_HEIGHT:
        return None
    if frame.mount:
        frame = replace(frame, depth=_with_clean_floor(frame, frame.mount))
    points = _points(frame)
    if len(points) < 1000:
        return None
    down = frame.mount.down if frame.mount else _LEVEL
    for _ in range(_TRIES):
        focal = max(size) / 2 / math.tan(math.radians(rng.uniform(55, 90)) / 2)
        view = Camera(*size, focal, focal, (size[0] - 1) / 2, (size[1] - 1) / 2)
        position, source_from_view = _propose(points, frame.mount, down, rng)
        grid = view.resized(size[0] // _GRID_STRIDE, size[1] // _GRID_STRIDE)
        nearness = _splat((points - position.astype(np.float32)) @ source_from_view.astype(np.float32), grid)
        if nearness is None:
            continue
        image, depth = _resample(frame, view, position, source_from_view, nearness, depth_stride)
        if (depth > 0).mean() >= _MIN_SEEN_SHARE:
            mount = frame.mount and Mount.from_down(
                source_from_view.T @ down, frame.mount.height - float(position @ down)
            )
            return Frame(image, depth, view, mount)
    return None


def _with_clean_floor(frame: Frame, mount: Mount) -> Array:
    """The frame's depth, without two sensor errors on the floor that a low camera would magnify."""
    plane = FloorPlane(frame.camera, mount)
    heights, below_camera = plane.heights(frame.depth), frame.depth * plane.descent
    # Flatten the floor. A ripple of 2 cm is a tenth of a low camera's height, and contradicts its mount.
    ripple = heights * (2 - np.abs(heights) / _FLOOR_NOISE).clip(0, 1)
    depth = frame.depth * (1 + ripple / below_camera.clip(min=_FLOOR_NOISE))
    # Sensors give thin legs the depth of the floor behind them, so discard floor that stands out in colour.
    grey = cv2.cvtColor(frame.image, cv2.COLOR_RGB2GRAY)
    around = cv2.resize(cv2.medianBlur(grey[::4, ::4].copy(), 5), frame.camera.size)
    doubtful = (np.abs(heights) < 2 * _FLOOR_NOISE) & (cv2.absdiff(grey, around) > _LEG_CONTRAST)
    return np.where(doubtful, 0, depth).astype(np.float32)


def _points(frame: Frame) -> Array:
    camera = frame.camera.resized(240, round(240 * frame.camera.height / frame.camera.width))
    depth = cv2.resize(frame.depth, camera.size, interpolation=cv2.INTER_NEAREST_EXACT)
    return depth_points(depth, camera)


def _propose(
    points: Array, mount: Mount | None, down: Array, rng: np.random.Generator
) -> tuple[Array, Array]:
    """A position part of the way to something in view, and a level camera there that looks towards it."""
    aim = points[rng.integers(len(points))]
    position = aim * rng.uniform(0.3, 0.7)
    if mount:
        drop = float(position @ down)
        if rng.random() < 0.7:
            low = points[rng.integers(len(points), size=8)]
            aim = low[np.argmax(low @ down)]
            position = aim * rng.uniform(0.45, 0.75)
            drop = mount.height * (1 - rng.uniform(0.12, 0.6))
        position = position + down * (min(drop, 0.9 * mount.height) - position @ down)
    ahead = aim - position
    ahead = ahead / np.linalg.norm(ahead) + rng.normal(0, 0.05, 3)
    # Turning towards the frame's middle keeps the view within what the frame saw.
    ahead += rng.uniform(0, 1) * np.array([-ahead[0], 0, 1]) * (not mount or 0.6)
    ahead /= np.linalg.norm(ahead)
    right = np.cross(down + rng.normal(0, 0.03, 3), ahead)
    right /= np.linalg.norm(right)
    return position, np.stack([right, np.cross(ahead, right), ahead], 1)


def _splat(points: Array, grid: Camera) -> Array | None:
    """The inverse depth of the nearest point in each cell, with the gaps bridged."""
    cells = nearness_image(points, grid, _NEAREST)
    cells = np.where(cells > 0, cells, cv2.morphologyEx(cells, cv2.MORPH_CLOSE, np.ones((3, 3), np.uint8)))
    seen = (cells > 0).astype(np.float32)
    if seen.mean() < _MIN_SEEN_SHARE:
        return None
    bridged = cv2.GaussianBlur(cells, (0, 0), 3) / cv2.GaussianBlur(seen, (0, 0), 3).clip(min=1e-20)
    return cv2.medianBlur(np.where(cells > 0, cells, bridged).clip(min=0.01), 3)


def _resample(
    frame: Frame, view: Camera, position: Array, source_from_view: Array, nearness: Array, depth_stride: int
) -> tuple[Array, Array]:
    """The view's image and depth. Both come from the same source pixel, so that their edges agree."""
    extent = np.array(frame.camera.size, np.float32)

    def lookup(camera: Camera) -> tuple[Array, Array]:
        """Each pixel's ray in the source camera, with z = 1, and its rough depth in the new view."""
        rough = cv2.resize(nearness, camera.size)
        rays = pixel_rays(camera) @ source_from_view.T.astype(np.float32) + rough[..., None] * np.float32(
            position
        )
        return rays / rays[..., 2:].clip(min=1e-3), 1 / rough

    def sample(picture: Array, rays: Array, interpolation: int) -> tuple[Array, Array]:
        x, y = rays[..., 0], rays[..., 1]
        at = np.stack(frame.camera.project(x, y, np.ones_like(x)), -1).astype(np.float32, copy=False)
        within = at.clip(_BORDER * extent, (1 - _BORDER) * extent)
        return cv2.remap(picture, within, None, interpolation), (within == at).all(-1)

    image = sample(frame.image, lookup(view)[0], cv2.INTER_CUBIC)[0]
    rays, rough = lookup(view.resized(view.width // depth_stride, view.height // depth_stride))
    source_depth, inside = sample(frame.depth, rays, cv2.INTER_NEAREST)
    depth = ((rays * source_depth[..., None] - position) @ source_from_view[:, 2]).astype(np.float32)
    # Where the two differ, the moved camera sees something that the frame did not.
    return image, depth * (inside & (source_depth > 0) & (np.abs(depth - rough) < 0.08 * rough))
