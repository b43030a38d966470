"""A DINOv2 vision transformer."""

import json

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from depth_estimation_ros.errors import InputError

from .encoder import SIZE_MULTIPLE, Encoder, Link, checkpoint_folder, checkpoint_weights

PATCH = SIZE_MULTIPLE
HEAD_WIDTH = 64
POSITION_GRID = 37
# Scales the geometry embedding to the size of the early tokens, whose features it would otherwise swamp.
_GEOMETRY_GAIN = 0.03
_FULL_MLP_RATIO = 4.0
_NEURON_MULTIPLE = 32  # which suits vector instructions


def neuron_counts(width: int, blocks: int, mlp_ratio: float) -> list[int]:
    """The size of each block's MLP. `mlp_ratio` is their mean, over `width`.

    Below DINOv2's own ratio, the sizes fall in a straight line, because depth needs the late MLPs least.
    """
    fall = max(0.0, min(_FULL_MLP_RATIO - mlp_ratio, mlp_ratio))
    ratios = np.linspace(mlp_ratio + fall, mlp_ratio - fall, blocks) if blocks > 1 else [mlp_ratio]
    return [_NEURON_MULTIPLE * max(1, round(ratio * width / _NEURON_MULTIPLE)) for ratio in ratios]


def _attend(query: Tensor, key: Tensor, value: Tensor) -> Tensor:
    if query.is_cuda:
        return functional.scaled_dot_product_attention(query, key, value)
    # On a CPU this trains twice as fast. Scaling the query before the product avoids overflow in fp16.
    return (query * HEAD_WIDTH**-0.5 @ key.transpose(2, 3)).softmax(-1) @ value


class Block(nn.Module):
    def __init__(self, width: int, neurons: int) -> None:
        super().__init__()
        self.heads = width // HEAD_WIDTH
        self.attention_norm = nn.LayerNorm(width, eps=1e-6)
        self.query = nn.Linear(width, width)
        self.key = nn.Linear(width, width)
        self.value = nn.Linear(width, width)
        self.attention_out = nn.Linear(width, width)
        self.attention_gain = nn.Parameter(torch.ones(width))
        self.mlp_norm = nn.LayerNorm(width, eps=1e-6)
        self.expand = nn.Linear(width, neurons)
        self.contract = nn.Linear(neurons, width)
        self.mlp_gain = nn.Parameter(torch.ones(width))

    def forward(self, tokens: Tensor) -> Tensor:
        normed = self.attention_norm(tokens)
        query, key, value = (
            layer(normed).unflatten(2, (self.heads, HEAD_WIDTH)).transpose(1, 2)
            for layer in (self.query, self.key, self.value)
        )
        attended = _attend(query, key, value).transpose(1, 2).flatten(2)
        tokens = tokens + self.attention_gain * self.attention_out(attended)
        hidden = functional.gelu(self.expand(self.mlp_norm(tokens)))
        return tokens + self.mlp_gain * self.contract(hidden)


