"""Ties a network's depth to the plane that the mount gives, and checks that plane against the picture."""

import math
from dataclasses import dataclass

import numpy as np

from ..arrays import Array, DepthMap, Mask
from ..geometry.mount import Mount
from ..inference.network import NetworkOutput

MIN_FLOOR_SHARE = 0.02
MIN_CHECKED_SHARE = 0.06
_SURE = 0.9
_LIKELY = 0.6
# Nearer the horizon than this, a degree of error in the mount moves the plane by a quarter of its distance.
FIRM_DESCENT = 0.07
_MAX_SNAP = 0.25
# What the network gets wrong by itself when it is not told the mount.
_TILT_NOISE, _HEIGHT_NOISE = math.radians(10), 1.7


def fit_floor(output: NetworkOutput, odds: Array, mount: Mount) -> tuple[DepthMap, Mask]:
    """Depth scaled by the floor in it, with that floor put on the plane, and the floor's mask."""
    descent = output.camera.along(mount.down)
    # Each pixel's drop below the camera, in camera heights: 1 on the plane.
    drop = output.depth * descent / np.float32(mount.height)
    sure = drop[(odds > _SURE) & (descent > FIRM_DESCENT)]
    scale = np.float32(1 / np.median(sure[::5]) if sure.size > MIN_FLOOR_SHARE * drop.size else 1)
    depth, drop = output.depth * scale, drop * scale
    mask = (odds > _LIKELY) & (np.abs(drop - 1) < _MAX_SNAP)
    return np.divide(depth, drop, out=depth, where=mask), mask


@dataclass(frozen=True)
class MountCheck:
    """The floor as the network sees it unaided, against the mount."""

    tilt: float  # radians
    height_ratio: float

    @property
    def disagrees(self) -> bool:
        return self.tilt > _TILT_NOISE or not 1 / _HEIGHT_NOISE < self.height_ratio < _HEIGHT_NOISE


def check_mount(unaided: NetworkOutput, floor: Mask, mount: Mount) -> MountCheck:
    rows, columns = (indices[::7] for indices in np.nonzero(floor))
    x, y = unaided.camera.rays
    points = np.stack([x[0, columns], y[rows, 0], np.ones(len(rows))], 1) * unaided.depth[rows, columns, None]
    normal = np.linalg.lstsq(points, np.ones(len(points)), rcond=None)[0]
    height = 1 / float(np.linalg.norm(normal))
    return MountCheck(math.acos(float(np.clip(height * normal @ mount.down, -1, 1))), height / mount.height)
