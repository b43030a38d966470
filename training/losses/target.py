"""The ground truth that a loss compares a prediction with."""

from typing import NamedTuple

from torch import Tensor


class Target(NamedTuple):
    """Each map has the shape batch x rows x columns."""

    log_depth: Tensor  # in the network's unit of length: see `networks.geometry.log_unit`
    valid: Tensor  # 1 where there is a depth to learn from, and otherwise 0
    measured: Tensor  # like `valid`, but 0 where the depth comes from filling a hole
    floor: Tensor  # 1 on the floor, 0 off it, and -1 where that is unknown
