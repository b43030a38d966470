"""The default decoder: from a transformer's feature maps to one map that a head can read."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from depth_estimation_ros.errors import InputError

from .encoder import Encoder
from .geometry import GEOMETRY_CHANNELS


class Residual(nn.Sequential):
    def __init__(self, channels: int, second_kernel: int = 3) -> None:
        super().__init__(
            nn.ReLU(),
            nn.Conv2d(channels, channels, 3, padding=1),
            nn.ReLU(),
            nn.Conv2d(channels, channels, second_kernel, padding=second_kernel // 2),
        )

    def forward(self, features: Tensor) -> Tensor:
        return features + super().forward(features)


def _double(features: Tensor) -> Tensor:
    return functional.interpolate(features, scale_factor=2.0, mode="bilinear")


class DetailDecoder(nn.Module):
    """Upsamples a transformer's maps from 1/16 to 1/2. Image features at 1/4 and 1/2 sharpen the edges."""

    stride = 2

    def __init__(self, encoder: Encoder, widths: tuple[int, ...] = (128, 64, 32)) -> None:
        super().__init__()
        if encoder.strides != [16] * 4 or len(widths) != 3:
            raise InputError("The detail decoder needs the dinov2 encoder, and three 'widths'.")
        first, second, third, last = encoder.channels
        coarse, middle, fine = widths
        self.channels = fine
        self.read_16 = nn.Conv2d(third + last, coarse, 1)
        self.read_8 = nn.Sequential(nn.Conv2d(second + last, middle * 4, 1), nn.PixelShuffle(2))
        self.read_4 = nn.Sequential(nn.Conv2d(first + second, fine * 16, 1), nn.PixelShuffle(4))
        self.image_2 = nn.Sequential(nn.Conv2d(3, fine, 4, 2, 1), nn.ReLU())
        self.image_4 = nn.Conv2d(fine, fine, 3, 2, 1)
        self.geometry_4 = nn.Conv2d(GEOMETRY_CHANNELS, fine, 1)
        self.refine_16 = nn.Sequential(Residual(coarse), nn.Conv2d(coarse, middle, 1))
        self.refine_8 = nn.Sequential(Residual(middle), nn.Conv2d(middle, fine, 1))
        self.refine_4 = Residual(fine)
        self.refine_2 = Residual(fine, second_kernel=1)

    def forward(self, features: list[Tensor], image: Tensor, geometry: Tensor) -> Tensor:
        first, second, third, last = features
        detail = self.image_2(image)
        at_16 = self.refine_16(self.read_16(torch.cat([third, last], 1)))
        at_8 = self.refine_8(_double(at_16) + self.read_8(torch.cat([second, last], 1)))
        hints = self.read_4(torch.cat([first, second], 1)) + self.image_4(detail) + self.geometry_4(geometry)
        at_4 = self.refine_4(_double(at_8) + hints)
        return self.refine_2(_double(at_4) + detail)
