import numpy as np
import pytest
from exact_scenes import box_picture, surfaces_of

from depth_estimation_ros import Camera
from depth_estimation_ros.correction.outlines import trim_outlines
from depth_estimation_ros.observation import Observation

CAMERA = Camera.from_fov(160, 120, 70)


def trimmed(depth):
    return trim_outlines(surfaces_of(depth, CAMERA), None).depth


def test_a_rim_goes_back_to_its_face():
    depth = np.full((120, 160), 3.5, np.float32)
    for inset, share in enumerate((0.76, 0.85, 0.92, 1)):
        depth[30 + inset : 80 - inset, 50 + inset : 110 - inset] = share
    assert np.array_equal(trimmed(depth), np.where(depth < 2, 1, 3.5))


@pytest.mark.parametrize("width", [1, 2, 3, 6])
def test_a_leg_stays_in_the_open_and_before_a_box(width):
    depth = np.full((120, 160), 3.5, np.float32)
    depth[30:80, 50:110] = 2
    depth[10:100, 20 : 20 + width] = depth[10:100, 78 : 78 + width] = 1
    assert (trimmed(depth)[10:100, [20, 78]] == 1).mean(0).min() > 0.85


@pytest.mark.parametrize("distance", [0.8, 1.1, 1.4, 1.7])
def test_a_plain_box_marks_near_its_true_range(estimator, distance):
    image, camera, mount = box_picture(distance, (150, 90, 50))
    frame = estimator.estimate(image, camera, mount)
    assert 0.8 <= frame.obstacles.marking[:, 2].min() / distance <= 1.1
    assert frame.depth[:240].min() > 0.8 * distance


def test_the_network_draws_no_rim_that_is_too_tall_to_take_back(estimator):
    rng = np.random.default_rng(0)
    for distance in np.linspace(0.8, 1.7, 20):
        depth = estimator.predict(Observation(*box_picture(distance, rng.uniform(30, 200, 3)))).output.depth
        above_horizon = depth[:60]
        face = np.median(above_horizon[above_horizon < 1.2 * distance])
        assert above_horizon.min() > face / 1.35
