"""A grid of values that lies on the floor around the camera, and how pictures map onto it."""

import math

import cv2
import numpy as np

from ..arrays import Array, Mask
from ..geometry.floor_plane import FloorPlane
from ..geometry.rigid import Rigid

# Metres. Farther away, an obstacle that is just tall enough spans under two of the network's pixels.
REACH = 2.5


class FloorGrid:
    """It moves with the camera by whole cells, so that it never blurs. New cells hold zeros."""

    def __init__(self, cell_metres: float, channels: int) -> None:
        self._cell_metres = cell_metres
        self._size = (2 * round(REACH / cell_metres) + 1,) * 2
        self.cells: Array = np.zeros((*self._size, channels), np.float32)
        self._level_from_fixed: Rigid | None = None  # into a frame whose z is up, as the pose's need not be
        self._corner = np.zeros(2)  # in cells

    def follow(self, plane: FloorPlane, pose: Array) -> None:
        """Centres the grid under the camera."""
        place = self._level_from_floor(plane, pose).translation[:2]
        corner = np.rint(place / self._cell_metres) - self._size[0] // 2
        shift = np.column_stack([np.eye(2), self._corner - corner])
        self.cells = cv2.warpAffine(self.cells, shift, self._size, flags=cv2.INTER_NEAREST)
        self._corner = corner

    def from_above(self, picture: Array, plane: FloorPlane, pose: Array) -> Array:
        """What a picture of the plane's size shows at each cell."""
        homography = self._pixels_from_cells(plane, pose)
        return cv2.warpPerspective(
            picture, homography, self._size, flags=cv2.INTER_NEAREST | cv2.WARP_INVERSE_MAP
        )

    def seen_from(self, plane: FloorPlane, pose: Array) -> Array:
        """The cell that each pixel shows. It holds only for the pixels that are `in_reach`."""
        homography = self._pixels_from_cells(plane, pose)
        return cv2.warpPerspective(self.cells, homography, plane.camera.size, flags=cv2.INTER_NEAREST)

    def _level_from_floor(self, plane: FloorPlane, pose: Array) -> Rigid:
        fixed_from_floor = Rigid.from_matrix(pose).after(Rigid.optical_from_floor(plane.mount))
        self._level_from_fixed = self._level_from_fixed or fixed_from_floor.inverse()
        return self._level_from_fixed.after(fixed_from_floor)

    def _pixels_from_cells(self, plane: FloorPlane, pose: Array) -> Array:
        rotation, place = self._level_from_floor(plane, pose)
        yaw, (x, y) = math.atan2(rotation[1, 0], rotation[0, 0]), place[:2] / self._cell_metres - self._corner
        cos, sin = math.cos(yaw) / self._cell_metres, math.sin(yaw) / self._cell_metres
        cells_from_floor = np.array([[cos, -sin, x], [sin, cos, y], [0, 0, 1]])
        optical_from_floor = Rigid.optical_from_floor(plane.mount).matrix[:3, [0, 1, 3]]
        homography: Array = plane.camera.matrix @ optical_from_floor @ np.linalg.inv(cells_from_floor)
        return homography


def in_reach(plane: FloorPlane) -> Mask:
    return plane.ranges < REACH
