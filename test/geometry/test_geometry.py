import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from depth_estimation_ros import Camera, InputError, Mount
from depth_estimation_ros.geometry.rigid import Rigid
from depth_estimation_ros.images.rectifier import Rectifier
from depth_estimation_ros.inference.network_inputs import Framing

mounts = st.builds(Mount, st.floats(0.05, 2), st.floats(-1.5, 1.5), st.floats(-3.1, 3.1))


@given(st.integers(120, 960), st.integers(120, 960), st.floats(0.5, 2))
def test_the_network_sees_the_whole_view_with_square_pixels(width, height, pixel_shape):
    camera = Camera(width, height, 400, 400 * pixel_shape, width / 2, height / 2)
    framing = Framing.choose(camera, 76800, 16, 2)
    (across, down), content = framing.input_size, framing.content
    assert across % 16 == down % 16 == 0
    assert 0.7 * 76800 < across * down <= 76800
    assert content.fx / content.fy == pytest.approx(1, abs=0.02)
    assert content.width / content.fx == pytest.approx(width / 400)
    assert framing.image_input(np.zeros((height, width, 3), np.uint8)).shape == (down, across, 3)


@given(mounts)
def test_the_floor_frame_gives_back_its_mount(mount):
    optical_from_floor = Rigid.optical_from_floor(mount)
    rotation = Rigid.from_quaternion(optical_from_floor.quaternion, (0, 0, 0)).rotation
    assert np.allclose(rotation, optical_from_floor.rotation)
    found = Rigid(rotation.T, -rotation.T @ optical_from_floor.translation).as_mount()
    assert np.allclose(list(vars(found).values()), list(vars(mount).values()))
    assert np.allclose(
        mount.floor_from_optical @ [0, 0, 1], [math.cos(mount.pitch), 0, -math.sin(mount.pitch)]
    )


def test_degrees_for_radians_are_refused():
    with pytest.raises(InputError, match="radians"):
        Mount(0.3, 20)


@pytest.mark.parametrize(
    ("size", "expected"), [((640, 480), (640, 480)), ((1920, 1080), (640, 360)), ((741, 501), (370, 250))]
)
def test_decimation_keeps_each_pixel_on_its_ray(size, expected):
    camera = Camera.from_fov(*size, 70)
    rectifier = Rectifier(camera, 0)
    assert rectifier.camera.size == expected
    slopes = np.broadcast_to(camera.rays[0], size[::-1]).copy()
    assert np.allclose(rectifier(slopes), rectifier.camera.rays[0], atol=0.3 / camera.fx)


def test_a_lens_polynomial_that_folds_back_shows_nothing_twice():
    unknown = Rectifier(Camera(640, 480, 300, 300, 320, 240, (-0.4, 0, 0, 0, 0)), 1).visibility.unknown
    assert unknown[0, 0]
    assert not unknown[240, 100:540].any()
