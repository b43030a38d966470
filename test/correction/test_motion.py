"""Depth from motion. The network is exact but for a chosen error, so that a failure here is motion's."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from moving_scenes import BOX, FLOOR, PERSON, WALL, drive, play, pose_at, ratio, seen_from

from depth_estimation_ros.correction.motion.correction import BARE, NO_POSE, STILL
from depth_estimation_ros.correction.motion.scale import SLIPPING
from depth_estimation_ros.geometry.rigid import Rigid


def changes_nothing(frames, sequence, **options):
    alone = play(sequence, use_motion=False, **options)
    return all(np.array_equal(a.surfaces.depth, b.surfaces.depth) for a, b in zip(frames, alone, strict=True))


@pytest.mark.parametrize(("factor", "spread"), [(3, 0.3), (0.85, 0.25), (0.6, None), (2, None)])
def test_a_wrong_scale_is_found_for_any_model(factor, spread):
    frame, seen = play(drive(), [factor] * 4, spread=spread)[-1], drive()[-1]
    assert [ratio(frame, seen, part) for part in (FLOOR, WALL, BOX)] == pytest.approx([1] * 3, abs=0.05)
    assert frame.surfaces.motion_fit.scale == pytest.approx(1 / factor, rel=0.05)


def test_a_box_that_reads_too_far_is_brought_back_and_its_uncertainty_narrows():
    seen, (frame, alone) = (
        drive()[-1],
        (play(drive(), (1, 1, 1.2, 1), mounted=True, use_motion=on)[-1] for on in (True, False)),
    )
    assert ratio(alone, seen, BOX) > 1.08
    assert [ratio(frame, seen, part) for part in (FLOOR, WALL, BOX)] == pytest.approx([1] * 3, abs=0.03)
    assert np.median(frame.surfaces.spread[seen.parts == BOX]) < 0.1
    assert alone.surfaces.motion_fit is None


@settings(max_examples=5)
@given(st.floats(-0.01, 0.01), st.floats(-0.02, 0.02))
def test_the_pictures_mend_a_heading_that_drifts(per_frame, start):
    poses = [pose_at(*seen.pose[:2, 3], start + per_frame * index) for index, seen in enumerate(drive())]
    frame = play(drive(), [1.4] * 4, poses)[-1]
    assert frame.surfaces.motion_fit.two_views.refined.angle < 0.003
    assert ratio(frame, drive()[-1], BOX) == pytest.approx(1, abs=0.05)


def test_the_filter_learns_how_good_the_odometry_is():
    noise = np.random.default_rng(0).normal(0, 0.012, (30, 2))
    poses = [pose_at(*(seen.pose[:2, 3] + shift)) for seen, shift in zip(drive(30), noise, strict=True)]
    good, poor = (play(drive(30), [1.5] * 4, each)[-1] for each in (None, poses))
    assert good.surfaces.motion_fit.odometry_error < 0.02 < 0.04 < poor.surfaces.motion_fit.odometry_error
    assert ratio(poor, drive(30)[-1], WALL) == pytest.approx(1, abs=0.06)


@pytest.mark.parametrize("mounted", [False, True])
@pytest.mark.parametrize("speed", [1, 0.5, 1.5])
def test_someone_who_walks_ahead_is_not_pushed_away(speed, mounted):
    sequence = drive(14, speed)
    frames = play(sequence, (1, 1, 1, 1) if mounted else (0.85, 0.85, 0.85, 1), mounted=mounted)
    assert max(ratio(*each, PERSON) for each in zip(frames, sequence, strict=True)) < 1.02
    assert ratio(frames[-1], sequence[-1], WALL) == pytest.approx(1, abs=0.05)
    assert np.median(frames[-1].surfaces.spread[sequence[-1].parts == PERSON]) == pytest.approx(0.25)


@pytest.mark.parametrize("period", [0.1, 0.033])
@pytest.mark.parametrize("person_x", [1.3, 3.3])
def test_a_new_obstacle_shows_in_its_first_frame(person_x, period):
    """At 3.3 m the person is where the network had put the wall, which motion has pushed back."""
    sequence = [*drive()[:-1], seen_from(drive()[-1].pose, person_x)]
    frame = play(sequence, (0.82, 0.82, 0.82, 1), period=period)[-1]
    assert ratio(frame, sequence[-1], PERSON) < 1.03
    assert ratio(frame, sequence[-1], WALL) > 0.93


@pytest.mark.parametrize("mounted", [False, True])
def test_a_floor_that_mirrors_the_room_does_not_sink(mounted):
    sequence = [seen_from(seen.pose, shiny=True) for seen in drive()]
    for frame, seen in zip(play(sequence, mounted=mounted), sequence, strict=True):
        assert 0.9 < ratio(frame, seen, FLOOR) < 1.04
        assert [ratio(frame, seen, part) for part in (WALL, BOX)] == pytest.approx([1, 1], abs=0.08)


def test_a_camera_that_stops_keeps_what_it_measured():
    sequence = drive() + drive()[-1:] * 25
    frame = play(sequence, [2] * 4)[-1]
    assert ratio(frame, sequence[-1], BOX) == pytest.approx(1, abs=0.04)


@pytest.mark.parametrize(
    ("truth", "odometry", "contrast", "reasons"),
    [
        ((0, 0, 0), (0, 0, 0), 70, {STILL}),
        ((0, 0.005, 0.05), (0, 0.005, 0.05), 70, {STILL}),  # on the spot, with the lens ahead of the axle
        ((0.04, 0, 0), (0, 0, 0), 70, {STILL}),
        ((0.04, 0, 0), (0.04, 0, 0), 1, {BARE}),
        ((0.02, 0, 0), (0.05, 0, 0), 70, {SLIPPING}),
        ((0, 0, 0), (0.04, 0, 0), 70, None),
        ((0.04, 0, 0), (0, 0.04, 0), 70, None),
    ],
)
@pytest.mark.parametrize("mounted", [False, True])
def test_it_says_nothing_where_it_cannot_help(truth, odometry, contrast, reasons, mounted):
    sequence = [seen_from(pose_at(*np.multiply(truth, index)), contrast=contrast) for index in range(9)]
    frames = play(
        sequence, poses=[pose_at(*np.multiply(odometry, index)) for index in range(9)], mounted=mounted
    )
    assert changes_nothing(frames, sequence, mounted=mounted)
    problem = frames[-1].surfaces.motion_fit.problem
    assert problem in reasons if reasons else problem not in ("", STILL)


def test_wheels_that_start_to_slip_push_nothing_away():
    places = 0.04 * np.arange(30) + 0.04 * np.arange(-14, 16).clip(min=0)
    frames = play(drive(30), poses=[pose_at(x, 0.1 * x) for x in places])
    assert max(ratio(*each, BOX) for each in zip(frames, drive(30), strict=True)) < 1.08
    assert frames[-1].surfaces.motion_fit.points == 0


def test_a_jump_or_a_missing_pose_carries_nothing_over():
    poses = [seen.pose for seen in drive()]
    lost, jumped = play(drive(), [2] * 4, [*poses[:-2], None, pose_at(9)])[-2:]
    assert (lost.surfaces.motion_fit.problem, jumped.surfaces.motion_fit.problem) == (NO_POSE, STILL)
    assert ratio(jumped, drive()[-1], BOX) == pytest.approx(2)


def test_a_replay_gives_the_same_depth_in_any_fixed_frame():
    elsewhere = Rigid.from_quaternion((0.1, 0.7, -0.2, 0.5), (300, -40, 7)).matrix
    first, again = (play(drive(), [1.5] * 4)[-1].depth for _ in range(2))
    moved = play(drive(), [1.5] * 4, [elsewhere @ seen.pose for seen in drive()])[-1].depth
    assert np.array_equal(first, again, equal_nan=True)
    assert np.nanmedian(np.abs(moved / first - 1)) < 1e-3


@settings(max_examples=12)
@given(st.integers(0, 9999), st.booleans(), st.sampled_from([0.0, 0.033, 0.2]))
def test_any_pictures_and_poses_give_finite_depth(seed, mounted, period):
    rng = np.random.default_rng(seed)
    sequence = [drive()[index] for index in np.sort(rng.integers(0, 14, 8))]
    poses = [
        pose_at(*(np.append(seen.pose[:2, 3], 0) + rng.choice([0, 0.03]) * rng.normal(size=3)))
        for seen in sequence
    ]
    for frame in play(sequence, rng.uniform(0.4, 3, 4), poses, mounted, period=period):
        assert (np.isfinite(frame.surfaces.depth) & (frame.surfaces.depth > 0)).all()
        assert (frame.surfaces.spread > 0).all()
