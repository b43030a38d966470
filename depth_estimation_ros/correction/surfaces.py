"""The contract of every correction: surfaces in, surfaces out."""

from collections.abc import Callable
from dataclasses import dataclass

from ..arrays import Array, DepthMap, Mask
from ..geometry.camera import Camera
from ..geometry.floor_plane import FloorPlane
from ..observation import Observation


@dataclass(frozen=True)
class AnchorFit:
    scale: float
    residual: float  # the median relative error of the ranges that were used, after the correction
    used: int  # 0 while the scale of an earlier frame is held
    in_view: int


@dataclass(frozen=True, eq=False)
class Surfaces:
    """What is known of the scene so far. Every map has the network's resolution, which `camera` describes."""

    camera: Camera
    depth: DepthMap
    spread: Array | None  # one standard deviation, as a share of depth
    floor_probability: Array | None
    floor: Mask  # the pixels that have been put on the plane
    plane: FloorPlane | None  # None without a mount
    # False while a model that ignores the mount has found neither the floor nor anchors to scale by.
    is_scaled: bool = True
    anchor_fit: AnchorFit | None = None
    # The range along the floor at which each pixel's object stands on it, or 0 where no foot shows.
    foot_ranges: Array | None = None


# A correction that has nothing to go by returns the surfaces that it was given.
Correction = Callable[[Surfaces, Observation], Surfaces]
