"""Optimisers and their schedule, as a recipe names them."""

from collections.abc import Mapping

import torch
from torch import Tensor, nn

from ..recipes import Recipe
from .muon import Muon
from .yellowfin import YellowFin


def make_optimizer(
    recipe: Recipe, module: nn.Module, factors: Mapping[nn.Parameter, float]
) -> torch.optim.Optimizer:
    """`factors` lists the pretrained parameters, with their shares of the encoder's rate."""
    members: dict[tuple[float, float], list[Tensor]] = {}
    for parameter in module.parameters():
        if parameter.requires_grad:
            pretrained = parameter in factors
            rate = recipe.encoder_learning_rate * factors[parameter] if pretrained else recipe.learning_rate
            members.setdefault((rate, recipe.weight_decay * (parameter.ndim > 1)), []).append(parameter)
    groups = [
        {"params": parameters, "lr": rate, "peak": rate, "weight_decay": decay}
        for (rate, decay), parameters in members.items()
    ]
    if recipe.optimizer == "sgd":
        return torch.optim.SGD(groups, momentum=recipe.momentum)
    if recipe.optimizer == "yellowfin":
        return YellowFin(groups, recipe.learning_rate, recipe.momentum)
    kind = Muon if recipe.optimizer == "muon" else torch.optim.AdamW
    return kind(groups, betas=(recipe.momentum, 0.99), fused=True)


def rate_factor(recipe: Recipe, step: int) -> float:
    """The learning rate as a share of its peak, when `step` steps are finished."""
    warmup = (step + 1) / (recipe.warmup_steps + 1)
    cooldown = (recipe.steps - step) / max(recipe.steps * recipe.cooldown_share, 1)
    return min(1.0, warmup, cooldown) * 0.1 ** sum(
        step >= round(share * recipe.steps) for share in recipe.drops
    )


def take_step(optimizer: torch.optim.Optimizer, factor: float) -> None:
    for group in optimizer.param_groups:
        group["lr"] = group["peak"] * factor
    optimizer.step()
    optimizer.zero_grad()
