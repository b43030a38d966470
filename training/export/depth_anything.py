"""From a Depth Anything V2 metric checkpoint to a model file."""

import re
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

from depth_estimation_ros.errors import InputError
from depth_estimation_ros.files import write_bytes
from depth_estimation_ros.inference.model_file import LENS_BLIND, Metadata

from ..networks.encoder import IMAGENET_DEVIATION, IMAGENET_MEAN
from .tracing import trace

_CHOICES = "depth-anything/Depth-Anything-V2-Metric-{Indoor,Outdoor}-{Small,Base,Large}-hf"
# `balanced` gives a 4:3 image the 518 rows that these models were trained on.
_QUALITY_PIXELS = {"fast": 518 * 392, "balanced": 686 * 518, "accurate": 924 * 700}
_OUTPUT_STRIDE = 2
_SMALL_WIDTH = 384
_NEAREST = 0.01


class _Wrapped(nn.Module):
    """Takes the node's uint8 image, and gives depth in metres at half its resolution."""

    mean: Tensor
    gain: Tensor

    def __init__(self, network: Any) -> None:
        super().__init__()
        self.network = network
        self.register_buffer("mean", 255 * torch.tensor(IMAGENET_MEAN).view(1, 3, 1, 1))
        self.register_buffer("gain", 1 / (255 * torch.tensor(IMAGENET_DEVIATION).view(1, 3, 1, 1)))

    def forward(self, image: Tensor) -> Tensor:
        pixels = (image.float().permute(0, 3, 1, 2) - self.mean) * self.gain
        network, head, size = self.network, self.network.head, pixels.shape[2:]
        patches = (side // network.config.patch_size for side in size)
        fused = network.neck(network.backbone(pixels).feature_maps, *patches)[head.head_in_index]
        # The head's own forward would fix the image's size in the graph.
        features = functional.interpolate(head.conv1(fused), size, mode="bilinear", align_corners=True)
        depth = (head.conv3(head.conv2(features).relu()).sigmoid() * head.max_depth).clamp(min=_NEAREST)
        # Averaging inverse depth favours the nearer surface at an edge.
        return functional.avg_pool2d(depth.reciprocal(), _OUTPUT_STRIDE).reciprocal()[:, 0]


def names_a_checkpoint(source: str) -> bool:
    """Whether `source` is a `transformers` folder or a hub id. A mistyped path must not reach the hub."""
    path = Path(source)
    if path.exists():
        return (path / "config.json").is_file()
    return bool(re.fullmatch(r"[\w-]+/[\w.-]*depth[-_]?anything[\w.-]*", source, re.IGNORECASE))


def export_depth_anything(source: str, out: Path) -> str:
    """Write the model file, and return a note for the user on the licence of its weights."""
    network = _load(source)
    config = network.config
    sample = torch.zeros(1, 5 * config.patch_size, 7 * config.patch_size, 3, dtype=torch.uint8)
    model = trace(_Wrapped(network).eval(), {"image": sample}, ["depth"], config.patch_size)
    Metadata(LENS_BLIND, float(config.max_depth), config.patch_size, _OUTPUT_STRIDE, _QUALITY_PIXELS).attach(
        model
    )
    write_bytes(out, model.SerializeToString())
    if config.backbone_config.hidden_size <= _SMALL_WIDTH:
        return "Depth Anything V2 Small is under Apache-2.0. Its training data has terms of its own."
    return "Depth Anything V2 Base and Large are under CC BY-NC 4.0: not for commercial use."


def _attention(
    layer: nn.Module, query: Tensor, key: Tensor, value: Tensor, mask: object = None, *_: Any, **__: Any
) -> tuple[Tensor, None]:
    """Attention that scales the query first to avoid fp16 overflow. A mask would stop TensorRT fusing it."""
    weights = (query * query.shape[-1] ** -0.5 @ key.transpose(2, 3)).softmax(-1)
    return (weights @ value).transpose(1, 2).contiguous(), None


def _load(source: str) -> Any:
    from transformers import AttentionInterface, AutoConfig, DepthAnythingForDepthEstimation

    AttentionInterface.register("scaled_first", _attention)
    try:
        config = AutoConfig.from_pretrained(source, trust_remote_code=False)
        _require_metric(source, config)
        loaded: Any = DepthAnythingForDepthEstimation.from_pretrained(
            source, config=config, use_safetensors=True, output_loading_info=True
        )
    except InputError:
        raise
    except Exception as error:  # the hub, safetensors and transformers each raise their own types
        reason = str(error).strip().partition("\n")[0]
        raise InputError(
            f"Cannot load '{source}' ({reason}). Check the name and the network, or give a folder with "
            "config.json and model.safetensors."
        ) from None
    network, report = loaded
    # `transformers` would give missing weights random values.
    if missing := sorted(name for name in report["missing_keys"] if "mask_token" not in name):
        raise InputError(f"'{source}' lacks weights, such as {missing[0]}. Download it again.")
    network.backbone.set_attn_implementation("scaled_first")
    return network.float()


def _require_metric(source: str, config: Any) -> None:
    if config.model_type != "depth_anything":
        raise InputError(f"'{source}' is a {config.model_type} model. Use one of {_CHOICES}.")
    if config.depth_estimation_type != "metric":
        raise InputError(f"'{source}' gives relative depth, which is not metres. Use one of {_CHOICES}.")
