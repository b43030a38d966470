import math
from dataclasses import replace

import pytest
from support import CALIBRATION

from depth_estimation_ros import Camera, InputError
from depth_estimation_ros.geometry.calibration import Calibration, topic_is_rectified
from depth_estimation_ros.geometry.calibration_files import calibration_path

K = (500.0, 0, 320.0, 0, 510.0, 240.0, 0, 0, 1)
P = (450.0, 0, 318.0, -45.0, 0, 455.0, 242.0, 0, 0, 0, 1, 0)
D = (-0.2, 0.05, 0.0, 0.0, 0.0)
INFO = Calibration(640, 480, K, P, D, "plumb_bob")


def test_raw_images_go_with_k_and_d_and_rectified_ones_with_p():
    assert Camera.from_calibration(INFO, False) == Camera(640, 480, 500, 510, 320, 240, D)
    assert Camera.from_calibration(INFO, True) == Camera(640, 480, 450, 455, 318, 242)


@pytest.mark.parametrize("blank", [0.0, math.nan])
def test_either_matrix_stands_in_for_the_other(blank):
    assert Camera.from_calibration(replace(INFO, k=(blank,) * 9), False).fx == 450
    assert Camera.from_calibration(replace(INFO, p=(blank,) * 12), True) == Camera(
        640, 480, 500, 510, 320, 240
    )
    with pytest.raises(InputError, match="no focal length"):
        Camera.from_calibration(replace(INFO, k=(blank,) * 9, p=(blank,) * 12), False)


def test_binning_and_region_apply_on_top_of_the_sensor():
    camera = Camera.from_calibration(
        replace(INFO, d=(), binning=(2, 2), roi=(100, 40, 400, 300)), False, (200, 150)
    )
    assert camera == Camera(200, 150, 250, 255, 109.75, 99.75)


def test_a_scaled_image_is_followed_and_another_shape_is_refused():
    assert Camera.from_calibration(INFO, False, (1280, 960)).fx == 1000
    with pytest.raises(InputError, match="another shape"):
        Camera.from_calibration(INFO, False, (1280, 720))


def test_a_fisheye_without_coefficients_is_still_a_fisheye():
    assert Camera.from_calibration(replace(INFO, d=(), distortion_model="equidistant"), False).distortion == (
        0,
        0,
        0,
        0,
    )
    assert (
        Camera.from_calibration(replace(INFO, d=(0.0,) * 5, distortion_model="anything"), False).distortion
        == ()
    )


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        ({"distortion_model": "omni"}, "unknown"),
        ({"d": (math.nan,) * 5}, "NaN"),
        ({"d": (0.1, 0.2)}, "coefficients"),
        ({"k": (3.6, 0, 320, 0, 3.6, 240, 0, 0, 1)}, "millimetres"),
        ({"roi": (600, 0, 320, 240)}, "leaves the sensor"),
    ],
)
def test_unusable_calibrations_say_why(change, reason):
    with pytest.raises(InputError, match=reason):
        Camera.from_calibration(replace(INFO, **change), False)


def test_topic_names():
    assert all(
        map(
            topic_is_rectified,
            ["/cam/image_rect", "/a/image_rect_color/compressed", "/rectified/left", "/imageRect"],
        )
    )
    assert not any(
        map(topic_is_rectified, ["/cam/image_raw", "/direct/image", "/image_unrectified", "/color_corrected"])
    )


@pytest.mark.parametrize(
    "text",
    [
        "\ufeff" + CALIBRATION.replace("\n", "\r\n"),
        "# From the lab\n\n" + CALIBRATION.upper() + "\n\n",
        "%YAML:1.0\n---\n" + CALIBRATION.replace("matrix:", "matrix: !!opencv-matrix"),
        "width: 640\nheight: 480\ndistortion_model: plumb_bob\nd: [-0.01, 0.001, 0, 0, 0]\n"
        "k: [[995, 0, 261.2], [0, 995, 234.9], [0, 0, 1]]\n---\n",
    ],
)
def test_files_as_people_save_them(tmp_path, text):
    (tmp_path / "my camera.yaml").write_bytes(text.encode())
    camera = Camera.from_yaml(calibration_path((tmp_path / "my camera.yaml").as_uri()))
    assert camera == Camera(640, 480, 995, 995, 261.2, 234.9, (-0.01, 0.001, 0, 0, 0))


def test_package_urls(tmp_path, monkeypatch):
    (tmp_path / "share/robot").mkdir(parents=True)
    (tmp_path / "share/robot/front.yaml").write_text(CALIBRATION)
    monkeypatch.setenv("AMENT_PREFIX_PATH", str(tmp_path))
    assert Camera.from_yaml(calibration_path("package://robot/front.yaml")).width == 640
    with pytest.raises(InputError, match="No sourced package"):
        calibration_path("package://other/front.yaml")


@pytest.mark.parametrize(("old", "new"), [("  ", "\t"), (": ", ":\xa0")])
def test_spaces_that_yaml_refuses_are_named(tmp_path, old, new):
    (tmp_path / "pasted.yaml").write_text(CALIBRATION.replace(old, new, 1), encoding="utf-8")
    with pytest.raises(InputError, match="plain spaces"):
        Camera.from_yaml(tmp_path / "pasted.yaml")
