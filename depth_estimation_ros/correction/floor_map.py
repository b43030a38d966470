"""A map from above of the floor around the camera: where pictures have surely shown it, and its colour."""

import math

import cv2
import numpy as np

from ..arrays import Array, Mask
from ..geometry.floor_plane import FloorPlane
from ..geometry.rigid import Rigid

# Metres. Farther away, an obstacle that is just tall enough spans under two of the network's pixels.
REACH = 2.5
_CELL = 0.05
_SIZE = (2 * round(REACH / _CELL) + 1,) * 2
# A cell gains a second of support for each that it is seen for, up to a limit, and loses support as odometry
# drifts. One frame counts for too little by itself, however slow the camera is.
_LEAST_SUPPORT_S, _MOST_SUPPORT_S, _MOST_STEP_S = 0.3, 1.0, 0.2
_SUPPORT_LOST_PER_METRE = 0.05
_LEAST_CELLS_FOR_EXPOSURE = 30
_BLACK_LEVEL = 5  # added to colours before they are divided, so that noise in the dark counts for little


class FloorMap:
    """It moves with the camera by whole cells, so that it never blurs."""

    def __init__(self) -> None:
        self._cells: Array = np.zeros((*_SIZE, 4), np.float32)  # red, green, blue and support
        self._level_from_fixed: Rigid | None = None  # into a frame whose z is up, as the pose's need not be
        self._corner = np.zeros(2)  # in cells
        self._odometer_metres = 0.0

    def add(
        self,
        plane: FloorPlane,
        pose: Array,
        picture: Array,
        floor: Mask,
        seconds: float,
        odometer_metres: float,
    ) -> None:
        """`picture` is float32 RGB at the plane's size, and stands for this many seconds."""
        corner = np.rint(self._level_from_floor(plane, pose).translation[:2] / _CELL) - _SIZE[0] // 2
        shift = np.column_stack([np.eye(2), self._corner - corner])
        self._cells = cv2.warpAffine(self._cells, shift, _SIZE, flags=cv2.INTER_NEAREST)
        self._corner = corner
        seen = cv2.warpPerspective(
            cv2.merge([picture, floor.astype(np.float32)]),
            self._pixels_from_cells(plane, pose),
            _SIZE,
            flags=cv2.INTER_NEAREST | cv2.WARP_INVERSE_MAP,
        )
        cells: Array = self._cells
        colours, support, is_seen = cells[..., :3], cells[..., 3], seen[..., 3] > 0
        new, old = seen[is_seen], cells[is_seen]
        again = old[:, 3] > 0
        if again.sum() >= _LEAST_CELLS_FOR_EXPOSURE:  # follow the camera's exposure and white balance
            colours *= np.median((new[again, :3] + _BLACK_LEVEL) / (old[again, :3] + _BLACK_LEVEL), axis=0)
        colours[is_seen] = new[:, :3]
        support += min(seconds, _MOST_STEP_S) * seen[..., 3]
        support -= _SUPPORT_LOST_PER_METRE * (odometer_metres - self._odometer_metres) * ~is_seen
        support.clip(0, _MOST_SUPPORT_S, out=support)
        self._odometer_metres = odometer_metres

    def seen_from(self, plane: FloorPlane, pose: Array) -> tuple[Array, Mask]:
        """The picture that the remembered floor would give, and its pixels that are known."""
        seen = cv2.warpPerspective(
            self._cells, self._pixels_from_cells(plane, pose), plane.camera.size, flags=cv2.INTER_NEAREST
        )
        return seen[..., :3], (seen[..., 3] >= _LEAST_SUPPORT_S) & in_reach(plane)

    def _level_from_floor(self, plane: FloorPlane, pose: Array) -> Rigid:
        fixed_from_floor = Rigid.from_matrix(pose).after(Rigid.optical_from_floor(plane.mount))
        self._level_from_fixed = self._level_from_fixed or fixed_from_floor.inverse()
        return self._level_from_fixed.after(fixed_from_floor)

    def _pixels_from_cells(self, plane: FloorPlane, pose: Array) -> Array:
        """A homography."""
        rotation, place = self._level_from_floor(plane, pose)
        yaw, (x, y) = math.atan2(rotation[1, 0], rotation[0, 0]), place[:2] / _CELL - self._corner
        cos, sin = math.cos(yaw) / _CELL, math.sin(yaw) / _CELL
        cells_from_floor = np.array([[cos, -sin, x], [sin, cos, y], [0, 0, 1]])
        optical_from_floor = Rigid.optical_from_floor(plane.mount).matrix[:3, [0, 1, 3]]
        homography: Array = plane.camera.matrix @ optical_from_floor @ np.linalg.inv(cells_from_floor)
        return homography


def in_reach(plane: FloorPlane) -> Mask:
    return plane.depth * plane.outward < REACH
