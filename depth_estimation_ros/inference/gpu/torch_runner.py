"""Runs the model with PyTorch on a GPU, for desktops without TensorRT."""

from ..backends import Request, Runner
from ..verification import Reference
from .precisions import load_fastest_precision


def load(request: Request) -> Runner:
    from depth_estimation_training.networks.gpu_runner import GpuRunner

    reference = Reference(request)

    def load_verified(precision: str) -> Runner:
        runner = GpuRunner(request, precision)
        reference.verify(runner)
        return runner

    return load_fastest_precision(request, load_verified, "torch module", "Use another back end.")
