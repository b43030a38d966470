"""Heads: from a decoder's features to depth."""

import math
from typing import NamedTuple

import torch
from torch import Tensor, nn


class Prediction(NamedTuple):
    """Maps of batch x rows x columns. Depth is a natural logarithm, in the network's unit of length."""

    log_depth: Tensor
    variance: Tensor  # of log depth
    floor_logit: Tensor
    bin_logits: Tensor  # with a last axis over the bins


class BinHead(nn.Module):
    """Scores bins of equal width in log depth, and reads their weighted sum, as Li and others do."""

    centres: Tensor

    def __init__(self, channels: int, bins: int = 64, nearest: float = 0.08, farthest: float = 120.0) -> None:
        super().__init__()
        self.scores = nn.Linear(channels, bins)
        self.floor = nn.Linear(channels, 1)
        self.register_buffer("centres", torch.linspace(math.log(nearest), math.log(farthest), bins))
        with torch.no_grad():
            # Neighbouring bins start alike, so that a smooth peak is within a few steps' reach.
            frequencies = torch.linspace(0.4, 5.0, (channels + 1) // 2).repeat_interleave(2)[:channels]
            phases = torch.arange(channels) % 2 * math.pi / 2
            self.scores.weight.copy_(0.25 * torch.cos(self.centres[:, None] * frequencies + phases))
            self.scores.bias.copy_(-0.25 * (self.centres - 1) ** 2)

    def forward(self, features: Tensor) -> Prediction:
        features = features.permute(0, 2, 3, 1)
        logits = self.scores(features)
        moments = logits.softmax(-1) @ torch.stack([self.centres, self.centres**2], 1)
        mean = moments[..., 0]
        return Prediction(mean, moments[..., 1] - mean * mean, self.floor(features)[..., 0], logits)
