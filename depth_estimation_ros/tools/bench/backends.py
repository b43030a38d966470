"""Lists the installed versions, and measures each back end's error and speed on this machine."""

import itertools
import platform
from collections.abc import Generator
from importlib import metadata
from pathlib import Path
from typing import Any

from ...errors import InputError
from ...estimator import DepthEstimator
from ...images.rectifier import Rectifier
from ...inference.backends import Request, has_gpu, usable_backends, usable_cores, why_unusable
from ...inference.model_file import ModelFile
from ...inference.verification import Reference
from ...settings import Settings
from .footage import Footage
from .stopwatch import Figures, median_ms

_PACKAGES = ("depth_estimation_ros", "numpy", "openvino", "onnxruntime", "torch", "cuda-bindings")
_JETSON_RELEASE = Path("/etc/nv_tegra_release")


def versions() -> Figures:
    yield "machine", f"{platform.machine()}, {usable_cores()} cores, Python {platform.python_version()}"
    if _JETSON_RELEASE.exists():
        yield "jetson_linux", _JETSON_RELEASE.read_text().partition(", GCID")[0].strip("# ")
    for name in (*_PACKAGES, "tensorrt", "tensorrt_rtx"):
        if found := next(iter(metadata.distributions(name=name)), None):
            yield f"version_{name}", found.version
    if has_gpu() and any(metadata.distributions(name="cuda-bindings")):
        from ...inference.gpu.cuda import Gpu

        gpu = Gpu()
        yield "gpu", f"{gpu.identity}, CUDA {gpu.driver_version}"


def backend_figures(footage: Footage, settings: Settings) -> Generator[tuple[str, Any], None, str]:
    """Yield each back end's figures, then return the name of the one that the node would use."""
    model, count = ModelFile.open(settings.model), min(footage.length, 50)
    names = usable_backends(settings.backend, model)
    if settings.backend == "auto":
        for name in Settings.declarations()["backend"].choices[1:]:
            if name not in names:
                yield name, f"not run. {why_unusable(name, model)}"
    rectifier = Rectifier(footage.camera, settings.decimation)
    framing = model.metadata.framing(rectifier.camera, settings.quality)
    cases = [model.feed(rectifier(footage.images[0]), framing, given) for given in (None, footage.mount)]
    reference = Reference(Request(model, framing.input_size, settings), cases)
    working = []
    for name in names:
        estimator = DepthEstimator(**vars(settings.changed(backend=name)))
        try:
            runner = estimator.network.runner(framing.input_size)
        except InputError as error:
            yield name, f"failed. {error}"
            continue
        working.append(name)
        yield name, runner.description
        yield f"{name}_error_percent", 100 * reference.compare(runner).depth_mean
        yield f"{name}_network_ms", median_ms(lambda: runner(cases[0]), count)  # noqa: B023
        yield f"{name}_image_to_depth_ms", _image_to_depth_ms(estimator, footage, count)
    if not working:
        raise InputError(f"No back end works: {estimator.network.description}")
    return working[0]


def _image_to_depth_ms(estimator: DepthEstimator, footage: Footage, count: int) -> float:
    upcoming, camera = itertools.cycle(footage.images), footage.camera
    return median_ms(lambda: estimator.estimate(next(upcoming), camera).depth, count)
