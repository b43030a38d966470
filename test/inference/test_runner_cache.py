"""Which runners are loaded, kept and dropped as the input size changes."""

import threading
import weakref

import numpy as np
import pytest

from depth_estimation_ros import Camera, DepthEstimator, InputError
from depth_estimation_ros.inference import runner_cache
from depth_estimation_ros.inference.model_file import ModelFile
from depth_estimation_ros.inference.runner_cache import NotReadyError, RunnerCache
from depth_estimation_ros.settings import Settings

WIDE, TALL, OTHER = (320, 240), (240, 320), (208, 160)
CPU, GPU = "onnxruntime", "tensorrt"


class FakeRunner:
    def __init__(self, backend, size):
        self.description = "{} {}x{}".format(backend, *size)


class FakeBackends:
    """Records each load. A load on the GPU lasts for as long as `gpu_may_finish` is clear."""

    def __init__(self):
        self.loads, self.alive_at_load, self.failing_on_gpu = [], [], set()
        self.alive = weakref.WeakSet()
        self.gpu_may_finish = threading.Event()
        self.gpu_may_finish.set()

    def load(self, backends, request):
        if backends[0] == GPU:
            assert self.gpu_may_finish.wait(10)
        self.loads.append((backends[0], request.size))
        self.alive_at_load.append(len(self.alive))
        if backends[0] == GPU and request.size in self.failing_on_gpu:
            raise InputError("No engine.")
        runner = FakeRunner(backends[0], request.size)
        self.alive.add(runner)
        return runner

    def finish_gpu_job(self):
        self.gpu_may_finish.set()
        for thread in gpu_jobs():
            thread.join()
        self.gpu_may_finish.clear()


def gpu_jobs():
    return [thread for thread in threading.enumerate() if thread.name == "prepare"]


@pytest.fixture
def backends(monkeypatch):
    fake = FakeBackends()
    monkeypatch.setattr(runner_cache, "load_runner", fake.load)
    yield fake
    fake.finish_gpu_job()


@pytest.fixture
def make_cache(backends, small_model, monkeypatch):
    def make(*names, waits=True):
        monkeypatch.setattr(runner_cache, "usable_backends", lambda *_: names)
        runners = RunnerCache(ModelFile.open(small_model), Settings())
        if not waits:
            backends.gpu_may_finish.clear()
            runners.never_wait(lambda _: None)
        return runners

    return make


@pytest.mark.parametrize("names", [(CPU,), (GPU,), (GPU, CPU)])
def test_a_size_and_its_transpose_are_each_loaded_once(backends, make_cache, names):
    runners = make_cache(*names)
    for size in (WIDE, TALL) * 3:
        assert runners(size).description == runners.description == FakeRunner(names[0], size).description
    assert backends.loads == [(names[0], WIDE), (names[0], TALL)]


@pytest.mark.parametrize("name", [CPU, GPU])
def test_another_size_frees_both_before_it_is_loaded(backends, make_cache, name):
    runners = make_cache(name)
    for size in (WIDE, TALL, OTHER, WIDE):
        runners(size)
        backends.finish_gpu_job()
        backends.gpu_may_finish.set()
    assert [size for _, size in backends.loads] == [WIDE, TALL, OTHER, WIDE]
    assert backends.alive_at_load == [0, 1, 0, 0]


@pytest.mark.parametrize("name", [CPU, GPU])
def test_pictures_of_mixed_shapes_soon_stop_reloading(backends, make_cache, name):
    runners = make_cache(name)
    for size in (WIDE, OTHER) * 10:
        assert runners(size).description == FakeRunner(name, size).description
    assert [size for _, size in backends.loads] == [WIDE, OTHER] * 2


@pytest.mark.parametrize("seed", range(5))
def test_at_most_four_runners_are_kept_however_many_shapes_come(backends, make_cache, seed):
    runners = make_cache(CPU)
    for width in 16 * np.random.default_rng(seed).integers(10, 18, 60):
        assert runners((width, 240)).description == f"{CPU} {width}x240"
    assert max(backends.alive_at_load) == 3


def test_an_engine_that_is_finished_after_the_camera_has_rolled_is_kept(backends, make_cache):
    runners = make_cache(GPU, CPU, waits=False)
    assert [runners(size).description for size in (WIDE, TALL)] == [f"{CPU} 320x240", f"{CPU} 240x320"]
    assert len(gpu_jobs()) == 1
    backends.finish_gpu_job()
    runners(TALL)
    assert runners.description == f"{CPU} 240x320; Preparing {GPU}."
    runners(WIDE)
    assert runners.description == f"{GPU} 320x240"
    backends.finish_gpu_job()
    assert runners(TALL).description == f"{GPU} 240x320"
    assert backends.loads == [(CPU, WIDE), (CPU, TALL), (GPU, WIDE), (GPU, TALL)]
    assert {runner.description for runner in backends.alive} == {f"{GPU} 320x240", f"{GPU} 240x320"}


def test_a_named_back_end_serves_one_size_while_it_prepares_the_transpose(backends, make_cache):
    runners = make_cache(GPU, waits=False)
    with pytest.raises(NotReadyError, match="Preparing"):
        runners(WIDE)
    backends.finish_gpu_job()
    with pytest.raises(NotReadyError, match="Preparing"):
        runners(TALL)
    assert runners(WIDE).description == f"{GPU} 320x240"


def test_an_engine_for_a_size_that_was_dropped_is_not_used(backends, make_cache):
    runners = make_cache(GPU, CPU, waits=False)
    runners(WIDE)
    runners(OTHER)
    backends.finish_gpu_job()
    runners(OTHER)
    assert [runner.description for runner in backends.alive] == [f"{CPU} 208x160"]


def test_a_failure_on_the_gpu_belongs_to_one_size_and_is_not_retried(backends, make_cache):
    backends.failing_on_gpu.add(TALL)
    runners = make_cache(GPU, CPU)
    for _ in range(2):
        runners(TALL)
        assert runners.description == f"{CPU} 240x320; No engine. Falling back to the CPU."
        runners(WIDE)
        assert runners.description == f"{GPU} 320x240"
    assert backends.loads == [(GPU, TALL), (CPU, TALL), (GPU, WIDE)]


@pytest.mark.parametrize("quality", ["fast", "balanced", "accurate"])
@pytest.mark.parametrize("size", [(640, 480), (1280, 720), (848, 480), (741, 500)])
def test_a_turned_camera_gives_the_embedded_model_the_transposed_size(size, quality, estimator):
    wide, metadata = Camera.from_fov(*size, 70), estimator.network.model.metadata
    tall = Camera(size[1], size[0], wide.fy, wide.fx, wide.cy, wide.cx)
    assert metadata.framing(tall, quality).input_size == metadata.framing(wide, quality).input_size[::-1]


@pytest.mark.parametrize("backend", ["openvino", "onnxruntime"])
def test_real_runners_give_the_same_depth_after_the_other_has_run(small_model, backend):
    network = DepthEstimator(small_model, backend=backend).network
    rng = np.random.default_rng(0)
    inputs = {size: {"image": rng.integers(0, 256, (1, *size[::-1], 3), np.uint8)} for size in (WIDE, TALL)}
    runners = {size: network.runner(size) for size in inputs}
    depths = {size: runners[size](inputs[size])["depth"] for size in inputs}
    for size in inputs:
        assert network.runner(size) is runners[size]
        assert depths[size].shape == (1, size[1] // 8, size[0] // 8)
        assert np.array_equal(runners[size](inputs[size])["depth"], depths[size])
