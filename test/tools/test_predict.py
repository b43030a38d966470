import shutil

import cv2
import numpy as np
import pytest
from PIL import Image
from support import CALIBRATION, run

from depth_estimation_ros import Camera
from depth_estimation_ros.recordings.pictures import find_sources


@pytest.mark.slow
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


@pytest.mark.slow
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


@pytest.mark.slow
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


def write_clip(path, photo, count):
    video = cv2.VideoWriter(str(path), cv2.VideoWriter_fourcc(*"MJPG"), 30, (160, 120))
    for _ in range(count):
        video.write(photo.image[::4, ::4].copy())
    video.release()
    return path


@pytest.mark.slow
def test_a_shorter_video_leaves_no_earlier_frame_and_takes_nothing_of_the_users(photo, tmp_path):
    clip, folder = write_clip(tmp_path / "clip.avi", photo, 6), tmp_path / "out/clip"
    arguments = ("predict", clip, "--fov", 60, "--out", folder.parent, "--quality", "fast")
    assert run(*arguments).exit_code == 0
    (folder / "000004_cloud.ply").unlink()
    # Frame 3 is as version 0.1 wrote it, without a mark in any of its files.
    older = (
        (folder / "000003_cloud.ply").read_bytes().replace(b"comment written by mono-depth predict\n", b"")
    )
    (folder / "000003_cloud.ply").write_bytes(older)
    users = {"000005_depth.png", "000099_depth.png", "000005_depth_edited.png"}
    for name in (*users, "000003_depth.png", "000003_preview.jpg"):
        cv2.imwrite(str(folder / name), np.ones((120, 160), np.uint8))
    clip.write_bytes(clip.read_bytes()[: clip.stat().st_size * 3 // 5])
    result = run(*arguments)
    assert (result.exit_code, "cut short" in result.output) == (1, True)
    names = {path.name for path in folder.iterdir()}
    assert names >= users
    assert {name[:6] for name in names - users} in ({"000000", "000001"}, {"000000", "000001", "000002"})
    assert "would replace" in run(*arguments, folder / "000001_preview.jpg").output


@pytest.mark.slow
def test_a_photo_taken_on_its_side_gives_the_upright_ones_results(photo, photo_file, tmp_path):
    exif = Image.Exif()
    exif[0x0112] = 6
    Image.fromarray(np.rot90(photo.image)).save(tmp_path / "phone.png", exif=exif.tobytes())
    out = tmp_path / "out"
    arguments = (
        "predict",
        photo_file,
        tmp_path / "phone.png",
        "--fov",
        36,
        "--mount-height",
        1,
        "--out",
        out,
    )
    assert run(*arguments).exit_code == 0
    assert (out / "phone_depth.png").read_bytes() == (out / "photo_depth.png").read_bytes()
    (tmp_path / "phone.png").write_text("no longer a picture")
    assert run(*arguments).exit_code == 1
    assert not list(out.glob("phone*"))


def test_a_video_and_a_folder_of_its_frames_get_different_names(photo, photo_file, tmp_path):
    (tmp_path / "in/clip").mkdir(parents=True)
    shutil.copy(photo_file, tmp_path / "in/clip/000000.png")
    write_clip(tmp_path / "in/clip.avi", photo, 1)
    assert {str(each.name) for each in find_sources([tmp_path / "in"], tmp_path / "out")} == {
        "clip/000000",
        "clip-1",
    }
