"""What training minimises."""

import torch
from torch import Tensor, nn

from .data.batches import Batch
from .distributed import has_bfloat16
from .losses import LOSSES
from .losses.adversary import Adversary
from .networks import DepthNetwork
from .recipes import Recipe
from .runs.starting_weights import stored_network
from .teacher import Teacher


class Objective(nn.Module):
    """A network with its recipe's losses, including any discriminator or teacher.

    They form one module so that one DistributedDataParallel exchanges all of their gradients.
    """

    def __init__(self, network: DepthNetwork, recipe: Recipe) -> None:
        super().__init__()
        self.network = network
        self.losses = {part.name: part.build(LOSSES, network.head) for part in recipe.losses}
        self.teacher = Teacher(stored_network(recipe.teacher), network) if recipe.teacher else None
        self.discriminators = nn.ModuleDict(
            {name: loss for name, loss in self.losses.items() if isinstance(loss, Adversary)}
        )

    def forward(self, batch: Batch) -> dict[str, Tensor]:
        """Each loss on one batch, by name.

        The terms can be summed for one backward pass: "discriminator" has gradients only for the
        discriminator's weights, and the others only for the network's.
        """
        target, device = batch.target(), batch.image.device
        terms = {}
        with torch.autocast(device.type, torch.bfloat16, enabled=has_bfloat16(device)):
            prediction = self.network.predict(batch.image, batch.intrinsics, batch.plane)
            if self.teacher:
                terms["teacher"] = self.teacher(batch, prediction)
            for name, loss in self.losses.items():
                if isinstance(loss, Adversary):
                    terms[name] = loss(prediction, target)
                    terms["discriminator"] = loss.discriminator_loss(prediction, target)
        # The remaining losses have no layers, and are computed in float32.
        return terms | {
            name: loss(prediction, target) for name, loss in self.losses.items() if name not in terms
        }
