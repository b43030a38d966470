"""No correction erases a hazard. Depth is exact, so that a failure here is not the network's."""

import numpy as np
import pytest
from exact_scenes import corrected_frame, floor_with_boards
from hypothesis import given
from hypothesis import strategies as st

from depth_estimation_ros import Camera, Mount
from depth_estimation_ros.geometry.floor_plane import FloorPlane
from depth_estimation_ros.geometry.projection import depth_points

CAMERA = Camera.from_fov(160, 120, 70)
WALL = (4, 99, -9, 9)


def ahead(frame):
    scan = frame.obstacles.scan
    return scan.ranges[np.abs(scan.angles) < 0.02]


@given(st.floats(0.15, 1.4), st.floats(0, 0.7), st.floats(-3.1, 3.1), st.floats(0.4, 3), st.integers(0, 9999))
def test_a_hazard_before_the_corrections_is_one_after_them(height, pitch, roll, anchor_scale, seed):
    rng, mount = np.random.default_rng(seed), Mount(height, pitch, roll)
    boards = [(rng.uniform(0.5, 3), rng.uniform(0.02, 0.5), 0, rng.uniform(0.06, 0.8)) for _ in range(2)]
    depth, floor = floor_with_boards(
        mount, CAMERA, [WALL, *boards], rng.uniform(1, 5), rng.uniform(0.11, 0.5)
    )
    depth = depth.clip(max=9)
    probability = np.where(floor, 1, rng.choice([0, 0.65, 0.95]))
    anchors = anchor_scale * depth_points(depth * ~floor, CAMERA)[::37]
    frame = corrected_frame(depth, probability, CAMERA, mount, anchors=anchors)
    plane = FloorPlane(CAMERA, mount)
    before, after = plane.heights(depth), plane.heights(frame.surfaces.depth)
    raised, sunken = (before >= 0.05) & (before <= 1.5), before < -0.1
    assert ((after >= 0.05) & (after <= 1.5))[raised].all()
    assert (after < -0.1)[sunken].all()
    assert not frame.surfaces.floor[raised | sunken].any()


@pytest.mark.parametrize("scale", [0.7, 0.9, 1.1, 1.19])
@pytest.mark.parametrize(
    ("scene", "true_range"),
    [({"boards": [(1.5, 0.2, 0, 0.12), WALL]}, 1.5), ({"boards": [WALL], "edge": 1.2, "drop": 0.18}, 1.2)],
)
def test_anchors_that_move_a_wall_leave_a_low_box_and_a_drop(scene, true_range, scale):
    mount = Mount(1.0, 0.5)
    depth, floor = floor_with_boards(mount, CAMERA, **scene)
    wall = depth_points(depth * (depth * FloorPlane(CAMERA, mount).forward > 3.99), CAMERA)
    frame = corrected_frame(depth, floor, CAMERA, mount, anchors=scale * wall[::9])
    assert frame.anchor_fit.scale == pytest.approx(scale, rel=0.05)
    assert ahead(frame).max() < 1.06 * true_range


@pytest.mark.parametrize(("probability", "spread"), [(0.65, 0.15), (0.95, 0.05)])
@pytest.mark.parametrize("scene", [{"boards": [(1.2, 0.4, 0, 0.2)]}, {"edge": 1.2, "drop": 0.18}])
def test_a_box_or_a_drop_that_looks_like_floor_is_not_flattened(scene, probability, spread):
    mount = Mount(1.0, 0.8)
    depth, floor = floor_with_boards(mount, CAMERA, **scene)
    frame = corrected_frame(depth, np.where(floor, 1, probability), CAMERA, mount, spread)
    assert 1.0 < ahead(frame).max() < 1.3


def test_floor_within_its_own_error_is_still_put_on_the_plane():
    mount = Mount(1.4, 0.8)
    depth, floor = floor_with_boards(mount, CAMERA)
    depth[50:70, 70:90] *= 0.95  # 7 cm high
    frame = corrected_frame(depth, floor, CAMERA, mount, spread=0.09)
    assert frame.surfaces.floor.all()
    assert len(frame.obstacles.marking) == 0


@pytest.mark.parametrize("wall", [1.15, 2, 4])
def test_a_lidar_that_passes_under_a_sofa_does_not_push_it_away(wall):
    mount = Mount(0.4, 0.1)
    depth, floor = floor_with_boards(mount, CAMERA, [(1, 99, 0, 9)])
    beams = np.stack([np.full(200, wall), wall * np.linspace(-0.6, 0.6, 200), np.full(200, 0.12 - 0.4)], 1)
    frame = corrected_frame(depth, floor, CAMERA, mount, anchors=beams @ mount.floor_from_optical)
    assert ahead(frame).max() < 1.06
    assert (frame.surfaces.depth / depth).max() < 1.06
