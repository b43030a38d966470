"""A pinhole camera above a horizontal support plane."""

import math
from dataclasses import dataclass

import numpy as np

from depth_estimation_ros.arrays import Array


@dataclass(frozen=True)
class Lens:
    width: int
    height: int
    focal: float
    cx: float
    cy: float

    def grid(self, step: int = 1) -> tuple[Array, Array]:
        """The columns and rows of every `step`th pixel, row by row."""
        rows, columns = np.mgrid[step // 2 : self.height : step, step // 2 : self.width : step]
        return columns.ravel().astype(np.float32), rows.ravel().astype(np.float32)


@dataclass(frozen=True)
class Camera:
    """`support` is the height of the floor or table top in the scene. Positive pitch looks down."""

    lens: Lens
    position: Array
    yaw: float
    pitch: float
    roll: float
    support: float = 0.0

    @property
    def mount_height(self) -> float:
        return float(self.position[2]) - self.support

    def rays(self, columns: Array, rows: Array) -> Array:
        """Directions (3, N) with unit optical z, so that a ray's parameter is depth."""
        level = math.cos(self.pitch)
        forward = np.array([level * math.cos(self.yaw), level * math.sin(self.yaw), -math.sin(self.pitch)])
        right = np.array([math.sin(self.yaw), -math.cos(self.yaw), 0])
        down = np.cross(forward, right)
        cos, sin, lens = math.cos(self.roll), math.sin(self.roll), self.lens
        axes = np.stack([cos * right + sin * down, cos * down - sin * right, forward], axis=1)
        optical = [(columns - lens.cx) / lens.focal, (rows - lens.cy) / lens.focal, np.ones_like(rows)]
        rays: Array = axes.astype(np.float32) @ np.stack(optical)
        return rays
