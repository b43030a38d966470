import json
import re
import subprocess

import cv2
import pytest
from support import BIN

pytest.importorskip("rclpy")


def mono_depth(*arguments):
    return subprocess.check_output([BIN / "mono-depth", *arguments], text=True)


def test_the_demo_prints_its_figures_and_saves_a_picture(tmp_path):
    printed = mono_depth("demo", "--seconds", "0.5", "--out", tmp_path)
    errors = [float(error) for error in re.findall(r"rate .* Hz, latency .* ms, error ([\d.]+)%", printed)]
    assert len(errors) == 2
    assert errors[1] < 10
    assert cv2.imread(str(tmp_path / "demo.png")).std() > 30


def test_the_demo_takes_the_users_picture(photo_file, tmp_path):
    assert "Guessing" in mono_depth("demo", photo_file, "--seconds", "0.3", "--out", tmp_path)
    assert (tmp_path / "demo.png").exists()


def test_the_benchmark_times_every_interface():
    figures = json.loads(
        mono_depth("bench", "--frames", "10", "--quality", "fast", "--backend", "openvino", "--json")
    )
    assert figures["times_faster_than_baseline"] == figures["baseline_ms"] / figures["topics_ms"]
    timed = (
        "python_ms",
        "resident_mb_at_end",
        "profile_fast_60hz_rate_hz",
        "1080p_topics_ms",
        "720p_jpeg_over_rgb8",
    )
    timed += ("around_network_with_all_outputs_ms", "stock_onnxruntime_ms", "baseline_at_our_input_size_ms")
    assert min(figures[name] for name in (*timed, "predict_video_start_s", "predict_bag_start_s")) > 0
