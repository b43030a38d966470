import ctypes
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from depth_estimation_ros.inference.backends import Request, cpu_backends
from depth_estimation_ros.inference.cpu.openvino_runner import CpuRunner
from depth_estimation_ros.inference.model_file import ModelFile
from depth_estimation_ros.settings import Settings

pytestmark = pytest.mark.skipif("openvino" not in cpu_backends(), reason="needs OpenVINO")


def signal_stack():
    description = (ctypes.c_size_t * 3)()
    assert ctypes.CDLL(None).sigaltstack(None, description) == 0
    return description[0]


def test_runners_come_and_go_without_moving_the_signal_stack(small_model):
    request = Request(ModelFile.open(small_model), (64, 48), Settings())
    first = CpuRunner(request)
    stack = signal_stack()
    second = CpuRunner(request)
    assert signal_stack() == stack
    del first, second
    assert signal_stack() == stack


def test_first_calls_take_turns_and_later_ones_run_together(small_model, monkeypatch):
    runners = [CpuRunner(Request(ModelFile.open(small_model), (64, 48), Settings())) for _ in range(2)]

    def overlap(patience):
        meeting = threading.Barrier(2, timeout=patience)

        def meet(runner, inputs):
            try:
                meeting.wait()
            except threading.BrokenBarrierError:
                return False
            return True

        monkeypatch.setattr(CpuRunner, "_infer", meet)
        with ThreadPoolExecutor(2) as threads:
            return any(threads.map(lambda runner: runner({}), runners))

    assert not overlap(0.2)
    assert overlap(30)
