"""How a scan compares with what a depth sensor saw."""

from typing import NamedTuple

import numpy as np

from ...arrays import Array, Mask
from ...geometry.floor_plane import floor_plane
from ...geometry.mount import Mount
from ...navigation.scan import Scan
from ...recordings.datasets import Frame
from ...settings import Settings

OFF_FLOOR = 0.03
_TALL, _DEEP = 0.08, 0.15
OBSTACLE_REACH, _DROP_REACH = 2.5, 1.5
_TOO_NEAR, _TOO_FAR = 0.75, 1.25


def heights(truth: Frame, mount: Mount) -> Array:
    return floor_plane(truth.camera, mount).heights(truth.depth)


def near_pixels_found(depth: Array, truth: Array) -> Mask:
    """For each pixel that is truly within an obstacle's reach, whether it reads near enough to count."""
    return (depth <= _TOO_FAR * truth)[truth <= OBSTACLE_REACH]


class TrueRanges(NamedTuple):
    """What the sensor saw in each beam of a scan. Inf where it saw no such thing."""

    anything: Array
    off_floor: Array
    obstacle: Array
    drop_off: Array


def true_ranges(scan: Scan, truth: Frame, mount: Mount, settings: Settings) -> TrueRanges:
    seen = truth.depth > 0
    plane = floor_plane(truth.camera, mount)
    forward, left = plane.forward[seen], plane.left[seen]
    beams = np.rint((np.arctan2(left, forward) - scan.angle_min) / scan.angle_increment).astype(int)
    in_scan = (beams >= 0) & (beams < len(scan.ranges))
    height = heights(truth, mount)[seen]
    # Ground below the floor counts where its ray crosses the floor's plane.
    depth = np.where(height < 0, plane.depth[seen], truth.depth[seen])
    ranges = depth * np.hypot(forward, left)

    def nearest(chosen: Mask) -> Array:
        chosen = chosen & in_scan & (height <= settings.obstacle_max_height)
        least = np.full(len(scan.ranges), np.inf, ranges.dtype)
        np.minimum.at(least, beams[chosen], ranges[chosen])
        return least

    off_floor = (height > OFF_FLOOR) | (height < -settings.cliff_depth)
    return TrueRanges(*map(nearest, (in_scan, off_floor, height > _TALL, height <= -_DEEP)))


def beam_outcomes(scan: Scan, truth: Frame, mount: Mount, settings: Settings) -> dict[str, Mask]:
    """For each figure, one outcome for each beam that counts towards it."""
    true = true_ranges(scan, truth, mount, settings)
    phantom = scan.ranges < _TOO_NEAR * np.minimum(true.off_floor, OBSTACLE_REACH)
    has_obstacle = true.obstacle <= OBSTACLE_REACH
    return {
        "phantom_beams": phantom[np.isfinite(true.anything)],
        "obstacle_beams_found": (scan.ranges <= _TOO_FAR * true.obstacle)[has_obstacle],
        "obstacle_beams_unknown": np.isnan(scan.ranges)[has_obstacle],
        "drop_off_beams_found": (scan.ranges <= _TOO_FAR * true.drop_off)[true.drop_off <= _DROP_REACH],
    }
