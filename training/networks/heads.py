"""Heads: from a decoder's features, with channels last, to depth."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor, nn

from depth_estimation_ros.errors import InputError


class Prediction(NamedTuple):
    """Maps of batch x rows x columns. Depth is a natural logarithm, in the network's unit of length."""

    log_depth: Tensor
    variance: Tensor | None = None  # of log depth
    bin_logits: Tensor | None = None  # with a last axis over the bins
    floor_logit: Tensor | None = None
    encoded: Sequence[Tensor] = ()  # the encoder's feature maps, channels first


class Head(nn.Module):
    def __init__(self, channels: int, outputs: int, marks_floor: bool) -> None:
        super().__init__()
        self.scores = nn.Linear(channels, outputs)
        self.floor = nn.Linear(channels, 1) if marks_floor else None

    def forward(self, features: Tensor) -> Prediction:
        floor_logit = None if self.floor is None else self.floor(features)[..., 0]
        return self.read(self.scores(features))._replace(floor_logit=floor_logit)

    def read(self, scores: Tensor) -> Prediction:
        raise NotImplementedError

    def start_at(self, log_depth: float) -> None:
        """Make an untrained head answer about this depth."""
        raise NotImplementedError


class LogDepthHead(Head):
    """Regresses log depth directly, as Tan and others do."""

    def __init__(self, channels: int, marks_floor: bool) -> None:
        super().__init__(channels, 1, marks_floor)
        nn.init.normal_(self.scores.weight, std=0.05)
        self.start_at(1.0)

    def start_at(self, log_depth: float) -> None:
        nn.init.constant_(self.scores.bias, log_depth)

    def read(self, scores: Tensor) -> Prediction:
        return Prediction(scores[..., 0])


class BinHead(Head):
    """Scores bins of equal width in log depth, and reads their weighted sum, as Li and others do."""

    centres: Tensor

    def __init__(
        self,
        channels: int,
        marks_floor: bool,
        bins: int = 64,
        nearest: float = 0.08,
        farthest: float = 120.0,
        hard_threshold: bool = False,
    ) -> None:
        if bins < 2 or not 0 < nearest < farthest:
            raise InputError("The head needs at least 2 'bins', and 'nearest' between 0 and 'farthest'.")
        super().__init__(channels, bins, marks_floor)
        self._hard_threshold = hard_threshold
        self.register_buffer("centres", torch.linspace(math.log(nearest), math.log(farthest), bins))
        with torch.no_grad():
            # Neighbouring bins start with similar weights, so that a smooth peak is learnt in a few steps.
            frequencies = torch.linspace(0.4, 5.0, (channels + 1) // 2).repeat_interleave(2)[:channels]
            phases = torch.arange(channels) % 2 * math.pi / 2
            self.scores.weight.copy_(0.25 * torch.cos(self.centres[:, None] * frequencies + phases))
        self.start_at(1.0)

    @torch.no_grad()
    def start_at(self, log_depth: float) -> None:
        # A broad peak. The last term cancels the features' mean.
        self.scores.bias.copy_(-0.5 * (self.centres - log_depth) ** 2 - 0.4 * self.scores.weight.sum(1))

    def position(self, log_depth: Tensor) -> Tensor:
        """A depth as a fractional bin index, which is a whole number at the centre of a bin."""
        centres = self.centres
        return ((log_depth - centres[0]) / (centres[1] - centres[0])).clamp(0, len(centres) - 1.001)

    def read(self, scores: Tensor) -> Prediction:
        moments = scores.softmax(-1) @ torch.stack([self.centres, self.centres**2], 1)
        mean = moments[..., 0]
        log_depth = mean
        if self._hard_threshold and not self.training:
            log_depth = self.centres[0] + scores.argmax(-1) * (self.centres[1] - self.centres[0])
        return Prediction(log_depth, moments[..., 1] - mean * mean, scores)
