"""Keeps obstacles and drop-offs that have left the picture, by the camera's pose.

The newest picture speaks for every place that it shows well. Memory speaks for the rest.
"""

import math
from typing import NamedTuple

import cv2
import numpy as np

from ..arrays import Array, DepthMap, Mask, Points
from ..geometry.floor_plane import FloorPlane
from ..geometry.rigid import Rigid

REACH = 3.0  # metres from the camera, along the floor
MAX_TRAVEL = 5.0  # metres since a point was seen, after which odometry no longer knows where it is
# What is close by is kept for longer. A robot that shuffles beside a low thing never gets to see it again.
MAX_TRAVEL_CLOSE_BY = 3 * MAX_TRAVEL
MAX_REMEMBERED = 3000
SPACING = 0.03  # metres between remembered points
_LOWEST_PART = 0.15  # metres
_BLOCK = 2  # pictures are read in squares of this many pixels
# A point has as many seconds of support as it was seen for, up to a limit. It loses them again while its
# place is seen to be free. One frame counts for no more than a share of them, however slow the camera is.
_MAX_SUPPORT_S, _MAX_STEP_S = 0.6, 0.15
# Within this range, a point that is losing its support still marks: the network may only have missed it.
_HELD_WITHIN = 1.0
_HIDDEN_RATIO = 0.8  # what reads nearer than this share of a point's depth stands in front of it
# A drop-off marks on the floor's plane. No picture overrules one within this many times the blind zone.
_ON_THE_PLANE, _BRINK = 0.025, 1.7
# Sightings are of one thing if they are neighbours on a grid of bearing and log range.
_BEARINGS, _RANGE_STEP, _LEAST_RANGE = 180, 0.08, 0.05
_GRID = (math.ceil(math.log(REACH / _LEAST_RANGE) / _RANGE_STEP) + 1, _BEARINGS + 1)
_NEIGHBOURS = np.ones((5, 3), np.uint8)
_NONE = np.float32(-1e6)
_MAX_POSE_GAP_S = 0.5

# `is_grounded` says that the floor showed in front of the point, which is what makes its range reliable.
_TRACE = np.dtype(
    [("position", float, 3), ("support", np.float32), ("seen_at", float), ("is_grounded", bool)]
)


class View(NamedTuple):
    """What one picture tells memory. Maps have the network's resolution."""

    plane: FloorPlane
    depth: DepthMap  # as it marks
    hazards: Mask
    trusted: Mask  # the pixels that may show free space
    grounded: Mask  # the pixels in beams whose nearest floor shows
    floor_begins: Array  # for each pixel, the range at which its beam's floor enters the picture


class ObstacleMemory:
    def __init__(self) -> None:
        self._traces = np.zeros(0, _TRACE)
        self._stamp = -math.inf
        self._recalled = np.zeros((0, 3), np.float32)

    def update(self, view: View, pose: Array, stamp: float, odometer_metres: float) -> Points:
        """Take in a picture. Returns what it no longer shows, in its optical frame."""
        step = min(stamp - self._stamp, _MAX_STEP_S)
        fixed_from_optical = Rigid(pose[:3, :3], pose[:3, 3])
        was = _Places.of(fixed_from_optical.inverse().apply(self._traces["position"]), view.plane)
        allowed_travel = np.where(was.ranges < _HELD_WITHIN, MAX_TRAVEL_CLOSE_BY, MAX_TRAVEL)
        is_fresh = self._traces["seen_at"] > odometer_metres - allowed_travel
        old, was = self._traces[is_fresh], was.only(is_fresh)
        now, is_grounded = _sightings(view)

        new = np.zeros(len(now.points), _TRACE)
        new["position"], new["seen_at"] = fixed_from_optical.apply(now.points), odometer_metres
        new["is_grounded"] = is_grounded
        # A first sighting has no support, and is dropped unless the next picture shows it too.
        new["support"] = (was.most_near(now, old["support"]) + step).clip(0, _MAX_SUPPORT_S)

        is_shown = _is_shown(view, was, old["is_grounded"])
        is_replaced = is_shown & (now.most_near(was, new["support"]) >= 0)
        old["support"] -= step * is_shown
        is_kept = (old["support"] > 1e-4) & ~is_replaced & (was.ranges < REACH)
        is_recalled = is_kept & (~is_shown | (was.ranges < _HELD_WITHIN))

        ranges = np.concatenate([now.ranges, was.ranges[is_kept]])
        self._traces = _thinned(np.concatenate([new, old[is_kept]]), ranges)
        self._stamp, self._recalled = stamp, was.points[is_recalled].astype(np.float32)
        return self._recalled

    def hold(self, stamp: float) -> Points | None:
        """For a frame that lacks its pose: the last answer, while the robot cannot have gone far."""
        return self._recalled if stamp - self._stamp <= _MAX_POSE_GAP_S else None


