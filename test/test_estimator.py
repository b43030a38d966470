import math
from dataclasses import astuple, replace

import cv2
import numpy as np
import pytest
from support import difference, through_lens

from depth_estimation_ros import Camera, DepthEstimator, InputError
from depth_estimation_ros.errors import BlindFrameError


def test_depth_is_in_true_metres(photo, estimator, reference):
    truth = np.where(photo.depth > 0, photo.depth, np.nan)
    assert difference(reference, truth) < 0.25
    assert difference(estimator.estimate(photo.image, photo.camera, photo.mount).depth, truth) < 0.11


@pytest.mark.parametrize("window", [(106, 80, 427, 320), (0, 60, 640, 360), (140, 0, 360, 480)])
def test_crops_and_other_shapes_keep_the_mounted_scale(photo, estimator, window):
    reference = estimator.estimate(photo.image, photo.camera, photo.mount).depth
    left, top, width, height = window
    crop = np.s_[top : top + height, left : left + width]
    depth = estimator.estimate(photo.image[crop], photo.camera.cropped(*window), photo.mount).depth
    assert np.median(depth / reference[crop]) == pytest.approx(1, abs=0.1)


@pytest.mark.parametrize(
    ("model", "coefficients"),
    [
        ("plumb_bob", (-0.5, 0.2, 0.002, -0.001, 0)),
        ("rational_polynomial", (0.3, 0.1, 0, 0, 0, 0.8, 0.1, 0)),
        ("equidistant", (-0.1, 0.02, 0, 0)),
    ],
)
def test_each_lens_model_is_undone(photo, estimator, reference, model, coefficients):
    lens = replace(photo.camera, distortion=coefficients, distortion_model=model)
    frame = estimator.estimate(through_lens(photo.image, photo.camera, lens), lens)
    assert frame.camera == photo.camera
    assert np.abs(frame.color.astype(int) - photo.image).mean() < 4
    assert difference(frame.depth, reference) < 0.03


@pytest.mark.parametrize(
    "turns", [2, pytest.param(1, marks=pytest.mark.slow), pytest.param(3, marks=pytest.mark.slow)]
)
def test_a_camera_on_its_side_or_upside_down_sees_the_same(photo, estimator, turns):
    upright, (fx, fy, cx, cy) = (
        estimator.estimate(photo.image, photo.camera, photo.mount),
        astuple(photo.camera)[2:6],
    )
    cameras = {
        1: (480, 640, fy, fx, cy, 639 - cx),
        2: (640, 480, fx, fy, 639 - cx, 479 - cy),
        3: (480, 640, fy, fx, 479 - cy, cx),
    }
    roll = math.remainder(photo.mount.roll + turns * math.pi / 2, math.tau)
    image, mount = np.rot90(photo.image, turns), replace(photo.mount, roll=roll)
    frame = estimator.estimate(image, Camera(*cameras[turns]), mount)
    assert np.array_equal(frame.color, image)
    assert difference(frame.depth, np.rot90(upright.depth, turns)) < 0.003
    assert np.nanmedian(frame.obstacles.scan.ranges) == pytest.approx(
        np.nanmedian(upright.obstacles.scan.ranges), rel=0.02
    )


def test_pixels_that_the_lens_did_not_see_are_nan(photo, estimator):
    frame = estimator.estimate(photo.image, replace(photo.camera, distortion=(0.8, 0, 0, 0, 0)))
    assert np.isnan(frame.depth[[0, 0, -1, -1], [0, -1, 0, -1]]).all()
    assert np.isfinite(frame.depth[100:380, 100:540]).all()


