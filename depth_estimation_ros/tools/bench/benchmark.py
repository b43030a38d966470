"""Runs the benchmark's parts, and compares them with a baseline on the same machine.

The baseline is the work that another Python depth node does for each frame. docs/speed.md gives the method.
"""

import importlib.util
import multiprocessing
from collections.abc import Collection
from concurrent.futures import ProcessPoolExecutor
from typing import Any

import cv2

from ...settings import Settings
from .backends import backend_figures, versions
from .footage import Footage
from .in_python import WarmEstimator, python_figures
from .stopwatch import Figures, median_ms
from .through_commands import command_figures

# The parts that talk to the node. Each maps a time to the name of the baseline's ratio to that time.
_OVER_TOPICS = {
    "topics": {"topics_ms": "times_faster_than_baseline"},
    "profile": {"profile_topics_ms": "profile_times_faster_than_baseline"},
    "1080p": {"1080p_topics_ms": "1080p_times_faster_than_baseline"},
    "outputs": {
        "around_network_ms": "baseline_over_work_around_network",
        "around_network_with_all_outputs_ms": "baseline_over_work_with_all_outputs",
    },
    "encodings": {},
}


def benchmark(footage: Footage, settings: Settings, parts: Collection[str]) -> Figures:
    cv2.setNumThreads(1)  # as in the node
    yield from versions()
    # Name the back end, because with `auto` the node would answer from the CPU while it loads an engine.
    settings = settings.changed(backend=(yield from backend_figures(footage, settings)))
    warm = WarmEstimator(footage, settings)
    if "python" in parts:
        yield from python_figures(warm)
    if "python" in parts or "topics" in parts:
        yield from _baseline_figures(warm)
    over_topics = [part for part in _OVER_TOPICS if part in parts]
    if importlib.util.find_spec("rclpy"):
        for part in over_topics:
            yield from _beside_baseline(
                part, footage.at_size(1920, 1080) if part == "1080p" else footage, settings
            )
    elif over_topics:
        yield "topics_ms", "not timed: source ROS 2"
        if _has_baseline():
            yield "baseline_ms", _baseline_ms(footage)
    if "commands" in parts:
        yield from command_figures(warm)


def _beside_baseline(part: str, footage: Footage, settings: Settings) -> Figures:
    """The baseline is timed just before and after, because a machine's speed drifts."""
    ratios = _OVER_TOPICS[part] if _has_baseline() else {}
    before = _baseline_ms(footage) if ratios else 0.0
    # Each part gets a new process, because Fast DDS reads its profile only once in a process's life.
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
        figures = process.submit(_topic_figures, part, footage, settings).result()
    yield from figures.items()
    if ratios:
        baseline_ms = (before + _baseline_ms(footage)) / 2
        yield "baseline_ms" if part == "topics" else f"{part}_baseline_ms", baseline_ms
        yield from ((ratio, baseline_ms / figures[name]) for name, ratio in ratios.items() if name in figures)


def _topic_figures(part: str, footage: Footage, settings: Settings) -> dict[str, Any]:
    from .over_topics import topic_figures

    return dict(topic_figures(part, footage, settings))


def _baseline_figures(warm: WarmEstimator) -> Figures:
    if not _has_baseline():
        yield "baseline_ms", "not timed: install the [train] extra"
        return
    from depth_estimation_training.baseline import has_gpu

    yield "baseline_at_our_input_size_ms", _baseline_ms(warm.footage, min(warm.input_size))
    if has_gpu():
        yield "baseline_on_gpu_ms", _baseline_ms(warm.footage, device="cuda")


def _has_baseline() -> bool:
    return bool(importlib.util.find_spec("torch") and importlib.util.find_spec("transformers"))


def _baseline_ms(footage: Footage, short_side: int = 0, device: str = "cpu") -> float:
    from depth_estimation_training.baseline import peer_frame

    cv2.setNumThreads(-1)  # OpenCV's default, which the baseline node keeps
    count = 30 if device == "cuda" else min(1 + footage.length // 100, 3)
    time = median_ms(lambda: peer_frame(footage.images[0], short_side, device), count, warm_up=1)
    cv2.setNumThreads(1)
    return time
