"""Compares the mount with the floor that the network sees when it is not told the mount."""

import math
from dataclasses import dataclass

import numpy as np

from ..arrays import DepthMap, Mask
from ..geometry.floor_plane import FloorPlane

MIN_CHECKED_SHARE = 0.06
# What the network gets wrong by itself when it is not told the mount.
_TILT_NOISE, _HEIGHT_NOISE = math.radians(10), 1.7


@dataclass(frozen=True)
class MountCheck:
    """The floor as the network sees it unaided, against the mount."""

    tilt: float  # radians
    height_ratio: float

    @property
    def disagrees(self) -> bool:
        return self.tilt > _TILT_NOISE or not 1 / _HEIGHT_NOISE < self.height_ratio < _HEIGHT_NOISE


def check_mount(unaided: DepthMap, floor: Mask, plane: FloorPlane) -> MountCheck:
    mount = plane.mount
    rows, columns = (indices[::7] for indices in np.nonzero(floor))
    x, y = plane.camera.rays
    points = np.stack([x[0, columns], y[rows, 0], np.ones(len(rows))], 1) * unaided[rows, columns, None]
    normal = np.linalg.lstsq(points, np.ones(len(points)), rcond=None)[0]
    height = 1 / float(np.linalg.norm(normal))
    return MountCheck(math.acos(float(np.clip(height * normal @ mount.down, -1, 1))), height / mount.height)
