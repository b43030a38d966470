import numpy as np
import pytest
from exact_scenes import surfaces_of
from hypothesis import given, settings
from hypothesis import strategies as st

from depth_estimation_ros import Camera
from depth_estimation_ros.correction.depth_grid import DepthGrid
from depth_estimation_ros.correction.spreading import Ranges, spread_ranges

CAMERA = Camera.from_fov(160, 120, 70)
DEPTH = np.full((120, 160), 3, np.float32)
DEPTH[40:90, 30:70] = DEPTH[40:90, 110:140] = 1.2
LEFT_BOX, RIGHT_BOX, WALL = np.s_[45:85, 35:65], np.s_[45:85, 115:135], np.s_[:35]


def spread(rows, columns, errors, variances):
    ranges = Ranges(rows, columns, errors, np.broadcast_to(variances, errors.shape))
    return spread_ranges(surfaces_of(DEPTH, CAMERA), DepthGrid(DEPTH), ranges, float(np.median(errors)))


@settings(max_examples=20)
@given(st.floats(-0.2, 0.2), st.floats(-1, 1), st.integers(0, 999))
def test_each_object_gets_its_own_error_despite_outliers(box_error, scale, seed):
    rng, true = np.random.default_rng(seed), np.full(DEPTH.shape, scale)
    true[40:90, 30:70] += box_error
    rows, columns = rng.integers(0, DEPTH.shape, (300, 2)).T
    errors = true[rows, columns] + (rng.random(300) < 0.1) * rng.uniform(-1, 1, 300)
    change = spread(rows, columns, errors, 0.01**2).change
    for part in (LEFT_BOX, RIGHT_BOX, WALL):
        assert np.median(change[part]) == pytest.approx(true[part].mean(), abs=0.03)


def test_a_precise_range_outweighs_a_vague_one_and_doubt_falls_only_near_them():
    rows, columns = np.full(10, 60), np.arange(45, 55)
    is_precise = columns % 2 == 0
    result = spread(rows, columns, np.where(is_precise, -0.1, 0.1), np.where(is_precise, 0.01, 0.2) ** 2)
    assert result.change[60, 50] == pytest.approx(-0.1, abs=0.01)
    assert result.object_doubt[60, 50] < 0.3 < 0.75 < result.object_doubt[60, 125]
