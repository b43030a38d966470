import cv2
import numpy as np
import pytest
from exact_scenes import floor_with_boards, observed, surfaces_of
from hypothesis import given
from hypothesis import strategies as st

from depth_estimation_ros import Camera, Mount
from depth_estimation_ros.correction.floor_contact import stand_on_floor
from depth_estimation_ros.geometry.upright import turned_camera, turned_mount, turned_picture

CAMERA = Camera.from_fov(160, 120, 70)


def stood(depth, probability, mount):
    return stand_on_floor(surfaces_of(depth, CAMERA, mount, probability), observed(CAMERA, mount)).depth


def corrected(depth, floor, mount):
    return stood(depth, cv2.blur(floor.astype(np.float32), (3, 3)), mount)


def clearance(depth, mount):
    return 1 - depth * CAMERA.along(mount.down) / mount.height


@given(st.floats(0.25, 0.6), st.floats(-np.pi, np.pi), st.sampled_from([0.88, 1.15, 1.2]))
def test_a_wall_that_drifts_from_its_foot_is_brought_back_at_any_roll(height, roll, drift):
    mount = Mount(height, 0.2, roll)
    truth, floor = floor_with_boards(mount, CAMERA, [(1.2, 99, 0, 9)])
    depth = corrected(np.where(floor, truth, truth * np.float32(drift)), floor, mount)
    assert np.median(np.abs(depth / truth - 1)[~floor]) < 0.6 * abs(drift - 1)
    assert np.allclose(depth[floor], truth[floor], rtol=1e-5)


def test_an_overhang_is_not_pushed_back_to_the_floor_that_shows_under_it():
    mount = Mount(0.4, 0.2)
    truth, floor = floor_with_boards(mount, CAMERA, [(1, 0.3, 0.12, 0.8)])
    assert corrected(truth, floor, mount)[truth < 2] == pytest.approx(truth[truth < 2], rel=0.01)


@pytest.mark.parametrize("turns", [1, 2, 3])
def test_a_turned_picture_is_corrected_alike(turns):
    mount = Mount(0.4, 0.2)
    truth, floor = floor_with_boards(mount, CAMERA, [(2.5, 99, 0, 9), (1.2, 0.3, 0, 0.5)])
    drifted, probability = (
        np.where(floor, truth, truth * np.float32(1.15)),
        cv2.blur(np.float32(floor), (3, 3)),
    )
    camera, turned = turned_camera(CAMERA, turns), turned_mount(mount, turns)
    surfaces = surfaces_of(turned_picture(drifted, turns), camera, turned, turned_picture(probability, turns))
    depth = stand_on_floor(surfaces, observed(camera, turned)).depth
    assert np.allclose(depth, np.rot90(stood(drifted, probability, mount), turns), rtol=2e-3)


@given(st.floats(0.1, 1.5), st.floats(0.15, 0.5))
def test_a_brink_is_no_foot(height, drop):
    mount = Mount(height, np.arctan2(height, 1.2))
    truth, floor = floor_with_boards(mount, CAMERA, edge=1.2, drop=drop)
    below = clearance(truth, mount) < 0
    assert np.array_equal(corrected(truth, floor, mount)[below], truth[below])


@given(st.integers(0, 9999), st.floats(0.05, 1.5), st.floats(-1.57, 1.57), st.floats(-np.pi, np.pi))
def test_whatever_the_network_says_nothing_crosses_the_plane_or_moves_far(seed, height, pitch, roll):
    rng, mount = np.random.default_rng(seed), Mount(height, pitch, roll)
    log_depth, probability = (cv2.resize(rng.random((6, 8), np.float32), CAMERA.size) for _ in range(2))
    before = height * np.exp(2 * log_depth)
    after = stood(before, probability, mount)
    assert after.dtype == np.float32
    assert np.abs(np.log(after / before)).max() < 0.3
    raised = clearance(before, mount) > 1e-3
    assert (clearance(after, mount)[raised] > 0.5 * clearance(before, mount)[raised]).all()


def test_a_low_obstacle_keeps_its_height_when_the_wall_behind_moves_back():
    mount = Mount(1.0, 0.4)
    truth, floor = floor_with_boards(mount, CAMERA, [(2, 99, 0, 9), (1.7, 0.1, 0, 0.07)])
    box = ~floor & (truth * CAMERA.along(mount.floor_from_optical[0]) < 1.8)
    before = np.where(floor | box, truth, truth * np.float32(0.88))
    after = corrected(before, floor, mount)
    assert np.median((after / before)[~floor]) > 1.04
    assert clearance(after, mount)[box].max() > 0.88 * clearance(before, mount)[box].max()
