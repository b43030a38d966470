"""Free space needs evidence. These run the real network on a real photograph."""

from dataclasses import replace

import cv2
import numpy as np
import pytest


def noisy(image, deviation):
    return (image + np.random.default_rng(0).normal(0, deviation, image.shape)).clip(0, 255).astype(np.uint8)


def streak(image, kernel):
    return noisy(cv2.filter2D(image, -1, kernel / kernel.sum()), 1.5)


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda image: noisy(image * 4.0, 0), "overexposed"),
        (lambda image: noisy(image * 8.0, 0), "overexposed"),
        (lambda image: noisy(image * 0.1, 6), "too dark"),
        (lambda image: streak(image, np.ones((1, 60))), "blurred"),
        (lambda image: streak(image, np.ones((60, 1))), "blurred"),
        (lambda image: streak(image, np.eye(42)), "blurred"),
    ],
)
def test_a_spoilt_picture_gives_depth_but_claims_no_free_space(photo, estimator, spoil, cause):
    frame = estimator.estimate(spoil(photo.image), photo.camera, photo.mount)
    assert np.isfinite(frame.depth).mean() > 0.9
    assert not (frame.obstacles.scan.ranges > 0.5).any()
    assert len(frame.obstacles.clearing) == 0
    assert cause in frame.why_blind


@pytest.mark.parametrize(
    "change",
    [
        lambda image: image,
        lambda image: noisy(image * 1.4, 0),
        lambda image: noisy(image * 0.35, 2),
        lambda image: streak(image, np.ones((1, 8))),
    ],
)
def test_an_imperfect_picture_stops_nothing(photo, estimator, change):
    frame = estimator.estimate(change(photo.image), photo.camera, photo.mount)
    assert frame.why_blind == ""
    assert not np.isnan(frame.obstacles.scan.ranges[3:-3]).any()  # the outermost beams see only a corner
    assert len(frame.obstacles.clearing) > 1000


@pytest.mark.parametrize("seed", range(4))
def test_cloth_just_before_the_lens_is_no_open_floor(photo, estimator, seed):
    rng = np.random.default_rng(seed)
    folds = cv2.resize(rng.normal(size=(6, 8)), (640, 480), interpolation=cv2.INTER_CUBIC)
    image = noisy(rng.uniform(120, 200, 3) * (1 + 0.12 * np.tanh(3 * folds[..., None])), 4)
    frame = estimator.estimate(image, photo.camera.from_fov(640, 480, 70), replace(photo.mount, height=0.3))
    assert not (frame.obstacles.scan.ranges > 0.5).any()
    assert len(frame.obstacles.clearing) < 500


@pytest.mark.parametrize("height", [16, 6.3])
def test_a_height_in_centimetres_or_inches_is_no_sight(photo, estimator, height):
    assert (
        "mount"
        in estimator.estimate(photo.image, photo.camera, replace(photo.mount, height=height)).why_blind
    )


@pytest.mark.slow
def test_clean_real_frames_are_all_seen(data, estimator):
    from depth_estimation_ros.recordings.datasets import list_frames

    for name, step in (("low_camera", 1), ("tabletop", 1), ("wide_lens", 1), ("nyu_test", 4)):
        for stored in [stored for stored in list_frames(data / name) if stored.mount][::step]:
            frame = stored.load()
            assert estimator.estimate(frame.image, frame.camera, frame.mount).why_blind == "", stored.name
