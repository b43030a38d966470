"""Fills holes in depth by Levin, Lischinski and Weiss, "Colorization using optimization" (2004)."""

import itertools

import cv2
import numpy as np
from scipy import sparse
from scipy.sparse.linalg import spsolve

from depth_estimation_ros.arrays import DepthMap, Pixels

_OFFSETS = np.array([pair for pair in itertools.product((-1, 0, 1), repeat=2) if any(pair)])
_LEAST_WEIGHT = 1e-6  # links every hole to a measured pixel, so that the system has a solution


def fill_holes(depth: DepthMap, image: Pixels) -> DepthMap:
    """Each hole pixel becomes the mean of its neighbours, weighted by similarity of brightness."""
    holes = depth <= 0
    if holes.all() or not holes.any():
        return depth
    small = cv2.resize(image, depth.shape[::-1], interpolation=cv2.INTER_AREA)
    grey = cv2.cvtColor(small, cv2.COLOR_RGB2GRAY) / 255
    variance = (cv2.blur(grey**2, (3, 3)) - cv2.blur(grey, (3, 3)) ** 2).clip(min=1e-6)
    positions = np.argwhere(holes)
    around = positions[:, None] + _OFFSETS
    inside = ((around >= 0) & (around < depth.shape)).all(-1)
    neighbours = np.ravel_multi_index(tuple(np.moveaxis(around, -1, 0)), depth.shape, mode="clip")
    contrast = (grey.ravel()[neighbours] - grey[holes][:, None]) ** 2
    weights = (np.exp(-2 * contrast / variance[holes][:, None]) + _LEAST_WEIGHT) * inside
    weights /= weights.sum(1, keepdims=True)
    rows = np.arange(len(positions)).repeat(len(_OFFSETS))
    means = sparse.csc_matrix((weights.ravel(), (rows, neighbours.ravel())), (len(positions), depth.size))
    filled = depth.copy()
    among_holes = sparse.identity(len(positions), format="csc") - means[:, np.flatnonzero(holes)]
    filled[holes] = spsolve(among_holes, means @ depth.ravel())
    return filled
