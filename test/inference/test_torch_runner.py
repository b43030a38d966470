"""The torch back end's choice of precision. Its module is replaced by the CPU's runner, scaled."""

import sys
from types import SimpleNamespace

import pytest

from depth_estimation_ros import InputError
from depth_estimation_ros.inference.backends import Request, load_runner
from depth_estimation_ros.inference.model_file import ModelFile
from depth_estimation_ros.settings import Settings


@pytest.fixture
def load(small_model, monkeypatch):
    def load_with(scales, precision="fp16"):
        def scaled_runner(request, precision):
            cpu = load_runner(["onnxruntime"], request)

            def runner(inputs):
                return {"depth": cpu(inputs)["depth"] * scales[precision]}

            runner.description = precision
            return runner

        module = SimpleNamespace(GpuRunner=scaled_runner)
        monkeypatch.setitem(sys.modules, "depth_estimation_training.networks.gpu_runner", module)
        reports = []
        request = Request(
            ModelFile.open(small_model), (64, 48), Settings(precision=precision), reports.append
        )
        return load_runner(["torch"], request).description, reports

    return load_with


def test_the_fastest_allowed_precision_is_taken(load):
    assert load({"fp16": 1.005}) == ("fp16, within 0.50% of the CPU, 64x48", [])
    assert load({"fp32": 1.0}, "fp32") == ("fp32, within 0.00% of the CPU, 64x48", [])


def test_a_wrong_fp16_module_is_reported_and_fp32_is_taken(load):
    description, (report,) = load({"fp16": 1.02, "fp32": 1.0})
    assert description.startswith("fp32")
    assert report.startswith("The fp16 torch module is refused: depth is off by 2.00%")


def test_two_wrong_modules_are_refused_with_both_figures(load):
    with pytest.raises(InputError, match=r"fp16 .* 2\.00%.* fp32 .* 3\.00%.* Use another back end"):
        load({"fp16": 1.02, "fp32": 1.03})
