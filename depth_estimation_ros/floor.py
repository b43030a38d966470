"""Ties a network's depth to the plane that the mount gives."""

import math
from dataclasses import dataclass

import numpy as np

from .arrays import DepthMap, Mask
from .mount import Mount
from .network import NetworkOutput

_MIN_FLOOR_SHARE = 0.02
_SURE = 0.9
_LIKELY = 0.5
# Nearer the horizon than this, a degree of error in the mount moves the plane by a quarter of its distance.
_FIRM_DESCENT = 0.07
_MAX_SNAP = 0.25
_MAX_TILT = math.radians(3)


@dataclass(frozen=True)
class FloorFit:
    depth: DepthMap
    mask: Mask
    # The floor as the network saw it, against the mount. None with too little floor in sight.
    scale: float | None = None
    tilt: float | None = None

    @property
    def disagrees(self) -> bool:
        return (
            self.scale is not None
            and self.tilt is not None
            and (self.tilt > _MAX_TILT or abs(math.log(self.scale)) > 0.1)
        )


def fit_floor(output: NetworkOutput, mount: Mount | None) -> FloorFit:
    if mount is None or output.floor_odds is None:
        return FloorFit(output.depth, np.zeros(output.depth.shape, bool))
    descent = output.camera.along(mount.down)
    # Each pixel's drop below the camera, in camera heights: 1 on the plane.
    drop = output.depth * descent / np.float32(mount.height)
    sure = (output.floor_odds > _SURE) & (descent > _FIRM_DESCENT)
    depth, scale, tilt = output.depth, None, None
    if sure.mean() > _MIN_FLOOR_SHARE:
        scale = 1 / float(np.median(drop[sure][::5]))
        tilt = _tilt(output, sure, mount)
        depth, drop = depth * np.float32(scale), drop * np.float32(scale)
    mask = (output.floor_odds > _LIKELY) & (np.abs(drop - 1) < _MAX_SNAP)
    return FloorFit(np.divide(depth, drop, out=depth.copy(), where=mask), mask, scale, tilt)


def _tilt(output: NetworkOutput, floor: Mask, mount: Mount) -> float:
    rows, columns = (indices[::7] for indices in np.nonzero(floor))
    x, y = output.camera.rays
    rays = np.stack([x[0, columns], y[rows, 0], np.ones(len(rows))], 1)
    normal = np.linalg.lstsq(rays, 1 / output.depth[rows, columns], rcond=None)[0]
    return math.acos(min(1.0, float(normal @ mount.down / np.linalg.norm(normal))))
