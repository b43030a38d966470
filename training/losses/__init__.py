"""Losses, by the names that recipes use. Each takes its options and returns a function of one batch."""

from collections.abc import Callable

import torch
from torch import Tensor
from torch.nn import functional

from depth_estimation_ros.errors import InputError

from ..networks.heads import BinHead, Head, Prediction
from .adversary import Adversary
from .rims import rim_costs
from .target import Target

Loss = Callable[[Prediction, Target], Tensor]

# The softness of the minimum over a column: pixels within about this much log depth of it get a gradient.
_NEAR_TIE = 0.04
_OUTLINE_WEIGHT = 6


def _image_means(values: Tensor, weights: Tensor) -> Tensor:
    return (values * weights).sum((1, 2), keepdim=True) / weights.sum((1, 2), keepdim=True).clamp(min=1)


def _pooled_mean(values: Tensor, weights: Tensor) -> Tensor:
    return (values * weights).sum() / weights.sum().clamp(min=1)


def _bins_of(head: Head) -> BinHead:
    if not isinstance(head, BinHead):
        raise InputError("The recipe has a loss on bins, but no bins. Give it 'head: {name: bins}'.")
    return head


def _foreground_weights(target: Target) -> Tensor:
    """Weigh a pixel more if it is nearer than its surroundings, because thin legs cover few pixels."""
    pair = torch.stack([target.log_depth * target.valid, target.valid], 1)
    local = functional.interpolate(functional.avg_pool2d(pair, 8), target.valid.shape[1:], mode="bilinear")
    nearer_by = local[:, 0] / local[:, 1].clamp(min=1e-3) - target.log_depth
    return target.valid * (1 + 2 * (nearer_by / 0.15).clamp(0, 1))


def log_error(head: Head, weight: float = 1.0, shape_share: float = 0.5) -> Loss:
    """The absolute error of log depth. `shape_share` of it is measured without each image's scale error."""

    def loss(prediction: Prediction, target: Target) -> Tensor:
        error = prediction.log_depth - target.log_depth
        shape_error = error - _image_means(error, target.valid)
        mixed = (1 - shape_share) * error.abs() + shape_share * shape_error.abs()
        return 2 * weight * _image_means(mixed, _foreground_weights(target)).mean()

    return loss


def nearest_obstacle(head: Head, weight: float = 1.0) -> Loss:
    """The error of the nearest obstacle in each column, which is all that a scan reports."""

    def loss(prediction: Prediction, target: Target) -> Tensor:
        off_floor = (target.floor == 0) & (target.valid > 0)
        found, true = (
            torch.where(off_floor, -log_depth / _NEAR_TIE, -1e4)
            for log_depth in (prediction.log_depth, target.log_depth)
        )
        too_near = _NEAR_TIE * (found.logsumexp(1, keepdim=True) - true.logsumexp(1, keepdim=True))
        # The obstacle itself must be near enough. If any pixel could answer for it, a near rim would.
        too_far = (true.softmax(1) * (prediction.log_depth - target.log_depth)).sum(1, keepdim=True)
        error = too_near.relu() + too_far.relu()
        return weight * _image_means(error, off_floor.any(1, keepdim=True).float()).mean()

    return loss


def gradient_matching(head: Head, weight: float = 1.0, scales: int = 4, rims: float = 0.0) -> Loss:
    """Differences between neighbours must match, which keeps edges sharp and planes flat.

    `rims` is the weight of a further term, against edges that are sharpened until they overshoot.
    """

    def loss(prediction: Prediction, target: Target) -> Tensor:
        error, valid = prediction.log_depth - target.log_depth, target.valid
        terms = [rims * _image_means(rim_costs(prediction.log_depth, target), valid)] if rims else []
        for _ in range(scales):
            terms.append(_image_means(error.diff(dim=2).abs(), valid[:, :, 1:] * valid[:, :, :-1]))
            terms.append(_image_means(error.diff(dim=1).abs(), valid[:, 1:] * valid[:, :-1]))
            error, valid = error[:, ::2, ::2], valid[:, ::2, ::2]
        return weight * torch.stack(terms).sum(0).mean()

    return loss


def bin_cross_entropy(head: Head, weight: float = 1.0, temperature: float = 1.0) -> Loss:
    """Cross entropy with the true depth split between its two nearest bins, by linear interpolation.

    On an outline this loss leaves a little probability in every bin, which drags the weighted sum towards
    the middle bin. With a `temperature` over 1, depth is read from a sharper distribution than the one that
    is scored here, and those tails vanish.
    """
    bins = _bins_of(head)
    if temperature <= 0:
        raise InputError("The 'temperature' of bin_cross_entropy must be above 0.")

    def loss(prediction: Prediction, target: Target) -> Tensor:
        assert prediction.bin_logits is not None
        # Every second row and column is enough to learn the distribution, and takes a quarter of the time.
        log_depth, valid = target.log_depth[:, ::2, ::2], target.valid[:, ::2, ::2]
        position = bins.position(log_depth)
        lower = position.floor()
        scores = (prediction.bin_logits[:, ::2, ::2] / temperature).log_softmax(-1)
        pair = scores.gather(-1, torch.stack([lower, lower + 1], -1).long())
        return -weight * _image_means(pair[..., 0].lerp(pair[..., 1], position - lower), valid).mean()

    return loss


def multinomial_logistic(head: Head, weight: float = 1.0) -> Loss:
    """Cross entropy with one correct bin for each pixel, as in Li and others."""
    bins = _bins_of(head)

    def loss(prediction: Prediction, target: Target) -> Tensor:
        assert prediction.bin_logits is not None
        labels = bins.position(target.log_depth).round().long()
        entropy = functional.cross_entropy(
            prediction.bin_logits.flatten(0, 2), labels.flatten(), reduction="none"
        )
        return weight * _pooled_mean(entropy.view_as(labels), target.valid)

    return loss


def squared_error(head: Head, weight: float = 1.0, linear: bool = False) -> Loss:
    """The L2 loss of Tan and others: of log depth or, if `linear`, of depth in the network's unit."""

    def loss(prediction: Prediction, target: Target) -> Tensor:
        found, true = prediction.log_depth, target.log_depth
        error = found.exp() - true.exp() if linear else found - true
        return weight * _pooled_mean(error**2, target.valid)

    return loss


def floor(head: Head, weight: float = 1.0) -> Loss:
    """Binary cross entropy of the floor mask."""

    def loss(prediction: Prediction, target: Target) -> Tensor:
        if prediction.floor_logit is None:  # a network without a mount input has no floor output
            return prediction.log_depth.new_zeros(())
        entropy = functional.binary_cross_entropy_with_logits(
            prediction.floor_logit, target.floor.clamp(min=0), reduction="none"
        )
        # The mask's outline weighs most: the node ranges obstacles by where they meet the floor.
        is_floor = (target.floor > 0).float()[:, None]
        outline = functional.max_pool2d(is_floor, 5, 1, 2) + functional.max_pool2d(-is_floor, 5, 1, 2)
        weights = (target.floor >= 0) * (_foreground_weights(target) + _OUTLINE_WEIGHT * outline[:, 0])
        return weight * _image_means(entropy, weights).mean()

    return loss


LOSSES: dict[str, Callable[..., Loss]] = {
    **{
        loss.__name__: loss
        for loss in (
            log_error,
            nearest_obstacle,
            gradient_matching,
            bin_cross_entropy,
            multinomial_logistic,
            squared_error,
            floor,
        )
    },
    "adversarial": Adversary,
}
