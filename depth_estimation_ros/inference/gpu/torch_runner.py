"""PyTorch on a GPU, for desktops without TensorRT."""

from ...errors import InputError
from ..backends import Request, Runner
from ..verification import Reference, precisions


def load(request: Request) -> Runner:
    from depth_estimation_training.networks.gpu_runner import GpuRunner

    reference = Reference(request)
    refusals = []
    for precision in precisions(request):
        runner = GpuRunner(request, precision)
        parity = reference.compare(runner)
        if parity.passes:
            runner.description += f", {parity}"
            return runner
        refusals.append(f"torch in {precision} is refused: {parity}.")
        request.report(refusals[-1])
    raise InputError(f"{' '.join(refusals)} Use another back end.")
