"""Muon (Jordan and others, 2024), scaled to take AdamW's learning rates (Liu and others, 2025).

A few directions, such as a whole frame's scale, make up most of a depth network's gradient, and most of its
noise. Muon gives every direction of a matrix's update the same length.
"""

import math
from typing import Any

import torch
from torch import Tensor

from ..distributed import has_bfloat16

_MOMENTUM = 0.95
_LEAST_WEIGHTS = 4096
_ADAMW_STEP = 0.2  # the usual root mean square of AdamW's update, over its rate
_ROUNDS, _POLYNOMIAL = 5, (3.4445, -4.775, 2.0315)


class Muon(torch.optim.AdamW):
    """Muon for large tensors, and AdamW for the rest. `torch.optim.Muon` accepts only 2-D tensors."""

    @torch.no_grad()
    def step(self, closure: Any = None) -> Any:
        for group in self.param_groups:
            for weights in group["params"]:
                if weights.grad is None or weights.ndim < 2 or weights.numel() < _LEAST_WEIGHTS:
                    continue
                if not (state := self.state[weights]):
                    # AdamW refuses to load a state that has no "step".
                    state.update(step=torch.zeros(()), momentum=torch.zeros_like(weights))
                momentum = state["momentum"].lerp_(weights.grad, 1 - _MOMENTUM)
                update = orthogonalised(weights.grad.lerp(momentum, _MOMENTUM).flatten(1))
                rate = group["lr"] * _ADAMW_STEP * math.sqrt(max(update.shape))
                weights.mul_(1 - group["lr"] * group["weight_decay"])
                weights.sub_(update.reshape(weights.shape), alpha=rate)
                weights.grad = None
        return super().step(closure)


def orthogonalised(matrix: Tensor) -> Tensor:
    """Move all but the tiniest singular values near to 1, by Newton-Schulz iteration."""
    if matrix.shape[0] > matrix.shape[1]:
        return orthogonalised(matrix.T).T
    matrix = matrix / matrix.norm().clamp(min=1e-12)
    matrix = matrix.bfloat16() if has_bfloat16(matrix.device) else matrix
    linear, cubic, quintic = _POLYNOMIAL
    for _ in range(_ROUNDS):
        square = matrix @ matrix.T
        matrix = matrix.addmm(square.addmm(square, square, beta=cubic, alpha=quintic), matrix, beta=linear)
    return matrix
