import numpy as np
import pytest

from depth_estimation_ros import Camera, Mount
from depth_estimation_ros.ros.levelling import Levelling


def room(mount, wall):
    x, y = Camera.from_fov(320, 240, 70).rays
    rays = np.stack(np.broadcast_arrays(x, y, 1.0), -1)
    forward, _, up = np.moveaxis(rays @ mount.floor_from_optical.T, -1, 0)
    return rays * np.minimum(mount.height / np.maximum(-up, 1e-9), wall / forward)[..., None]


@pytest.mark.parametrize("mount", [Mount(0.2), Mount(1.2, 0.5), Mount(0.8, 0.2, -0.2)])
def test_a_room_is_stood_on_its_floor(mount):
    found = Levelling().update(room(mount, 4))
    assert [found.height, found.pitch, found.roll] == pytest.approx(list(vars(mount).values()), abs=0.03)


def test_with_no_floor_in_view_the_camera_is_taken_to_be_level():
    for cloud in (room(Mount(1.2), 1), np.full((240, 320, 3), np.nan)):
        assert Levelling().update(cloud).pitch == 0
