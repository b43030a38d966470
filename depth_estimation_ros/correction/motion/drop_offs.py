"""Finds a lower floor that the network takes for the robot's own, and keeps a map of where it is.

A reflection, a repeating pattern and slipping wheels can each make floor measure too low. Only at a drop-off
does the true floor end along a wide edge, with one lower level from there on, time after time.
"""

import math
from dataclasses import replace
from typing import NamedTuple

import cv2
import numpy as np

from ...arrays import Array, Mask
from ...geometry.floor_plane import FloorPlane
from ...geometry.rigid import Rigid
from ...settings import Settings
from ..floor_grid import FloorGrid, in_reach
from ..stereo.level_sweep import LEVELS, LevelSweep, sweep_levels
from ..stereo.view import View
from ..surfaces import Surfaces

# The robot's own floor may measure at any level above the first, as odometry and the mount err.
# A lower floor must be under the second to be told from it.
_LOWEST_OWN, _HIGHEST_LOWER = 0.9, 0.85
# A level explains a cell if it costs under these shares of its rival's cost, and of the cell's contrast.
_OF_RIVAL, _OF_CONTRAST = 0.5, 0.8
_OF_UNMOVED = 0.8  # a warp smooths noise, and so costs a little less than none even where nothing has moved
# A cell is judged if this share of it reads as ground, and lies this far below the horizon.
_GROUND_SHARE, _LEAST_DESCENT = 0.7, 0.02
# In a column of cells: how many must show the lower floor, and how many of them one higher cell cancels.
_LOWER_CELLS, _CANCELLED = 3, 4
# The floor must show in this many of the cells that lie this near in front of the edge.
_FLOOR_CELLS, _IN_FRONT = 2, 9
_EDGE_REACH = 2.2  # metres
# An edge is this many metres and cells long, or else fills this share of the picture's width. This many
# cells in all show the lower floor past it.
_LEAST_METRES, _LEAST_COLUMNS, _MOST_WIDTH, _LEAST_CELLS = 0.4, 6, 0.6, 30
_CELL_METRES = 0.04
_SPACING = 0.03  # metres between measurements. Closer ones would only repeat each other's errors
# A place marks from this many votes. It loses one whenever it measures as floor, and as odometry drifts.
_MARKING_VOTES, _MOST_VOTES, _VOTES_LOST_PER_METRE = 1.5, 4.0, 0.25


class _Verdict(NamedTuple):
    """Masks are of a sweep's cells."""

    level: int  # the lower floor's, in `LEVELS`
    is_lower: Mask
    is_floor: Mask


class DropOffCheck:
    def __init__(self) -> None:
        self._grid = FloorGrid(_CELL_METRES, channels=2)  # votes, and the level
        self._level: int | None = None  # of the last measurement's lower floor
        self._place = np.zeros(3)  # of the camera then
        self._has_votes = False

    def learn(
        self, surfaces: Surfaces, usable: Mask, view: View, earlier: View, step: Rigid, settings: Settings
    ) -> None:
        """`step` is in metres, and leads from the present view into the earlier one."""
        plane, travel = surfaces.plane, np.linalg.norm(view.pose.translation - self._place)
        if plane is None or not surfaces.is_scaled or travel < _SPACING:
            return
        is_low = plane.heights(surfaces.depth) < settings.obstacle_min_height
        sweep = sweep_levels(view, earlier, step, plane.mount)
        is_ground = sweep.cells_of(is_low & usable & (plane.descent > _LEAST_DESCENT)) > _GROUND_SHARE
        level, is_lower, is_floor = _judge(
            sweep, is_ground, settings.cliff_depth, math.hypot(*step.translation)
        )
        is_found = bool(is_lower.any())
        # A false match changes its level with the length of the step.
        is_steady = self._level is not None and abs(level - self._level) <= 1
        self._level, self._place = level if is_found else None, view.pose.translation
        if not (is_found or self._has_votes):
            return
        self._grid.follow(sweep.plane, sweep.pose)
        gains = np.where(is_lower, np.float32(1 if is_steady else 0.5), -is_floor.astype(np.float32))
        seen = self._grid.from_above(gains * in_reach(sweep.plane), sweep.plane, sweep.pose)
        votes, levels = self._grid.cells[..., 0], self._grid.cells[..., 1]
        votes[:] = (votes + seen - _VOTES_LOST_PER_METRE * travel * (seen == 0)).clip(0, _MOST_VOTES)
        levels[seen > 0] = LEVELS[level]
        self._has_votes = bool(votes.any())

    def apply(self, surfaces: Surfaces, view: View, settings: Settings) -> Surfaces:
        """It only ever adds hazards. The marks stay while the camera stands still."""
        plane = surfaces.plane
        if plane is None or not self._has_votes:
            return surfaces
        votes, levels = cv2.split(self._grid.seen_from(plane, view.pose.matrix))
        heights = plane.heights(surfaces.depth)
        is_lower = (votes >= _MARKING_VOTES) & in_reach(plane)
        is_lower &= (heights < settings.obstacle_min_height) & (heights >= -settings.cliff_depth)
        if not is_lower.any():
            return surfaces
        probability = surfaces.floor_probability
        return replace(
            surfaces,
            depth=np.divide(plane.depth, levels, out=surfaces.depth.copy(), where=is_lower),
            floor=surfaces.floor & ~is_lower,
            floor_probability=None if probability is None else probability * ~is_lower,
        )


