"""Builds, ahead of time, the TensorRT engine that the node would otherwise build on its first image."""

from collections.abc import Callable
from pathlib import Path

from ..errors import InputError
from ..files import write_bytes
from ..geometry.camera import Camera
from ..images.rectifier import Rectifier
from ..inference.backends import NO_GPU, Request, has_gpu
from ..inference.engine_cache import ANY_GPU, CachedEngine, CacheEntry
from ..inference.gpu.tensorrt_builder import build_engine
from ..inference.model_file import ModelFile
from ..inference.runtime_imports import tensorrt_version
from ..settings import Settings


def make_engine(
    settings: Settings,
    camera_size: tuple[int, int],
    out: Path | None,
    verify: bool,
    report: Callable[[str], object],
) -> str:
    """Cache the engine, also write it to `out` if that is given, and return a summary for the user."""
    model = ModelFile.open(settings.model)
    # The network's input size depends on the image's aspect ratio and not on the lens, so any lens will do.
    camera = Rectifier(Camera.from_fov(*camera_size, 60), settings.decimation).camera
    request = Request(model, model.metadata.framing(camera, settings.quality).input_size, settings, report)
    plan, description = _verified(request) if verify else _unverified(request, needs_cache=out is None)
    if out:
        write_bytes(out, plan)
    return "{}, {}x{}, {:.1f} MB.".format(description, *request.size, len(plan) / 1e6) + (
        f" Wrote {out}." if out else ""
    )


def _verified(request: Request) -> tuple[bytes, str]:
    # Look for TensorRT before the GPU: it is the more likely one to be missing, and has a different remedy.
    tensorrt_version()
    if not has_gpu():
        raise InputError(f"{NO_GPU} With TensorRT-RTX, --no-verify builds without one.")
    from ..inference.gpu.tensorrt_runner import engine_loader

    engine = engine_loader(request).fastest(retry=True)
    return engine.plan, engine.runner.description


def _unverified(request: Request, needs_cache: bool) -> tuple[bytes, str]:
    version, precision, gpu = tensorrt_version(), request.settings.precision, ANY_GPU
    if has_gpu():
        from ..inference.gpu.cuda import Gpu

        gpu = Gpu().identity
    request.report(f"Building a {precision} engine with {version}.")
    plan = build_engine(request.model, request.size, precision)
    entry = CacheEntry(request, precision, tensorrt=version, gpu=gpu)
    if not entry.write(CachedEngine(plan)) and needs_cache:
        raise InputError("The engine was built, but could not be kept. Give --out FILE.")
    return plan, f"{version} {precision}, not verified until the node loads it"
