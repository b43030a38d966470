"""The benchmark's arithmetic, on work whose duration is known."""

from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

from depth_estimation_ros.settings import Settings
from depth_estimation_ros.tools.bench import benchmark, stopwatch, through_commands
from depth_estimation_ros.tools.bench.footage import Footage


@pytest.fixture
def footage(photo):
    return Footage(photo.image, photo.mount, (64, 48), 14)


def test_the_stopwatch_leaves_out_the_warm_up_and_one_slow_run(monkeypatch):
    durations, elapsed = iter([5.0, 4.0, 0.010, 0.900, 0.020]), []
    monkeypatch.setattr(stopwatch, "time", SimpleNamespace(perf_counter=lambda: sum(elapsed)))
    assert stopwatch.median_ms(lambda: elapsed.append(next(durations)), 3) == pytest.approx(20)


@pytest.mark.parametrize(("part", "prefix"), [("topics", ""), ("profile", "profile_"), ("1080p", "1080p_")])
def test_a_part_is_compared_with_the_baseline_before_and_after_it(footage, monkeypatch, part, prefix):
    times = iter([800.0, 30.0, 1000.0])
    monkeypatch.setattr(benchmark, "ProcessPoolExecutor", lambda *_: ThreadPoolExecutor(1))
    monkeypatch.setattr(benchmark, "_has_baseline", lambda: True)
    monkeypatch.setattr(benchmark, "_baseline_ms", lambda _: next(times))
    monkeypatch.setattr(benchmark, "_topic_figures", lambda *_: {f"{prefix}topics_ms": next(times)})
    assert dict(benchmark._beside_baseline(part, footage, Settings())) == {
        f"{prefix}topics_ms": 30,
        f"{prefix}baseline_ms": 900,
        f"{prefix}times_faster_than_baseline": 30,
    }


def test_a_commands_time_for_a_frame_leaves_out_its_start(footage, monkeypatch):
    compiling = [3]

    def takes_2_s_and_25_ms_a_frame(*arguments):
        sets = [Path(name).parent for name in arguments if name.endswith(("pictures", "mp4", "bag", "csv"))]
        start = 2 + (compiling.pop() if sets and compiling else 0)
        return start + 0.025 * sum(len(list(folder.glob("pictures/*"))) for folder in sets)

    monkeypatch.setattr(through_commands, "_run", takes_2_s_and_25_ms_a_frame)
    first_frame = SimpleNamespace(millimetres=np.ones((48, 64), np.uint16))
    warm = SimpleNamespace(
        footage=footage, settings=Settings(), first_frame=first_frame, network_ms=lambda _: 20
    )
    figures = dict(through_commands.command_figures(warm))
    for name in ("predict_folder", "predict_video", "evaluate"):
        assert figures[f"{name}_frame_ms"] == pytest.approx(25)
        assert figures[f"{name}_share_of_network_rate"] == pytest.approx(0.8)
