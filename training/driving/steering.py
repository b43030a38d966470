"""Plain steering: a map from scans, the cheapest path across it, and a point ahead on that path to aim at."""

import math

import cv2
import numpy as np
from skimage.graph import route_through_array

from depth_estimation_ros.arrays import Array
from depth_estimation_ros.navigation.scan import Scan

from .robot import TOP_SPEED, TOP_TURN_RATE, Command, Pose

CELL = 0.05
_MAP_MARGIN = 3.5  # metres around the start and the goal
_RANGE = 2.2  # metres within which a scan marks and clears
# The path keeps the first of these gaps beside the body at almost any price, and the second where it can.
_LEAST_GAP, _WANTED_GAP = 0.07, 0.35
_COST_OF_TOUCHING, _COST_OF_NEARNESS = 300.0, 6.0
# From afar a gap looks narrower than it is. It is worth a look, until it has been seen from this near.
_CLOSE_LOOK, _COST_OF_TOUCHING_FROM_AFAR = 0.9, 3.0
_FROM_AFAR, _FROM_NEAR = 1, 2  # what a cell of the map holds, if it is not free
_DEAD_END_CELLS, _COST_OF_A_DEAD_END = 5, 15.0
# A lane of this many cells along the last path is this much cheaper, or two ways would take turns.
_LANE_CELLS, _LOYALTY = 16, 0.7
_AIM_AHEAD, _TURN_GAIN, _TURN_ON_THE_SPOT = 0.35, 1.8, 0.6
_LOOK_AHEAD_S = 0.8
_PATIENCE_S, _BACKING_SPEED, _BACKING_METRES = 1.5, 0.15, 0.3


