"""The mount's measurement, from exact pairs of views."""

import math
from dataclasses import replace

import numpy as np
import pytest
from exact_scenes import surfaces_of
from hypothesis import given, settings
from hypothesis import strategies as st

from depth_estimation_ros import Camera, Mount
from depth_estimation_ros.correction.mount_refinement import MountRefiner
from depth_estimation_ros.correction.stereo.two_views import TwoViews
from depth_estimation_ros.correction.surfaces import MotionFit
from depth_estimation_ros.geometry.rigid import Rigid
from depth_estimation_ros.observation import Observation

CAMERA, TRUE = Camera.from_fov(64, 48, 70), Mount(0.4, 0.2, 0.01)
IMAGE, EVERYWHERE = np.zeros((48, 64, 3), np.uint8), np.ones((48, 64), np.float32)
PIXELS = np.stack(np.meshgrid(np.arange(5.0, 60, 9), np.arange(28.0, 46, 4)), -1).reshape(-1, 2)


def off_by(pitch=0.0, roll=0.0, height=1.0):
    return Mount(height * TRUE.height, TRUE.pitch + math.radians(pitch), TRUE.roll + math.radians(roll))


def drive(refiner, mount, surface=TRUE, frames=60, step=0.05, heading=(1, 0, 0), pose_mount=None):
    """`surface` is the plane in view, as a mount above it. Returns the last refined observation."""
    rays = np.column_stack([(PIXELS - (CAMERA.cx, CAMERA.cy)) / CAMERA.fx, np.ones(len(PIXELS))])
    steps = [Rigid(np.eye(3), 0.1 * np.array(heading) @ each.floor_from_optical) for each in (TRUE, mount)]
    for frame in range(frames):
        pose = Rigid((pose_mount or mount).floor_from_optical, np.array([step * frame, 0, 0.4])).matrix
        observation = refiner.refined(Observation(IMAGE, CAMERA, mount, None, frame / 10, pose))
        depth = surface.height / (rays @ surface.down)
        pair = TwoViews(CAMERA, (frame / 10, frame / 10), PIXELS, PIXELS, depth, *steps, np.eye(6), 0.1)
        surfaces = surfaces_of(EVERYWHERE, CAMERA, observation.mount, EVERYWHERE)
        refiner.learn(replace(surfaces, motion_fit=MotionFit(two_views=pair)), step * frame)
    return observation


def degrees_off(mount):
    return math.degrees(max(abs(mount.pitch - TRUE.pitch), abs(mount.roll - TRUE.roll)))


@settings(max_examples=15)
@given(st.floats(-5, 5), st.floats(-5, 5), st.floats(0.85, 1.15), st.sampled_from([1, -1]))
def test_a_tilt_is_corrected_and_a_height_is_only_reported(pitch, roll, height, direction):
    refiner, mount = MountRefiner(), off_by(pitch, roll, height)
    observation = drive(refiner, mount, heading=(direction, 0, 0))
    assert degrees_off(observation.mount) <= 0.4 + 1e-6
    assert observation.mount.height == mount.height
    assert refiner.measured == pytest.approx((TRUE.height, TRUE.pitch, TRUE.roll), abs=1e-3)
    assert -observation.pose[2, :3] == pytest.approx(observation.mount.down)


def test_a_pose_that_is_true_already_stays():
    observation = drive(MountRefiner(), off_by(3), pose_mount=TRUE)
    assert -observation.pose[2, :3] == pytest.approx(TRUE.down)


@pytest.mark.parametrize(
    "case",
    [
        {"surface": off_by(5, height=1.2)},
        {"surface": off_by(0, 3, height=0.5)},
        {"surface": off_by(3), "heading": (0.7, 0, 0.7)},
        {"surface": off_by(0, 3), "step": 0.0},
    ],
    ids=["ramp", "table", "lift", "standing"],
)
def test_a_true_mount_is_not_fooled(case):
    refiner = MountRefiner()
    assert drive(refiner, TRUE, **case).mount == TRUE
    assert refiner.measured.height is None


def test_the_correction_is_bounded_and_ends_when_the_user_mends_the_mount():
    refiner = MountRefiner()
    assert degrees_off(drive(refiner, off_by(9)).mount) == pytest.approx(3, abs=0.01)
    assert drive(refiner, TRUE, frames=1).mount == TRUE
