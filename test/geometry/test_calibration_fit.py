"""Calibrations that do not fit their image, and unusual ones that do."""

from dataclasses import replace

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from depth_estimation_ros import Camera, InputError, Mount
from depth_estimation_ros.geometry.calibration import Calibration
from depth_estimation_ros.images.rectifier import Rectifier
from depth_estimation_ros.recordings.datasets import list_frames
from depth_estimation_ros.recordings.datasets.frames_csv import write_csv
from depth_estimation_ros.tools.predict.results import write_camera


def stating(size, made_for, **fields):
    camera = Camera.from_fov(*made_for, 65)
    return Calibration(*size, tuple(camera.matrix.ravel()), **fields)


@pytest.mark.parametrize(
    ("size", "made_for", "cause"),
    [
        ((640, 480), (320, 240), "about 320x240"),
        ((640, 480), (1280, 960), "about 1280x960"),
        ((800, 600), (640, 480), "about 640x480"),
        ((1920, 1080), (1280, 720), "about 1280x720"),
        ((1280, 720), (640, 480), "about 640x480"),
        ((848, 480), (640, 480), "about 640x480"),
        ((640, 360), (640, 480), "about 640x480"),
        ((480, 640), (640, 480), "swapped"),
    ],
)
def test_a_k_for_another_size_is_refused_with_that_size(size, made_for, cause):
    with pytest.raises(InputError, match=f"calibration does not fit.*{cause}"):
        Camera.from_calibration(stating(size, made_for), size=size)


@pytest.mark.parametrize(("size", "made_for"), [((1280, 960), (640, 480)), ((640, 480), (1280, 960))])
def test_binning_that_is_applied_to_only_one_of_k_and_the_size_is_named(size, made_for):
    with pytest.raises(InputError, match="unbinned"):
        Camera.from_calibration(stating(size, made_for, binning=(2, 2)), size=(640, 480))


def test_only_the_matrix_in_use_has_to_fit():
    stale = stating((640, 480), (640, 480), p=tuple(Camera.from_fov(320, 240, 65).projection.ravel()))
    assert Camera.from_calibration(stale) == Camera.from_fov(640, 480, 65)
    with pytest.raises(InputError, match="about 320x240"):
        Camera.from_calibration(stale, rectified=True)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"k": (500, 0, 0, 0, 500, 0, 0, 0, 1)}, "left out"),
        ({"k": (500, 0, 320, 0, 250, 120, 0, 0, 1)}, "about 641x241"),
        ({"k": (500, 0, 320, 0, 500, 240, 320, 240, 1)}, "where zeros belong"),
        ({"p": (250, 0, 320, 0, 0, 250, 240, 0, 0, 0, 1, 0)}, "Restore its distortion"),
        ({"d": (-0.3, 0.1, -0.4, 0.001, 0.002)}, "k1, k2, p1, p2, k3"),
    ],
)
def test_other_mistakes_are_named(change, cause):
    with pytest.raises(InputError, match=cause):
        Camera.from_calibration(replace(stating((640, 480), (640, 480)), **change))


@given(
    st.sampled_from([(640, 480), (1280, 720), (1241, 376)]), st.floats(-0.07, 0.07), st.floats(-0.07, 0.07)
)
def test_a_real_lens_may_be_off_centre(size, across, down):
    k = (700, 0, (0.5 + across) * size[0], 0, 700, (0.5 + down) * size[1], 0, 0, 1)
    assert Camera.from_calibration(Calibration(*size, k)).cx == k[2]


@given(st.integers(0, 960), st.integers(0, 720))
def test_any_region_of_interest_works_and_can_be_saved_and_read_again(tmp_path, left, top):
    region = stating((1280, 960), (1280, 960), roi=(left, top, 320, 240))
    camera = Camera.from_calibration(region, size=(320, 240))
    assert (camera.cx, camera.cy) == (639.5 - left, 479.5 - top)
    write_camera(tmp_path / "depth.yaml", camera)
    assert Camera.from_yaml(tmp_path / "depth.yaml") == camera


