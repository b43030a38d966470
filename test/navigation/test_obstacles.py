"""Obstacle outputs from exact depth, so that a failure here is not the network's."""

import numpy as np
import pytest
from exact_scenes import floor_with_boards, surfaces_of
from hypothesis import given
from hypothesis import strategies as st

from depth_estimation_ros import Camera, Mount
from depth_estimation_ros.correction.edges import find_flying_pixels
from depth_estimation_ros.navigation.evidence import Doubts
from depth_estimation_ros.navigation.obstacles import Obstacles
from depth_estimation_ros.settings import Settings

MOUNT = Mount(0.4, 0.2)
CAMERA = Camera.from_fov(160, 120, 70)


def look(mount=MOUNT, camera=CAMERA, boards=(), edge=np.inf, unknown=np.s_[:0], spread=0, **settings):
    depth, floor = floor_with_boards(mount, camera, boards, edge)
    masked = np.zeros_like(floor)
    masked[unknown] = True
    surfaces = surfaces_of(depth, camera, mount, floor.astype(np.float32), spread, floor)
    return Obstacles(surfaces, find_flying_pixels(depth) & ~floor, Doubts(masked), Settings(**settings), 10.0)


def on_floor(points, mount=MOUNT):
    return points @ mount.floor_from_optical.T + [0, 0, mount.height]


def ahead(scan):
    return scan.ranges[np.abs(scan.angles) < 0.02]


@given(st.floats(0.05, 1.5), st.floats(0, 1.57), st.floats(-0.4, 0.4), st.floats(45, 120))
def test_bare_floor_never_marks_and_clears(height, pitch, roll, fov):
    mount = Mount(height, pitch, roll)
    obstacles = look(mount, Camera.from_fov(160, 120, fov))
    assert len(obstacles.marking) == 0
    assert 1000 < len(obstacles.clearing) <= 10_000
    assert np.abs(on_floor(obstacles.clearing, mount)[:, 2]).max() < 1e-3
    assert not np.isfinite(obstacles.scan.ranges).any()
    assert np.isposinf(obstacles.scan.ranges).any()
    assert 0.25 <= np.degrees(obstacles.scan.angle_increment) <= 1


@given(st.floats(0.02, 2.5), st.floats(45, 120))
def test_a_wall_fills_every_beam_however_near(distance, fov):
    obstacles = look(camera=Camera.from_fov(192, 144, fov), boards=[(distance, 99, 0, 3)])
    scan = obstacles.scan
    assert np.isfinite(scan.ranges[np.abs(scan.angles) < np.radians(fov / 2 - 1)]).all()
    assert ahead(scan) == pytest.approx(max(distance, scan.range_min), rel=0.02)
    assert 0 < len(obstacles.marking) <= 10_000


def test_a_leg_two_pixels_wide_marks():
    scan = look(boards=[(2, 0.0125, 0, 0.7)]).scan
    assert np.nanmin(ahead(scan)) == pytest.approx(2, rel=0.02)
    assert np.isposinf(scan.ranges[np.abs(scan.angles - 0.2) < 0.1]).all()


def test_doubt_moves_an_obstacle_nearer_and_leaves_the_floor_alone():
    sure, unsure, lost = (look(boards=[(2, 0.3, 0, 1)], spread=spread) for spread in (0, 0.1, 5))
    assert 1.6 < ahead(lost.scan).max() < ahead(unsure.scan).min() < 0.97 * ahead(sure.scan).min()
    assert np.array_equal(lost.clearing, sure.clearing)


def test_doubt_makes_an_obstacle_of_what_is_nearly_tall_enough():
    nearly, flat = (look(boards=[(1, 0.3, 0, height)], spread=0.1) for height in (0.045, 0.025))
    assert ahead(nearly.scan) == pytest.approx(0.93, rel=0.02)
    assert on_floor(nearly.marking)[:, 2].min() >= Settings().obstacle_min_height
    assert len(flat.marking) == 0


