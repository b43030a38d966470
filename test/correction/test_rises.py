"""Obstacles that the network takes for floor, and that only motion can find."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from moving_scenes import MOUNT, before_a_step, drive, play, pose_at, range_ahead, seen_from, stays_floor

from depth_estimation_ros import Mount

EDGE = 1.5


def approach(height, frames=14):
    return [before_a_step(pose_at(0.04 * index), height, EDGE) for index in range(frames)]


@pytest.mark.parametrize("height", [0.08, 0.2])
def test_a_higher_floor_marks_at_its_edge(height):
    sequence = approach(height)
    frame, alone = (play(sequence, mounted=True, spread=0.05, use_motion=on)[-1] for on in (True, False))
    assert range_ahead(alone) > 2.5
    assert 0.85 < range_ahead(frame) / (EDGE - sequence[-1].pose[0, 3]) < 1.05


def test_a_step_still_marks_once_its_edge_is_below_the_picture():
    sequence = approach(0.1, frames=32)
    frame = play(sequence, mounted=True, spread=0.05)[-1]
    assert range_ahead(frame) == pytest.approx(EDGE - sequence[-1].pose[0, 3], abs=0.1)


@pytest.mark.parametrize(("height", "limits"), [(0.02, {}), (0.08, {"obstacle_min_height": 0.12})])
def test_what_the_robot_can_roll_over_stays_floor(height, limits):
    sequence = approach(height)
    assert stays_floor(play(sequence, mounted=True, spread=0.05, **limits), sequence)


@settings(max_examples=6)
@given(st.floats(-0.05, 0.05), st.floats(-0.05, 0.05))
def test_a_tilt_that_the_mount_does_not_know_raises_no_floor(pitch, roll):
    """The network obeys the mount, and so answers the floor of a camera that is not tilted."""
    tilt = MOUNT.floor_from_optical.T @ Mount(MOUNT.height, MOUNT.pitch + pitch, roll).floor_from_optical
    sequence = []
    for seen in drive():
        pose = seen.pose.copy()
        pose[:3, :3] = pose[:3, :3] @ tilt
        sequence.append(seen._replace(image=seen_from(pose).image))
    assert stays_floor(play(sequence, mounted=True, spread=0.05), sequence)
