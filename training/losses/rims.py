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
_TRUE_RIDGE = 0.03  # what is more than a sensor's noise
_TALL_RIM = 0.1  # what adds a cost of 1, by its square


def rim_costs(log_depth: Tensor, target: Target) -> Tensor:
    """For each pixel beside a true outline with no ridge, a cost for being nearer than its face."""
    with torch.no_grad():
        true = target.log_depth
        is_doubtful = (target.valid == 0) | (_without_ridges(true) - true > _TRUE_RIDGE)
        counts = (_farthest_around(true) - true > _JUMP) & (_farthest_around(is_doubtful.float()) == 0)
        # A sensor widens a thin leg, so a ridge that is no nearer than the truth may be real.
        face = torch.minimum(_without_ridges(log_depth), true)
    heights = (face - log_depth).relu() * counts
    # One pixel that is far too near makes a phantom. Without the square, a mean would hardly notice it.
    return heights + (heights / _TALL_RIM) ** 2


def _without_ridges(log_depth: Tensor) -> Tensor:
    """A morphological closing, which keeps steps and slopes."""
    return -_farthest_around(-_farthest_around(log_depth))


def _farthest_around(values: Tensor) -> Tensor:
    side = 2 * _REACH + 1
    along_rows = functional.max_pool2d(values, (1, side), 1, (0, _REACH))
    return functional.max_pool2d(along_rows, (side, 1), 1, (_REACH, 0))