class _Places(NamedTuple):
    """Points in the optical frame, and where they are above the floor."""

    points: Points
    ranges: Array
    heights: Array
    cells: Array  # on `_GRID`

    @classmethod
    def of(cls, points: Points, plane: FloorPlane) -> "_Places":
        forward, left, up = plane.mount.floor_from_optical @ points.T
        ranges = np.sqrt(forward * forward + left * left)
        rows = (np.log(ranges.clip(_LEAST_RANGE, REACH) / _LEAST_RANGE) / _RANGE_STEP).astype(int)
        columns = ((np.arctan2(left, forward) / math.tau + 0.5) * _BEARINGS).astype(int)
        return cls(points, ranges, up + plane.mount.height, rows * _GRID[1] + columns)

    def only(self, chosen: Mask) -> "_Places":
        return _Places(*(values[chosen] for values in self))

    def most_near(self, others: "_Places", values: Array) -> Array:
        """For each of `others`, the greatest value among its neighbours here. Hugely negative for none."""
        grid = np.full(_GRID, _NONE)
        np.maximum.at(grid.reshape(-1), self.cells, values.astype(np.float32))
        return cv2.dilate(grid, _NEIGHBOURS).ravel()[others.cells]


def _sightings(view: View) -> tuple[_Places, Mask]:
    """The picture's hazards that are worth keeping, and which of them are grounded."""
    centres = np.s_[_BLOCK // 2 :: _BLOCK, _BLOCK // 2 :: _BLOCK]
    marks = np.where(view.hazards & view.trusted, view.depth, np.float32(np.inf))
    depth = cv2.erode(marks, np.ones((_BLOCK, _BLOCK), np.uint8))[centres]
    is_near = depth * view.plane.outward[centres] < REACH
    rows, columns = (_BLOCK * index + _BLOCK // 2 for index in np.nonzero(is_near))
    x, y = view.plane.camera.rays
    rays = np.stack([x[0, columns], y[rows, 0], np.ones(len(rows), np.float32)], 1)
    places = _Places.of(rays * depth[is_near, None], view.plane)
    # The lowest part of a thing stands for all that is above it. The upper parts leave the picture while they
    # are still far away, and their larger error would narrow every doorway.
    is_lowest = places.heights < _LOWEST_PART - places.most_near(places, -places.heights)
    return places.only(is_lowest), view.grounded[rows, columns][is_lowest]


def _is_shown(view: View, places: _Places, is_grounded: Mask) -> Mask:
    """Which places the picture shows well enough to overrule what was seen there before."""
    camera, (x, y, z) = view.plane.camera, places.points.T
    columns, rows = camera.project(x, y, np.maximum(z, 1e-6))
    # Half a block of margin, since a point at the very edge may be the last of its object to show.
    inside = (np.abs(columns - camera.width / 2) < (camera.width - _BLOCK) / 2) & (z > 0)
    inside &= np.abs(rows - camera.height / 2) < (camera.height - _BLOCK) / 2
    at = (rows[inside].astype(int), columns[inside].astype(int))
    share_of_blind_zone = places.ranges[inside] / view.floor_begins[at]
    # A thing whose foot is below the picture reads too far. Only floor in its place shows that it is gone.
    is_footless = (share_of_blind_zone < 1) & ~view.grounded[at]
    # With little of the upper floor in the picture, a network takes the lower floor for the robot's own.
    is_at_brink = (share_of_blind_zone < _BRINK) & (places.heights[inside] < _ON_THE_PLANE)
    is_misread = is_grounded[inside] & (is_footless | is_at_brink)
    inside[inside] = view.trusted[at] & (view.depth[at] > _HIDDEN_RATIO * z[inside]) & ~is_misread
    return inside


def _thinned(traces: Array, ranges: Array) -> Array:
    """One trace for each small box of space, the best supported, and the nearest if there are too many."""
    order = np.argsort(-traces["support"], kind="stable")
    boxes = np.floor(traces["position"][order] / SPACING).astype(np.int64) & 0xFFFFF
    chosen = order[np.unique(boxes @ (1, 1 << 20, 1 << 40), return_index=True)[1]]
    if len(chosen) > MAX_REMEMBERED:
        chosen = chosen[np.argsort(ranges[chosen])[:MAX_REMEMBERED]]
    return traces[chosen]
