"""The contract of every correction: surfaces in, surfaces out."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from ..arrays import Array, DepthMap, Mask, Points
from ..geometry.camera import Camera
from ..geometry.floor_plane import FloorPlane
from ..observation import Observation
from .stereo.two_views import TwoViews


@dataclass(frozen=True)
class AnchorFit:
    scale: float
    residual: float  # the median relative error of the ranges that were used, after the correction
    used: int  # 0 while the scale of an earlier frame is held
    in_view: int


@dataclass(frozen=True, eq=False)
class MotionFit:
    points: int = 0  # the measured points that corrected this frame. With none, motion changed nothing
    problem: str = ""  # why the latest try measured nothing. Earlier points may still hold
    scale: float = 1.0  # how much farther the points are than the network said
    odometry_error: float | None = None  # as a share of a step's length; None until a step has been seen
    two_views: TwoViews | None = None  # if this frame was compared with an earlier one
    raised_points: Points | None = None  # measured above the floor, where the network sees no sure obstacle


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
    motion_fit: MotionFit | None = None  # None if motion is turned off

    @property
    def has_mount_scale(self) -> bool:
        return self.plane is not None and self.is_scaled

    @property
    def typical_spread(self) -> float:
        assert self.spread is not None
        return max(float(np.median(self.spread[::6, ::6])), 1e-3)


# A correction that has nothing to go by returns the surfaces that it was given.
Correction = Callable[[Surfaces, Observation], Surfaces]
