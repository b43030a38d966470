import numpy as np
import pytest

from depth_estimation_ros.images.previews import colour_map, comparison


def ramp(near, far):
    return np.tile(np.geomspace(near, far, 320, dtype=np.float32), (240, 1))


@pytest.mark.parametrize(("near", "far"), [(0.3, 0.9), (1.5, 4), (0.3, 10), (5, 80)])
def test_a_table_a_room_and_a_street_each_run_from_red_to_blue(near, far):
    row = colour_map(ramp(near, far))[0].astype(int)
    assert row[0, 0] > 150 > 2 * row[0, 1:].max()
    assert row[160].argmax() == 1
    assert row[-1].argmax() == 2
    assert len(np.unique(row, axis=0)) > 80


def test_colours_do_not_jump_as_something_near_comes_into_view():
    depth = ramp(1.5, 4)
    previous = colour_map(depth)[-1].astype(int)
    for rows in range(1, 120):
        depth[:rows, :80] = 0.4
        current = colour_map(depth)[-1].astype(int)
        assert np.abs(current - previous).mean() < 8
        previous = current


def test_noise_on_a_flat_wall_is_not_magnified():
    wall = 2 + 0.01 * np.random.default_rng(0).standard_normal((240, 320), np.float32)
    assert colour_map(wall).std((0, 1)).max() < 15


@pytest.mark.parametrize("rest", [2.0, np.inf, np.nan])
def test_only_the_unknown_is_black(rest):
    depth = np.full((20, 20), rest, np.float32)
    depth[0, :4] = np.nan, np.inf, 0, 1e6
    assert np.array_equal(colour_map(depth).any(2), ~np.isnan(depth))


def test_a_comparison_shows_depth_and_truth_on_one_scale():
    truth = ramp(1, 4)
    _, depth, shown_truth, _ = np.hsplit(comparison(np.zeros((240, 320, 3), np.uint8), 2 * truth, truth), 4)
    assert np.abs(depth[0, 40].astype(int) - shown_truth[0, 200]).max() < 15
