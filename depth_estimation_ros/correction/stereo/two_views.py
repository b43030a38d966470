"""The geometry of two views: how the camera turned and which way it went, by the pictures themselves."""

from dataclasses import dataclass
from typing import NamedTuple

import cv2
import numpy as np

from ...arrays import Array
from ...geometry.camera import Camera
from ...geometry.rigid import Rigid
from .tracking import Tracks
from .view import View

MIN_CORNERS = 12
_TRACKING_PIXELS = 0.25  # one standard deviation
_INLIER_PIXELS, _LEAST_INLIERS = 1.0, 0.5
_TURN_SHARE = 0.03  # odometry's error grows with the turn
# Each round forgives smaller errors than the last, so that a poor start does not lock on to a few corners.
_FORGIVEN_PIXELS = (4.0, 2.0, 1.0, 0.5, 0.5, 0.5)


class Tolerance(NamedTuple):
    """How far odometry is expected to err, in radians, and the guess of depth, as a share of it.

    They decide only what the corners leave open.
    """

    turn: float = 0.02
    heading: float = 0.1
    depth: float | Array = 0.25  # one for all, or one for each corner


@dataclass(frozen=True, eq=False)
class TwoViews:
    """Both steps carry points from the present optical frame into the earlier one."""

    camera: Camera  # a pinhole, which the pixels refer to
    stamps: tuple[float, float]  # the present one, and the earlier one
    now: Array  # for each corner that fits the step, its column and row
    earlier: Array
    depth: Array  # each corner's present depth, in the units of `refined`. Inf where it shows no parallax
    refined: Rigid  # pictures give no length, so its length fits the guess of depth
    odometry: Rigid
    covariance: Array  # 6x6, of a small turn after `refined`, and of its translation
    residual: float  # the corners' typical distance from their epipolar lines, in pixels

    @property
    def metres_per_unit(self) -> float:
        """By odometry."""
        return float(np.linalg.norm(self.odometry.translation) / np.linalg.norm(self.refined.translation))

    @property
    def step_in_metres(self) -> Rigid:
        """The pictures' step, with odometry's length."""
        return Rigid(self.refined.rotation, self.refined.translation * self.metres_per_unit)

    @property
    def length_variance(self) -> float:
        """How unsure the refined step's length is, as a share of it, since a turn can pass for a shift."""
        shift = self.refined.translation
        if_turn_were_known = np.linalg.inv(np.linalg.inv(self.covariance)[3:, 3:])
        return float(shift @ (self.covariance[3:, 3:] - if_turn_were_known) @ shift / (shift @ shift) ** 2)

    def parallax_variances(self, rays: Array, nearness: Array) -> Array:
        """For points of the present view, what the step's own error adds along their lines, in pixels."""
        _, by_step, along = _linearised(rays, rays[:, :2], nearness, self.refined)
        slopes = np.einsum("ni,nij->nj", along / (np.hypot(*along.T)[:, None] + 1e-12), by_step)
        # An error of length scales every depth alike, and is not counted here.
        with_length = self.covariance[:, 3:] @ self.refined.translation
        shape = self.covariance - np.outer(with_length, with_length) / (
            with_length[3:] @ self.refined.translation
        )
        return ((slopes @ shape) * slopes).sum(1) * self.camera.fx**2

    @property
    def turn_error(self) -> float:
        """The angle between the two steps' rotations, in radians."""
        return self.refined.after(self.odometry.inverse()).angle

    @property
    def heading_error(self) -> float:
        """The angle between the two steps' directions, in radians."""
        first, second = self.refined.translation, self.odometry.translation
        return float(np.arctan2(np.linalg.norm(np.cross(first, second)), first @ second))


