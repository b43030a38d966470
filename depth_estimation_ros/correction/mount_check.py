"""Checks the mount against the picture.

A network that is told the mount obeys it, so the check uses the depth that it gives without one. In a
room, most surfaces are level or upright and many straight lines are vertical, which shows where down is.
"""

import math
from dataclasses import dataclass

import cv2
import numpy as np

from ..arrays import Array, DepthMap, Pixels
from ..geometry.camera import Camera
from ..geometry.projection import surface_normals
from ..geometry.upright import turned_mount, upright_turns
from ..images.resizing import shrink
from .floor import MIN_FLOOR_SHARE
from .surfaces import Surfaces

_GRID_COLUMNS = 40
_FLAT = 0.97  # the length of the mean of neighbouring normals
_ONE_WALL = 0.93  # the same for all the normals of a picture
_NORMAL_ERROR, _LINE_ERROR = 0.13, 0.02  # radians
_LINE_PICTURE_WIDTH, _SHORTEST_LINE, _BLANK_RIM = 640, 1 / 30, 0.025
_UPRIGHT_WEIGHT = 0.5  # an upright surface fixes one angle of the two, and a level one both
# A wall seen head-on looks just like a floor seen from above, so a quarter turn cannot be told.
_MOST_TILT = math.radians(70)
_LINE_WEIGHT = 0.1  # of a line as long as the picture is wide, against a floor that fills the picture
_SEARCHED_PITCHES, _SEARCHED_ROLLS = np.radians(np.arange(-30, 91, 2)), np.radians(np.arange(-44, 45, 2))
_ALLOWED_PITCHES, _ALLOWED_ROLLS = np.radians([-4, -2, 0, 2, 4]), np.radians([-2, 0, 2])


@dataclass(frozen=True)
class MountCheck:
    """What the picture says of the mount."""

    tilt: float  # radians between the mount's down and the picture's
    height_ratio: float  # the height that the picture's familiar sizes suggest, over the mount's
    support: float  # how much of the picture agrees with the mount's down
    best_support: float  # and with the picture's own

    @property
    def disagrees(self) -> bool:
        """The mount is probably wrong."""
        return self._is_off(degrees=10, support_share=0.85, support_lost=0.03, heights=(0.55, 2.5))

    @property
    def contradicts(self) -> bool:
        """The mount is so plainly wrong that the robot must not drive by it."""
        return self._is_off(degrees=13, support_share=0.7, support_lost=0.06, heights=(0.45, 2.8))

    def __str__(self) -> str:
        return f"{self.height_ratio:.2f} times the mount's height, tilted {math.degrees(self.tilt):.0f} deg"

    def _is_off(
        self, degrees: float, support_share: float, support_lost: float, heights: tuple[float, float]
    ) -> bool:
        is_tilted = self.tilt > math.radians(degrees) and self.support < min(
            support_share * self.best_support, self.best_support - support_lost
        )
        return is_tilted or not heights[0] < self.height_ratio < heights[1]


def check_mount(color: Pixels, unaided: DepthMap, surfaces: Surfaces) -> MountCheck | None:
    """None if the picture cannot tell. `unaided` is its depth without the mount, at any size."""
    assert surfaces.plane
    mount = surfaces.plane.mount
    normals, share_each = _flat_normals(unaided, surfaces.camera)
    shows_floor = surfaces.floor.mean() > MIN_FLOOR_SHARE
    if not len(normals) or (not shows_floor and np.linalg.norm(normals.mean(0)) > _ONE_WALL):
        return None
    lines, middles, lengths = _straight_lines(color, surfaces.camera)

    def support(downs: Array) -> Array:
        level = (normals @ downs.T) ** 2
        by_surfaces = _bell(1 - level, _NORMAL_ERROR) + _UPRIGHT_WEIGHT * _bell(level, _NORMAL_ERROR)
        slant = (lines @ downs.T) ** 2 / np.maximum(1 - (middles @ downs.T) ** 2, 0.05)
        return share_each * by_surfaces.sum(0) + _LINE_WEIGHT * lengths @ _bell(slant, _LINE_ERROR)

    quarter_roll = mount.roll - turned_mount(mount, upright_turns(mount)).roll
    allowed = _downs(mount.pitch + _ALLOWED_PITCHES, mount.roll + _ALLOWED_ROLLS)
    searched = np.concatenate([allowed, _downs(_SEARCHED_PITCHES, quarter_roll + _SEARCHED_ROLLS)])
    searched = searched[searched @ mount.down > math.cos(_MOST_TILT)]
    supports = support(searched)
    tilt = math.acos(min(1.0, float(searched[supports.argmax()] @ mount.down)))
    height_ratio = float(np.median(cv2.resize(unaided, surfaces.camera.size) / surfaces.depth))
    return MountCheck(tilt, height_ratio, float(supports[: len(allowed)].max()), float(supports.max()))


def _bell(squares: Array, deviation: float) -> Array:
    return np.exp(np.maximum(squares / np.float32(-2 * deviation**2), -20))


def _downs(pitches: Array, rolls: Array) -> Array:
    pitch, roll = (angles.ravel() for angles in np.meshgrid(pitches, rolls))
    return np.stack([np.cos(pitch) * np.sin(roll), np.cos(pitch) * np.cos(roll), np.sin(pitch)], 1).astype(
        np.float32
    )


def _flat_normals(depth: DepthMap, camera: Camera) -> tuple[Array, float]:
    """The unit normals of the flat cells of a coarse grid, and each cell's share of the picture."""
    grid = camera.resized(_GRID_COLUMNS, max(3, round(_GRID_COLUMNS * camera.height / camera.width)))
    normals = surface_normals(cv2.resize(1 / depth, grid.size, interpolation=cv2.INTER_AREA), grid)
    is_flat = np.linalg.norm(cv2.blur(normals, (3, 3)), axis=-1) > _FLAT
    return normals[1:-1, 1:-1][is_flat[1:-1, 1:-1]], 1 / is_flat.size


def _straight_lines(color: Pixels, camera: Camera) -> tuple[Array, Array, Array]:
    """For each line: the normal of its plane through the lens, its middle's direction, and its length."""
    width = min(color.shape[1], _LINE_PICTURE_WIDTH)
    camera = camera.resized(width, round(width * color.shape[0] / color.shape[1]))
    found = cv2.createLineSegmentDetector().detect(
        shrink(cv2.cvtColor(color, cv2.COLOR_RGB2GRAY), camera.size)
    )[0]
    ends = np.empty((0, 2, 2), np.float32) if found is None else found.reshape(-1, 2, 2)
    lengths = np.linalg.norm(ends[:, 0] - ends[:, 1], axis=1) / width
    # The edge of a blank rim would pass for a vertical line.
    along_rim = (np.minimum(ends, camera.size - ends) < _BLANK_RIM * width).all(1).any(1)
    kept = (lengths > _SHORTEST_LINE) & ~along_rim
    rays = np.ones((kept.sum(), 2, 3), np.float32)
    rays[..., :2] = (ends[kept] - (camera.cx, camera.cy)) / (camera.fx, camera.fy)
    lines, middles = np.cross(rays[:, 0], rays[:, 1]), rays.sum(1)
    return _unit(lines), _unit(middles), lengths[kept]


def _unit(vectors: Array) -> Array:
    return vectors / np.linalg.norm(vectors, axis=-1, keepdims=True)
