"""Losses, by the names that recipes use. Each takes its options and returns a function of one batch."""

from collections.abc import Callable
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn import functional

from .networks.heads import BinHead, Prediction


class Target(NamedTuple):
    """Maps of batch x rows x columns."""

    log_depth: Tensor  # in the network's unit of length
    valid: Tensor  # 1 or 0
    floor: Tensor  # 1, 0, or -1 for unknown


Loss = Callable[[Prediction, Target], Tensor]


def _image_means(values: Tensor, weights: Tensor) -> Tensor:
    return (values * weights).sum((1, 2), keepdim=True) / weights.sum((1, 2), keepdim=True).clamp(min=1)


def _foreground_weights(target: Target) -> Tensor:
    """More weight where a pixel stands in front of its surroundings: thin legs cover few pixels."""
    pair = torch.stack([target.log_depth * target.valid, target.valid], 1)
    local = functional.interpolate(functional.avg_pool2d(pair, 8), target.valid.shape[1:], mode="bilinear")
    lead = local[:, 0] / local[:, 1].clamp(min=1e-3) - target.log_depth
    return target.valid * (1 + 2 * (lead / 0.15).clamp(0, 1))


def log_error(head: BinHead, weight: float = 1.0, shape_share: float = 0.5) -> Loss:
    """Absolute log error, in part with each image's own scale error removed."""

    def loss(prediction: Prediction, target: Target) -> Tensor:
        error = prediction.log_depth - target.log_depth
        shape_error = error - _image_means(error, target.valid)
        mixed = (1 - shape_share) * error.abs() + shape_share * shape_error.abs()
        return 2 * weight * _image_means(mixed, _foreground_weights(target)).mean()

    return loss


def gradient_matching(head: BinHead, weight: float = 1.0, scales: int = 4) -> Loss:
    """Differences between neighbours must match, which keeps edges sharp and planes flat."""

    def loss(prediction: Prediction, target: Target) -> Tensor:
        error, valid = prediction.log_depth - target.log_depth, target.valid
        terms = []
        for _ in range(scales):
            terms.append(_image_means(error.diff(dim=2).abs(), valid[:, :, 1:] * valid[:, :, :-1]))
            terms.append(_image_means(error.diff(dim=1).abs(), valid[:, 1:] * valid[:, :-1]))
            error, valid = error[:, ::2, ::2], valid[:, ::2, ::2]
        return weight * torch.stack(terms).sum(0).mean()

    return loss


def bin_cross_entropy(head: BinHead, weight: float = 1.0) -> Loss:
    """The truth is shared between its two nearest bins, so that their weighted sum is exact."""

    def loss(prediction: Prediction, target: Target) -> Tensor:
        # Every other row and column says as much about the spread, for a quarter of the time.
        log_depth, valid = target.log_depth[:, ::2, ::2], target.valid[:, ::2, ::2]
        centres = head.centres
        position = ((log_depth - centres[0]) / (centres[1] - centres[0])).clamp(0, len(centres) - 1.001)
        lower = position.floor()
        scores = prediction.bin_logits[:, ::2, ::2].log_softmax(-1)
        pair = scores.gather(-1, torch.stack([lower, lower + 1], -1).long())
        return -weight * _image_means(pair[..., 0].lerp(pair[..., 1], position - lower), valid).mean()

    return loss


def floor(head: BinHead, weight: float = 1.0) -> Loss:
    def loss(prediction: Prediction, target: Target) -> Tensor:
        entropy = functional.binary_cross_entropy_with_logits(
            prediction.floor_logit, target.floor.clamp(min=0), reduction="none"
        )
        return weight * _image_means(entropy, (target.floor >= 0) * _foreground_weights(target)).mean()

    return loss


LOSSES: dict[str, Callable[..., Loss]] = {
    loss.__name__: loss for loss in (log_error, gradient_matching, bin_cross_entropy, floor)
}
