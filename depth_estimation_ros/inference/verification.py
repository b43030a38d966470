"""Holds a runner to the same model in float32 on the CPU. Some TensorRT versions build wrong engines."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from ..errors import InputError
from .backends import Request, Runner, Tensors, cpu_backends, load_runner
from .probes import probes

MAX_MEAN_ERROR = 0.01
# A wrong patch the size of an obstacle would vanish in the mean.
_WORST_SHARE, _MAX_WORST_ERROR = 0.005, 0.1
_ROUNDS = 5


class RefusedError(InputError):
    """One engine or one precision cannot be used, though another might work. The message is a clause."""


@dataclass(frozen=True)
class Parity:
    """Each figure is the worst over all inputs and rounds. Inf: output that is not finite, or misshapen."""

    depth_mean: float
    depth_worst: float
    other_mean: float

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
    def __init__(self, request: Request, inputs: Sequence[Tensors] = ()) -> None:
        if not cpu_backends():
            raise InputError("Checking a GPU needs a runtime for the CPU. Run: pip install onnxruntime")
        runner = load_runner(
            cpu_backends(), replace(request, settings=request.settings.changed(precision="fp32"))
        )
        self._cases = [(case, runner(case)) for case in inputs or probes(request)]
        if not all(np.isfinite(values).all() for _, outputs in self._cases for values in outputs.values()):
            raise InputError("The model's output is not finite, even on the CPU. Export it again.")

    def mean_error(self, runner: Runner) -> float:
        return float(np.mean([_errors(runner(case), expected)[0] for case, expected in self._cases]))

    def compare(self, runner: Runner) -> Parity:
        """Inputs alternate and repeat, because a faulty engine may be right once, or keep an old answer."""
        errors = [_errors(runner(case), expected) for _ in range(_ROUNDS) for case, expected in self._cases]
        return Parity(*map(float, np.max(errors, axis=0)))

    def verify(self, runner: Runner) -> None:
        """Raise `RefusedError` if `runner` is too far off. Otherwise add its error to its description."""
        parity = self.compare(runner)
        if not parity.passes:
            raise RefusedError(str(parity))
        runner.description += f", {parity}"


def _errors(actual: Tensors, expected: Tensors) -> tuple[float, float, float]:
    for name, values in expected.items():
        if name not in actual or actual[name].shape != values.shape or not np.isfinite(actual[name]).all():
            return np.inf, np.inf, np.inf
    depth = np.abs(actual["depth"] / expected["depth"] - 1)
    others = [float(np.abs(actual[name] - expected[name]).mean()) for name in expected if name != "depth"]
    return float(depth.mean()), float(np.quantile(depth, 1 - _WORST_SHARE)), max(others, default=0.0)
