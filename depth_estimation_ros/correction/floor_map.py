"""A map from above of the floor around the camera: where pictures have surely shown it, and its colour."""

import cv2
import numpy as np

from ..arrays import Array, Mask
from ..geometry.floor_plane import FloorPlane
from .floor_grid import FloorGrid, in_reach

_CELL_METRES = 0.05
# A cell gains a second of support for each that it is seen for, up to a limit, and loses support as odometry
# drifts. One frame counts for too little by itself, however slow the camera is.
_LEAST_SUPPORT_S, _MOST_SUPPORT_S, _MOST_STEP_S = 0.3, 1.0, 0.2
_SUPPORT_LOST_PER_METRE = 0.05
_LEAST_CELLS_FOR_EXPOSURE = 30
_BLACK_LEVEL = 5  # added to colours before they are divided, so that noise in the dark counts for little


class FloorMap:
    def __init__(self) -> None:
        self._grid = FloorGrid(_CELL_METRES, channels=4)  # red, green, blue and support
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
        self._grid.follow(plane, pose)
        seen = self._grid.from_above(cv2.merge([picture, floor.astype(np.float32)]), plane, pose)
        cells = self._grid.cells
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
        seen = self._grid.seen_from(plane, pose)
        return seen[..., :3], (seen[..., 3] >= _LEAST_SUPPORT_S) & in_reach(plane)
