"""What the lens and the mount say about each pixel, as channels for a network."""

import torch
from torch import Tensor

GEOMETRY_CHANNELS = 16
FINE_STRIDE = 4  # a decoder is given the geometry at this stride
_REFERENCE_FOCAL = 260.0
_FARTHEST_PLANE_IN_HEIGHTS = 100.0


def has_plane(plane: Tensor) -> Tensor:
    return (plane[:, 3] > 0).to(plane.dtype).view(-1, 1, 1, 1)


def _log_height(plane: Tensor) -> Tensor:
    return plane[:, 3].clamp(min=0.01).log().view(-1, 1, 1, 1) * has_plane(plane)


def _log_focal(intrinsics: Tensor) -> Tensor:
    return (intrinsics[:, 0] / _REFERENCE_FOCAL).log().view(-1, 1, 1, 1)


def log_unit(intrinsics: Tensor, plane: Tensor) -> Tensor:
    """The logarithm of the unit of length in which the head predicts depth.

    A picture fixes depth only up to a factor. With a mount, that factor is the camera's height; without one,
    things of known size fix depth divided by the focal length.
    """
    return _log_height(plane) + (1 - has_plane(plane)) * _log_focal(intrinsics)


def geometry_channels(intrinsics: Tensor, plane: Tensor, rows: int, columns: int, stride: int) -> Tensor:
    fx, fy, cx, cy = (intrinsics[:, index].view(-1, 1, 1, 1) for index in range(4))
    down = [plane[:, index].view(-1, 1, 1, 1) for index in range(3)]
    centre = (stride - 1) / 2
    x = (torch.arange(columns, device=fx.device).view(1, 1, 1, -1) * float(stride) + centre - cx) / fx
    y = (torch.arange(rows, device=fx.device).view(1, 1, -1, 1) * float(stride) + centre - cy) / fy
    known = has_plane(plane)
    descent = down[0] * x + down[1] * y + down[2]
    plane_log_depth = -descent.clamp(min=1 / _FARTHEST_PLANE_IN_HEIGHTS).log()
    waves = [
        wave(frequency * plane_log_depth) * known
        for frequency in (1.5, 4.0)
        for wave in (torch.sin, torch.cos)
    ]
    channels = [
        x,
        y,
        _log_focal(intrinsics),
        known,
        _log_height(plane),
        *down,
        descent,
        torch.tanh(8 * descent),
        0.5 * plane_log_depth * known,
        log_unit(intrinsics, plane),
        *waves,
    ]
    blank = torch.zeros_like(descent)
    return torch.cat([channel + blank for channel in channels], 1)
