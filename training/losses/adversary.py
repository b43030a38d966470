"""An adversarial loss: a PatchGAN that sees depth alone, as in Tan and others."""

import itertools

import torch
from torch import Tensor, nn
from torch.nn import functional

from ..networks.heads import Head, Prediction
from .target import Target

_FILTER_GAIN = 10


@torch.no_grad()
def _edge_filters(count: int) -> nn.Conv2d:
    """Filters that start blind to a patch's mean depth, and are large enough to stay so for a while.

    That mean is alike in real and predicted maps, and far larger than the edges that tell them apart. A
    discriminator that sees it first learns to answer the same for everything.
    """
    layer = nn.Conv2d(1, count, 4, 2, 1)
    layer.weight.sub_(layer.weight.mean((2, 3), keepdim=True)).mul_(_FILTER_GAIN)
    layer.get_parameter("bias").zero_()
    return layer


class Adversary(nn.Module):
    """`forward` gives the generator's loss, -log D. `discriminator_loss` trains the discriminator."""

    def __init__(
        self, head: Head, weight: float = 1.0, widths: tuple[int, ...] = (64, 128, 256, 512)
    ) -> None:
        super().__init__()
        self._weight = weight
        layers: list[nn.Module] = [_edge_filters(widths[0]), nn.LeakyReLU(0.2)]
        for index, (inputs, outputs) in enumerate(itertools.pairwise(widths), 2):
            stride = 1 if index == len(widths) else 2
            # With batch norm, the discriminator could judge a map by the other maps in its batch.
            norm = nn.GroupNorm(1, outputs)
            layers += [nn.Conv2d(inputs, outputs, 4, stride, 2, bias=False), norm, nn.LeakyReLU(0.2)]
        self.patches = nn.Sequential(*layers, nn.Conv2d(widths[-1], 1, 4, 1, 1))

    def forward(self, prediction: Prediction, target: Target) -> Tensor:
        frozen = {name: parameter.detach() for name, parameter in self.patches.named_parameters()}
        logits = torch.func.functional_call(
            self.patches, frozen, self.discriminator_input(prediction.log_depth, target)
        )
        return self._weight * functional.softplus(-logits.float()).mean()

    def discriminator_loss(self, prediction: Prediction, target: Target) -> Tensor:
        pair = [
            self.discriminator_input(log_depth, target)
            for log_depth in (target.log_depth, prediction.log_depth.detach())
        ]
        real, fake = self.patches(torch.cat(pair)).float().chunk(2)
        return functional.softplus(-real).mean() + functional.softplus(fake).mean()

    @staticmethod
    def discriminator_input(log_depth: Tensor, target: Target) -> Tensor:
        """Cut the sensor's holes into real and predicted maps alike, so that holes cannot tell them apart."""
        return ((log_depth - 1) * target.measured)[:, None]
