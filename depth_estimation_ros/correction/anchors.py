"""Corrects depth by a few true ranges, from a lidar, a ToF sensor or SLAM landmarks."""

from dataclasses import dataclass

import cv2
import numpy as np

from ..arrays import Array, DepthMap, Points
from ..errors import InputError
from ..geometry.camera import Camera
from .stamps import StampWatch

MAX_POINTS = 4_000_000
_MIN_POINTS = 3
_FIT_POINTS = 400
_HOLD_S = 2.0
# The rest are natural logarithms of ratios of depth.
_EDGE_JUMP = 0.15
_CONSENSUS = 0.12
# A range beyond what the camera sees may have passed under or behind an obstacle, so it is trusted less.
_FARTHEST_RESIDUAL, _NEAREST_RESIDUAL = 0.22, 0.35
_MAX_SCALE = np.log(6.0)

# What remains after the common scale is a smooth table over column and log depth.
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


@dataclass(frozen=True)
class AnchorFit:
    scale: float
    residual: float  # the median relative error of the ranges that were used, after the correction
    used: int  # 0 while the scale of an earlier frame is held
    in_view: int


def scan_points(
    ranges: Array, angle_min: float, angle_increment: float, limits: tuple[float, float]
) -> Points:
    """The returns of a 2D lidar, in its own frame."""
    angles = angle_min + angle_increment * np.arange(len(ranges))
    # Drivers report "nothing hit" as range_max, 0, Inf or NaN.
    hit = (ranges > 0) & (ranges >= limits[0]) & (ranges < limits[1])
    ranges, angles = ranges[hit], angles[hit]
    return np.stack([ranges * np.cos(angles), ranges * np.sin(angles), np.zeros_like(angles)], 1)


class AnchorCorrection:
    """Only a scale is carried between frames, never depth, so a new obstacle shows at once."""

    def __init__(self) -> None:
        self._held: tuple[float, AnchorFit] | None = None
        self._stamps = StampWatch()

    def __call__(
        self, depth: DepthMap, camera: Camera, points: Points | None, stamp: float | None
    ) -> tuple[DepthMap, AnchorFit | None]:
        """`points` are in the optical frame."""
        if not self._stamps.continues(stamp) or (
            self._held and stamp is not None and stamp - self._held[0] > _HOLD_S
        ):
            self._held = None
        fitted = None if points is None else _fit(depth, camera, points)
        if fitted:
            self._held = (stamp or 0.0, fitted[1])
            return fitted
        if self._held:
            held = self._held[1]
            return depth * np.float32(held.scale), AnchorFit(held.scale, held.residual, 0, 0)
        return depth, None


def _project(points: Points, camera: Camera) -> tuple[Array, Array, Array]:
    """Row, column and depth of the nearest point in each pixel."""
    if points.ndim != 2 or points.shape[1] != 3 or len(points) > MAX_POINTS:
        raise InputError(f"Anchors have the shape {points.shape}. Give up to {MAX_POINTS} rows of x, y, z.")
    points = points[:: len(points) // 20_000 + 1]
    x, y, z = points[np.isfinite(points).all(1) & (points[:, 2] > 0.02)].T
    columns, rows = np.rint(camera.fx * x / z + camera.cx), np.rint(camera.fy * y / z + camera.cy)
    inside = np.flatnonzero((columns >= 0) & (columns < camera.width) & (rows >= 0) & (rows < camera.height))
    inside = inside[np.argsort(z[inside])]
    nearest = inside[np.unique(rows[inside] * camera.width + columns[inside], return_index=True)[1]]
    nearest = nearest[:: len(nearest) // _FIT_POINTS + 1]
    return rows[nearest].astype(int), columns[nearest].astype(int), z[nearest]


def _fit(depth: DepthMap, camera: Camera, points: Points) -> tuple[DepthMap, AnchorFit] | None:
    rows, columns, ranges = _project(points, camera)
    in_view = len(ranges)
    log_depth = np.log(depth)
    # On an edge, a small error of timing or mounting pairs a range with the wrong surface.
    calm = cv2.morphologyEx(log_depth, cv2.MORPH_GRADIENT, np.ones((3, 3)))[rows, columns] < _EDGE_JUMP
    rows, columns = rows[calm], columns[calm]
    errors = np.log(ranges[calm]) - log_depth[rows, columns]
    log_scale = _consensus(errors)
    if log_scale is None:
        return None
    low, high = _LOG_DEPTH_SPAN
    table_y = ((log_depth + (log_scale - low)) * ((_DEPTH_KNOTS - 1) / (high - low))).astype(np.float32)
    table_x = np.linspace(0, _COLUMN_KNOTS - 1, camera.width, dtype=np.float32)
    basis = (
        _tents(table_y[rows, columns], _DEPTH_KNOTS)[:, :, None]
        * _tents(table_x[columns], _COLUMN_KNOTS)[:, None]
    )
    table, residuals = _robust_table(basis.reshape(len(rows), -1), errors - log_scale)
    across = (table.reshape(_DEPTH_KNOTS, _COLUMN_KNOTS) @ _tents(table_x, _COLUMN_KNOTS).T).astype(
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


def _tents(positions: Array, knots: int) -> Array:
    return (1 - np.abs(positions.clip(0, knots - 1)[:, None] - np.arange(knots))).clip(min=0)


def _robust_table(basis: Array, errors: Array) -> tuple[Array, Array]:
    """The table's values, and the residuals of the ranges that it was fitted to."""
    precision = min(1.0, _INDEPENDENT_POINTS / len(errors)) / _POINT_DEVIATION**2
    residuals = errors
    for _ in range(3):
        limits = np.where(residuals > 0, _FARTHEST_RESIDUAL, _NEAREST_RESIDUAL)
        weights = (1 - (residuals / limits) ** 2).clip(min=0) ** 2
        weighted = basis.T * (weights * precision)
        table = np.linalg.solve(weighted @ basis + _KNOT_PRECISION, weighted @ errors)
        residuals = errors - basis @ table
    return table, residuals[weights > 0]
