"""Narrows a trained transformer's MLPs, so that it needs less arithmetic."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import torch
from torch import Tensor, nn
from torch.nn import functional

from ..data.batches import Batch
from ..networks import DepthNetwork
from ..networks.dinov2 import Block

_RIDGE = 1e-3  # a share of the mean variance, which keeps the fit stable where neurons hardly fire
# Changes of depth count at each of these grains, in cells across the picture: from its scale to its outlines.
_GRAINS = (1, 4, 16, 64)


@dataclass
class _Moments:
    """Sums of outer products over all tokens, for one layer."""

    inputs: Tensor  # with a 1 appended, for the bias
    effects: Tensor  # of the gradients of depth with respect to the outputs


def prune_to_fit(wide: DepthNetwork, narrow: DepthNetwork, batches: Callable[[], Sequence[Batch]]) -> None:
    """Give each MLP of `wide` as few neurons as `narrow` has. `batches` is called only if one has more."""
    pairs = [
        (block, wanted.expand.out_features)
        for block, wanted in zip(_blocks(wide), _blocks(narrow), strict=False)
        if block.expand.in_features == wanted.expand.in_features
        and block.expand.out_features > wanted.expand.out_features
    ]
    if not pairs:
        return
    measured = _measure(wide, [block.contract for block, _ in pairs], batches())
    for (block, count), moments in zip(pairs, measured, strict=True):
        expand, contract = block.expand, block.contract
        weights = torch.cat([contract.weight, contract.bias[:, None]], 1).detach().double()
        kept, refitted = choose_neurons(moments.inputs, weights, moments.effects, count)
        expand.weight, expand.bias = nn.Parameter(expand.weight[kept]), nn.Parameter(expand.bias[kept])
        contract.weight = nn.Parameter(refitted[:, :-1].float())
        contract.bias = nn.Parameter(refitted[:, -1].float())
        expand.out_features = contract.in_features = count


def choose_neurons(moments: Tensor, weights: Tensor, effects: Tensor, count: int) -> tuple[Tensor, Tensor]:
    """Which `count` neurons to keep, and the weights with which they best replace all of them.

    The neuron that the others can replace best is dropped, again and again, as in Hassibi and Stork's Optimal
    Brain Surgeon (1993). The last input is a constant 1, for the bias. An error e in the layer's outputs
    costs `e @ effects @ e`.
    """
    moments = moments + _RIDGE * moments.diagonal().mean() * torch.eye(len(moments), dtype=moments.dtype)
    strengths, directions = torch.linalg.eigh(effects)
    weighed = (directions * strengths.clamp(min=0).sqrt()).T @ weights
    inverse = torch.linalg.inv(moments)
    is_kept = torch.ones(len(moments), dtype=torch.bool)
    for _ in range(len(moments) - 1 - count):
        costs = torch.where(is_kept, weighed.square().sum(0) / inverse.diagonal(), torch.inf)
        dropped = int(costs[:-1].argmin())
        shares = inverse[dropped] / inverse[dropped, dropped]
        weighed.addr_(weighed[:, dropped].clone(), shares, alpha=-1)
        inverse.addr_(inverse[:, dropped].clone(), shares, alpha=-1)
        is_kept[dropped] = False
    return is_kept[:-1], weights @ moments[:, is_kept] @ inverse[is_kept][:, is_kept]


def _blocks(network: DepthNetwork) -> list[Block]:
    return [module for module in network.modules() if isinstance(module, Block)]


def _measure(network: DepthNetwork, layers: Sequence[nn.Linear], batches: Sequence[Batch]) -> list[_Moments]:
    """Much of what a pretrained neuron does has no effect on depth. Gradients tell which part has."""
    passed: list[tuple[Tensor, Tensor]] = []

    def record(layer: nn.Module, inputs: tuple[Tensor, ...], output: Tensor) -> None:
        passed.append((inputs[0].detach(), output.requires_grad_()))

    hooks = [layer.register_forward_hook(record) for layer in layers]
    totals = [_Moments(torch.zeros(()), torch.zeros(())) for _ in layers]
    generator = torch.Generator().manual_seed(0)
    for batch in batches:
        passed.clear()
        log_depth = network.predict(batch.image, batch.intrinsics, batch.plane).log_depth
        probe = (log_depth * _random_pattern(log_depth.shape, generator)).mean()
        gradients = torch.autograd.grad(probe, [output for _, output in passed])
        for total, (values, _), gradient in zip(totals, passed, gradients, strict=True):
            # The fit is closest for the tokens that move the depth most.
            influence = gradient.norm(dim=2, keepdim=True)
            influence /= influence.square().mean(1, keepdim=True).sqrt().clamp(min=1e-20)
            total.inputs = total.inputs + _outer(functional.pad(values, (0, 1), value=1.0) * influence.sqrt())
            total.effects = total.effects + _outer(gradient)
    for hook in hooks:
        hook.remove()
    return totals


def _random_pattern(shape: torch.Size, generator: torch.Generator) -> Tensor:
    """One gradient along such a pattern stands in for one gradient for each pixel."""
    batch, *size = shape
    grids = (torch.randn(batch, 1, cells, cells, generator=generator) * cells**0.5 for cells in _GRAINS)
    return torch.cat([functional.interpolate(grid, size, mode="bilinear") for grid in grids], 1).sum(1)


def _outer(tokens: Tensor) -> Tensor:
    rows = tokens.flatten(0, 1)
    return (rows.T @ rows).double()
