"""Corrects the range of obstacles by where they meet the floor.

The mount gives the range of a foot exactly, and most things rise straight up from theirs. A network holds to
that close to the floor, and drifts higher up.
"""

from dataclasses import replace

import cv2
import numpy as np

from ..arrays import Array
from ..geometry.camera import Camera
from ..geometry.mount import Mount
from ..observation import Observation
from .robust import biweight
from .surfaces import Surfaces

# An upright pole is stood on each foot, and compared with the depth at these shares of its range.
_POLE_HEIGHTS = np.array([0.03, 0.06, 0.1, 0.16, 0.24], np.float32)[:, None]
# A ray's descent is how far it falls for a metre of depth. Feet nearer the horizon than this are ignored.
_LEAST_DESCENT = 0.02
# At this descent, the mount's own error makes a foot worth half as much.
_HALF_TRUSTED_DESCENT = 0.06
# Natural logarithms of ratios of depth. A larger difference is another object, or an overhang.
_MOST_NEARER, _MOST_FARTHER = 0.3, 0.2
_USUAL_OVERHANG = 0.03  # furniture tends to stand out a little from its feet
# Corrections are gathered on a grid of bearing and log depth, and each spreads over the two reaches. It is
# applied by half if its feet together span _HALF_TRUSTED_WIDTH, in radians.
_CELL = 0.1
_BEARING_REACH, _DEPTH_REACH = 0.1, 0.2
_HALF_TRUSTED_WIDTH = 0.04
_LEAST_WIDTH = 0.01  # of the feet that give an object a range of its own
_MAX_CHANGE_OF_HEIGHT = 0.4
_LOW_CLEARANCE = 0.25  # in camera heights


def stand_on_floor(surfaces: Surfaces, observation: Observation) -> Surfaces:
    """Nothing on or below the mount's plane moves, and nothing crosses it."""
    plane, floor_probability = surfaces.plane, surfaces.floor_probability
    if plane is None or floor_probability is None:
        return surfaces
    depth, camera, mount = surfaces.depth, plane.camera, plane.mount
    x, y, descent = _feet(floor_probability, camera, mount)
    if not len(x):
        return surfaces
    down = mount.down.astype(np.float32)
    along_axis = 1 - _POLE_HEIGHTS * down[2]
    columns, rows = camera.project(
        (x - _POLE_HEIGHTS * down[0]) / along_axis, (y - _POLE_HEIGHTS * down[1]) / along_axis, 1
    )
    seen = _at(depth, columns, rows)
    errors = np.log(mount.height * along_axis / (descent * seen)) - _USUAL_OVERHANG
    weights = biweight(errors, _MOST_NEARER, _MOST_FARTHER)
    weights *= (columns >= 0) & (columns <= camera.width - 1) & (rows >= 0) & (rows <= camera.height - 1)
    # The brink of a drop-off looks like a foot, but what lies past it is below the plane.
    clearance = (1 - plane.depth_ratios(depth)).clip(0, 1)
    weights *= (_at(floor_probability, columns, rows) < 0.3) & (_at(clearance, columns, rows) > 0)
    weights /= len(_POLE_HEIGHTS) * camera.fx
    errors *= descent**2 / (descent**2 + _HALF_TRUSTED_DESCENT**2)

    sideways, log_depth = plane.left, np.log(depth)
    cell_x, cell_y = ((values - values.min()) / np.float32(_CELL) for values in (sideways, log_depth))
    shape = (int(cell_y.max()) + 2, int(cell_x.max()) + 2)
    cells = np.ravel_multi_index(
        [np.rint(_at(axis, columns, rows)).astype(int) for axis in (cell_y, cell_x)], shape
    )
    error_sum, support = (_gathered(cells, values, shape) for values in (weights * errors, weights))
    correction = _at(error_sum / (support + np.float32(_HALF_TRUSTED_WIDTH)), cell_x, cell_y)
    ranges = mount.height * np.sqrt(np.maximum(x * x + y * y + 1 - descent**2, 0)) / descent
    mean_range = _gathered(cells, weights * ranges, shape) / np.maximum(support, np.float32(1e-9))
    foot_ranges = _at(mean_range * (support > _LEAST_WIDTH), cell_x, cell_y)
    limit = np.float32(_MAX_CHANGE_OF_HEIGHT) * clearance
    # A low thing's own foot is hardly below it, so the feet of others say little of how far it is.
    correction = correction.clip(-limit, limit * np.minimum(clearance / _LOW_CLEARANCE, 1))
    return replace(surfaces, depth=depth * np.exp(correction), foot_ranges=foot_ranges)


def _feet(floor_probability: Array, camera: Camera, mount: Mount) -> tuple[Array, Array, Array]:
    """The rays, to a fraction of a pixel, on which the floor ends going upwards; and how they descend."""
    is_floor = (floor_probability >= 0.5).view(np.uint8)
    rows, columns = np.nonzero(is_floor > cv2.erode(is_floor, np.ones((3, 3), np.uint8)))
    x, y = camera.rays[0][0, columns], camera.rays[1][rows, 0]
    if not len(x):
        return x, y, x
    down_x, down_y, down_z = (float(value) for value in mount.down)
    up = np.stack([x * down_z - down_x, y * down_z - down_y])
    up /= np.hypot(*up).clip(min=1e-3)
    here = floor_probability[rows, columns]
    # As one row, because OpenCV 4 and 5 disagree about which way a flat array lies.
    above = _at(floor_probability, *(np.stack([columns, rows]) + up).astype(np.float32)[:, None])[0]
    step = (here - 0.5) / (here - above).clip(min=1e-6)
    x, y = x + step * up[0] / camera.fx, y + step * up[1] / camera.fy
    descent = x * down_x + y * down_y + down_z
    is_foot = (above < 0.5) & (descent > _LEAST_DESCENT)
    return x[is_foot], y[is_foot], descent[is_foot]


def _at(values: Array, columns: Array, rows: Array) -> Array:
    return cv2.remap(values, columns, rows, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)


def _gathered(cells: Array, values: Array, shape: tuple[int, int]) -> Array:
    """For each cell, the sum of the values near it, each weighted by a bell that is 1 at its peak."""
    sums = np.bincount(cells.ravel(), values.ravel(), shape[0] * shape[1]).reshape(shape).astype(np.float32)
    across, along = _BEARING_REACH / _CELL, _DEPTH_REACH / _CELL
    blurred = cv2.GaussianBlur(sums, (0, 0), across, sigmaY=along, borderType=cv2.BORDER_CONSTANT)
    return blurred * np.float32(2 * np.pi * across * along)
