"""A lower floor that the network takes for the robot's own."""

import math

import cv2
import numpy as np
import pytest
from exact_scenes import surfaces_of
from hypothesis import example, given, settings
from hypothesis import strategies as st
from moving_scenes import (
    CAMERA,
    before_a_step,
    drive,
    floor_texture,
    play,
    pose_at,
    range_ahead,
    seen_from,
    stays_floor,
)

from depth_estimation_ros import Mount
from depth_estimation_ros.correction.motion.drop_offs import DropOffCheck
from depth_estimation_ros.correction.stereo.view import View
from depth_estimation_ros.geometry.floor_plane import FloorPlane
from depth_estimation_ros.geometry.rigid import Rigid
from depth_estimation_ros.geometry.upright import turned_camera
from depth_estimation_ros.settings import Settings

EDGE, MOUNT = 1.5, Mount(0.3, 0.1)


def approach(drop, places):
    return [before_a_step(pose_at(x), -drop, EDGE) for x in places]


@pytest.mark.parametrize("drop", [0.17, 0.9])
def test_a_lower_floor_marks_at_its_edge(drop):
    sequence = approach(drop, [0.04 * index for index in range(14)])
    frame, alone = (play(sequence, mounted=True, spread=0.05, use_motion=on)[-1] for on in (True, False))
    assert range_ahead(alone) > 2.5
    assert 0.85 < range_ahead(frame) / (EDGE - sequence[-1].pose[0, 3]) < 1.05


def test_it_still_marks_after_the_robot_has_waited_and_with_the_edge_below_the_picture():
    places = (
        [0.05 * index for index in range(10)] + [0.45] * 15 + [0.45 + 0.08 * index for index in range(10)]
    )
    frames = play(approach(0.4, places), mounted=True, spread=0.05)
    for x, frame in zip(places[9:], frames[9:], strict=True):
        assert -0.15 < range_ahead(frame) - (EDGE - x) < 0.05


def test_what_a_floor_mirrors_is_no_drop_off():
    sequence = [seen_from(seen.pose, shiny=True) for seen in drive()]
    assert stays_floor(play(sequence, mounted=True, spread=0.05), sequence)


def marks(drops, mount=MOUNT, camera=CAMERA, contrast=70, odometry=1.0, hidden=False, dirt=0, **limits):
    """How far along the floor each pixel lies that marks, after a step of 8 cm for each of `drops`."""
    coarse = FloorPlane(camera.resized(camera.width // 2, camera.height // 2), mount)
    plane = FloorPlane(camera.resized(camera.width, 4 * camera.height), mount)  # or far floor would alias
    floor = coarse.descent > 0
    surfaces = surfaces_of(np.minimum(coarse.depth, 9), coarse.camera, mount, np.float32(floor), 0.05, floor)
    rng, check, chosen = np.random.default_rng(0), DropOffCheck(), Settings(**limits)

    def view(x, drop):
        depth = np.minimum(plane.depth, 30)
        farther = np.where(x + depth * plane.forward < EDGE, 1, np.float32(1 + drop / mount.height))
        # The lower floor's grain is as much coarser as it is farther, or its pixels would alias.
        picture = floor_texture(x / farther + depth * plane.forward, depth * plane.left, contrast)
        if dirt:  # on the lens, where it shows against a plain floor past the edge
            specks = floor_texture(plane.descent, plane.left, dirt)
            picture = np.where((x + depth * plane.forward < EDGE)[..., None], picture, specks)
        picture = cv2.resize(picture, camera.size, interpolation=cv2.INTER_AREA)
        picture = cv2.add(picture, rng.integers(0, 2, picture.shape, np.uint8))
        pose = Rigid(mount.floor_from_optical, np.array([odometry * x, 0, mount.height]))
        return View.of(picture, camera, pose.matrix, x)

    for index, drop in enumerate(drops):
        earlier, now = view(0.08 * index, drop), view(0.08 * (index + 1), drop)
        check.learn(surfaces, floor & (not hidden), now, earlier, now.odometry_to(earlier), chosen)
    result = check.apply(surfaces, now, chosen)
    is_mark = coarse.heights(result.depth) < -chosen.cliff_depth
    assert not result.floor[is_mark].any()
    return (0.08 * len(drops) + coarse.depth * coarse.forward)[is_mark]


@settings(max_examples=8)
@given(st.floats(0.2, 0.4), st.floats(0, 0.3), st.floats(0.2, 1.2), st.sampled_from([8, 70]))
@example(0.2, 0.0, 0.5, 8)  # the horizon lies exactly between two rows of cells
def test_the_edge_is_found_even_by_a_faint_grain(height, pitch, drop, contrast):
    found = marks([drop] * 8, Mount(height, pitch * height), contrast=contrast)
    assert found.min() == pytest.approx(EDGE - 0.05, abs=0.12)


@pytest.mark.parametrize("turns", [1, 2, 3])
def test_a_camera_on_its_side_or_upside_down_finds_it_too(turns):
    mount = Mount(0.3, 0.1, math.remainder(turns * math.pi / 2, math.tau))
    assert marks([0.4] * 6, mount, turned_camera(CAMERA, turns)).min() == pytest.approx(EDGE - 0.05, abs=0.12)


@pytest.mark.parametrize(
    ("drops", "conditions"),
    [
        pytest.param([0] * 5, {}, id="a flat floor"),
        pytest.param([0] * 5, {"odometry": 1.6}, id="wheels that slip"),
        pytest.param([0.03] * 5, {}, id="a sill"),
        pytest.param([0.15] * 5, {"cliff_depth": 0.4}, id="less than cliff_depth"),
        pytest.param([0, 0, 0, 0, 0.4], {}, id="one measurement alone"),
        pytest.param([0.4] * 5, {"hidden": True}, id="masked"),
        pytest.param([0] * 5, {"dirt": 20}, id="a pattern that stays in the picture"),
    ],
)
def test_nothing_else_marks(drops, conditions):
    assert not len(marks(drops, **conditions))


def test_a_false_mark_gives_way_where_floor_is_measured_since():
    assert marks([0.4] * 3).min() < EDGE + 0.1
    assert (marks([0.4] * 3 + [0] * 4) > EDGE + 0.6).all()
