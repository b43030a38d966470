"""A bottleneck ResNet with no fully connected layer, whose last two strides may be dilations."""

import re

import torch
from torch import Tensor, nn
from torch.nn import functional

from depth_estimation_ros.errors import InputError

from .encoder import IMAGENET_DEVIATION, IMAGENET_MEAN, Encoder, checkpoint_folder, checkpoint_weights

_BLOCKS = {50: (3, 4, 6, 3), 101: (3, 4, 23, 3), 152: (3, 8, 36, 3)}
# The pretrained filters have L2 norms of 2 to 13, and would barely change at the papers' rate of 0.001.
_FILTER_LENGTH = 0.3
_STORED_NAMES = {
    r"^resnet\.": "",
    r"^embedder\.embedder": "stem",
    r"^encoder\.stages\.(\d)\.layers": r"stages.\1",
    r"\.layer\.": ".path.",
    r"\.convolution\.": ".conv.",
    r"\.normalization\.": ".norm.",
    # torchvision's names, which timm uses too, and DETR for its backbone.
    r"^model\.backbone\.conv_encoder\.model\.": "",
    r"^conv1": "stem.conv",
    r"^bn1": "stem.norm",
    **{f"^layer{stage + 1}": f"stages.{stage}" for stage in range(4)},
    **{rf"\.conv{layer + 1}": f".path.{layer}.conv" for layer in range(3)},
    **{rf"\.bn{layer + 1}": f".path.{layer}.norm" for layer in range(3)},
    r"downsample\.0": "shortcut.conv",
    r"downsample\.1": "shortcut.norm",
}


class NormedConv(nn.Module):
    def __init__(
        self, inputs: int, outputs: int, kernel: int = 1, stride: int = 1, dilation: int = 1
    ) -> None:
        super().__init__()
        self.conv = nn.Conv2d(inputs, outputs, kernel, stride, kernel // 2 * dilation, dilation, bias=False)
        self.norm = nn.BatchNorm2d(outputs)

    def forward(self, features: Tensor) -> Tensor:
        return self.norm(self.conv(features))

    @torch.no_grad()
    def set_filter_length(self, length: float) -> None:
        """Rescale the filters to this median L2 norm, without changing the layer's output.

        Before a batch norm, SGD's effective learning rate is its rate divided by a filter's squared norm.
        """
        factor = length / self.conv.weight.flatten(1).norm(dim=1).median()
        self.conv.weight *= factor
        self.norm.get_buffer("running_mean").mul_(factor)
        variance = self.norm.get_buffer("running_var")
        variance.copy_(((variance + self.norm.eps) * factor**2 - self.norm.eps).clamp(min=0))


class Bottleneck(nn.Module):
    def __init__(self, inputs: int, width: int, stride: int, dilation: int) -> None:
        super().__init__()
        last = NormedConv(width, 4 * width)
        nn.init.constant_(last.norm.weight, 0.1)  # keeps a deep network of random weights trainable
        self.path = nn.ModuleList(
            [NormedConv(inputs, width), NormedConv(width, width, 3, stride, dilation), last]
        )
        self.shortcut = nn.Identity() if inputs == 4 * width else NormedConv(inputs, 4 * width, 1, stride)

    def forward(self, features: Tensor) -> Tensor:
        reduce, mix, expand = self.path
        return (self.shortcut(features) + expand(mix(reduce(features).relu_()).relu_())).relu_()


class ResNet(Encoder):
    """Gives seven maps: the stem's, each stage's, and two more from the thirds of the long third stage."""

    def __init__(
        self,
        geometry_channels: int,
        layers: int = 50,
        width: int = 64,
        dilated: bool = False,
        unit_pixels: bool = False,
        frozen_stages: int = 0,
        frozen_statistics: bool = False,
    ) -> None:
        super().__init__()
        if layers not in _BLOCKS:
            raise InputError(f"A resnet has no form with {layers} 'layers'. Give 50, 101 or 152.")
        if not 0 <= frozen_stages <= len(_BLOCKS[layers]):
            raise InputError(f"A resnet cannot have {frozen_stages} 'frozen_stages'. Give 0 to 4.")
        if unit_pixels:
            self.pixel_mean, self.pixel_deviation = (0.0, 0.0, 0.0), (1.0, 1.0, 1.0)
        self.stem = NormedConv(3, width, 7, 2)
        self.channels, self.strides = [width], [2]
        self._taps: list[set[int]] = []
        stages, stride, dilation = [], 4, 1
        for index, count in enumerate(_BLOCKS[layers]):
            inner, dilates = width << index, dilated and index >= 2
            step = 1 if dilates or index == 0 else 2
            # The block that had the stride still samples its input as the pretrained one did.
            first = Bottleneck(self.channels[-1], inner, step, dilation)
            stride, dilation = stride * step, dilation * (2 if dilates else 1)
            stages.append(
                nn.Sequential(first, *(Bottleneck(4 * inner, inner, 1, dilation) for _ in range(count - 1)))
            )
            self._taps.append({count * third // 3 for third in ((1, 2, 3) if index == 2 else (3,))})
            self.channels += [4 * inner] * len(self._taps[-1])
            self.strides += [stride] * len(self._taps[-1])
        self.stages = nn.ModuleList(stages)
        frozen = [self.stem, *stages[:frozen_stages]] if frozen_stages else []
        for part in frozen:
            part.requires_grad_(False)
        self._with_stored_statistics = [self.stem, *stages] if frozen_statistics else frozen

    def train(self, mode: bool = True) -> "ResNet":
        """A small batch's own statistics depend on its other rooms, which adds noise to each room's scale."""
        super().train(mode)
        for part in self._with_stored_statistics:
            part.eval()
        return self

    def forward(self, image: Tensor, geometry: Tensor) -> list[Tensor]:
        maps = [self.stem(image).relu_()]
        features = functional.max_pool2d(maps[0], 3, 2, 1)
        for stage, taps in zip(self.stages, self._taps, strict=True):
            for number, block in enumerate(stage.children(), 1):
                features = block(features)
                if number in taps:
                    maps.append(features)
        return maps

    def learning_rate_factors(self, decay: float) -> dict[nn.Parameter, float]:
        parts = [self.stem, *self.stages]
        return {p: decay**depth for depth, part in enumerate(reversed(parts)) for p in part.parameters()}

    @torch.no_grad()
    def load_pretrained(self, source: str) -> None:
        state = {}
        for name, tensor in checkpoint_weights(checkpoint_folder(source)).items():
            for stored, ours in _STORED_NAMES.items():
                name = re.sub(stored, ours, name)
            if name.startswith(("stem.", "stages.")):
                state[name] = tensor
        self.load_state_dict(state)
        # If this encoder takes pixels without ImageNet's normalisation, fold that into the stem.
        mean, deviation, our_mean, our_deviation = (
            torch.tensor(values, device=self.stem.conv.weight.device).view(1, 3, 1, 1)
            for values in (IMAGENET_MEAN, IMAGENET_DEVIATION, self.pixel_mean, self.pixel_deviation)
        )
        weight, running_mean = self.stem.conv.weight, self.stem.norm.get_buffer("running_mean")
        running_mean += (weight * (mean - our_mean) / deviation).sum((1, 2, 3))
        weight *= our_deviation / deviation
        for layer in self.modules():
            if isinstance(layer, NormedConv):
                layer.set_filter_length(_FILTER_LENGTH)