def relate(view: View, earlier: View, tracks: Tracks, tolerance: Tolerance) -> TwoViews | None:
    """Adjusts the step and each corner's depth together. None if too few corners fit."""
    if len(tracks.now) < MIN_CORNERS:
        return None
    odometry, focal = view.odometry_to(earlier), view.camera.fx
    rays, seen = view.rays(tracks.now), earlier.rays(tracks.earlier)[:, :2]
    guess = 1 / tracks.depth
    rotation, translation, nearness = odometry.rotation, odometry.translation, guess
    heading = odometry.translation / np.linalg.norm(odometry.translation)
    sideways = np.eye(3) - np.outer(heading, heading)
    prior = np.zeros((6, 6))
    prior[:3, :3] = np.eye(3) / (tolerance.turn**2 + (_TURN_SHARE * odometry.angle) ** 2)

    for forgiven in _FORGIVEN_PIXELS:
        errors, by_step, by_nearness = _linearised(rays, seen, nearness, Rigid(rotation, translation))
        # Across its epipolar line a corner tells of the step alone. Along it, its unknown depth weakens it.
        speed = np.hypot(*by_nearness.T) + 1e-12
        along = by_nearness / speed[:, None]
        directions = np.stack([along[:, ::-1] * (1, -1), along], 1)
        misses = np.einsum("nij,nj->ni", directions, errors)
        nearness = (nearness - misses[:, 1] / speed).clip(0, 5 * guess)
        misses[:, 1] = speed * (guess - nearness)
        slack = np.column_stack([0 * speed, tolerance.depth * guess * speed])
        weights = 1 / ((_TRACKING_PIXELS / focal) ** 2 + slack**2)
        weights /= 1 + (misses**2 / ((forgiven / focal) ** 2 + slack**2)).sum(1, keepdims=True)
        # Reflections and moving things all err one way, so a depth far from its guess must count for nothing.
        weights[:, 1] /= 1 + misses[:, 1] ** 2 / ((forgiven / focal) ** 2 + slack[:, 1] ** 2)
        slopes = (directions @ by_step).reshape(-1, 6)
        weighted = slopes.T * weights.ravel()
        prior[3:, 3:] = (sideways / tolerance.heading**2 + 1e-3 * np.eye(3)) / (
            translation @ translation + 1e-12
        )
        offset = np.concatenate(
            [cv2.Rodrigues(rotation @ odometry.rotation.T)[0][:, 0], sideways @ translation]
        )
        information = weighted @ slopes + prior
        change = -np.linalg.solve(information, weighted @ misses.ravel() + prior @ offset)
        rotation, translation = cv2.Rodrigues(change[:3])[0] @ rotation, translation + change[3:]

    refined = Rigid(rotation, translation + 1e-6 * odometry.translation)  # so that it has a direction
    nearness = nearness_at(rays @ rotation.T, seen, translation)
    distances = focal * np.hypot(*_linearised(rays, seen, nearness.clip(min=0), refined)[0].T)
    fits = distances < _INLIER_PIXELS
    if fits.sum() < max(MIN_CORNERS, _LEAST_INLIERS * len(fits)):
        return None
    with np.errstate(divide="ignore"):
        depth = 1 / nearness[fits].clip(min=0)
    return TwoViews(
        view.camera,
        (view.stamp, earlier.stamp),
        tracks.now[fits],
        tracks.earlier[fits],
        depth,
        refined,
        odometry,
        np.linalg.inv(information),
        1.48 * float(np.median(distances[fits])),
    )


def locate(view: View, points: Array, pixels: Array, start: Rigid) -> tuple[Rigid, Array]:
    """The step that brings known points to where a view shows them, and how many pixels each still misses."""
    nearness, focal, step = 1 / points[:, 2], view.camera.fx, start
    rays, seen = points * nearness[:, None], view.rays(pixels)[:, :2]
    damping = np.diag(np.repeat([1, np.median(nearness) ** 2], 3)) * 1e-3
    for forgiven in _FORGIVEN_PIXELS[:3]:
        errors, by_step, _ = _linearised(rays, seen, nearness, step)
        weights = 1 / (1 + (errors**2).sum(1) * (focal / forgiven) ** 2)
        slopes = by_step.reshape(-1, 6)
        weighted = slopes.T * weights.repeat(2)
        change = -np.linalg.solve(weighted @ slopes + damping, weighted @ errors.ravel())
        step = Rigid(cv2.Rodrigues(change[:3])[0] @ step.rotation, step.translation + change[3:])
    return step, np.hypot(*(view.pixels(step.apply(points)) - pixels).T)


def nearness_at(turned: Array, seen: Array, translation: Array) -> Array:
    """The inverse depth at which each present ray, turned into the earlier frame, falls nearest to `seen`."""
    towards = translation[:2] - seen * translation[2]
    return ((seen * turned[:, 2:] - turned[:, :2]) * towards).sum(1) / ((towards**2).sum(1) + 1e-18)


def _linearised(rays: Array, seen: Array, nearness: Array, step: Rigid) -> tuple[Array, Array, Array]:
    """Each corner's error in the earlier view, and its slopes by the step and by inverse depth."""
    turned = rays @ step.rotation.T
    points = turned + nearness[:, None] * step.translation
    shrink = 1 / np.maximum(points[:, 2], 0.05)
    x, y = flat = points[:, :2].T * shrink
    a, b, c = turned.T
    none = np.zeros(len(x))
    by_step = np.array(
        [
            [-x * b, c + x * a, -b, nearness, none, -x * nearness],
            [-c - y * b, y * a, a, none, nearness, -y * nearness],
        ]
    )
    by_nearness = (step.translation[:2, None] - flat * step.translation[2]) * shrink
    return flat.T - seen, (by_step * shrink).transpose(2, 0, 1), by_nearness.T
