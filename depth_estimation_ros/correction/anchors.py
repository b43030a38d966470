"""Corrects depth by a few true ranges, from a lidar, a ToF sensor or SLAM landmarks."""

from dataclasses import replace

import cv2
import numpy as np

from ..arrays import Array, DepthMap, Points
from ..geometry.camera import Camera
from ..geometry.projection import points_in_view
from ..observation import Observation
from .depth_grid import DepthGrid
from .spreading import Ranges, spread_ranges
from .surfaces import AnchorFit, Surfaces

_NEAREST = 0.02
_MIN_POINTS = 3
_FIT_POINTS = 2000
_HOLD_S = 2.0
# The rest are natural logarithms of ratios of depth.
_EDGE_JUMP = 0.15
_CONSENSUS = 0.12
_MAX_SCALE = np.log(6.0)
# Once the mount has given the scale, a range this far beyond what the camera sees is taken to have passed
# under it, and the other ranges may push a surface away by no more than the second figure.
_PASSED_UNDER, _MAX_PUSH = 0.2, 0.05

# A 2D lidar may pass under a whole piece of furniture. So, mount or no mount, its ranges are not used where
# they lie this far beyond the others' fit, however many agree. Its points lie in one plane.
_SCAN_PASSED_UNDER, _PLANE_THICKNESS = 0.22, 0.02
_RANGE_DEVIATION = 0.012
# On an edge, a small error of timing or mounting pairs a range with the wrong surface.
_DEVIATION_BY_JUMP = 0.2


class AnchorCorrection:
    """Only a scale is carried between frames, never depth, so a new obstacle shows at once."""

    def __init__(self) -> None:
        self._last_fit: AnchorFit | None = None
        self._fitted_at = 0.0

    def __call__(self, surfaces: Surfaces, observation: Observation) -> Surfaces:
        stamp, points = observation.stamp or 0.0, observation.anchors
        has_mount_scale = surfaces.has_mount_scale
        most_farther = _PASSED_UNDER if has_mount_scale else np.inf
        if fitted := points is not None and _fit(surfaces, points, most_farther):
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


def _fit(surfaces: Surfaces, points: Points, most_farther: float) -> tuple[DepthMap, AnchorFit] | None:
    rows, columns, depths = _nearest_in_each_pixel(points, surfaces.camera)
    log_depth = np.log(surfaces.depth)
    jumps = cv2.morphologyEx(log_depth, cv2.MORPH_GRADIENT, np.ones((3, 3)))[rows, columns]
    errors = np.log(depths) - log_depth[rows, columns]
    usable = errors < most_farther
    log_scale = _consensus(errors[usable & (jumps < _EDGE_JUMP)])
    if log_scale is None:
        return None
    variances = _RANGE_DEVIATION**2 + (_DEVIATION_BY_JUMP * jumps) ** 2
    ranges = Ranges(rows[usable], columns[usable], errors[usable], variances[usable])
    x, y = surfaces.camera.rays
    is_scan = _lie_in_a_plane(
        np.column_stack([x[0, columns], y[rows, 0], np.ones(len(rows))]) * depths[:, None]
    )
    limit = _SCAN_PASSED_UNDER if is_scan else np.inf
    spreading = spread_ranges(surfaces, DepthGrid(surfaces.depth), ranges, log_scale, limit)
    residuals = np.abs(spreading.residuals[spreading.is_used])
    fit = AnchorFit(float(np.exp(log_scale)), float(np.median(residuals)), len(residuals), len(depths))
    return surfaces.depth * np.exp(spreading.change), fit


def _lie_in_a_plane(points: Points) -> bool:
    thickness = np.sqrt(max(np.linalg.eigvalsh(np.cov(points.T))[0], 0))
    return bool(thickness < _PLANE_THICKNESS * np.median(points[:, 2]))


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
