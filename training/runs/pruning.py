"""Narrows a trained transformer's MLPs, so that it needs less arithmetic."""

from collections.abc import Callable, Sequence

import torch
from torch import Tensor, nn

from ..data.batches import Batch
from ..networks import DepthNetwork
from ..networks.dinov2 import Block

_RIDGE = 1e-3  # a share of the mean variance, which keeps the fit stable where neurons hardly fire


@torch.no_grad()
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
    moments = _input_moments(wide, [block.contract for block, _ in pairs], batches())
    for block, count in pairs:
        expand, contract = block.expand, block.contract
        gain = block.mlp_gain.double()[:, None]
        weights = torch.cat([contract.weight, contract.bias[:, None]], 1).double()
        kept, refitted = choose_neurons(moments[contract], weights, gain, count)
        expand.weight, expand.bias = nn.Parameter(expand.weight[kept]), nn.Parameter(expand.bias[kept])
        contract.weight = nn.Parameter(refitted[:, :-1].float())
        contract.bias = nn.Parameter(refitted[:, -1].float())
        expand.out_features = contract.in_features = count


def choose_neurons(moments: Tensor, weights: Tensor, gain: Tensor, count: int) -> tuple[Tensor, Tensor]:
    """Which `count` neurons to keep, and the weights with which they best replace all of them.

    The neuron that the others can replace best is dropped, again and again, as in Hassibi and Stork's Optimal
    Brain Surgeon (1993). The last input is a constant 1, for the bias. `gain` scales each output's error.
    """
    ridge = _RIDGE * moments.diagonal().mean() * torch.eye(len(moments), dtype=moments.dtype)
    inverse, weights = torch.linalg.inv(moments + ridge), weights.clone()
    is_kept = torch.ones(len(moments), dtype=torch.bool)
    for _ in range(len(moments) - 1 - count):
        costs = torch.where(is_kept, (gain * weights).square().sum(0) / inverse.diagonal(), torch.inf)
        dropped = int(costs[:-1].argmin())
        shares = inverse[dropped] / inverse[dropped, dropped]
        weights.addr_(weights[:, dropped].clone(), shares, alpha=-1)
        inverse.addr_(inverse[:, dropped].clone(), shares, alpha=-1)
        is_kept[dropped] = False
    return is_kept[:-1], weights[:, is_kept]


def _blocks(network: DepthNetwork) -> list[Block]:
    return [module for module in network.modules() if isinstance(module, Block)]


def _input_moments(
    network: DepthNetwork, layers: Sequence[nn.Linear], batches: Sequence[Batch]
) -> dict[nn.Module, Tensor]:
    """For each layer, the sum over all tokens of the products of its inputs, with a 1 appended to those."""
    moments: dict[nn.Module, Tensor] = {}

    def record(layer: nn.Module, inputs: tuple[Tensor, ...]) -> None:
        values = nn.functional.pad(inputs[0].flatten(0, -2), (0, 1), value=1.0)
        moments[layer] = moments.get(layer, 0) + (values.T @ values).double()

    hooks = [layer.register_forward_pre_hook(record) for layer in layers]
    for batch in batches:
        network.predict(batch.image, batch.intrinsics, batch.plane)
    for hook in hooks:
        hook.remove()
    return moments
