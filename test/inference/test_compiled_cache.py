"""The embedded model is compiled once for the CPU, and then read from the cache."""

import os
from dataclasses import replace

import numpy as np
import pytest

from depth_estimation_ros.inference.backends import Request, cpu_backends
from depth_estimation_ros.inference.cpu import compiled_cache, openvino_runner
from depth_estimation_ros.inference.cpu.openvino_runner import CpuRunner, shared_core
from depth_estimation_ros.inference.model_file import ModelFile
from depth_estimation_ros.settings import Settings

pytestmark = pytest.mark.skipif("openvino" not in cpu_backends(), reason="needs OpenVINO")


@pytest.fixture
def compilations(monkeypatch):
    kind, calls = type(shared_core()), []
    compile_model = kind.compile_model
    monkeypatch.setattr(kind, "compile_model", lambda *given: calls.append(1) or compile_model(*given))
    return calls


@pytest.fixture
def small(small_model, monkeypatch, cache):
    """A request for a model that compiles at once, and is treated as the embedded one."""
    monkeypatch.setattr(compiled_cache, "EMBEDDED", small_model)
    return Request(ModelFile.open(small_model), (64, 48), Settings(threads=1))


@pytest.mark.slow
@pytest.mark.parametrize("in_two_stages", [False, True])
def test_a_second_start_compiles_nothing_and_gives_the_same_maps(
    photo, cache, compilations, monkeypatch, in_two_stages
):
    # The graph is split in two where the CPU has bfloat16.
    monkeypatch.setattr(openvino_runner, "_has_bfloat16", lambda core: in_two_stages)
    model = ModelFile.open()
    framing = model.metadata.framing(photo.camera, "fast")
    request = Request(model, framing.input_size, Settings())
    inputs = model.feed(photo.image, framing, photo.mount)
    first, second = (CpuRunner(request)(inputs) for _ in range(2))
    assert len(compilations) == len(list(cache.glob("*.entry"))) == 1 + in_two_stages
    assert all(np.array_equal(first[name], second[name]) for name in model.outputs)


def test_other_settings_have_their_own_entry(small, compilations):
    requests = [small, replace(small, settings=Settings(threads=2)), replace(small, size=(48, 64))]
    for request in requests:
        CpuRunner(request)
    compiled = len(compilations)
    for request in requests:
        CpuRunner(request)
    assert len(compilations) == compiled >= 3


def test_a_damaged_entry_is_replaced(small, cache, compilations):
    CpuRunner(small)
    entry = next(cache.glob("*.entry"))
    entry.write_bytes(entry.read_bytes()[:-100] + b"\xff" * 100)
    compilations.clear()
    CpuRunner(small), CpuRunner(small)
    assert len(compilations) == 1


def test_only_the_entries_that_were_last_used_stay_and_no_engine_goes(small, cache):
    CpuRunner(small)
    used = set(cache.glob("*.entry"))
    engine, others = cache / "64x48-fp16-0.entry", [cache / f"64x48-openvino-{n}.entry" for n in range(10)]
    for age, path in enumerate([engine, *used, *others]):
        path.touch()
        os.utime(path, (age, age))
    CpuRunner(small), CpuRunner(replace(small, size=(48, 64)))
    kept = set(cache.glob("*.entry"))
    assert kept > {engine, others[-1], *used}
    assert len(kept) == 1 + compiled_cache.MOST_ENTRIES


def test_an_entry_that_openvino_refuses_costs_only_time(small, compilations, monkeypatch):
    def refuse(*given):
        raise RuntimeError("cannot read")

    CpuRunner(small)
    monkeypatch.setattr(type(shared_core()), "import_model", refuse)
    compilations.clear()
    assert "openvino" in CpuRunner(small).description
    assert compilations


def test_a_cache_that_cannot_be_written_gives_no_warning(small, cache):
    cache.write_text("a file where the folder should be")
    warnings = []
    assert "openvino" in CpuRunner(replace(small, report=warnings.append)).description
    assert not warnings


def test_a_user_with_no_home_needs_no_cache(small, monkeypatch):
    for name in ("HOME", "XDG_CACHE_HOME"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setattr(os, "getuid", lambda: 54321)
    assert "openvino" in CpuRunner(small).description


def test_other_models_are_not_kept(small_model, cache):
    CpuRunner(Request(ModelFile.open(small_model), (64, 48), Settings()))
    assert not cache.exists()
