import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from depth_estimation_ros.ros.rate_limit import RateLimit


@given(st.floats(1, 100), st.floats(0.1, 0.6), st.integers(0, 99))
def test_the_rate_is_reached_and_not_passed_whatever_the_jitter(camera_hz, share, seed):
    arrivals = (np.arange(1000) + np.random.default_rng(seed).uniform(-0.1, 0.1, 1000)) / camera_hz
    limit = RateLimit()
    taken = sum(limit.admits(now, share * camera_hz) for now in arrivals)
    assert 0.97 * 1000 * share <= taken <= 1000 * share + 2


def test_a_pause_earns_no_burst():
    limit = RateLimit()
    assert [limit.admits(now, 10) for now in (0, 60, 60.01, 60.02, 60.1)] == [True, True, False, False, True]
