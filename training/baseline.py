"""The baseline that `mono-depth bench` times: Depth Anything V2 in plain PyTorch, with random weights."""

import functools

import cv2
import numpy as np
import torch
from transformers import DepthAnythingConfig, DepthAnythingForDepthEstimation

from depth_estimation_ros.arrays import DepthMap, Pixels

from .networks.encoder import IMAGENET_DEVIATION, IMAGENET_MEAN

_SHORT_SIDE, _PATCH = 518, 14
has_gpu = torch.cuda.is_available


@functools.cache
def _network(device: str) -> torch.nn.Module:
    network: torch.nn.Module = DepthAnythingForDepthEstimation(
        DepthAnythingConfig(depth_estimation_type="metric")
    )
    return network.eval().to(device)


@torch.no_grad()
def peer_frame(image: Pixels, short_side: int = 0, device: str = "cpu") -> DepthMap:
    """Depth Anything V2 Metric Small in eager float32, with its own resizing and normalisation."""
    rows, columns = image.shape[:2]
    scale = (short_side or _SHORT_SIDE) / min(rows, columns)
    size = tuple(round(side * scale / _PATCH) * _PATCH for side in (columns, rows))
    pixels = cv2.resize(
        np.divide(cv2.cvtColor(image, cv2.COLOR_BGR2RGB), 255.0), size, interpolation=cv2.INTER_CUBIC
    )
    pixels = (pixels - IMAGENET_MEAN) / IMAGENET_DEVIATION
    batch = torch.from_numpy(np.ascontiguousarray(pixels.transpose(2, 0, 1), np.float32))[None]
    depth = _network(device)(batch.to(device)).predicted_depth[:, None]
    return torch.nn.functional.interpolate(depth, (rows, columns), mode="bilinear")[0, 0].cpu().numpy()
