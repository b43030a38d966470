"""Plain boards, drawn into a frame: most stand on its floor, and some lie on it.

A network draws its worst rims around plain things before a much farther background. Rooms have few such
outlines, and a sensor blurs those that they have, so these boards give the loss exact ones to learn from.
"""

import math
from dataclasses import replace
from typing import NamedTuple

import cv2
import numpy as np

from depth_estimation_ros.arrays import DepthMap
from depth_estimation_ros.correction.floor import FIRM_DESCENT
from depth_estimation_ros.geometry.floor_plane import FloorPlane
from depth_estimation_ros.recordings.datasets import Frame

from .planes import floor_labels, plane_on_depth_grid

_MOST_BOARDS = 3
_LYING_SHARE = 0.3  # without these, any flat colour on the floor would pass for an obstacle
_WIDTHS, _LENGTHS = (0.02, 0.7), (0.12, 0.8)  # shares of the board's range
_MOST_TURN = math.radians(60)
_DEPTH_NOISE = 1.03  # so that a rough floor does not hide a board
_SAMPLES_ACROSS_A_PIXEL = 2


class _Board(NamedTuple):
    """A rectangle with one edge on the floor. Its middle there is `forward` and `left` of the camera."""

    forward: float
    left: float
    heading: float  # the direction, along the floor, at right angles to that edge
    width: float
    length: float
    is_lying: bool

    def depth_before(self, scene: DepthMap, plane: FloorPlane) -> DepthMap:
        """The board's depth where it hides the scene, and 0 elsewhere."""
        cos, sin = math.cos(self.heading), math.sin(self.heading)
        approach, distance = cos * plane.forward + sin * plane.left, cos * self.forward + sin * self.left
        depth = plane.depth if self.is_lying else distance / np.maximum(approach, 1e-6)
        across = cos * (depth * plane.left - self.left) - sin * (depth * plane.forward - self.forward)
        along = depth * approach - distance if self.is_lying else plane.heights(depth)
        is_hit = (np.abs(across) < self.width / 2) & (along > 0) & (along < self.length)
        scene = cv2.resize(scene, plane.camera.size, interpolation=cv2.INTER_NEAREST_EXACT)
        return depth * (is_hit & ((depth < _DEPTH_NOISE * scene) | (scene == 0)))


def with_boards(frame: Frame, rng: np.random.Generator) -> Frame:
    """The frame itself, if it shows no floor."""
    if frame.mount is None:
        return frame
    camera = frame.camera
    coarse = plane_on_depth_grid(frame, frame.mount)
    fine = FloorPlane(camera.resized(*(_SAMPLES_ACROSS_A_PIXEL * side for side in camera.size)), frame.mount)
    is_floor = (floor_labels(frame, frame.mount) == 1) & (coarse.descent > FIRM_DESCENT)
    if not is_floor.any():
        return frame
    feet = np.column_stack([(coarse.depth * axis)[is_floor] for axis in (coarse.forward, coarse.left)])
    image, depth = frame.image.astype(np.float32), frame.depth
    for forward, left in rng.choice(feet, rng.integers(1, _MOST_BOARDS + 1)).tolist():
        board = _board_at(forward, left, rng)
        shown = (board.depth_before(depth, fine) > 0).astype(np.float32)
        cover = cv2.resize(shown, camera.size, interpolation=cv2.INTER_AREA)
        colour = rng.uniform(10, 220) + rng.random() * rng.uniform(-90, 90, 3)
        image += (colour.clip(0, 255) - image) * cover[..., None]
        own_depth = board.depth_before(depth, coarse)
        depth = np.where(own_depth > 0, own_depth, depth).astype(np.float32)
    return replace(frame, image=image.round().astype(np.uint8), depth=depth)


def _board_at(forward: float, left: float, rng: np.random.Generator) -> _Board:
    is_lying = rng.random() < _LYING_SHARE
    turn = rng.uniform(-math.pi, math.pi) if is_lying else rng.triangular(-_MOST_TURN, 0, _MOST_TURN)
    # Squaring makes poles and strips of tape about as common as wide boards.
    width = _WIDTHS[0] + (_WIDTHS[1] - _WIDTHS[0]) * rng.random() ** 2
    distance = math.hypot(forward, left)
    length = rng.uniform(*_LENGTHS) * distance
    return _Board(forward, left, math.atan2(left, forward) + turn, width * distance, length, is_lying)
