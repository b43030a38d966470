"""Scores a network on held-out scenes, and sets its uncertainty by them."""

from collections.abc import Sequence

import torch

from .batches import Batches
from .networks import DepthNetwork

_BATCHES_PER_SET = 10
_SHARE_WITHIN_TWO_DEVIATIONS = 0.96


@torch.no_grad()
def validate(network: DepthNetwork, sets: Sequence[Batches], device: torch.device) -> float | None:
    """The mean AbsRel. Sets the network's `spread_gains` by the set on which it is most overconfident."""
    if not sets:
        return None
    network.spread_gains.fill_(1)
    gains = torch.ones(2)
    scores = []
    for batches in sets:
        deviations: dict[int, list[torch.Tensor]] = {}
        for index in range(_BATCHES_PER_SET):
            batch = batches.at(index).to(device)
            outputs = network(batch.image, batch.intrinsics, batch.plane)
            for depth, spread, truth, plane in zip(*outputs[:2], batch.depth, batch.plane, strict=True):
                if (valid := truth > 0).any():
                    error = (depth - truth).abs()
                    scores.append((error / truth)[valid].mean())
                    deviations.setdefault(int(plane[3] > 0), []).append(
                        (error / (depth * spread))[valid][::7]
                    )
        for mounted, found in deviations.items():
            needed = float(torch.cat(found).quantile(_SHARE_WITHIN_TWO_DEVIATIONS)) / 2
            gains[mounted] = max(float(gains[mounted]), needed)
    network.spread_gains.copy_(gains)
    return float(torch.stack(scores).mean()) if scores else None
