"""Corrects depth by a few true ranges, from a lidar, a ToF sensor or SLAM landmarks."""

from dataclasses import replace

import cv2
import numpy as np

from ..arrays import Array, DepthMap, Points
from ..geometry.camera import Camera
from ..geometry.projection import points_in_view
from ..observation import Observation
from .robust import biweight
from .surfaces import AnchorFit, Surfaces

_NEAREST = 0.02
_MIN_POINTS = 3
_FIT_POINTS = 400
_HOLD_S = 2.0
# The rest are natural logarithms of ratios of depth.
_EDGE_JUMP = 0.15
_CONSENSUS = 0.12
# A range beyond what the camera sees may have passed under or behind an obstacle, so it is trusted less.
_FARTHEST_RESIDUAL, _NEAREST_RESIDUAL = 0.22, 0.35
_MAX_SCALE = np.log(6.0)
# Once the mount has given the scale, a range this far beyond what the camera sees is taken to have passed
# under it, and the other ranges may push a surface away by no more than the second figure.
_PASSED_UNDER, _MAX_PUSH = 0.2, 0.05

# The error that remains after one common scale is fitted as a smooth table over column and log depth. The
# table is stored as its values at a few knots, whose prior ties neighbours together.
_COLUMN_KNOTS, _DEPTH_KNOTS = 7, 9
_LOG_DEPTH_SPAN = (np.log(0.25), np.log(12.0))


def _knot_precision() -> Array:
    def likeness(count: int, reach: float) -> Array:
        return np.exp(-np.abs(np.subtract.outer(np.arange(count), np.arange(count))) / reach)

    by_depth, by_column = likeness(_DEPTH_KNOTS, 4.0), likeness(_COLUMN_KNOTS, 2.5)
    return np.linalg.inv(0.11**2 * np.kron(by_depth, 0.4 + 0.6 * by_column))


_KNOT_PRECISION = _knot_precision()
# Neighbouring ranges share the network's error, so however many there are, they count as this many.
_INDEPENDENT_POINTS = 24
_POINT_DEVIATION = 0.06


class AnchorCorrection:
    """Only a scale is carried between frames, never depth, so a new obstacle shows at once."""

    def __init__(self) -> None:
        self._last_fit: AnchorFit | None = None
        self._fitted_at = 0.0

    def __call__(self, surfaces: Surfaces, observation: Observation) -> Surfaces:
        stamp, points = observation.stamp or 0.0, observation.anchors
        has_mount_scale = surfaces.plane is not None and surfaces.is_scaled
        most_farther = _PASSED_UNDER if has_mount_scale else np.inf
        if fitted := points is not None and _fit(surfaces.depth, surfaces.camera, points, most_farther):
            depth, fit = fitted
            self._last_fit, self._fitted_at = fit, stamp
        elif self._last_fit and stamp - self._fitted_at <= _HOLD_S:
            fit = replace(self._last_fit, used=0, in_view=0)
            depth = surfaces.depth * np.float32(fit.scale)
        else:
            return surfaces
        if has_mount_scale:
            depth = np.minimum(depth, surfaces.depth * np.exp(np.float32(_MAX_PUSH)))
        depth = np.where(surfaces.floor, surfaces.depth, depth)
        return replace(surfaces, depth=depth, is_scaled=True, anchor_fit=fit)


def _nearest_in_each_pixel(points: Points, camera: Camera) -> tuple[Array, Array, Array]:
    """Their rows, columns and depths, thinned to as many as a fit needs."""
    rows, columns, depth = points_in_view(points[:: len(points) // 20_000 + 1], camera, _NEAREST)
    order = np.argsort(depth)
    nearest = order[np.unique(rows[order] * camera.width + columns[order], return_index=True)[1]]
    nearest = nearest[:: len(nearest) // _FIT_POINTS + 1]
    return rows[nearest], columns[nearest], depth[nearest]


def _fit(
    depth: DepthMap, camera: Camera, points: Points, most_farther: float
) -> tuple[DepthMap, AnchorFit] | None:
    rows, columns, ranges = _nearest_in_each_pixel(points, camera)
    in_view = len(ranges)
    log_depth = np.log(depth)
    # On an edge, a small error of timing or mounting pairs a range with the wrong surface.
    smooth = cv2.morphologyEx(log_depth, cv2.MORPH_GRADIENT, np.ones((3, 3)))[rows, columns] < _EDGE_JUMP
    errors = np.log(ranges) - log_depth[rows, columns]
    usable = smooth & (errors < most_farther)
    rows, columns, errors = rows[usable], columns[usable], errors[usable]
    log_scale = _consensus(errors)
    if log_scale is None:
        return None
    low, high = _LOG_DEPTH_SPAN
    table_y = ((log_depth + (log_scale - low)) * ((_DEPTH_KNOTS - 1) / (high - low))).astype(np.float32)
    table_x = np.linspace(0, _COLUMN_KNOTS - 1, camera.width, dtype=np.float32)
    basis = (
        _knot_weights(table_y[rows, columns], _DEPTH_KNOTS)[:, :, None]
        * _knot_weights(table_x[columns], _COLUMN_KNOTS)[:, None]
    )
    table, residuals = _robust_table(basis.reshape(len(rows), -1), errors - log_scale)
    across = (table.reshape(_DEPTH_KNOTS, _COLUMN_KNOTS) @ _knot_weights(table_x, _COLUMN_KNOTS).T).astype(
        np.float32
    )
    own_column = np.broadcast_to(np.arange(camera.width, dtype=np.float32), depth.shape).copy()
    local = cv2.remap(across, own_column, table_y, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
    fit = AnchorFit(float(np.exp(log_scale)), float(np.median(np.abs(residuals))), len(residuals), in_view)
    return depth * np.exp(local + np.float32(log_scale)), fit


def _consensus(errors: Array) -> float | None:
    """The error that most ranges share, or None if they do not agree."""
    if len(errors) < _MIN_POINTS:
        return None
    ordered = np.sort(errors)
    support = np.searchsorted(ordered, ordered + 2 * _CONSENSUS) - np.arange(len(ordered))
    # Of two sizeable groups the nearer is right: the farther one is hidden from the camera.
    first = int(np.argmax(support >= 0.6 * support.max()))
    first += int(np.argmax(support[first : first + support[first]]))
    centre = float(np.median(ordered[first : first + support[first]]))
    agreed = support[first] >= max(_MIN_POINTS, 0.3 * len(errors))
    return centre if agreed and abs(centre) < _MAX_SCALE else None


def _knot_weights(positions: Array, knots: int) -> Array:
    return (1 - np.abs(positions.clip(0, knots - 1)[:, None] - np.arange(knots))).clip(min=0)


def _robust_table(basis: Array, errors: Array) -> tuple[Array, Array]:
    """The table's values, and the residuals of the ranges that it was fitted to."""
    precision = min(1.0, _INDEPENDENT_POINTS / len(errors)) / _POINT_DEVIATION**2
    residuals = errors
    for _ in range(3):
        weights = biweight(residuals, _NEAREST_RESIDUAL, _FARTHEST_RESIDUAL)
        weighted = basis.T * (weights * precision)
        table = np.linalg.solve(weighted @ basis + _KNOT_PRECISION, weighted @ errors)
        residuals = errors - basis @ table
    return table, residuals[weights > 0]
