import numpy as np
import pytest
from exact_scenes import observed, surfaces_of
from hypothesis import given
from hypothesis import strategies as st

from depth_estimation_ros import Camera
from depth_estimation_ros.messages.ranges import scan_points
from depth_estimation_ros.sequence_state import SequenceState

CAMERA = Camera.from_fov(160, 120, 70)
TRUTH = np.tile(np.linspace(2, 4, 160, dtype=np.float32), (120, 1))


def line(ranges):
    return np.stack([CAMERA.rays[0][0] * ranges, 0 * ranges, ranges], 1)


def anchored(depth, points, stamp=None, state=None):
    state, observation = state or SequenceState(), observed(CAMERA, anchors=points, stamp=stamp)
    state.advance(observation)
    surfaces = state.anchor_correction(surfaces_of(depth, CAMERA), observation)
    return surfaces.depth, surfaces.anchor_fit


@given(st.floats(0.3, 3), st.integers(0, 999))
def test_the_fit_resists_outliers(scale, seed):
    rng = np.random.default_rng(seed)
    ranges = np.where(rng.random(160) < 0.25, rng.uniform(0.2, 12, 160), TRUTH[0])
    depth, fit = anchored(TRUTH / np.float32(scale), line(ranges))
    assert np.abs(depth / TRUTH - 1).mean() < 0.015
    assert fit.scale == pytest.approx(scale, rel=0.02)
    assert fit.residual < 0.02


def test_a_lidar_that_sees_under_an_obstacle_does_not_push_it_away():
    seen = TRUTH.copy()
    seen[:, 40:130] = 1.0
    depth, _ = anchored(seen, line(TRUTH[0]))
    assert depth[:, 40:130].max() < 1.03


@pytest.mark.parametrize("beyond", [1.3, 1.5, 2])
def test_nor_does_one_that_meets_a_wall_close_behind_it(beyond):
    seen = TRUTH.copy()
    seen[:, 50:110] /= beyond
    depth, _ = anchored(seen, line(TRUTH[0]))
    assert (depth / seen).max() < 1.03


def test_ranges_that_do_not_agree_change_nothing():
    ranges = np.exp(np.random.default_rng(0).uniform(-1.5, 3, 160))
    assert anchored(TRUTH, line(ranges)) == (TRUTH, None)


@pytest.mark.parametrize(("stamp", "held"), [(10.1, True), (9.9, False), (11.5, False)])
def test_the_scale_is_held_through_a_gap_but_not_a_jump_of_time(stamp, held):
    state = SequenceState()
    anchored(TRUTH * 2, line(TRUTH[0]), 10.0, state)
    intruder = TRUTH * 2
    intruder[50:70, 70:90] = 1.0
    depth, _ = anchored(intruder, None, stamp, state)
    assert depth[60, 80] == pytest.approx(0.5 if held else 1.0, rel=0.01)


def test_beams_that_hit_nothing_are_no_anchors():
    points = scan_points(np.array([np.inf, 0, 2, np.nan, 12, 0.01]), -np.pi / 2, np.pi / 2, (0.1, 12))
    assert np.allclose(points, [[0, 2, 0]])
