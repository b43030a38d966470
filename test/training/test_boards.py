"""Plain boards that training draws into its frames."""

from dataclasses import replace

import numpy as np
from exact_scenes import floor_with_boards
from hypothesis import given
from hypothesis import strategies as st

from depth_estimation_ros import Camera, Mount
from depth_estimation_ros.geometry.floor_plane import FloorPlane
from depth_estimation_ros.recordings.datasets import Frame
from depth_estimation_training.data.boards import with_boards

CAMERA = Camera.from_fov(96, 72, 70)
mounts = st.builds(Mount, st.floats(0.1, 0.8), st.floats(0.05, 0.5), st.floats(-0.3, 0.3))


def room(mount):
    """A floor and a far wall, in a colour that no board has."""
    depth, _ = floor_with_boards(mount, CAMERA, [(6, 99, 0, 99)])
    return Frame(np.full((72, 96, 3), (255, 0, 255), np.uint8), depth, CAMERA, mount)


def drawn(frame, seed):
    """The new frame, the pixels that were painted, and those that came nearer."""
    new = with_boards(frame, np.random.default_rng(seed))
    return new, (new.image != frame.image).any(2), new.depth < 0.999 * frame.depth


@given(st.integers(0, 9999), mounts)
def test_boards_show_where_their_depth_is_and_never_sink_into_the_floor(seed, mount):
    frame = room(mount)
    new, painted, nearer = drawn(frame, seed)
    # A board seen edge on can slip between a pixel's samples.
    assert (nearer & ~painted).mean() < 0.005
    assert FloorPlane(CAMERA, mount).heights(new.depth).min() > -1e-3
    assert (new.depth <= 1.1 * frame.depth).all()


@given(st.integers(0, 9999), mounts)
def test_what_is_nearer_hides_a_board(seed, mount):
    frame = room(mount)
    frame.depth[:, 40:56] = 0.02
    new, painted, _ = drawn(frame, seed)
    assert not painted[:, 40:56].any()
    assert np.array_equal(new.depth[:, 40:56], frame.depth[:, 40:56])


def test_some_boards_stand_and_some_lie_flat():
    results = [drawn(room(Mount(0.4, 0.3)), seed)[1:] for seed in range(40)]
    assert sum(nearer.sum() > 50 for _, nearer in results) >= 15
    assert sum(painted.sum() > 10 and not nearer.any() for painted, nearer in results) >= 2


def test_a_frame_with_no_floor_gets_no_board():
    frame = room(Mount(0.4))
    for bare in (replace(frame, mount=None), replace(frame, depth=np.full_like(frame.depth, 0.5))):
        assert with_boards(bare, np.random.default_rng(0)) is bare
