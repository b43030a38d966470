"""The simulated robot: its judge, its courses, its steering, and whole drives with the real estimator."""

import importlib.util
import json
import math
import os

import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support import run

from depth_estimation_ros import DepthEstimator
from depth_estimation_training.driving.approaches import Approach, free_way
from depth_estimation_training.driving.course import HAZARDS, Course, build_course, free_floor
from depth_estimation_training.driving.episode import Episode
from depth_estimation_training.driving.robot import Base, Command, Pose, Robot
from depth_estimation_training.driving.sensors import CameraSensor, TrueDepthSensor, lidar
from depth_estimation_training.driving.walker import Walker, figure
from depth_estimation_training.driving.world import World
from depth_estimation_training.scenes.catalogue import Catalogue
from depth_estimation_training.scenes.drops import build_pit
from depth_estimation_training.scenes.layout import Rect
from depth_estimation_training.scenes.mesh import block
from depth_estimation_training.scenes.palette import Palette

pytestmark = pytest.mark.skipif(
    not os.environ.get("CI") and not importlib.util.find_spec("embreex"), reason="needs the package embreex"
)
PROPS = Catalogue(None, True)
PALETTE = Palette(PROPS, [], True)
ROBOT = Robot(radius=0.2, height=0.5)


def world_with(*meshes, walker=None):
    """A floor whose pit begins at y = 4."""
    rng = np.random.default_rng(0)
    layout = build_pit(rng, Rect(0, 0, 6, 6), Rect(0, 4, 6, 5))
    layout.meshes += meshes
    return World(rng, Course(layout, 2.5, Pose(1, 1, 0), np.array([5.0, 1]), walker=walker), PALETTE)


@given(st.floats(-math.pi, math.pi), st.floats(0.06, 0.48), st.sampled_from([0.015, 0.3]))
def test_the_body_touches_thin_things_at_any_height_and_bearing(bearing, height, size):
    leg, top = block(0.015, 0.015, 0, height, "frame"), block(size, 0.3, height, height + 0.018, "top")
    for mesh, half_depth in ((leg, 0.0075), (top, size / 2)):
        world = world_with(mesh.moved(2, 2, yaw=bearing))
        near, clear = (Pose(2, 2, bearing).moved(half_depth + ROBOT.radius + gap) for gap in (-0.01, 0.01))
        assert world.touches(ROBOT, near)
        assert not world.touches(ROBOT, clear)


def test_it_rolls_over_rugs_passes_under_tables_and_falls_into_pits():
    world = world_with(block(1, 1, 0, 0.006, "rug").moved(2, 2), block(1, 1, 0.52, 0.55, "top").moved(2, 2))
    assert not world.touches(ROBOT, Pose(2, 2, 0))
    assert [world.falls(ROBOT, Pose(2, y, 0)) for y in (2, 3.8, 3.9)] == [False, False, True]


def test_a_scene_keeps_its_look_and_only_noise_differs():
    world, view = world_with(), ROBOT.viewpoint(Pose(2, 2, 1))
    first, second = (world.picture(view)[0].astype(int) for _ in range(2))
    assert 0 < np.abs(first - second).max() < 10


def test_the_walker_shows_where_it_is_and_never_walks_into_the_robot():
    rng = np.random.default_rng(0)
    walker = Walker(rng, figure(rng), 2.0, 5.0, 0.5)
    world, pose = world_with(walker=walker), Pose(2, 2, 0)
    places = []
    for _ in range(200):
        walker.walk(0.1, pose, ROBOT.radius)
        places.append(walker.place)
    assert places[-1][0] == 5.0  # it has given way
    walker.place = min(places, key=lambda place: place[0])
    assert 2.4 < walker.place[0] < 3.5
    assert np.nanmin(lidar(world, Base(ROBOT, pose)).scan.ranges) == pytest.approx(
        walker.place[0] - 2 - 0.17, abs=0.01
    )
    assert world.touches(ROBOT, Pose(walker.place[0] - 0.3, 2, 0))


def test_odometry_drifts_and_the_truth_does_not():
    base = Base(Robot(distance_error=0.02, veer=0.01), Pose(0, 0, 0))
    for _ in range(500):
        base.drive(Command(0.25, 0), 0.04)
    assert base.pose == pytest.approx((base.metres, 0, 0))
    assert math.hypot(*base.odometry.place) == pytest.approx(1.02 * base.metres, rel=1e-3)
    assert base.odometry.yaw == pytest.approx(0.01 * base.metres)


@settings(max_examples=18)
@given(st.integers(0, 2**32), st.sampled_from(HAZARDS))
def test_every_goal_is_far_and_needs_a_detour(seed, hazard):
    course = build_course(np.random.default_rng(seed), PROPS, hazard)
    assert math.dist(course.start.place, course.goal) >= 4
    columns, rows = (np.linspace(course.start.place, course.goal, 500) / 0.02).astype(int).T
    free = free_floor(course.layout, 0.02)[rows, columns]
    assert free[:30].all()
    assert not free.all()


@pytest.mark.slow
def test_true_depth_goes_round_a_pit_that_a_lidar_falls_into():
    endings = []
    for sensor_for in (TrueDepthSensor, lambda robot: lidar):
        episode = Episode(PROPS, PALETTE, 0, HAZARDS.index("drop-off"))
        assert list(episode.run(sensor_for(episode.robot)))
        endings.append(episode.outcome.ending)
    assert endings == ["goal", "fall"]


@pytest.mark.slow
def test_the_camera_drives_to_its_goal_and_is_filmed(tmp_path):
    video = tmp_path / "new folder" / "drive.MP4"
    figures = json.loads(run("drive", "--episodes", 1, "--held-out", "--json", "--video", video).stdout)
    counts = {name: figures[name] for name in ("episodes", "goals", "collisions", "falls", "stuck")}
    assert counts == {"episodes": 1, "goals": 1, "collisions": 0, "falls": 0, "stuck": 0}
    assert figures["metres"] > 4
    frames = cv2.VideoCapture(str(video)).get(cv2.CAP_PROP_FRAME_COUNT)
    assert frames == pytest.approx(5 * figures["seconds"], abs=3)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("--video", "drive.gif"), ".mp4"),
        (("--assets", "nowhere"), "furniture"),
        (("--episodes", 0), "range"),
    ],
)
def test_bad_options_are_explained(arguments, message):
    result = run("drive", "--episodes", 1, *arguments)
    assert result.exit_code
    assert message in result.output


def free_ways(kind, number):
    approach = Approach(PROPS, PALETTE, kind, 0, number)
    sensor = CameraSensor(DepthEstimator(threads=1), approach.robot)
    return [
        free_way(sensor(approach.world, approach.base).scan, approach.robot.radius) for _ in approach.run()
    ]


@pytest.mark.slow
def test_the_camera_finds_a_step_that_single_pictures_take_for_floor():
    assert 0.15 < free_ways("step", 6)[-1] < 0.35  # the edge is 0.29 m away


@pytest.mark.slow
def test_the_camera_crosses_a_rug_that_single_pictures_take_for_an_obstacle():
    # Single pictures block the way in each of the last ten frames. A lone frame's mark is not remembered.
    assert sum(way < 0.6 for way in free_ways("rug", 16)) <= 2


@pytest.mark.slow
def test_the_camera_finds_a_drop_off_that_single_pictures_take_for_flat_floor():
    assert 0.25 < free_ways("drop-off", 11)[-1] < 0.45  # the edge is 0.35 m away
