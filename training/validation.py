"""Scores a network on held-out scenes, and calibrates its uncertainty on them."""

from collections import defaultdict
from collections.abc import Sequence

import torch
from torch import Tensor

from .data.batches import Batch, Batches
from .networks import DepthNetwork

_VIEWS_PER_FRAME, _MAX_VIEWS, _MAX_VIEWS_WHEN_THOROUGH = 6, 48, 240
_SHARE_WITHIN_TWO_DEVIATIONS = 0.96


@torch.no_grad()
def depth_of(network: DepthNetwork, batch: Batch, device: torch.device) -> Tensor:
    return network.eval()(*batch.to(device)[:3])[0]


@torch.no_grad()
def validate(
    network: DepthNetwork, sets: Sequence[Batches], device: torch.device, thorough: bool
) -> float | None:
    """Return the mean AbsRel, or None if there is nothing to score.

    This also sets the network's `spread_gains`, so that 96 % of the errors lie within two predicted
    deviations on the set where the network is most overconfident.
    """
    network.eval()
    limit = _MAX_VIEWS_WHEN_THOROUGH if thorough else _MAX_VIEWS
    gains: dict[int, float] = {}
    scores = []
    for batches in sets:
        deviations: dict[int, list[Tensor]] = defaultdict(list)
        for batch in batches.first(min(limit, _VIEWS_PER_FRAME * batches.frame_count)):
            batch = batch.to(device)
            outputs = dict(zip(network.outputs, network(*batch[:3]), strict=True))
            for index, (depth, truth) in enumerate(zip(outputs["depth"], batch.depth, strict=True)):
                if (valid := truth > 0).any():
                    error, mounted = (depth - truth).abs(), int(batch.plane[index, 3] > 0)
                    scores.append((error / truth)[valid].mean())
                    if "spread" in outputs:
                        raw_spread = outputs["spread"][index] / network.spread_gains[mounted]
                        deviations[mounted].append((error / (depth * raw_spread))[valid][::7])
        for mounted, found in deviations.items():
            needed = float(torch.cat(found).quantile(_SHARE_WITHIN_TWO_DEVIATIONS)) / 2
            gains[mounted] = max(gains.get(mounted, 1.0), needed)
    for mounted, gain in gains.items():
        network.spread_gains[mounted] = gain
    return float(torch.stack(scores).mean()) if scores else None