class Steering:
    """It knows the robot's radius, and sees only scans, odometry and the signal to stop."""

    def __init__(self, radius: float, start: Array, goal: Array) -> None:
        self._radius = radius
        self.corner = np.minimum(start, goal) - _MAP_MARGIN
        columns, rows = self.cells(np.maximum(start, goal) + _MAP_MARGIN)
        self.occupied = np.zeros((rows, columns), np.uint8)
        self._dead_ends = np.zeros((rows, columns))
        self.path = np.zeros((0, 2))
        self._trail: list[Pose] = []  # where it has driven forward, and so may back
        self._retreat: list[Pose] = []
        self._last_headway, self._is_turning = 0.0, False

    def cells(self, points: Array) -> Array:
        """The columns and rows on the map."""
        return np.floor((points - self.corner) / CELL).astype(np.int32)

    def see(self, scan: Scan, origin: Pose) -> None:
        """As a costmap does: each known beam clears its way, and then marks its end."""
        is_known = ~np.isnan(scan.ranges)
        ranges, angles = scan.ranges[is_known], scan.angles[is_known]
        directions = np.stack([np.cos(angles), np.sin(angles)], 1)
        ends = self.cells(origin.to_outer(directions * np.minimum(ranges, _RANGE)[:, None]))
        rays = np.stack(np.broadcast_arrays(self.cells(origin.place), ends), 1)
        was_near = cv2.dilate(self.occupied, np.ones((3, 3))) == _FROM_NEAR
        cv2.polylines(self.occupied, list(rays), False, (0,))
        is_mark = (ranges < _RANGE) & (ends >= 0).all(1) & (ends < self.occupied.shape[::-1]).all(1)
        columns, rows = ends[is_mark].T
        is_near = (ranges[is_mark] < _CLOSE_LOOK) | was_near[rows, columns]
        self.occupied[rows, columns] = np.where(is_near, _FROM_NEAR, _FROM_AFAR)

    def command(self, time: float, pose: Pose, goal: Array, must_stop: bool) -> Command:
        gaps = self._gaps(_FROM_NEAR)
        if not self._is_turning:  # it looks at the way that it chose before it chooses again
            self._plan(gaps, pose, goal)
        if self._retreat:
            self._last_headway = time
            return self._back_away(pose)
        aim = self.path[min(round(_AIM_AHEAD / CELL), len(self.path) - 1)]
        forward, left = pose.to_inner(aim)
        bearing = math.atan2(left, forward)
        turn_rate = float(np.clip(_TURN_GAIN * bearing, -TOP_TURN_RATE, TOP_TURN_RATE))
        self._is_turning = abs(bearing) > _TURN_ON_THE_SPOT
        if self._is_turning:
            return Command(0, turn_rate)
        speed = TOP_SPEED * (1 - 0.7 * abs(bearing) / _TURN_ON_THE_SPOT)
        for slower in () if must_stop else (speed, speed / 3):
            if self._is_free(gaps, pose, Command(slower, turn_rate)):
                self._last_headway = time
                self._trail.append(pose)
                return Command(slower, turn_rate)
        if time - self._last_headway > _PATIENCE_S:
            cv2.circle(self._dead_ends, self.cells(aim).tolist(), _DEAD_END_CELLS, (_COST_OF_A_DEAD_END,), -1)
            self._begin_retreat(pose)
        return Command(0, turn_rate)

    def _plan(self, gaps: Array, pose: Pose, goal: Array) -> None:
        all_gaps = self._gaps(_FROM_AFAR)
        costs = 1 + self._dead_ends + _COST_OF_NEARNESS * _shortfall(all_gaps, _WANTED_GAP)
        costs += _COST_OF_TOUCHING_FROM_AFAR * _shortfall(all_gaps, _LEAST_GAP)
        costs += _COST_OF_TOUCHING * _shortfall(gaps, _LEAST_GAP)
        lane = cv2.polylines(np.ones_like(costs), [self.cells(self.path)], False, (_LOYALTY,), _LANE_CELLS)
        cells = route_through_array(lane * costs, self._on_map(pose.place), self._on_map(goal))[0]
        self.path = (np.array(cells)[:, ::-1] + 0.5) * CELL + self.corner

    def _is_free(self, gaps: Array, pose: Pose, command: Command) -> bool:
        """A robot that is too near something already may still move away from it."""
        times = np.linspace(0, _LOOK_AHEAD_S, 5)
        arc = np.array([pose.moved(command.speed * t, command.turn_rate * t).place for t in times])
        ahead = gaps[self._on_map(arc)]
        return bool(ahead.min() >= min(_LEAST_GAP, ahead[0]))

    def _begin_retreat(self, pose: Pose) -> None:
        """Backing along its own trail is safe, and shows the camera what is in its blind zone."""
        while self._trail:
            self._retreat.append(self._trail.pop())
            if math.dist(self._retreat[-1].place, pose.place) > _BACKING_METRES:
                break

    def _back_away(self, pose: Pose) -> Command:
        forward, left = pose.to_inner(self._retreat[0].place)
        if math.hypot(forward, left) < 2 * CELL:
            self._retreat.pop(0)
        bearing = math.atan2(-left, -forward)
        turn_rate = float(np.clip(_TURN_GAIN * bearing, -TOP_TURN_RATE, TOP_TURN_RATE))
        return Command(-_BACKING_SPEED * (abs(bearing) < _TURN_ON_THE_SPOT), turn_rate)

    def _gaps(self, least_mark: int) -> Array:
        """For each cell, the room that a robot there has beside its body."""
        is_free = (self.occupied < least_mark).view(np.uint8)
        return cv2.distanceTransform(is_free, cv2.DIST_L2, 5) * CELL - self._radius

    def _on_map(self, points: Array) -> tuple[Array, Array]:
        columns, rows = self.cells(points).clip(0, np.array(self.occupied.shape[::-1]) - 1).T
        return rows, columns


def _shortfall(gaps: Array, wanted: float) -> Array:
    shortfall: Array = (1 - gaps / wanted).clip(min=0) ** 2
    return shortfall