def test_heights_decide_what_marks():
    boards = [(1, 0.3, 0, 0.04), (3, 1, 0.8, 1.0)]
    assert ahead(look(boards=boards).scan) == pytest.approx(3, rel=0.02)
    assert ahead(look(boards=boards, obstacle_min_height=0.02).scan) == pytest.approx(1, rel=0.02)
    assert np.isposinf(ahead(look(boards=boards, obstacle_max_height=0.7).scan)).all()


def test_a_drop_off_marks_at_its_edge_and_nothing_clears_past_it():
    obstacles = look(edge=1.2)
    assert ahead(obstacles.scan) == pytest.approx(1.2, abs=0.06)
    assert np.abs(on_floor(obstacles.marking)[:, 2]).max() < 1e-3
    assert on_floor(obstacles.clearing)[:, 0].max() <= 1.2
    assert len(look(edge=1.2, cliff_depth=0.5).marking) == 0


def test_what_is_masked_neither_marks_nor_reads_as_clear():
    hidden = look(boards=[(1, 0.05, 0, 0.2)], unknown=np.s_[45:95, 65:95])
    assert len(hidden.marking) == 0
    assert np.isnan(ahead(hidden.scan)).all()
    assert np.isposinf(ahead(look(unknown=np.s_[110:]).scan)).all()  # a bumper at the picture's foot


@pytest.mark.parametrize("rows", [np.s_[55:100], np.s_[55:]])
def test_what_shows_past_a_mask_is_no_reading_and_clears_nothing_behind_it(rows):
    hidden = look(boards=[(0.85, 0.1, 0, 0.15), (3.3, 99, 0, 2)], unknown=(rows, np.s_[60:100]))
    assert np.isnan(ahead(hidden.scan)).all()
    cleared = on_floor(hidden.clearing)
    assert not ((np.abs(cleared[:, 1]) < 0.1) & (cleared[:, 0] > 0.85)).any()
    assert hidden.why_blind == ""


def test_on_a_tall_robot_a_band_is_a_bumper_but_a_patch_may_hide_a_box():
    def masked(columns):
        return ahead(look(Mount(1.2), boards=[(4, 99, 0, 2)], unknown=(np.s_[104:], columns)).scan)

    assert masked(np.s_[:]) == pytest.approx(4, rel=0.02)
    assert np.isnan(masked(np.s_[60:100])).all()


def test_a_mask_that_hides_all_the_floor_is_no_sight():
    assert "self_mask" in look(boards=[(3, 99, 0, 2)], unknown=np.s_[45:]).why_blind


def test_where_floor_should_show_and_none_does_something_is_no_farther_than_that_floor():
    depth, floor = floor_with_boards(MOUNT, CAMERA)
    surfaces = surfaces_of(depth, CAMERA, MOUNT, np.zeros_like(depth))
    nothing = np.zeros_like(floor)
    obstacles = Obstacles(surfaces, nothing, Doubts(nothing), Settings(), 10.0)
    assert ahead(obstacles.scan) == pytest.approx(on_floor(look().clearing)[:, 0].min(), rel=0.02)
    assert len(obstacles.clearing) == 0


@pytest.mark.parametrize("roll", [1.571, 3.142, -1.571])
def test_the_scan_reaches_as_far_at_any_roll(roll):
    assert ahead(look(Mount(0.4, 0.3, roll), boards=[(4, 0.5, 0, 1)]).scan) == pytest.approx(4, rel=0.02)


def test_a_camera_that_looks_down_claims_no_more_floor_than_it_sees():
    mount = Mount(0.4, 0.9)
    obstacles = look(mount)
    assert obstacles.scan.range_max <= np.hypot(*on_floor(obstacles.clearing, mount).T[:2]).max()


def test_an_obstacle_mistaken_for_flying_pixels_still_shows_in_the_scan():
    surfaces = look(boards=[(2, 0.3, 0, 1)])._surfaces
    mistaken = Obstacles(surfaces, ~surfaces.floor, Doubts(np.zeros_like(surfaces.floor)), Settings(), 10.0)
    assert ahead(mistaken.scan) == pytest.approx(2, rel=0.02)