def test_the_products_agree(photo, estimator, reference):
    limit = float(np.median(reference))
    frame = estimator.estimate(photo.image, photo.camera).with_settings(
        max_range=limit, filter_edges=True, cloud_decimation=3
    )
    depth, known = frame.depth, np.isfinite(frame.depth)
    assert 0 < np.isnan(depth).mean() < 0.15
    assert np.array_equal(np.isposinf(depth), (reference > limit) & ~np.isnan(depth))
    assert np.abs(frame.millimetres - 1000 * np.where(known, depth, 0)).max() <= 0.51
    assert np.array_equal(frame.uncertainty > 0, known)
    assert frame.preview.any(2).all()
    rows, columns = np.nonzero(np.isfinite(frame.cloud).all(2))
    assert len(rows) == known[::3, ::3].sum()
    points = frame.cloud[rows, columns]
    projected = points[:, :3] @ frame.camera.matrix.T / points[:, 2:3]
    assert np.allclose(projected[:, :2], 3 * np.stack([columns, rows], 1), atol=0.01)
    assert np.array_equal(points.view(np.uint8)[:, 14:11:-1], photo.image[3 * rows, 3 * columns])


def test_a_frame_outlives_the_callers_buffer_and_the_next_frame(photo, estimator, reference):
    buffer = photo.image.copy()
    frame = estimator.estimate(buffer, photo.camera)
    buffer[:] = buffer[::-1]
    estimator.estimate(buffer, photo.camera)
    assert np.array_equal(frame.color, photo.image)
    assert np.array_equal(frame.depth, reference)


@pytest.mark.parametrize(("level", "noise"), [(0, 0), (5, 6), (255, 0), (120, 8)])
def test_a_covered_or_dazzled_lens_is_not_free_space(photo, estimator, level, noise):
    glow = level * np.linspace(0.6, 1, 640)[None, :, None] * [1, 0.5, 0.4]
    image = np.random.default_rng(0).normal(glow, noise, (480, 640, 3)).clip(0, 255).astype(np.uint8)
    with pytest.raises(BlindFrameError):
        estimator.estimate(image, photo.camera, photo.mount)


def test_a_dim_scene_is_still_seen(photo, estimator, reference):
    assert difference(estimator.estimate(photo.image // 5, photo.camera).depth, reference) < 0.12


def test_the_robots_own_body_is_masked(photo, tmp_path):
    mask = np.zeros((240, 320), np.uint8)
    mask[100:, 100:220] = 255
    cv2.imwrite(str(tmp_path / "mask.png"), mask)
    frame = DepthEstimator(self_mask=tmp_path / "mask.png", filter_edges=False).estimate(
        photo.image, photo.camera, photo.mount
    )
    assert np.array_equal(np.isnan(frame.depth[1::2, 1::2]), mask > 0)
    x, y, _ = frame.camera.matrix @ (frame.obstacles.marking / frame.obstacles.marking[:, 2:]).T
    assert not mask[(y / 2).astype(int), (x / 2).astype(int)].any()


@pytest.mark.parametrize(
    ("change", "wrong"), [({}, False), ({"height": 0.4}, True), ({"pitch": 0.6}, True), ({"roll": 0.3}, True)]
)
def test_a_wrong_mount_is_doubted(photo, estimator, change, wrong):
    frame = estimator.estimate(photo.image, photo.camera, replace(photo.mount, **change))
    assert estimator.check_mount(frame).disagrees == wrong


@pytest.mark.parametrize("quality", ["fast", "accurate"])
def test_the_mount_is_checked_at_every_quality(photo, quality):
    estimator = DepthEstimator(quality=quality)
    right, wrong = (
        estimator.check_mount(estimator.estimate(photo.image, photo.camera, mount))
        for mount in (photo.mount, replace(photo.mount, pitch=0.6))
    )
    assert wrong.disagrees
    assert not right.disagrees


def test_bad_arguments_say_what_to_do(photo, estimator):
    with pytest.raises(InputError, match="uint8"):
        estimator.estimate(photo.image / 255, photo.camera)
    with pytest.raises(InputError, match="Did you mean 'quality'"):
        DepthEstimator(qualty="fast")
    with pytest.raises(InputError, match="new DepthEstimator"):
        estimator.configure(backend="onnxruntime")
    with pytest.raises(InputError, match="mount"):
        _ = estimator.estimate(photo.image, photo.camera).obstacles
