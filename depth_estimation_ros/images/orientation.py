"""Phones store a picture as the sensor read it, and note beside it how to turn it for viewing."""

import numpy as np

from ..arrays import Array
from ..geometry.calibration import Calibration

AS_STORED = 1
# By EXIF's numbers: whether to swap rows with columns, and then the directions of the rows and the columns.
_TURNS = {
    1: (False, 1, 1),
    2: (False, 1, -1),
    3: (False, -1, -1),
    4: (False, -1, 1),
    5: (True, 1, 1),
    6: (True, 1, -1),
    7: (True, -1, -1),
    8: (True, -1, 1),
}


def upright(pixels: Array, orientation: int) -> Array:
    """The picture as people see it. Viewers ignore an unknown orientation, and so does this."""
    swap, down, across = _TURNS.get(orientation, _TURNS[AS_STORED])
    return np.ascontiguousarray((pixels.swapaxes(0, 1) if swap else pixels)[::down, ::across])


def as_stored(pixels: Array, orientation: int) -> Array:
    """The inverse of `upright`."""
    return upright(pixels, {6: 8, 8: 6}.get(orientation, orientation))


def orientation_of_matrix(a: int, b: int, c: int, d: int) -> int:
    """For a video, whose matrix shows the stored point (x, y) at (a x + c y, b x + d y)."""
    swap = abs(b) > abs(a)
    down, across = (b, c) if swap else (d, a)
    turn = (swap, -1 if down < 0 else 1, -1 if across < 0 else 1)
    return next(orientation for orientation, known in _TURNS.items() if known == turn)


def oriented(pixels: Array, orientation: int, calibration: Calibration | None) -> Array:
    """Upright, unless a calibration describes the stored picture: its K holds for the sensor's own rows.

    A calibration that is portrait where the stored picture is landscape was made from upright pictures.
    """
    if calibration:
        width, height = (
            calibration.roi[2:] if all(calibration.roi[2:]) else (calibration.width, calibration.height)
        )
        is_crosswise = (width - height) * (pixels.shape[1] - pixels.shape[0]) < 0
        if not (is_crosswise and orientation > 4):
            return pixels
    return upright(pixels, orientation)