class Dinov2(Encoder):
    """Gives feature maps at 1/16 from four depths of the transformer."""

    reads_geometry = True

    def __init__(
        self,
        geometry_channels: int,
        width: int = 384,
        blocks: int = 12,
        frozen_blocks: int = 3,
        mlp_ratio: float = _FULL_MLP_RATIO,
    ) -> None:
        super().__init__()
        if mlp_ratio <= 0:
            raise InputError("The encoder's 'mlp_ratio' must be above 0. DINOv2's own is 4.")
        self.channels, self.strides = [width] * 4, [PATCH] * 4
        self.frozen_blocks = frozen_blocks
        self.taps = [blocks * quarter // 4 for quarter in (1, 2, 3, 4)]
        self.patches = nn.Conv2d(3, width, PATCH, PATCH)
        self.class_token = nn.Parameter(torch.zeros(1, 1, width))
        self.positions = nn.Parameter(0.02 * torch.randn(1, width, POSITION_GRID, POSITION_GRID))
        self.blocks = nn.ModuleList(Block(width, count) for count in neuron_counts(width, blocks, mlp_ratio))
        self.tap_norms = nn.ModuleList(nn.LayerNorm(width) for _ in self.taps)
        self.summary = nn.Linear(width, width)
        self.geometry = nn.Sequential(
            nn.Linear(geometry_channels, 128), nn.GELU(), last := nn.Linear(128, width)
        )
        # Starting at zero leaves the pretrained features intact.
        nn.init.zeros_(last.weight)
        nn.init.zeros_(last.bias)
        for frozen in (self.patches, self.class_token, self.positions, self.blocks[:frozen_blocks]):
            frozen.requires_grad_(False)

    def forward(self, image: Tensor, geometry: Tensor) -> list[Tensor]:
        patches = self.patches(image)
        batch, width, rows, columns = patches.shape
        patches = patches + functional.interpolate(self.positions, (rows, columns), mode="bilinear")
        tokens = torch.cat([self.class_token.expand(batch, -1, -1), patches.flatten(2).transpose(1, 2)], 1)
        tapped = []
        for index, block in enumerate(self.blocks):
            if index == self.frozen_blocks:
                embedding = _GEOMETRY_GAIN * self.geometry(geometry.flatten(2).transpose(1, 2))
                tokens = tokens + torch.cat([embedding.mean(1, keepdim=True), embedding], 1)
            tokens = block(tokens)
            if index + 1 in self.taps:
                tapped.append(tokens)
        tapped = [norm(tap) for norm, tap in zip(self.tap_norms, tapped, strict=True)]
        features = [tap[:, 1:] for tap in tapped]
        features[-1] = features[-1] + self.summary(tapped[-1][:, :1])
        return [feature.reshape(batch, rows, columns, width).permute(0, 3, 1, 2) for feature in features]

    def learning_rate_factors(self, decay: float) -> dict[nn.Parameter, float]:
        return {
            parameter: decay ** (len(self.blocks) - 1 - index)
            for index, block in enumerate(self.blocks)
            for parameter in block.parameters()
        }

    def rescalable_links(self) -> list[Link]:
        links: list[Link] = []
        for block in self.blocks:
            assert isinstance(block, Block)
            links.append((block.attention_norm, [block.query, block.key, block.value]))
            links.append((block.value, [block.attention_out]))
            links.append((block.mlp_norm, [block.expand]))
        return links

    def load_pretrained(self, source: str) -> None:
        folder = checkpoint_folder(source)
        stored = checkpoint_weights(folder)
        stored_patch = json.loads((folder / "config.json").read_text())["patch_size"]
        positions = stored["embeddings.position_embeddings"]
        state = {
            "patches.weight": _enlarge_kernel(
                stored["embeddings.patch_embeddings.projection.weight"], stored_patch
            ),
            "patches.bias": stored["embeddings.patch_embeddings.projection.bias"],
            "class_token": stored["embeddings.cls_token"] + positions[:, :1],
            "positions": positions[:, 1:].transpose(1, 2).unflatten(2, (POSITION_GRID, POSITION_GRID)),
        }
        for index in range(len(self.blocks)):
            theirs, ours = f"encoder.layer.{index}", f"blocks.{index}"
            state[f"{ours}.attention_gain"] = stored[f"{theirs}.layer_scale1.lambda1"]
            state[f"{ours}.mlp_gain"] = stored[f"{theirs}.layer_scale2.lambda1"]
            for layer, stored_layer in _STORED_LAYERS.items():
                for kind in ("weight", "bias"):
                    state[f"{ours}.{layer}.{kind}"] = stored[f"{theirs}.{stored_layer}.{kind}"]
        self.load_state_dict(self.state_dict() | state)


_STORED_LAYERS = {
    "attention_norm": "norm1",
    "query": "attention.attention.query",
    "key": "attention.attention.key",
    "value": "attention.attention.value",
    "attention_out": "attention.output.dense",
    "mlp_norm": "norm2",
    "expand": "mlp.fc1",
    "contract": "mlp.fc2",
}


def _enlarge_kernel(kernel: Tensor, stored_patch: int) -> Tensor:
    """A 16-pixel kernel that equals shrinking the patch and applying the stored one.

    With 16-pixel patches, a VGA image is exactly halved for the network, and each decoder step doubles.
    """
    basis = torch.eye(PATCH * PATCH).view(-1, 1, PATCH, PATCH)
    shrink = functional.interpolate(basis, (stored_patch, stored_patch), mode="bicubic").flatten(1)
    return (kernel.flatten(2) @ shrink.T).unflatten(2, (PATCH, PATCH))
