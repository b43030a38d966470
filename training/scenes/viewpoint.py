"""A camera placed in a scene."""

import math
from dataclasses import dataclass

import numpy as np

from depth_estimation_ros.arrays import Array
from depth_estimation_ros.geometry.camera import Camera
from depth_estimation_ros.geometry.mount import Mount
from depth_estimation_ros.geometry.rigid import Rigid


@dataclass(frozen=True)
class Viewpoint:
    """The scene's z axis points up. `support` is the z of the floor or table top that `mount` refers to."""

    camera: Camera
    mount: Mount
    position: Array
    yaw: float
    support: float

    @classmethod
    def at(
        cls, camera: Camera, position: Array, yaw: float, pitch: float, roll: float, support: float = 0.0
    ) -> "Viewpoint":
        return cls(camera, Mount(float(position[2]) - support, pitch, roll), position, yaw, support)

    @property
    def pose(self) -> Array:
        """4x4, from the optical frame into the scene's."""
        cos, sin = math.cos(self.yaw), math.sin(self.yaw)
        turn = np.array([[cos, -sin, 0], [sin, cos, 0], [0, 0, 1]])
        return Rigid(turn @ self.mount.floor_from_optical, self.position).matrix

    def rays(self, columns: Array, rows: Array) -> Array:
        """The pixels' directions in the scene, shaped (3, N) and scaled to one metre of depth."""
        camera = self.camera
        optical = [(columns - camera.cx) / camera.fx, (rows - camera.cy) / camera.fy, np.ones_like(rows)]
        rays: Array = self.pose[:3, :3].astype(np.float32) @ np.stack(optical)
        return rays


def pixel_grid(camera: Camera, step: int = 1) -> tuple[Array, Array]:
    """The columns and rows of every `step`th pixel, row by row."""
    rows, columns = np.mgrid[step // 2 : camera.height : step, step // 2 : camera.width : step]
    return columns.ravel().astype(np.float32), rows.ravel().astype(np.float32)
