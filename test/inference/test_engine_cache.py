"""Which engine is used, kept, rebuilt or refused. An engine here is the CPU's runner with a fault."""

import itertools
import threading
import time
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from small_models import write_small_model

from depth_estimation_ros import InputError
from depth_estimation_ros.inference.backends import Request, load_runner
from depth_estimation_ros.inference.engine_cache import ANY_GPU, CachedEngine, CacheEntry
from depth_estimation_ros.inference.gpu.engines import EngineFactory, EngineLoader
from depth_estimation_ros.inference.model_file import ModelFile
from depth_estimation_ros.inference.verification import RefusedError
from depth_estimation_ros.settings import Settings

pytestmark = pytest.mark.usefixtures("cache")


def _patch(depth, call):
    depth[0, :2, :1] *= 1.5
    return depth


FAULTS = {
    "good": lambda depth, call: depth * 1.005,
    "scaled": lambda depth, call: depth * 1.012,
    "nan": lambda depth, call: np.where(np.arange(depth.shape[2]) == 3, np.nan, depth),
    "flickers": lambda depth, call: depth * (1.2 if call == 10 else 1),
    "patch": _patch,
    "misshapen": lambda depth, call: depth[:, 1:],
}


class FakeTensorRt:
    def __init__(self, model, fp16="good", fp32="good", size=(128, 96), **factory):
        self.builds, self.reports, self.faults = [], [], {"fp16": fp16, "fp32": fp32}
        self.request = Request(ModelFile.open(model), size, Settings(), self.reports.append)
        self.factory = replace(EngineFactory("10.3", "Orin", self.build, self.start), **factory)

    def build(self, precision):
        self.builds.append(precision)
        time.sleep(0.02)
        if self.faults[precision] == "no memory":
            raise InputError("Out of memory.")
        return self.faults[precision].encode()

    def start(self, plan, label):
        if plan.decode() not in FAULTS:
            raise RefusedError("it is damaged")
        cpu, calls = load_runner(["onnxruntime"], self.request), itertools.count()

        def runner(inputs):
            return {"depth": FAULTS[plan.decode()](cpu(inputs)["depth"], next(calls))}

        runner.description = label
        return runner

    def fastest(self, **options):
        return EngineLoader(self.request, self.factory).fastest(**options).runner.description

    def entry(self, gpu="Orin"):
        return CacheEntry(self.request, "fp16", tensorrt="10.3", gpu=gpu)


def test_an_engine_is_built_once(small_model):
    tensorrt = FakeTensorRt(small_model)
    assert tensorrt.fastest() == tensorrt.fastest() == "fp16, within 0.50% of the CPU"
    assert tensorrt.builds == ["fp16"]
    assert "Building" in tensorrt.reports[0]


def test_each_part_of_the_key_gives_a_new_engine(small_model, tmp_path):
    FakeTensorRt(small_model).fastest()
    for other in (
        FakeTensorRt(write_small_model(tmp_path / "other.onnx", seed=1)),
        FakeTensorRt(small_model, size=(96, 128)),
        FakeTensorRt(small_model, tensorrt_version="10.16"),
        FakeTensorRt(small_model, gpu="Thor"),
    ):
        other.fastest()
        assert other.builds == ["fp16"]
    full = FakeTensorRt(small_model)
    full.request = replace(full.request, settings=Settings(precision="fp32"))
    assert full.fastest().startswith("fp32")


@pytest.mark.parametrize("fault", ["scaled", "nan", "flickers", "patch", "misshapen"])
def test_a_wrong_fp16_engine_gives_way_and_is_not_built_again(small_model, fault):
    tensorrt = FakeTensorRt(small_model, fp16=fault)
    assert tensorrt.fastest().startswith("fp32")
    assert tensorrt.fastest().startswith("fp32")
    assert tensorrt.builds == ["fp16", "fp32"]


def test_two_wrong_engines_are_refused_with_the_figures(small_model):
    tensorrt = FakeTensorRt(small_model, fp16="nan", fp32="scaled")
    for _ in range(2):
        with pytest.raises(InputError, match=r"fp16 .* not finite.* fp32 .* off by 1\.20%"):
            tensorrt.fastest()
    tensorrt.faults["fp16"] = "good"
    assert tensorrt.fastest(retry=True).startswith("fp16")


def test_a_build_that_failed_is_tried_again(small_model):
    tensorrt = FakeTensorRt(small_model, fp16="no memory")
    assert tensorrt.fastest().startswith("fp32")
    tensorrt.faults["fp16"] = "good"
    assert tensorrt.fastest().startswith("fp16")


@pytest.mark.parametrize("plan", [b"scaled", b"nan", b"from another GPU"])
@pytest.mark.parametrize("gpu", ["Orin", ANY_GPU])
def test_a_cached_engine_is_verified_and_replaced(small_model, plan, gpu):
    tensorrt = FakeTensorRt(small_model)
    tensorrt.entry(gpu).write(CachedEngine(plan))
    assert tensorrt.fastest().startswith("fp16")
    assert tensorrt.entry().read().plan == b"good"


def test_an_engine_built_without_a_gpu_is_found(small_model):
    tensorrt = FakeTensorRt(small_model)
    tensorrt.entry(ANY_GPU).write(CachedEngine(b"good"))
    assert tensorrt.fastest().startswith("fp16")
    assert tensorrt.builds == []


@given(st.data())
def test_a_damaged_entry_never_yields_other_bytes(small_model, data):
    entry = FakeTensorRt(small_model).entry()
    entry.write(CachedEngine(b"an\nengine" * 20))
    content = bytearray(entry.path.read_bytes())
    position = data.draw(st.integers(0, len(content) - 1))
    content[position:] = data.draw(st.binary(max_size=1)) + content[position + 1 :] * data.draw(st.booleans())
    entry.path.write_bytes(content)
    assert entry.read().plan in (b"", b"an\nengine" * 20)


def test_of_two_that_start_together_one_builds(small_model):
    tensorrt, results = FakeTensorRt(small_model), []
    threads = [threading.Thread(target=lambda: results.append(tensorrt.fastest())) for _ in range(2)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert len(results) == 2
    assert tensorrt.builds == ["fp16"]


def test_a_user_with_no_home_is_told_where_to_keep_engines(small_model, monkeypatch):
    for name in ("HOME", "XDG_CACHE_HOME"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setattr("os.getuid", lambda: 54321)
    tensorrt = FakeTensorRt(small_model)
    assert tensorrt.fastest().startswith("fp16")
    assert "XDG_CACHE_HOME" in tensorrt.reports[-1]


def test_a_cache_that_cannot_be_written_costs_only_time(small_model, cache):
    cache.write_text("a file where the folder should be")
    tensorrt = FakeTensorRt(small_model)
    assert tensorrt.fastest().startswith("fp16")
    assert "XDG_CACHE_HOME" in tensorrt.reports[-1]


def test_a_named_engine_file_is_verified(small_model, tmp_path):
    tensorrt = FakeTensorRt(small_model)
    (tmp_path / "a.engine").write_bytes(b"scaled")
    with pytest.raises(InputError, match=r"a\.engine is refused: depth is off by 1\.20%"):
        EngineLoader(tensorrt.request, tensorrt.factory).from_file(tmp_path / "a.engine")
    assert tensorrt.builds == []
