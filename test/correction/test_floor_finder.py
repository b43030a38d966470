"""Scale from the mount, for models that ignore the lens and mark no floor."""

import numpy as np
from exact_scenes import observed, surfaces_of
from hypothesis import given
from hypothesis import strategies as st
from support import difference

from depth_estimation_ros import Camera, Mount
from depth_estimation_ros.recordings.datasets import list_frames
from depth_estimation_ros.sequence_state import SequenceState

CAMERA = Camera.from_fov(160, 120, 70)


def room(mount, wall=4.0, table=None):
    forward, left, up = (CAMERA.along(axis) for axis in mount.floor_from_optical)
    depth = np.minimum(mount.height / np.maximum(-up, 1e-6), wall / np.maximum(forward, 1e-6))
    if table:
        top = (mount.height - table[0]) / np.maximum(-up, 1e-6)
        depth = np.where((top < depth) & (top * left > table[1]), top, depth)
    return depth.astype(np.float32)


def corrected(depth, mount, state=None, stamp=None, camera=CAMERA):
    state, observation = state or SequenceState(), observed(camera, mount, stamp=stamp)
    state.advance(observation)
    surfaces = state.floor_finder(surfaces_of(depth, camera, mount), observation)
    return surfaces.depth, surfaces.floor, surfaces.is_scaled


@given(st.floats(0.1, 1.3), st.floats(0.1, 1.5), st.floats(-0.3, 0.3), st.floats(0.45, 8))
def test_any_scale_is_undone(height, pitch, roll, error):
    mount = Mount(height, pitch, roll)
    depth, floor, is_scaled = corrected(room(mount) * np.float32(error), mount)
    assert is_scaled
    assert floor.mean() > 0.1
    assert difference(depth, room(mount)) < 0.01


@given(st.floats(0.3, 0.8), st.floats(-0.6, 0.5))
def test_a_table_beside_the_floor_never_makes_things_farther(top, edge):
    mount = Mount(1.3, 0.7)
    truth = room(mount, table=(top, edge))
    if (truth == room(mount)).mean() > 0.05:
        assert np.median(corrected(truth, mount)[0] / truth) < 1.02


def test_the_scale_is_held_before_a_wall_and_dropped_when_time_jumps():
    mount, state = Mount(0.5, 0.1), SequenceState()
    wall = room(mount, wall=0.4)
    assert not corrected(2 * wall, mount, state, 0.0)[2]
    corrected(2 * room(mount), mount, state, 0.1)
    for stamp in np.arange(0.2, 30, 0.9):
        assert difference(corrected(2 * wall, mount, state, stamp)[0], wall) < 0.01
    assert not corrected(2 * wall, mount, state, 5.0)[2]


def test_it_finds_real_floors(data):
    scales = []
    for files in [files for files in list_frames(data / "nyu_train") if files.mount][::6]:
        frame = files.load()
        truth = frame.depth[::2, ::2].clip(min=0.1)
        depth, _, is_scaled = corrected(
            truth * np.float32(1.7), frame.mount, camera=frame.camera.resized(320, 240)
        )
        scales.append(np.median(depth / truth) if is_scaled else np.nan)
    assert np.mean(np.abs(np.array(scales) - 1) < 0.05) > 0.9
    assert np.nanmax(scales) < 1.1
