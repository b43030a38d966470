import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from depth_estimation_ros.correction.edges import Upsampler, find_flying_pixels

NOT_FLAT = np.zeros((30, 40), bool)


@given(st.integers(0, 999), st.floats(1.1, 8), st.sampled_from([(160, 120), (173, 131), (30, 22)]))
def test_upsampling_invents_no_depth_between_two_surfaces(seed, ratio, size):
    depth = np.where(np.random.default_rng(seed).random((30, 40)) < 0.3, 1, ratio).astype(np.float32)
    enlarged = Upsampler((40, 30), size).depth(depth, NOT_FLAT)
    assert (np.isclose(enlarged, 1, 1e-3) | np.isclose(enlarged, ratio, 1e-3)).all()


def test_a_receding_floor_stays_a_plane_and_has_no_flying_pixels():
    floor = np.repeat(1 / np.linspace(0.1, 4, 30, dtype=np.float32)[:, None], 40, 1)
    enlarged = Upsampler((40, 30), (160, 120)).depth(floor, ~NOT_FLAT)
    assert np.abs(np.diff(1 / enlarged[2:-2], 2, axis=0)).max() < 1e-4
    assert not find_flying_pixels(floor)[:-3].any()


@given(st.lists(st.floats(0.3, 9), min_size=40, max_size=40), st.booleans())
def test_the_crest_of_a_thin_obstacle_is_never_flying(profile, turned):
    depth = np.tile(np.float32(profile), (30, 1))
    flying = find_flying_pixels(depth.T.copy()).T if turned else find_flying_pixels(depth)
    crests = (depth[:, 1:-1] <= depth[:, :-2]) & (depth[:, 1:-1] <= depth[:, 2:])
    assert not flying[:, 1:-1][crests].any()


def test_the_ramp_between_two_surfaces_is_flying():
    depth = np.tile(np.float32([1] * 10 + [1.4, 2.2] + [3] * 10 + [2, 1, 2] + [3] * 15), (30, 1))
    assert np.flatnonzero(find_flying_pixels(depth)[5]).tolist() == [10, 11, 22, 24]
