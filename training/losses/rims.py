"""Finds the rim that a decoder draws inside an object's outline, nearer than the object's face.

A decoder that sharpens a blurred step in depth can overshoot, as any sharpening filter does. The other losses
gain more from the sharper step than they lose to the rim.
"""

import torch
from torch import Tensor
from torch.nn import functional

from .target import Target

_REACH = 3  # pixels: a rim is no wider than twice this
# These three are differences of log depth.
_JUMP = 0.25  # what makes an outline
_TALLEST_RIM = 0.3  # what stands out more is a thing of its own, which a sensor may have missed
_TRUE_RIDGE = 0.03  # what is more than a sensor's noise


def rim_heights(log_depth: Tensor, target: Target) -> Tensor:
    """How much nearer than its face each pixel is, beside true outlines that have no such ridge."""
    with torch.no_grad():
        true = target.log_depth
        is_doubtful = (target.valid == 0) | (_without_ridges(true) - true > _TRUE_RIDGE)
        counts = (_farthest_around(true) - true > _JUMP) & (_farthest_around(is_doubtful.float()) == 0)
        face = _without_ridges(log_depth)
    heights = face - log_depth
    return heights * (counts & (heights > 0) & (heights < _TALLEST_RIM))


def _without_ridges(log_depth: Tensor) -> Tensor:
    """A morphological closing, which keeps steps and slopes."""
    return -_farthest_around(-_farthest_around(log_depth))


def _farthest_around(values: Tensor) -> Tensor:
    side = 2 * _REACH + 1
    along_rows = functional.max_pool2d(values, (1, side), 1, (0, _REACH))
    return functional.max_pool2d(along_rows, (side, 1), 1, (_REACH, 0))
