"""Obstacle memory through the estimator, with a network that answers exact depth."""

import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from depth_estimation_ros import Camera, DepthEstimator, Mount
from depth_estimation_ros.errors import BlindFrameError
from depth_estimation_ros.geometry.odometer import Odometer
from depth_estimation_ros.geometry.rigid import Rigid
from depth_estimation_ros.inference.network import NetworkOutput
from depth_estimation_ros.navigation.memory import MAX_REMEMBERED, MAX_TRAVEL, MAX_TRAVEL_CLOSE_BY

CAMERA = Camera.from_fov(160, 120, 70)
PICTURE = np.dstack([60 + 120 * ((np.indices((120, 160)) // 8).sum(0) % 2)] * 3).astype(np.uint8)
HIGH, LOW = Mount(0.6, 0.2), Mount(0.2)
# Boxes, as their lowest and highest corners.
LOW_BOX = ((2, -0.15, 0), (2.2, 0.15, 0.12))
TABLE_TOP = ((2, -0.6, 0.68), (2.8, 0.6, 0.72))


def pose_at(x, y=0.0, yaw=0.0, mount=HIGH):
    turn = Rigid.from_quaternion((0, 0, math.sin(yaw / 2), math.cos(yaw / 2)), (x, y, mount.height))
    return Rigid(turn.rotation @ mount.floor_from_optical, turn.translation).matrix


def exact_view(pose, boxes, edge):
    """Depth and floor of a round hall, whose floor drops by 0.4 m where x passes `edge`."""
    rays, origin = np.dstack([CAMERA.along(axis) for axis in pose[:3, :3]]) + 1e-9, pose[:3, 3]
    to_floor = origin[2] / np.maximum(-rays[..., 2], 1e-4)
    floor = (origin[0] + to_floor * rays[..., 0] < edge) & (to_floor < 8)
    depth = np.minimum(np.where(floor, to_floor, to_floor * (1 + 0.4 / origin[2])), 8)
    for corners in boxes:
        crossings = (np.array(corners)[:, None, None] - origin) / rays
        enters, leaves = crossings.min(0).max(-1), crossings.max(0).min(-1)
        hit = (enters > 0) & (enters < leaves) & (enters < depth)
        depth, floor = np.where(hit, enters, depth), floor & ~hit
    return depth.astype(np.float32), floor.astype(np.float32)


@pytest.fixture(scope="module")
def exact_estimator():
    estimator = DepthEstimator()
    estimator.network = lambda *_: estimator.answer
    estimator._mount_verdict = lambda *_: estimator.state.mount_monitor._verdict
    return estimator


class Robot:
    def __init__(self, estimator, mount=HIGH, hertz=10):
        estimator.reset()
        self.estimator, self.mount, self.period, self.stamp = estimator, mount, 1 / hertz, 100.0

    def look(self, x, y=0.0, yaw=0.0, boxes=(), edge=np.inf, picture=PICTURE, **reported):
        pose = pose_at(x, y, yaw, self.mount)
        depth, floor = exact_view(pose, boxes, edge)
        self.estimator.answer = NetworkOutput(CAMERA, depth, None, floor, 10.0, 0.0)
        self.stamp += self.period
        given = {"stamp": self.stamp, "pose": pose} | reported
        self.frame = self.estimator.estimate(picture, CAMERA, self.mount, **given)
        return self.frame.obstacles

    def drive(self, start, end, **scene):
        return [self.look(x, **scene) for x in np.linspace(start, end, round(abs(end - start) / 0.05) + 1)][
            -1
        ]


def reading(obstacles, bearing=0.0):
    scan = obstacles.scan
    return scan.ranges[np.abs(scan.angles - bearing).argmin()]


def near_marks(obstacles, mount, within=1.0):
    points = obstacles.marking @ mount.floor_from_optical.T + (0, 0, mount.height)
    return points[np.hypot(*points[:, :2].T) < within]


@pytest.mark.parametrize(
    ("mount", "scene", "heights"),
    [
        (HIGH, {"boxes": [LOW_BOX]}, (0.04, 0.14)),
        (Mount(0.4), {"boxes": [TABLE_TOP]}, (0.66, 0.74)),
        (HIGH, {"edge": 2.0}, (-0.02, 0.02)),
    ],
    ids=["below", "above", "drop-off"],
)
def test_what_leaves_the_picture_stays_in_the_scan_and_the_cloud(exact_estimator, mount, scene, heights):
    robot = Robot(exact_estimator, mount)
    obstacles = robot.drive(0, 1.7, **scene)
    assert reading(obstacles) == pytest.approx(0.3, abs=0.04)
    marks = near_marks(obstacles, mount, 0.4)
    assert heights[0] < marks[:, 2].min() <= marks[:, 2].max() < heights[1]
    assert reading(robot.frame.with_settings(cloud_decimation=4).obstacles) == reading(obstacles)
    assert not reading(Robot(exact_estimator, mount).look(1.7, **scene)) < 0.4


def test_without_a_pose_each_picture_stands_alone(exact_estimator):
    obstacles = Robot(exact_estimator).drive(0, 1.7, boxes=[LOW_BOX], pose=None)
    assert len(near_marks(obstacles, HIGH)) == 0
    assert np.ptp(obstacles.scan.angles) < math.pi / 2


@settings(max_examples=8)
@given(st.floats(0.15, 0.8), st.floats(-3.1, 3.1), st.floats(-50, 50))
def test_a_turn_leaves_an_obstacle_where_it_is(exact_estimator, height, turn, y):
    robot, box = Robot(exact_estimator, Mount(height, 0.3)), ((1.2, y - 0.15, 0), (1.4, y + 0.15, 0.5))
    for yaw in (0, *np.linspace(0, turn, 17)):
        obstacles = robot.look(0, y, yaw, [box])
    assert reading(obstacles, -turn) == pytest.approx(1.2, abs=0.05)
    behind = np.abs((obstacles.scan.angles + turn) % math.tau - math.pi) < 1
    assert not (obstacles.scan.ranges[behind] < 3).any()
    assert np.isnan(reading(obstacles, math.copysign(1.6, turn)))


def test_a_robot_that_waits_does_not_forget_though_its_pose_jitters(exact_estimator):
    robot, rng = Robot(exact_estimator), np.random.default_rng(0)
    robot.drive(0, 1.7, boxes=[LOW_BOX])
    robot.period = 0.9
    for _ in range(250):
        obstacles = robot.look(1.7 + rng.uniform(-0.02, 0.02), rng.uniform(-0.01, 0.01), boxes=[LOW_BOX])
    assert reading(obstacles) == pytest.approx(0.3, abs=0.06)


def test_blank_pictures_and_a_missing_pose_lose_nothing(exact_estimator):
    robot = Robot(exact_estimator)
    robot.drive(0, 1.7, boxes=[LOW_BOX])
    assert reading(robot.look(1.7, pose=None)) == pytest.approx(0.3, abs=0.04)
    for _ in range(20):
        with pytest.raises(BlindFrameError):
            robot.look(1.7, picture=0 * PICTURE)
    assert reading(robot.look(1.7)) == pytest.approx(0.3, abs=0.04)


def test_one_frames_phantom_is_not_remembered(exact_estimator):
    robot = Robot(exact_estimator)
    robot.drive(0, 1.25)
    assert reading(robot.look(1.3, boxes=[LOW_BOX])) < 0.8
    assert len(near_marks(robot.look(1.35), HIGH)) == len(near_marks(robot.drive(1.4, 1.8), HIGH)) == 0


@pytest.mark.parametrize("hertz", [5, 30])
def test_a_box_that_is_taken_away_goes_once_its_place_is_seen(exact_estimator, hertz):
    robot, box = Robot(exact_estimator, LOW, hertz), ((2, -0.2, 0), (2.3, 0.2, 0.3))
    robot.drive(0, 1.58, boxes=[box])
    assert reading(robot.look(1.58)) == pytest.approx(0.42, abs=0.04)  # one miss is not enough
    for _ in range(hertz):
        obstacles = robot.look(1.58)
    assert len(near_marks(obstacles, LOW)) == 0


def test_a_wall_that_reads_too_far_once_its_foot_is_out_of_sight_stays(exact_estimator):
    robot, wall = Robot(exact_estimator), np.array(((2, -3, 0), (2.1, 3, 2)))
    robot.drive(0, 1.3, boxes=[wall])
    obstacles = robot.drive(1.35, 1.7, boxes=[wall + np.array([0.25, 0, 0])])
    assert reading(obstacles) == pytest.approx(0.3, abs=0.04)


def test_a_drop_off_stays_when_the_lower_floor_is_taken_for_the_floor(exact_estimator):
    robot = Robot(exact_estimator, LOW)
    robot.drive(0, 1.5, edge=2.0)
    for _ in range(20):
        obstacles = robot.look(1.52)
    assert reading(obstacles) == pytest.approx(0.48, abs=0.04)


def test_a_picture_that_is_not_trusted_clears_nothing(exact_estimator):
    robot = Robot(exact_estimator, LOW)
    robot.drive(0, 1.58, boxes=[LOW_BOX])
    for _ in range(20):
        obstacles = robot.look(1.58, picture=PICTURE // 9)
    assert robot.frame.why_blind
    assert reading(obstacles) == pytest.approx(0.42, abs=0.04)


@pytest.mark.parametrize(
    "fault",
    [{"pose": pose_at(1.2)}, {"pose": pose_at(1.7, yaw=1)}, {"stamp": 50.0}, {"stamp": 200.0}],
    ids=["place", "heading", "time goes back", "time leaps"],
)
def test_a_jump_plants_nothing(exact_estimator, fault):
    robot = Robot(exact_estimator)
    robot.drive(0, 1.7, boxes=[LOW_BOX])
    assert len(near_marks(robot.look(1.7, boxes=[LOW_BOX], **fault), HIGH, 3)) == 0


@pytest.mark.parametrize(("aside", "travel"), [(0, MAX_TRAVEL_CLOSE_BY), (1.3, MAX_TRAVEL)])
def test_travel_makes_it_doubt_what_it_has_not_seen_again(exact_estimator, aside, travel):
    robot = Robot(exact_estimator)
    robot.drive(-1, 1.7, y=-aside, boxes=[LOW_BOX])
    readings = []
    for _ in range(math.ceil(travel / 0.4) + 1):
        robot.drive(1.7, 1.9, y=-aside)
        readings.append(reading(robot.drive(1.9, 1.7, y=-aside), math.atan2(aside, 0.3)))
    assert max(readings[: len(readings) // 2]) < aside + 0.4
    assert not readings[-1] < 3


def test_memory_is_bounded_and_keeps_the_nearest(exact_estimator):
    robot = Robot(exact_estimator, Mount(0.8, 0.5))
    for yaw in np.arange(0, 14, 0.1):  # on an island, with a drop-off all round
        obstacles = robot.look(0, yaw=yaw, edge=-9 if yaw else 9, boxes=[((-0.9, -0.9, -1), (0.9, 0.9, 0))])
    assert len(exact_estimator.state.memory._traces) == MAX_REMEMBERED
    assert len(obstacles.marking) <= 10_000
    assert obstacles.scan.ranges.max() < 1.35


@given(st.floats(0.02, 0.2), st.floats(0, 1.5), st.floats(-2, 2))
def test_no_drive_is_taken_for_a_jump(period, speed, turn_rate):
    odometer, x, y, yaw = Odometer(), 0.0, 0.0, 0.0
    for frame in range(40):
        assert not odometer.advance(frame * period, pose_at(x, y, yaw))
        share = min(frame * period, 1) * period * (frame < 30)  # it speeds up, and then stops dead
        x, y, yaw = (
            x + share * speed * math.cos(yaw),
            y + share * speed * math.sin(yaw),
            yaw + share * turn_rate,
        )
    assert odometer.advance(40 * period, pose_at(x + 0.6, y, yaw))