@pytest.mark.parametrize("rectified", [False, True])
def test_matrices_that_are_listed_by_columns_are_read_rightly(rectified):
    raw, pinhole = Camera(640, 480, 500, 510, 322, 238), Camera(640, 480, 480, 485, 318, 241)
    calibration = Calibration(640, 480, tuple(raw.matrix.T.ravel()), tuple(pinhole.projection.T.ravel()))
    assert Camera.from_calibration(calibration, rectified) == (pinhole if rectified else raw)


def test_a_data_sets_intrinsics_must_fit_its_images(tmp_path):
    cv2.imwrite(str(tmp_path / "rgb_0.png"), np.zeros((48, 64, 3), np.uint8))
    cv2.imwrite(str(tmp_path / "sync_depth_0.png"), np.zeros((48, 64), np.uint16))
    write_camera(tmp_path / "camera.yaml", Camera.from_fov(128, 96, 60))
    assert list_frames(tmp_path)[0].load().camera.fx == pytest.approx(Camera.from_fov(64, 48, 60).fx)
    row = ["rgb_0.png", "sync_depth_0.png", 30, 30, 15.5, 11.5]
    write_csv(tmp_path / "frames.csv", [row])
    with pytest.raises(InputError, match="about 32x24"):
        list_frames(tmp_path)[0].load()
    write_csv(tmp_path / "frames.csv", [row], cropped=True)
    assert list_frames(tmp_path)[0].load().camera.cx == 15.5


@pytest.mark.parametrize("count", [8, 12, 14])
def test_plumb_bob_may_have_opencvs_further_coefficients(count):
    d = (0.4, -0.1, 0.001, 0.002, 0.01, 0.6, -0.05, 0.02, 0.001, 0.0, 0.002, 0.0, 0.003, 0.001)[:count]
    image = np.random.default_rng(0).integers(0, 256, (120, 160, 3), np.uint8)
    plumb_bob, rational = (
        Rectifier(Camera(160, 120, 130, 130, 80, 60, d, model), 1)(image)
        for model in ("plumb_bob", "rational_polynomial")
    )
    assert np.array_equal(plumb_bob, rational)


@given(st.floats(0.1, 0.7), st.floats(-0.003, 0.003))
def test_a_pole_that_a_zero_cancels_costs_no_pixels(pole, gap):
    polynomial = np.polynomial.polynomial
    _, k1, k2, k3 = polynomial.polymul([1, -0.15, 0.03], [1, -1 / (pole * (1 + gap))])
    _, *denominator = polynomial.polymul([1, 0.05, 0.01], [1, -1 / pole])
    lens = Camera(120, 120, 95, 95, 60, 60, (k1, k2, 0, 0, k3, *denominator), "rational_polynomial")
    rectifier = Rectifier(lens, 1)
    assert rectifier.visibility.unknown is None
    ramps = np.dstack([*np.mgrid[:120, :120], np.zeros((120, 120))]).astype(np.uint8)
    plain = Rectifier(replace(lens, distortion=(-0.15, 0.03, 0, 0, 0, 0.05, 0.01, 0)), 1)
    assert np.abs(rectifier(ramps).astype(int) - plain(ramps)).max() <= 1


def test_a_pole_that_nothing_cancels_still_ends_the_picture():
    lens = Camera(120, 120, 95, 95, 60, 60, (0, 0, 0, 0, 0, -2.5, 0, 0), "rational_polynomial")
    assert Rectifier(lens, 1).visibility.unknown[0, 0]


@pytest.mark.slow
def test_a_camera_may_be_made_of_numpy_values(photo, estimator):
    plain = replace(photo.camera, distortion=(-0.01, 0.0, 0.0, 0.0, 0.0))
    numbers = np.array([*plain.size, plain.fx, plain.fy, plain.cx, plain.cy])
    camera, mount = Camera(*numbers, np.array([plain.distortion])), Mount(*np.array([1.0, 0.25, 0.0]))
    assert camera == plain
    assert np.isfinite(estimator.estimate(photo.image, camera, mount).obstacles.scan.ranges).any()