def _judge(sweep: LevelSweep, is_ground: Mask, cliff_depth: float, step_metres: float) -> _Verdict:
    costs, height = sweep.costs, sweep.plane.mount.height

    def explains(cost: Array, rival: Array) -> Mask:
        return is_ground & (cost < _OF_RIVAL * rival) & (cost < _OF_CONTRAST * sweep.contrast)

    own = costs[LEVELS > _LOWEST_OWN].min(0)
    highest = min(_HIGHEST_LOWER, height / (height + cliff_depth))
    first = min(int(np.count_nonzero(highest <= LEVELS)), len(LEVELS) - 1)
    # Dirt on the lens has no parallax, and would pass for a floor far below.
    may_be_lower = explains(costs, own) & (costs < _OF_UNMOVED * sweep.unmoved)
    level = first + int(may_be_lower[first:].sum((1, 2)).argmax())
    is_higher = explains(costs[: level - 1].min(0), costs[level - 1 : level + 2].min(0))
    is_lower, is_floor = may_be_lower[level], explains(own, costs[level])
    # Just past the edge lies a strip that the earlier view could not see, and that no level explains.
    is_past_edge = _past_edge(sweep.plane, is_lower, is_higher, is_floor, step_metres * (1 - LEVELS[level]))
    return _Verdict(level, is_past_edge & is_ground, explains(own, costs[first:].min(0)))


def _past_edge(
    plane: FloorPlane, is_lower: Mask, is_higher: Mask, is_floor: Mask, unseen_metres: float
) -> Mask:
    """Each column of cells is read from the horizon towards the robot, for where the lower floor ends."""
    ranges, scores = plane.ranges, np.cumsum(is_lower - _CANCELLED * is_higher, axis=0)
    edges, columns = scores.argmax(0), np.arange(scores.shape[1])
    nearer = np.arange(len(scores))[:, None] - edges
    floor_in_front = is_floor & (nearer > 0) & (nearer <= _IN_FRONT)
    has_edge = (scores.max(0) >= _LOWER_CELLS) & (floor_in_front.sum(0) >= _FLOOR_CELLS)
    has_edge &= ranges[edges, columns] < _EDGE_REACH

    runs = np.cumsum(~has_edge)  # neighbouring columns with an edge share a number
    counts = np.bincount(runs, has_edge)
    metres = np.bincount(runs, has_edge * plane.depth[edges, columns] / plane.camera.fx)
    is_long = ((metres >= _LEAST_METRES) & (counts >= _LEAST_COLUMNS)) | (counts >= _MOST_WIDTH * len(runs))
    is_long &= np.bincount(runs, has_edge * scores.max(0)) >= _LEAST_CELLS
    is_before_floor = np.cumsum(floor_in_front, axis=0) == 0
    may_be_lower = ranges >= ranges[(edges + 1).clip(max=len(ranges) - 1), columns] - unseen_metres
    return has_edge & is_long[runs] & is_before_floor & may_be_lower
