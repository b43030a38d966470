"""The decoders of Li and others (2017) and of Tan and others (2019). docs/papers.md lists our choices."""

from collections.abc import Sequence
from functools import reduce

import torch
from torch import Tensor, nn
from torch.nn import functional

from depth_estimation_ros.errors import InputError

from .encoder import SIZE_MULTIPLE, Encoder
from .resnet import NormedConv

_SKIPS, _JOINT_STRIDE, _UPSAMPLING = 6, 8, 4
_NEW_FILTER_LENGTH = 0.15


def _new_layer(inputs: int, outputs: int) -> NormedConv:
    layer = NormedConv(inputs, outputs)
    layer.set_filter_length(_NEW_FILTER_LENGTH)
    return layer


def _at_stride(features: Tensor, image: Tensor, stride: int) -> Tensor:
    return functional.interpolate(features, [side // stride for side in image.shape[2:]], mode="bilinear")


class ConcatDecoder(nn.Module):
    """Li and others: concatenates the last six maps at 1/8, then convolves, and upsamples by 4."""

    stride = _JOINT_STRIDE // _UPSAMPLING

    def __init__(self, encoder: Encoder, skips: bool = True, widths: tuple[int, ...] = (256, 64)) -> None:
        super().__init__()
        if len(widths) != 2:
            raise InputError("The concat decoder needs two 'widths', as in [256, 64].")
        joint, self.channels = widths
        self._strides = encoder.strides[-_SKIPS if skips else -1 :]
        self.fuse = _new_layer(sum(encoder.channels[-len(self._strides) :]), joint)
        self.enlarge = nn.ConvTranspose2d(
            joint, self.channels, 2 * _UPSAMPLING, _UPSAMPLING, _UPSAMPLING // 2, bias=False
        )
        self.norm = nn.BatchNorm2d(self.channels)
        with torch.no_grad():
            # Initialising it as bilinear upsampling avoids chequerboard artefacts.
            tent = 1 - (torch.arange(2 * _UPSAMPLING) - _UPSAMPLING + 0.5).abs() / _UPSAMPLING
            self.enlarge.weight.copy_(self.enlarge.weight[..., :1, :1] * torch.outer(tent, tent))

    def forward(self, features: list[Tensor], image: Tensor, geometry: Tensor) -> Tensor:
        def resized(maps: Sequence[Tensor]) -> list[Tensor]:
            return [
                tap if stride == _JOINT_STRIDE else _at_stride(tap, image, _JOINT_STRIDE)
                for tap, stride in zip(maps, self._strides, strict=True)
            ]

        taps = features[-len(self._strides) :]
        if self.training:
            # The same result, with each map convolved before it is enlarged. Export needs the whole layer.
            filters = self.fuse.conv.weight.split([tap.shape[1] for tap in taps], 1)
            joint = self.fuse.norm(reduce(torch.add, resized(list(map(functional.conv2d, taps, filters)))))
        else:
            joint = self.fuse(torch.cat(resized(taps), 1))
        return self.norm(self.enlarge(joint.relu_())).relu_()


class TransposedResidual(nn.Sequential):
    """Nothing follows the last convolution, so that a residual may be negative."""

    def __init__(self, channels: int) -> None:
        super().__init__(
            nn.ConvTranspose2d(channels, channels, 3, padding=1, bias=False),
            nn.BatchNorm2d(channels),
            nn.ReLU(inplace=True),
            last := nn.ConvTranspose2d(channels, channels, 3, padding=1),
        )
        with torch.no_grad():
            last.weight *= 0.1

    def forward(self, features: Tensor) -> Tensor:
        return features + super().forward(features)


class TransposedDecoder(nn.Module):
    """Tan and others: at each scale from 1/16, upsamples, adds the encoder's map, and applies a block."""

    def __init__(self, encoder: Encoder, widths: tuple[int, ...] = (256, 128, 64, 32)) -> None:
        super().__init__()
        if len(widths) > 5:
            raise InputError("The transposed decoder takes at most five 'widths', for 1/16 to full size.")
        self._strides = [SIZE_MULTIPLE >> level for level in range(len(widths))]
        self.stride, self.channels = self._strides[-1], widths[-1]
        self._skips = {stride: index for index, stride in enumerate(encoder.strides[:-1])}
        inputs = (encoder.channels[-1], *widths)
        self.narrow = nn.ModuleList(_new_layer(*pair) for pair in zip(inputs, widths, strict=False))
        self.skips = nn.ModuleDict(
            {
                str(stride): _new_layer(encoder.channels[self._skips[stride]], width)
                for stride, width in zip(self._strides, widths, strict=True)
                if stride in self._skips
            }
        )
        self.blocks = nn.ModuleList(map(TransposedResidual, widths))

    def forward(self, features: list[Tensor], image: Tensor, geometry: Tensor) -> Tensor:
        current = features[-1]
        for stride, narrow, block in zip(self._strides, self.narrow, self.blocks, strict=True):
            current = _at_stride(narrow(current), image, stride)
            if stride in self._skips:
                current = current + self.skips[str(stride)](features[self._skips[stride]])
            current = block(current.relu())
        return current
