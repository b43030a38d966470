"""The demo and the benchmark, each run against the real node."""

import json
import re
import subprocess
import sys

import cv2
import numpy as np
import pytest
from support import BIN

from depth_estimation_ros import DepthEstimator
from depth_estimation_ros.recordings.sample import motorcycle

pytest.importorskip("rclpy")
pytestmark = pytest.mark.slow

# The benchmark times its slow baseline before and after each part. Here once for each input size is enough.
BENCH = """
from depth_estimation_ros.cli.main import main
from depth_estimation_ros.tools.bench import benchmark
time_baseline, times = benchmark._baseline_ms, {}
def time_once(footage, short_side=0, device="cpu"):
    if (short_side, device) not in times:
        times[short_side, device] = time_baseline(footage, short_side, device)
    return times[short_side, device]
benchmark._baseline_ms = time_once
main()
"""


def demo(*arguments):
    return subprocess.check_output([BIN / "mono-depth", "demo", *arguments], text=True)


def bench(*arguments):
    options = ("--frames", "10", "--quality", "fast", "--backend", "openvino", "--json", *arguments)
    return json.loads(subprocess.check_output([sys.executable, "-c", BENCH, "bench", *options], text=True))


def error_percent(estimator, sample, mount):
    depth = estimator.estimate(sample.image, sample.camera, mount).depth
    truth = cv2.resize(sample.depth, depth.shape[::-1], interpolation=cv2.INTER_NEAREST_EXACT)
    known = (truth > 0) & np.isfinite(depth)
    return 100 * np.abs(depth[known] / truth[known] - 1).mean()


def test_the_demo_prints_the_estimators_true_errors_and_saves_a_picture(tmp_path):
    printed = demo("--seconds", "0.5", "--out", tmp_path)
    errors = [float(error) for error in re.findall(r"rate .* Hz, latency .* ms, error ([\d.]+)%", printed)]
    estimator, sample = DepthEstimator(), motorcycle()
    expected = [error_percent(estimator, sample, mount) for mount in (None, sample.mount)]
    assert errors == pytest.approx(expected, abs=0.3)
    assert errors[1] < 10
    assert cv2.imread(str(tmp_path / "demo.png")).std() > 30


def test_the_demo_shows_the_users_picture(photo, tmp_path):
    mirrored = cv2.flip(photo.image, 1)
    cv2.imwrite(str(tmp_path / "mine.png"), mirrored)
    assert "Guessing" in demo(tmp_path / "mine.png", "--seconds", "0.3", "--out", tmp_path)
    panel = cv2.resize(mirrored, (560, 420))
    matches = cv2.matchTemplate(cv2.imread(str(tmp_path / "demo.png")), panel, cv2.TM_CCOEFF_NORMED)
    assert matches.max() > 0.95


def test_the_benchmark_times_python_and_the_node():
    parts = ("python", "topics", "profile", "1080p", "outputs", "encodings")
    figures = bench(*(f"--only={part}" for part in parts))
    assert figures["openvino"].startswith("openvino int8")
    assert 0.01 < figures["openvino_error_percent"] < 3
    # Each of these includes a run of the network, and none comes near the baseline. The margins allow for a
    # busy machine, but not for a wrong unit, or for a stopwatch that misses the work.
    whole_frames = ("python_ms", "python_with_navigation_ms", "stock_onnxruntime_ms", "720p_rgb8_ms")
    whole_frames += ("topics_ms", "profile_topics_ms", "1080p_topics_ms", "topics_with_all_outputs_ms")
    for name in whole_frames:
        assert figures["network_ms"] / 4 < figures[name] < figures["baseline_ms"], name
    assert figures["network_ms"] < figures["baseline_at_our_input_size_ms"] < figures["baseline_ms"]
    assert figures["times_faster_than_baseline"] > 2
    assert 0 < figures["around_network_with_all_outputs_ms"] < figures["baseline_ms"]
    assert 0 < figures["profile_fast_60hz_rate_hz"] < 61
    assert 0.1 < figures["720p_jpeg_over_rgb8"] < 10
    assert 100 < figures["resident_mb_at_end"] < 2000


def test_the_benchmark_times_each_command(small_model):
    figures = bench("--only=commands", "--model", small_model)
    for name in ("predict_folder", "predict_video", "predict_bag", "evaluate"):
        assert figures[f"{name}_start_s"] > figures["help_s"] > 0, name
