"""A plain rug that the network sees as floor from afar, and as something else from close by."""

from dataclasses import replace

import numpy as np
import pytest
from exact_scenes import surfaces_of
from hypothesis import given, settings
from hypothesis import strategies as st
from moving_scenes import COARSE, MOUNT, pose_at

from depth_estimation_ros.correction.floor_memory import FloorMemory
from depth_estimation_ros.correction.surfaces import MotionFit
from depth_estimation_ros.geometry.floor_plane import FloorPlane
from depth_estimation_ros.geometry.rigid import Rigid
from depth_estimation_ros.observation import Observation
from depth_estimation_ros.settings import Settings

PLANE = FloorPlane(COARSE, MOUNT)
RUG, CLOSE_BY = (120, 60, 60), 1.0


def on_floor(x, near=1.4, far=2.4, half_width=0.6):
    """The pixels of a rectangle, from a camera at `x`."""
    ahead, left = x + PLANE.depth * PLANE.forward, PLANE.depth * PLANE.left
    return (ahead > near) & (ahead < far) & (np.abs(left) < half_width)


def view(x, doubted=False, height=0.15, probability=0.3, colour=RUG, exposure=1.0):
    picture = (exposure * np.where(on_floor(x)[..., None], colour, 180)).astype(np.uint8)
    floor = (PLANE.descent > 0.05) & ~np.array(doubted)
    depth = np.minimum(PLANE.depth, 8) * np.float32(np.where(doubted, 1 - height / MOUNT.height, 1))
    probabilities = np.float32(np.where(doubted, probability, floor))
    return surfaces_of(depth, COARSE, MOUNT, probabilities, 0.2, floor), picture


def recalled(last, places=(0, 0.1, 0.2, 0.3), anchors=None, fixed_from_room=None, travel=0.0):
    memory, fixed_from_room = FloorMemory(), np.eye(4) if fixed_from_room is None else fixed_from_room
    steps = [*((x, view(x), x) for x in places), (CLOSE_BY, last, CLOSE_BY + travel)]
    for index, (x, (surfaces, picture), metres) in enumerate(steps):
        observation = Observation(picture, COARSE, MOUNT, anchors, 0.2 * index, fixed_from_room @ pose_at(x))
        memory.learn(surfaces, observation, picture, metres)
    return memory.recall(surfaces, observation, picture, Settings())


WHOLE = on_floor(CLOSE_BY)


@settings(max_examples=15)
@given(st.floats(0.06, 0.3), st.floats(0.7, 1.3), st.integers(0, 999))
def test_a_rug_stays_floor_at_any_exposure_and_in_any_fixed_frame(height, exposure, seed):
    rng = np.random.default_rng(seed)
    elsewhere = Rigid.from_quaternion(tuple(rng.normal(size=4)), tuple(rng.normal(0, 100, 3))).matrix
    surfaces = recalled(view(CLOSE_BY, WHOLE, height, exposure=exposure), fixed_from_room=elsewhere)
    assert surfaces.floor[WHOLE].all()
    assert np.allclose(PLANE.heights(surfaces.depth)[WHOLE], 0, atol=1e-4)


@pytest.mark.parametrize(
    ("seen", "history"),
    [
        pytest.param({"colour": (60, 120, 60)}, {}, id="something else has been put there"),
        pytest.param({"probability": 0.01}, {}, id="the network is sure"),
        pytest.param({"height": -0.2}, {}, id="a drop-off"),
        pytest.param({"doubted": on_floor(CLOSE_BY, 1.9, 2.1, 0.08)}, {}, id="a small thing"),
        pytest.param({}, {"places": ()}, id="never seen before"),
        pytest.param({}, {"places": (0,)}, id="seen only once"),
        pytest.param({}, {"travel": 20}, id="odometry has drifted since"),
    ],
)
def test_any_other_hazard_stays(seen, history):
    last = view(CLOSE_BY, **{"doubted": WHOLE} | seen)
    assert recalled(last, **history) is last[0]


@pytest.mark.parametrize("source", ["lidar", "motion"])
def test_what_true_ranges_find_above_the_floor_stays(source):
    surfaces, picture = view(CLOSE_BY, WHOLE)
    line = np.zeros_like(WHOLE)
    line[90, 60:100] = True
    points = np.column_stack([(COARSE.along(axis) * surfaces.depth)[line] for axis in np.eye(3)])
    if source == "motion":
        surfaces = replace(surfaces, motion_fit=MotionFit(raised_points=points))
    result = recalled((surfaces, picture), anchors=points if source == "lidar" else None)
    assert not result.floor[line].any()
    assert result.floor[105:, 60:100].all()
