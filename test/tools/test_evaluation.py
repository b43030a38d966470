import json
import math

import numpy as np
import pytest
from support import run

from depth_estimation_ros import Camera, Mount
from depth_estimation_ros.navigation.scan import Scan
from depth_estimation_ros.recordings.datasets import Frame, list_frames
from depth_estimation_ros.settings import Settings
from depth_estimation_ros.tools.evaluate.beam_metrics import beam_outcomes
from depth_estimation_ros.tools.evaluate.metrics import depth_errors, scored_depth, scored_pixels


def test_metrics_match_values_worked_out_by_hand():
    errors = depth_errors(scored_depth(np.float32([1, 3, np.nan, 30])), np.float32([1, 2, 4, 10]))
    expected = {"delta1": 0.5, "delta2": 0.75, "delta3": 0.75, "abs_rel": 0.5}
    assert errors == pytest.approx(expected | {"log10": math.log10(3.75) / 4, "rmse": math.sqrt(37 / 4)})
    assert scored_pixels(np.ones((480, 640)), eigen_crop=True).sum() == 426 * 560


@pytest.mark.parametrize(
    ("reported", "phantom", "found"), [(2, 0, 1), (1.4, 1, 1), (2.7, 0, 0), (np.nan, 0, 0)]
)
def test_beams_are_judged_against_a_wall_at_two_metres(reported, phantom, found):
    wall = Frame(None, np.full((60, 80), 2, np.float32), Camera.from_fov(80, 60, 20), Mount(0.5))
    outcomes = beam_outcomes(Scan(np.full(21, reported), -0.1, 0.01, 10), wall, wall.mount, Settings())
    assert (outcomes["phantom_beams"].mean(), outcomes["obstacle_beams_found"].mean()) == (phantom, found)


def evaluate(folder, *options):
    return json.loads(run("evaluate", "--data", folder, "--json", *options).stdout)


@pytest.mark.slow
def test_the_embedded_model_beats_both_papers_on_nyu(data):
    figures = evaluate(data / "nyu_test")
    assert figures["frames"] == 216
    assert figures["delta1"] >= 0.88
    assert figures["abs_rel"] <= 0.115
    assert 0.9 <= figures["within_two_deviations"] <= 0.98
    assert evaluate(data / "nyu_test", "--simulated-lidar")["abs_rel"] <= 0.08


@pytest.mark.parametrize(("name", "limit"), [("low_camera", 0.11), ("tabletop", 0.05)])
def test_the_mount_gives_metres_from_a_robots_viewpoint(data, name, limit):
    figures = evaluate(data / name, "--mounted")
    assert figures["abs_rel"] <= limit
    assert figures["obstacle_beams_found"] >= 0.85


@pytest.mark.slow
def test_a_crop_of_one_and_a_half_keeps_the_scale(data, estimator):
    shifts = []
    for files in list_frames(data / "nyu_test")[::6]:
        frame = files.load()
        whole = estimator.estimate(frame.image, frame.camera).depth[80:400, 106:533]
        crop = estimator.estimate(frame.image[80:400, 106:533], frame.camera.cropped(106, 80, 427, 320)).depth
        shifts.append(abs(np.nanmedian(crop / whole) - 1))
    assert np.mean(shifts) <= 0.06


@pytest.mark.slow
def test_the_report_shows_ranges_bins_and_the_worst_frames_as_text(one_frame_set, tmp_path):
    name = "<img src=x onerror=alert(1)>.png"
    (tmp_path / name).symlink_to(one_frame_set / "rgb.png")
    header, row = (one_frame_set / "frames.csv").read_text().splitlines()[:2]
    row = row.replace("rgb.png,", f"{name},{one_frame_set}/")
    (tmp_path / "frames.csv").write_text(f"{header}\n{row}\n")
    figures = evaluate(tmp_path, "--bins", "--report", tmp_path / "report.html")
    page = (tmp_path / "report.html").read_text()
    assert 0.02 < figures["bin_accuracy"] < figures["delta1"]
    assert f"&lt;img src=x onerror=alert(1)&gt;.png: AbsRel {figures['abs_rel']:.3f}" in page
    assert page.count("<img") == 2
    assert "2-3m" in page


def test_motion_needs_poses(one_frame_set, tmp_path):
    header, row = (one_frame_set / "frames.csv").read_text().splitlines()[:2]
    row = row.replace("rgb.png,", f"{one_frame_set}/rgb.png,{one_frame_set}/")
    (tmp_path / "frames.csv").write_text(f"{header}\n{row}\n")
    assert "No frame has a pose" in run("evaluate", "--data", tmp_path, "--motion").stderr
    alone = evaluate(tmp_path)
    (tmp_path / "frames.csv").write_text(f"{header},stamp,x,y,z,qx,qy,qz,qw\n{row},1,0,0,0,0,0,0,1\n")
    assert evaluate(tmp_path, "--motion") == alone


@pytest.mark.slow
def test_motion_finds_the_scale_of_a_real_close_up(data):
    assert evaluate(data / "box_closeup", "--motion")["abs_rel"] <= 0.2  # one picture gives over 0.3
