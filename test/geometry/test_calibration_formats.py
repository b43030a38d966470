"""The files that calibration tools write."""

from dataclasses import replace

import cv2
import numpy as np
import pytest

from depth_estimation_ros import Camera, InputError
from depth_estimation_ros.geometry.calibration_files import calibration_path

LENS = Camera(800, 600, 702.5, 703.25, 404.5, 296.75, (-0.125, 0.0625, 0.001, -0.002, 0.0))
INI = """# oST version 5.0 parameters

[image]

width
800

height
600

[narrow_stereo/left]

camera matrix
702.500000 0.000000 404.500000
0.000000 703.250000 296.750000
0.000000 0.000000 1.000000

distortion
-0.125000 0.062500 1e-3 -0.002000 0.000000

rectification
1.000000 0.000000 0.000000
0.000000 1.000000 0.000000
0.000000 0.000000 1.000000

projection
680.000000 0.000000 404.000000 0.000000
0.000000 681.000000 297.000000 0.000000
0.000000 0.000000 1.000000 0.000000
"""
KALIBR = """cam0:
  cam_overlaps: []
  camera_model: pinhole
  distortion_coeffs: [-0.125, 0.0625, 0.001, -0.002]
  distortion_model: radtan
  intrinsics: [702.5, 703.25, 404.5, 296.75]
  resolution: [800, 600]
  rostopic: /cam0/image_raw
"""
PLAIN = "image_width: 800\nimage_height: 600\ncamera_matrix: [702.5, 0, 404.5, 0, 703.25, 296.75, 0, 0, 1]\n"


@pytest.fixture
def read(tmp_path):
    def camera(text, choice="", **options):
        (tmp_path / "camera.txt").write_bytes(text.encode())
        return Camera.from_yaml(calibration_path(f"file://{tmp_path}/camera.txt{choice}"), **options)

    return camera


def from_opencv(path, **entries):
    storage = cv2.FileStorage(str(path), cv2.FILE_STORAGE_WRITE)
    for name, value in {"time": "Monday 9:30", "errors": np.ones((5, 1)), **entries}.items():
        storage.write(name, value)
    storage.release()
    return Camera.from_yaml(path)


@pytest.mark.parametrize("suffix", [".yml", ".xml", ".json"])
@pytest.mark.parametrize(
    ("k", "d", "shape"),
    [
        ("camera_matrix", "distortion_coefficients", (5, 1)),
        ("camera_matrix", "dist_coeffs", (1, 5)),
        ("cameraMatrix", "distCoeffs", (5,)),
        ("Camera_Matrix", "Distortion_Coefficients", (5, 1)),
        ("K", "D", (1, 5)),
        ("mtx", "dist", (1, 5)),
    ],
)
def test_what_opencv_writes(tmp_path, suffix, k, d, shape):
    matrices = {k: LENS.matrix, d: np.reshape(LENS.distortion, shape)}
    assert from_opencv(tmp_path / f"camera{suffix}", image_width=800, image_height=600, **matrices) == LENS


@pytest.mark.parametrize("suffix", [".yml", ".xml"])
def test_opencvs_fisheye_sample(tmp_path, suffix):
    entries = {"cameraResolution": np.array([[800.0, 600.0]]), "K": LENS.matrix, "D": np.full((4, 1), 0.01)}
    camera = from_opencv(tmp_path / f"camera{suffix}", fisheye_model=1, **entries)
    assert camera == replace(LENS, distortion=(0.01,) * 4, distortion_model="equidistant")


@pytest.mark.parametrize(
    "text", [INI, "\ufeff" + INI.upper().replace("\n", "\r\n"), INI.replace("h\n8", "h 8")]
)
def test_ros_ini(read, text):
    assert read(text) == LENS
    assert read(text, rectified=True) == Camera(800, 600, 680, 681, 404, 297)


def test_kalibr(read):
    assert read(KALIBR) == replace(LENS, distortion=LENS.distortion[:4])
    assert read(KALIBR.replace("radtan", "equidistant")).distortion_model == "equidistant"


@pytest.mark.parametrize(
    ("text", "first", "second", "name"),
    [(KALIBR, "cam0", "cam1", "cam1"), (INI, "left", "right", "narrow_stereo_right")],
)
def test_one_of_several_cameras_must_be_chosen(read, text, first, second, name):
    pair = text + text.replace(first, second).replace("702.5", "711.5")
    with pytest.raises(InputError, match=f"{name}. Choose one"):
        read(pair)
    with pytest.raises(InputError, match="no camera named 'cam7'"):
        read(pair, "#cam7")
    assert read(pair, f"#{name}").fx == 711.5


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        (PLAIN + "distorsion: [-0.1, 0, 0, 0, 0]", "'distorsion' looks like distortion"),
        (PLAIN + "k1: -0.1\nk2: 0.02", "'k1' looks like distortion"),
        (PLAIN + "distortion_coefficients:\nrows: 1\ncols: 5\ndata: [-0.1, 0, 0, 0, 0]", "looks like"),
        (PLAIN + "distortion_model: plumb_bob", "no distortion_coefficients"),
        (PLAIN + "dist_coeffs: [-0.1, 0, 0, 0, 0]\ndistCoeffs: [0, 0, 0, 0, 0]", "given twice"),
        (PLAIN + "d: [0, 0, 0, 0, 0]\ndist_coeffs: [-0.1, 0, 0, 0, 0]", "given twice"),
        (KALIBR.replace("pinhole", "omni"), "'omni' is not supported"),
        (KALIBR.replace("radtan", "fov"), "'fov' is unknown"),
        (INI.replace(" -0.002000 0.000000", " -0.002000"), "ost.yaml"),
        (INI.replace("distortion\n", ""), "holds 14 numbers"),
        (INI.replace("702.5", "702,5"), "written like 525.0"),
        ("<opencv_storage><image_width>800</opencv_storage>", "not valid XML"),
        ("fx 700 fy 700", "no 'name: value' lines"),
    ],
)
def test_what_cannot_be_read_rightly_is_refused(read, text, reason):
    with pytest.raises(InputError, match=rf"(?s)camera\.txt.*{reason}"):
        read(text)
