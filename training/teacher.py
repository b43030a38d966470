"""Distillation: a trained network, whose answers the one in training learns to give."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from depth_estimation_ros.errors import InputError

from .data.batches import Batch
from .networks import DepthNetwork
from .networks.heads import Prediction

_DEPTH_WEIGHT, _FEATURE_WEIGHT = 4.0, 4.0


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
        loss = _DEPTH_WEIGHT * functional.l1_loss(found.log_depth, wanted.log_depth)
        for own, taught in zip(found.encoded, wanted.encoded, strict=False):
            if own.shape == taught.shape:
                error = functional.mse_loss(own.float(), taught.float()) / taught.float().var()
                loss = loss + _FEATURE_WEIGHT * error / len(found.encoded)
        return loss
