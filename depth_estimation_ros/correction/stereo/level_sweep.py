"""Tries whole level planes against two views: the floor, and floors below it.

A point needs an edge of its own to be matched. A plane moves all its pixels together, so even a faint grain
tells its level.
"""

from typing import NamedTuple

import cv2
import numpy as np

from ...arrays import Array
from ...geometry.floor_plane import FloorPlane
from ...geometry.mount import Mount
from ...geometry.rigid import Rigid
from ...geometry.upright import turned_camera, turned_mount, turned_picture, upright_turns
from .view import View

# A level is the camera's height above the floor over its height above that plane. It scales the parallax.
LEVELS = np.array([1.16, 1.08, *np.arange(1, 0.05, -0.07)])
# Across and down, in the view's pixels and in samples. A floor is seen aslant, so cells are wide and flat.
_CELL_PIXELS, _CELL_SAMPLES = (16, 4), (8, 4)
_GRAIN = (5, 9)  # samples. Slower changes of brightness are left out
_MOST_CONTRAST = 3.0  # grey levels. More is scaled down, so that no edge outvotes the grain near it
_AROUND = (3, 3)  # the cells that a cost is averaged over
_NOISE = 0.03  # added to every cost, so that on a blank surface no level seems to win


class LevelSweep(NamedTuple):
    """Maps of coarse cells of the upright picture, below its horizon."""

    plane: FloorPlane  # the floor, as those cells show it
    pose: Array  # of the upright camera
    turns: int
    rows_above: int  # of cells, which are left out
    costs: Array  # for each of `LEVELS`, the mean squared difference between the views
    contrast: Array  # what a level would cost if the earlier view were blank
    unmoved: Array  # the cost with no warp at all, which is low for what is fixed to the camera

    def cells_of(self, values: Array) -> Array:
        """The means of a map of the present view, whatever its size."""
        upright = turned_picture(values.astype(np.float32), self.turns)
        columns, rows = self.plane.camera.size
        whole = cv2.resize(upright, (columns, self.rows_above + rows), interpolation=cv2.INTER_AREA)
        return whole[self.rows_above :]


def sweep_levels(view: View, earlier: View, step: Rigid, mount: Mount) -> LevelSweep:
    """`step` is in metres, and leads from the present optical frame into the earlier one."""
    turns = upright_turns(mount)
    camera, upright = turned_camera(view.camera, turns), turned_mount(mount, turns)
    turn = Rigid(upright.floor_from_optical.T @ mount.floor_from_optical, np.zeros(3))
    rotation, shift = turn.after(step).after(turn.inverse())
    columns, rows = (max(side // cell, 1) for side, cell in zip(camera.size, _CELL_PIXELS, strict=True))
    coarse, (across, down) = camera.resized(columns, rows), _CELL_SAMPLES
    # One row to spare: OpenCV may warp a picture to nothing if its edge lies exactly on the horizon.
    above = max(int((coarse.along(upright.down) > 0).any(1).argmax()) - 1, 0)
    cells = coarse.cropped(0, above, columns, rows - above)
    whole = camera.resized(columns * across, rows * down)
    samples = cells.resized(columns * across, cells.height * down)
    now, past = (_grain(turned_picture(each.smooth, turns), whole.size) for each in (view, earlier))
    now = now[above * down :]

    def mean_squares(values: Array) -> Array:
        means = cv2.resize(values * values, cells.size, interpolation=cv2.INTER_AREA)
        return cv2.blur(means, _AROUND) + np.float32(_NOISE)

    to_rays = np.linalg.inv(samples.matrix)
    by_turn = whole.matrix @ rotation @ to_rays
    by_shift = whole.matrix @ np.outer(shift, upright.down / mount.height) @ to_rays
    warps = (
        # What the earlier view does not show must match nothing.
        cv2.warpPerspective(
            past,
            by_turn + level * by_shift,
            samples.size,
            flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP,
            borderValue=[2 * _MOST_CONTRAST],
        )
        for level in LEVELS
    )
    costs = np.array([mean_squares(now - warped) for warped in warps])
    pose = view.pose.after(turn.inverse()).matrix
    contrast, unmoved = mean_squares(now), mean_squares(now - past[above * down :])
    return LevelSweep(FloorPlane(cells, upright), pose, turns, above, costs, contrast, unmoved)


def _grain(grey: Array, size: tuple[int, int]) -> Array:
    small = cv2.resize(grey, size, interpolation=cv2.INTER_AREA)
    grain = small - cv2.blur(small, _GRAIN)
    return grain / np.sqrt(1 + cv2.blur(grain * grain, _GRAIN) / _MOST_CONTRAST**2)
