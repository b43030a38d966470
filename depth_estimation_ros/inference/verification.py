"""Compares a runner's output with that of the same model in float32 on the CPU.

Every GPU runner must pass, because some TensorRT versions build engines that are silently wrong.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ..errors import InputError
from .backends import Request, Runner, Tensors, cpu_backends, install_command, load_runner
from .cpu.abort_guard import call_guarded, onnxruntime_may_abort
from .probes import probes

MAX_MEAN_ERROR = 0.01
# The worst pixels have a limit of their own, because a wrong patch the size of an obstacle
# hardly moves the mean.
_WORST_SHARE, _MAX_WORST_ERROR = 0.005, 0.1
_ROUNDS = 5


class RefusedError(InputError):
    """One engine or one precision cannot be used, though another might work. The message is a clause."""


@dataclass(frozen=True)
class Parity:
    """How far a runner is from the reference. Each error is the largest over all inputs and rounds.

    All three are infinite if an output is missing, is not finite, or has the wrong shape.
    """

    depth_mean: float  # the mean relative error of depth
    depth_worst: float  # the relative error that the worst 0.5 % of pixels exceed
    other_mean: float  # the mean absolute error of the worst other output

    @property
    def passes(self) -> bool:
        return max(self.depth_mean, self.other_mean) <= MAX_MEAN_ERROR and (
            self.depth_worst <= _MAX_WORST_ERROR
        )

    def __str__(self) -> str:
        if self.depth_mean == np.inf:
            return "its output is not finite, or has the wrong size"
        if self.passes:
            return f"within {self.depth_mean:.2%} of the CPU"
        return (
            f"depth is off by {self.depth_mean:.2%} on average (limit {MAX_MEAN_ERROR:.0%}) and by "
            f"{self.depth_worst:.1%} in places (limit {_MAX_WORST_ERROR:.0%}), "
            f"other outputs by {self.other_mean:.2%} (limit {MAX_MEAN_ERROR:.0%})"
        )


class Reference:
    """The model's float32 outputs on the CPU, for `inputs` or else for the synthetic test scenes."""

    def __init__(self, request: Request, inputs: Sequence[Tensors] = ()) -> None:
        inputs = inputs or probes(request)
        self._cases = list(zip(inputs, _fp32_outputs(request, inputs), strict=True))
        if not all(np.isfinite(values).all() for _, outputs in self._cases for values in outputs.values()):
            raise InputError("The model's output is not finite, even on the CPU. Export it again.")

    def mean_error(self, runner: Runner) -> float:
        """The mean relative error of depth, over one run of each input."""
        return float(np.mean([_errors(runner(case), expected)[0] for case, expected in self._cases]))

    def compare(self, runner: Runner) -> Parity:
        """Cycle through the inputs, because a faulty engine may be right once, or repeat an old answer."""
        errors = [_errors(runner(case), expected) for _ in range(_ROUNDS) for case, expected in self._cases]
        return Parity(*map(float, np.max(errors, axis=0)))

    def verify(self, runner: Runner) -> None:
        """Raise `RefusedError` if `runner` is too far off. Otherwise add its error to its description."""
        parity = self.compare(runner)
        if not parity.passes:
            raise RefusedError(str(parity))
        runner.description += f", {parity}"


def _fp32_outputs(request: Request, inputs: Sequence[Tensors]) -> list[Tensors]:
    """Run the first CPU runtime that works, in a child process if it could abort."""
    if not cpu_backends():
        raise InputError(f"Checking a GPU needs a runtime for the CPU. Run: {install_command('onnxruntime')}")
    # A new request, because the caller's `report` cannot be sent to a child.
    request = Request(request.model, request.size, request.settings.changed(precision="fp32"))
    failures = []
    for backend in cpu_backends():
        try:
            if backend == "onnxruntime" and onnxruntime_may_abort():
                return call_guarded(_run_all, backend, request, inputs)
            return _run_all(backend, request, inputs)
        except InputError as error:
            failures.append(str(error))
    raise InputError(f"Cannot compute the float32 reference on the CPU. {' '.join(failures)}")


def _run_all(backend: str, request: Request, inputs: Sequence[Tensors]) -> list[Tensors]:
    runner = load_runner([backend], request)
    return [runner(case) for case in inputs]


def _errors(actual: Tensors, expected: Tensors) -> tuple[float, float, float]:
    for name, values in expected.items():
        if name not in actual or actual[name].shape != values.shape or not np.isfinite(actual[name]).all():
            return np.inf, np.inf, np.inf
    depth = np.abs(actual["depth"] / expected["depth"] - 1)
    others = [float(np.abs(actual[name] - expected[name]).mean()) for name in expected if name != "depth"]
    return float(depth.mean()), float(np.quantile(depth, 1 - _WORST_SHARE)), max(others, default=0.0)
