"""The three sensors that the same steering can drive by."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from depth_estimation_ros.arrays import Pixels
from depth_estimation_ros.correction.surfaces import Surfaces
from depth_estimation_ros.depth_frame import DepthFrame
from depth_estimation_ros.errors import BlindFrameError
from depth_estimation_ros.estimator import DepthEstimator
from depth_estimation_ros.geometry.floor_plane import floor_plane
from depth_estimation_ros.navigation.evidence import Doubts
from depth_estimation_ros.navigation.health import Health, Sighting
from depth_estimation_ros.navigation.memory import ObstacleMemory
from depth_estimation_ros.navigation.obstacles import Obstacles
from depth_estimation_ros.navigation.scan import Scan
from depth_estimation_ros.settings import Settings
from depth_estimation_ros.settings.node import NodeSettings

from ..scenes.props import MAX_FLAT_THICKNESS
from ..scenes.vectors import column
from .robot import Base, Pose, Robot
from .world import World

_LIDAR_HEIGHT, _LIDAR_BEAMS, _RANGE = 0.17, 720, 10.0
_HEADROOM = 0.05
_CLOCK_START = 1000.0  # a stamp of zero would mean that there is none


@dataclass(frozen=True, eq=False)
class Reading:
    scan: Scan | None  # None if the frame failed
    origin: Pose  # of the scan, by odometry
    must_stop: bool = False
    # For people to look at. The steering gets neither.
    picture: Pixels | None = None
    frame: DepthFrame | None = None


Sensor = Callable[[World, Base], Reading]


def height_limit(robot: Robot) -> float:
    return robot.height + _HEADROOM


class CameraSensor:
    """The real estimator, given pictures, odometry, and the `robot` as its description has it."""

    def __init__(self, estimator: DepthEstimator, robot: Robot) -> None:
        estimator.reset()
        estimator.configure(obstacle_max_height=height_limit(robot))
        self._estimator, self._robot, self._now = estimator, robot, 0.0
        self._health = Health(lambda: self._now, lambda: self._now)

    def __call__(self, world: World, base: Base) -> Reading:
        robot, stamp = self._robot, _CLOCK_START + base.time
        picture, pose = world.picture(base.viewpoint)[0], robot.viewpoint(base.odometry).pose
        self._now = stamp + robot.latency
        try:
            frame = self._estimator.estimate(picture, robot.camera, robot.mount, stamp=stamp, pose=pose)
        except BlindFrameError:
            frame = None
        if frame:
            self._health.record(Sighting(picture, stamp, pose, partial(str, frame.why_blind)))
        scan = frame.obstacles.scan if frame and frame.mount else None
        must_stop = self._health.must_stop(NodeSettings.stale_after)
        return Reading(scan, base.odometry.moved(robot.camera_ahead), must_stop, picture, frame)


class TrueDepthSensor:
    """Exact depth and the exact tilt from the same camera, through the same obstacles and memory."""

    def __init__(self, robot: Robot) -> None:
        self._settings = Settings(obstacle_max_height=height_limit(robot))
        self._memory = ObstacleMemory()

    def __call__(self, world: World, base: Base) -> Reading:
        robot, viewpoint = base.robot, base.viewpoint
        depth, plane = world.depth(viewpoint), floor_plane(robot.camera, viewpoint.mount)
        floor, nothing = np.abs(plane.heights(depth)) < 2 * MAX_FLAT_THICKNESS, np.zeros(depth.shape, bool)
        surfaces = Surfaces(robot.camera, depth, None, None, floor, plane)
        seen = Obstacles(surfaces, nothing, Doubts(nothing), self._settings, _RANGE)
        pose = robot.viewpoint(base.odometry, base.tilt).pose
        obstacles = seen.with_remembered(self._memory.update(seen.view, pose, base.time, base.metres))
        return Reading(obstacles.scan, base.odometry.moved(robot.camera_ahead))


def lidar(world: World, base: Base) -> Reading:
    """Exact ranges all round, in one level plane."""
    scan = Scan(np.zeros(_LIDAR_BEAMS), -math.pi, math.tau / _LIDAR_BEAMS, _RANGE)
    angles, centre = scan.angles + base.pose.yaw, column([base.pose.x, base.pose.y, _LIDAR_HEIGHT])
    ranges = world.ranges(centre, np.stack([np.cos(angles), np.sin(angles), np.zeros_like(angles)]))
    return Reading(replace(scan, ranges=np.where(ranges < _RANGE, ranges, np.inf)), base.odometry)
