"""YellowFin: momentum SGD that tunes its own rate and momentum.

After Zhang and Mitliagkas, "YellowFin and the Art of Momentum Tuning" (2019).
"""

import math
from collections.abc import Iterable, Sequence
from typing import Any

import torch
from torch import Tensor

_TINY = 1e-30
_AVERAGES = ("log_flattest", "log_sharpest", "square_norm", "norm", "distance")


def single_step(distance: float, variance: float, flattest: float, sharpest: float) -> tuple[float, float]:
    """The rate and momentum that bring a noisy quadratic nearest its minimum in one step.

    They minimise momentum * distance^2 + rate^2 * variance, where rate = (1 - sqrt(momentum))^2 / flattest,
    with enough momentum for every curvature in the range to converge equally fast.
    """
    # With y = 1 - sqrt(momentum), the derivative vanishes where y^3 + p y = p, which has one real root.
    p = max((distance * flattest) ** 2 / (2 * max(variance, _TINY)), _TINY)
    y = 2 * math.sqrt(p / 3) * math.sinh(math.asinh(1.5 * math.sqrt(3 / p)) / 3)
    y = min(y, 2 / (math.sqrt(sharpest / flattest) + 1))
    return y * y / flattest, (1 - y) ** 2


class YellowFin(torch.optim.Optimizer):
    """A group's `lr` is where its rate starts; changing it later scales the tuned rate."""

    def __init__(
        self,
        groups: Iterable[Any],
        lr: float,
        momentum: float = 0.0,
        smoothing: float = 0.999,
        window: int = 20,
    ) -> None:
        super().__init__(groups, {"lr": lr, "weight_decay": 0.0})
        self._first_momentum = momentum
        self._start, self._smoothing, self._window = lr, smoothing, window

    @property
    def tuned(self) -> tuple[float, float]:
        """The rate and the momentum."""
        return float(self._tuner["rate"]), float(self._tuner["momentum"])

    @property
    def _tuner(self) -> dict[str, Tensor]:
        """The tuner's running averages. They are in the first parameter's state, so checkpoints save them."""
        state = self.state[self.param_groups[0]["params"][0]]
        if "step" not in state:
            state.update({name: torch.zeros(()) for name in ("step", *_AVERAGES)})
            state["momentum"] = torch.tensor(self._first_momentum)
            state.update(rate=torch.tensor(self._start), recent=torch.zeros(self._window))
        return state

    @torch.no_grad()
    def step(self) -> None:  # type: ignore[override]
        live = [(group, p) for group in self.param_groups for p in group["params"] if p.grad is not None]
        for group, parameter in live:
            parameter.grad.add_(parameter, alpha=group["weight_decay"])
            for name in ("velocity", "mean_gradient"):
                if name not in self.state[parameter]:
                    self.state[parameter][name] = torch.zeros_like(parameter)
        clipping = self._tune([parameter for _, parameter in live])
        rate, momentum = self.tuned
        # The first measurements are poor, so the rate starts slowly.
        rate *= min(1.0, float(self._tuner["step"]) / (10 * self._window)) * clipping
        for group, parameter in live:
            velocity = self.state[parameter]["velocity"]
            parameter.add_(
                velocity.mul_(momentum).add_(parameter.grad, alpha=-rate * group["lr"] / self._start)
            )

    def _tune(self, parameters: Sequence[Any]) -> float:
        """Update the rate and momentum. Returns the factor by which to clip an exploding gradient."""
        tuner, keep = self._tuner, self._smoothing
        step = int(tuner["step"].add_(1))
        correction = 1 - keep**step

        def average(name: str, value: float) -> float:
            return float(tuner[name].mul_(keep).add_((1 - keep) * value)) / correction

        square_norm = max(_square_norm([parameter.grad for parameter in parameters]), _TINY)
        means = [self.state[parameter]["mean_gradient"] for parameter in parameters]
        for mean, parameter in zip(means, parameters, strict=True):
            mean.lerp_(parameter.grad, 1 - keep)
        tuner["recent"][(step - 1) % self._window] = math.log(square_norm)
        recent = tuner["recent"][:step]
        flattest = math.exp(average("log_flattest", float(recent.min())))
        sharpest = math.exp(average("log_sharpest", float(recent.max())))
        curvature = average("square_norm", square_norm)
        variance = curvature - _square_norm(means) / correction**2
        distance = average("distance", average("norm", math.sqrt(square_norm)) / curvature)
        if step > 1:  # one gradient has no variance
            targets = single_step(distance, variance, flattest, sharpest)
            for name, target in zip(("rate", "momentum"), targets, strict=True):
                tuner[name].mul_(keep).add_((1 - keep) * target)
        return min(1.0, math.sqrt(sharpest / square_norm))


def _square_norm(tensors: Sequence[Tensor]) -> float:
    return float(torch.nn.utils.get_total_norm(tensors)) ** 2
