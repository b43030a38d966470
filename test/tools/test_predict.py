import shutil

import cv2
import numpy as np
import pytest
from support import CALIBRATION, run

from depth_estimation_ros import Camera


def test_an_image_gives_depth_a_preview_and_a_cloud(photo, photo_file, tmp_path, estimator):
    (tmp_path / "camera.yaml").write_text(CALIBRATION)
    out = tmp_path / "out"
    result = run(
        "predict", photo_file, "--camera-info", tmp_path / "camera.yaml", "--out", out, "--no-filter-edges"
    )
    assert result.exit_code == 0
    expected = estimator.estimate(photo.image, Camera.from_yaml(tmp_path / "camera.yaml"))
    assert np.array_equal(
        cv2.imread(str(out / "photo_depth.png"), cv2.IMREAD_UNCHANGED), expected.millimetres
    )
    assert cv2.imread(str(out / "photo_preview.jpg")).shape == (480, 640, 3)
    assert Camera.from_yaml(out / "depth_camera_for_640x480.yaml") == expected.camera
    header, body = (out / "photo_cloud.ply").read_bytes().split(b"end_header\n")
    vertices = np.frombuffer(body, [("xyz", "<f4", 3), ("rgb", "u1", 3)])
    assert f"element vertex {len(vertices)}\n".encode() in header
    seen = np.isfinite(expected.depth[::2, ::2])
    assert np.array_equal(vertices["xyz"][:, 2], expected.depth[::2, ::2][seen])
    assert np.array_equal(vertices["rgb"], expected.color[::2, ::2][seen])


def test_folders_and_videos_lose_no_frame_to_a_bad_or_like_named_one(photo, photo_file, tmp_path):
    folder = tmp_path / "in"
    (folder / "deeper").mkdir(parents=True)
    for name in ("a.png", "a.JPG", "a.1.png", "deeper/a.png"):
        shutil.copy(photo_file, folder / name)
    (folder / "[bad].jpg").write_text("not a picture")
    video = cv2.VideoWriter(str(folder / "clip.avi"), cv2.VideoWriter_fourcc(*"MJPG"), 30, (640, 480))
    for image in (photo.image, photo.image * 0, photo.image):
        video.write(image)
    video.release()
    for _ in range(2):  # the second run must not read the first's results
        result = run("predict", folder, "--fov", 60, "--out", folder / "out")
        assert result.exit_code == 1
        assert "[bad].jpg" in result.output
        assert "clip/000001: The image is black" in result.output
        assert len(list((folder / "out").rglob("*_depth.png"))) == 6


def test_no_input_is_overwritten(photo_file, tmp_path):
    precious = shutil.copy(photo_file, tmp_path / "photo_depth.png")
    assert "would replace" in run("predict", photo_file, precious, "--fov", 60, "--out", tmp_path).output
    assert precious.read_bytes() == photo_file.read_bytes()


@pytest.mark.parametrize(
    ("options", "reason"),
    [
        ((), "--camera-info"),
        (("--fov", 1.2), "degrees"),
        (("--fov", 60, "--max-range", -1), "positive"),
        (("--fov", 60, "--mount-pitch", 0.2), "--mount-height"),
        (("--fov", 60, "--model", "none.onnx"), "missing"),
    ],
)
def test_mistakes_are_refused_before_any_work(photo_file, tmp_path, options, reason):
    result = run("predict", photo_file, "--out", tmp_path / "out", *options)
    assert result.exit_code != 0
    assert reason in result.output
    assert not (tmp_path / "out").exists()


def test_results_are_the_same_on_any_number_of_threads(photo, tmp_path):
    (tmp_path / "in").mkdir()
    for index, size in enumerate([(640, 480), (1280, 960)] * 3):
        cv2.imwrite(str(tmp_path / f"in/{index}.jpg"), cv2.resize(photo.image[9 * index :], size))
    results = []
    for threads in (1, 3):
        out = tmp_path / str(threads)
        assert run("predict", tmp_path / "in", "--fov", 60, "--out", out, "--threads", threads).exit_code == 0
        results.append({file.name: file.read_bytes() for file in out.iterdir()})
    assert len(results[0]) == 6 * 3 + 2
    assert results[0] == results[1]


def test_a_video_that_does_not_fit_its_calibration_is_given_up_at_once(photo, tmp_path):
    (tmp_path / "camera.yaml").write_text(CALIBRATION)
    video = cv2.VideoWriter(str(tmp_path / "wide.avi"), cv2.VideoWriter_fourcc(*"MJPG"), 30, (640, 360))
    for _ in range(20):
        video.write(photo.image[:360])
    video.release()
    (tmp_path / "broken.mp4").write_text("not a video")
    videos = (tmp_path / "wide.avi", tmp_path / "broken.mp4")
    result = run("predict", *videos, "--camera-info", tmp_path / "camera.yaml", "--out", tmp_path / "out")
    assert result.output.count("another shape") == result.output.count("Cannot read a frame") == 1
    assert "Skipped 2," in result.output
