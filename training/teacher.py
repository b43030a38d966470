"""Distillation: a trained network, whose answers the one in training learns to give."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from depth_estimation_ros.errors import InputError

from .data.batches import Batch
from .networks import DepthNetwork
from .networks.heads import Prediction

_DEPTH_WEIGHT, _FEATURE_WEIGHT = 4.0, 4.0
_TRUST_POWER = 4  # so that a teacher that is only half sure counts for little


class Teacher(nn.Module):
    """Its depth covers the sensor's holes too. A student of its own width copies its features as well."""

    def __init__(self, network: DepthNetwork, student: DepthNetwork) -> None:
        if network.inputs != student.inputs or network.decoder.stride != student.decoder.stride:
            raise InputError(
                "The teacher and the recipe must both take a mount, or neither. Choose another 'teacher'."
            )
        super().__init__()
        self._network = network.requires_grad_(False)

    def forward(self, batch: Batch, found: Prediction) -> Tensor:
        """How far the student's prediction lies from the teacher's."""
        with torch.no_grad():
            wanted = self._network.eval().predict(batch.image, batch.intrinsics, batch.plane)
        trust = _trust(wanted, batch.floor)
        loss = _DEPTH_WEIGHT * (trust * (found.log_depth - wanted.log_depth).abs()).mean()
        for own, taught in zip(found.encoded, wanted.encoded, strict=False):
            if own.shape == taught.shape:
                errors = (own.float() - taught.float()).square().mean(1) / taught.float().var()
                weights = functional.interpolate(trust[:, None], errors.shape[1:], mode="area")[:, 0]
                loss = loss + _FEATURE_WEIGHT * (weights * errors).mean() / len(found.encoded)
        return loss


def _trust(taught: Prediction, floor: Tensor) -> Tensor:
    """From 1 down to 0 where the teacher mistakes what is floor, so that the student can learn better."""
    if taught.floor_logit is None:
        return torch.ones_like(floor)
    doubt = (taught.floor_logit.float().sigmoid() - floor).abs()
    return torch.where(floor < 0, 1.0, (1 - doubt) ** _TRUST_POWER)
