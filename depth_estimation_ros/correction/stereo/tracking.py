"""Finds the corners of one view in an earlier one.

The earlier view is first warped into the present one by a guess of depth and by odometry. That takes out most
of the change of view, so that patches look alike even after a long step.
"""

from typing import NamedTuple

import cv2
import numpy as np

from ...arrays import Array, DepthMap, Mask
from ...geometry.rigid import Rigid
from .view import View, best_in_cells, exposure_gain, sampled

_CELL = 16
_MOST_CORNERS = 220
_LEAST_CORNER = 0.3  # the squared gradient across the weakest direction
_WINDOW, _LEVELS = (11, 11), 2
_STOP = (cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 8, 0.03)
_ROUND_TRIP_PIXELS = 0.7
_COARSE = 4  # the warp is worked out, and scales are tried, on a grid this many times coarser
_SCALES = np.exp(np.linspace(-1.75, 1.0, 12))


class Tracks(NamedTuple):
    """One row for each corner. Pixels are a column and a row, in the views' own camera."""

    now: Array
    earlier: Array
    depth: Array  # the guess, in the present view


def find_corners(view: View, usable: Mask) -> Array:
    xx, xy, yy = view.texture
    weakest = (xx + yy) / 2 - cv2.magnitude((xx - yy) / 2, xy)
    return best_in_cells(weakest * usable, _CELL, _LEAST_CORNER, _MOST_CORNERS)


def track(view: View, earlier: View, corners: Array, depth: DepthMap, step: Rigid) -> Tracks:
    """`depth` has the view's size. `step` leads from the present optical frame into the earlier one."""
    coarse = _Warp(view, depth, step).at(1.0)
    columns, rows = (cv2.resize(axis, view.camera.size) for axis in coarse)
    warped = cv2.remap(earlier.grey, columns, rows, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
    corners = corners[earlier.shows(np.dstack([columns, rows])[corners[:, 1], corners[:, 0]])]
    # Lucas-Kanade would take a change of exposure for a shift.
    gain = exposure_gain(*(grey[corners[:, 1], corners[:, 0]] for grey in (view.grey, warped)))
    warped = cv2.convertScaleAbs(warped, alpha=gain)
    found, is_found = follow(view.grey, warped, corners, corners)
    back, is_back = follow(warped, view.grey, found, corners, levels=0)
    there = np.column_stack([sampled(axis, *found.T) for axis in (columns, rows)]).astype(float)
    kept = is_found & is_back & (np.hypot(*(back - corners).T) < _ROUND_TRIP_PIXELS) & earlier.shows(there)
    now = corners[kept]
    return Tracks(now.astype(float), there[kept], depth[now[:, 1], now[:, 0]].astype(float))


def follow(
    first: Array, second: Array, pixels: Array, guesses: Array, levels: int = _LEVELS
) -> tuple[Array, Mask]:
    """Where these pixels of one grey picture are in another, and which were found."""
    if not len(pixels):
        return np.zeros((0, 2), np.float32), np.zeros(0, bool)
    found, status, _ = cv2.calcOpticalFlowPyrLK(
        first,
        second,
        np.array(pixels[:, None], np.float32, order="C"),
        np.array(guesses[:, None], np.float32, order="C"),
        winSize=_WINDOW,
        maxLevel=levels,
        criteria=_STOP,
        flags=cv2.OPTFLOW_USE_INITIAL_FLOW,
    )
    return found.reshape(-1, 2), status.ravel() > 0


def search_scale(view: View, earlier: View, depth: DepthMap, step: Rigid) -> float:
    """The factor on `depth` at which the views look most alike, for a guess too far off to track by."""
    warp = _Warp(view, depth, step)
    present, past = (
        _details(cv2.resize(each.smooth, warp.size, interpolation=cv2.INTER_AREA)) for each in (view, earlier)
    )
    across, down = (small / large for small, large in zip(warp.size, view.camera.size, strict=True))
    likeness = []
    for scale in _SCALES:
        columns, rows = warp.at(float(scale))
        warped = cv2.remap(past, (columns + 0.5) * across - 0.5, (rows + 0.5) * down - 0.5, cv2.INTER_LINEAR)
        likeness.append(float(np.vdot(present, warped)) / (float(np.linalg.norm(warped)) + 1e-3))
    return float(_SCALES[np.argmax(likeness)])


def _details(grey: Array) -> Array:
    """Without the slow changes of brightness, and with no one strong edge to outvote the rest."""
    return (cv2.GaussianBlur(grey, (0, 0), 1) - cv2.blur(grey, (9, 9))).clip(-15, 15)


class _Warp:
    """Where each pixel of a coarse grid lies in the earlier view."""

    def __init__(self, view: View, depth: DepthMap, step: Rigid) -> None:
        self._camera, self._shift = view.camera, step.translation.tolist()
        self.size = (view.camera.width // _COARSE, view.camera.height // _COARSE)
        # An outline moves with the nearer side, so the nearer side is grown past it.
        nearness = cv2.dilate(
            1 / cv2.resize(depth, self.size, interpolation=cv2.INTER_NEAREST_EXACT), np.ones((3, 3))
        )
        self._nearness = cv2.blur(nearness, (3, 3))
        grid = view.camera.resized(*self.size)
        self._turned = [grid.along(axis) for axis in step.rotation]

    def at(self, scale: float) -> tuple[Array, Array]:
        x, y, z = (
            ray + self._nearness * (shift / scale)
            for ray, shift in zip(self._turned, self._shift, strict=True)
        )
        return self._camera.project(x, y, np.maximum(z, 0.05))
