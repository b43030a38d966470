"""A batch, and what a network should make of it."""

from typing import NamedTuple

import torch
from torch import Tensor

from ..networks.geometry import log_unit


class Target(NamedTuple):
    """Maps of batch x rows x columns."""

    log_depth: Tensor  # in the network's unit of length
    valid: Tensor  # 1 or 0
    measured: Tensor  # the same, but 0 where a hole was filled
    floor: Tensor  # 1, 0, or -1 for unknown


class Batch(NamedTuple):
    image: Tensor
    intrinsics: Tensor
    plane: Tensor
    depth: Tensor
    measured: Tensor
    floor: Tensor

    def to(self, device: torch.device) -> "Batch":
        return Batch(*(tensor.to(device, non_blocking=True) for tensor in self))

    def target(self) -> Target:
        """Dividing by the unit is the one focal correction: a zoom of s divides the target by s."""
        log_depth = self.depth.clamp(min=1e-3).log() - log_unit(self.intrinsics, self.plane)[:, 0]
        return Target(log_depth, (self.depth > 0).float(), self.measured.float(), self.floor)
