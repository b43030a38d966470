"""`calibrate`, and the mount's correction in a replay, on a bag of the simulated robot."""

import importlib.util
import itertools
import json
import math
import os

import numpy as np
import pytest
from bag_writing import CAMERA, header, tf, write_bag
from support import run

from depth_estimation_ros import DepthEstimator, Mount
from depth_estimation_ros.geometry.rigid import Rigid
from depth_estimation_ros.observation import Observation
from depth_estimation_ros.recordings.bags.writing import MESSAGES
from depth_estimation_ros.settings import Settings
from depth_estimation_ros.tools.estimator_pool import EstimatorPool
from depth_estimation_training.driving.course import Course
from depth_estimation_training.driving.robot import Base, Command, Pose, Robot
from depth_estimation_training.driving.world import World
from depth_estimation_training.scenes.catalogue import Catalogue
from depth_estimation_training.scenes.furnishing import Furnisher
from depth_estimation_training.scenes.layout import Layout, Rect, Slab
from depth_estimation_training.scenes.palette import Palette
from depth_estimation_training.scenes.rooms import build_room

pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(
        not os.environ.get("CI") and not importlib.util.find_spec("embreex"), reason="needs embreex"
    ),
]
ROBOT = Robot(mount=Mount(0.4, 0.15), rocking=0.005)
GIVEN = Mount(0.43, 0.15 + math.radians(3), math.radians(-2))


@pytest.fixture(scope="module")
def observations():
    """A turn each way, and then 3 m along a free lane, with the mount given wrongly."""
    rng, catalogue = np.random.default_rng(3), Catalogue(None, True)
    layout = Layout(Rect(0, 0, 6, 4), taken=[Slab(Rect(0.5, 1.6, 4.5, 2.4), 2)])
    ceiling = build_room(rng, layout)
    Furnisher(rng, catalogue, layout).furnish(1)
    base = Base(ROBOT, Pose(1, 2, 0))
    world = World(rng, Course(layout, ceiling, base.pose, np.array([4, 2])), Palette(catalogue, [], True))
    frames = []
    for command in [Command(0, 0.5)] * 8 + [Command(0, -0.5)] * 8 + [Command(0.35, 0)] * 42:
        pose = Robot(mount=GIVEN).viewpoint(base.odometry).pose
        frames.append(
            Observation(world.picture(base.viewpoint)[0], ROBOT.camera, GIVEN, None, base.time, pose)
        )
        base.drive(command, 0.2)
    return frames


def bag_of(path, observations, has_info=True, has_odometry=True):
    on_robot = Rigid.optical_from_floor(GIVEN).inverse()

    def messages(each):
        links = [("base_footprint", CAMERA, on_robot)]
        links += [
            ("odom", "base_footprint", Rigid.from_matrix(each.pose).after(on_robot.inverse()))
        ] * has_odometry
        info = (
            {"/camera/camera_info": MESSAGES.camera_info(each.camera, header(each.stamp))} if has_info else {}
        )
        image = MESSAGES.image(each.image, "rgb8", header(each.stamp))
        return {"/tf": tf(each.stamp, *links), "/camera/image_raw": image, **info}

    return write_bag(path / "drive", [(each.stamp, messages(each)) for each in observations])


def test_it_measures_the_mount_and_an_unknown_lens(observations, tmp_path):
    figures = json.loads(
        run("calibrate", bag_of(tmp_path, observations, False), "--fov", 55, "--json").stdout
    )
    assert figures["focal_length_pixels"] == pytest.approx(ROBOT.camera.fx, rel=0.03)
    assert figures["mount_height"] == pytest.approx(0.4, rel=0.03)
    assert (figures["mount_pitch"], figures["mount_roll"]) == pytest.approx((0.15, 0), abs=math.radians(0.5))


@pytest.mark.parametrize(
    ("frames", "bag", "message"),
    [
        (np.s_[:4], {}, "Drive at least 4 m"),
        (np.s_[20:24], {"has_info": False}, "turning slowly"),
        (np.s_[:4], {"has_odometry": False}, "no pose"),
    ],
)
def test_a_bag_that_cannot_tell_says_what_to_record(observations, tmp_path, frames, bag, message):
    result = run("calibrate", bag_of(tmp_path, observations[frames], **bag))
    assert result.exit_code == 1
    assert message in result.output


def test_a_replay_corrects_the_mount_as_the_robot_did(observations, monkeypatch):
    live, pool = DepthEstimator(threads=1), EstimatorPool(Settings(threads=1), 1)
    predictions, predict = [], pool._predict
    monkeypatch.setattr(pool, "_predict", lambda observation: predictions.append(1) or predict(observation))
    # Each frame's network runs before the frame ahead of it is corrected, as in a busy node.
    begun = itertools.chain(map(pool.begin, observations[16:]), [None])
    for observation, (finish, _) in zip(observations[16:], itertools.pairwise(begun), strict=True):
        frame, replayed = live.estimate_next(observation), finish()
    assert frame.mount.pitch == pytest.approx(0.15, abs=math.radians(0.5))
    assert replayed.mount == frame.mount
    assert np.array_equal(replayed.obstacles.marking, frame.obstacles.marking)
    # Only the steps of the correction, a quarter of a degree each, cost a second run.
    assert len(predictions) < len(observations[16:]) + 16
