"""Corrects depth by the camera's own motion: it measures now and then, and carries the points in between."""

import math
from dataclasses import replace

import numpy as np

from ...arrays import Mask, Pixels
from ...geometry.camera import Camera
from ...observation import Observation
from ...settings import Settings
from ..stereo.two_views import TwoViews
from ..stereo.view import View
from ..surfaces import MotionFit, Surfaces
from .applying import apply_landmarks
from .drop_offs import DropOffCheck
from .history import History
from .landmarks import Keyframe, Landmarks, merged, partners
from .measuring import Measurement, measure
from .rises import RiseCheck
from .scale import SLIPPING, Estimate, ScaleFilter

PERIOD_S = 0.095  # between measurements; by the stamps, so that a replay measures the same frames
_HOLD_S = 1.0  # how long points are still used while odometry is refused
_MIN_POINTS = 20
# The deviation of the network's log scale: with a mount, and for a model that does not tell its own.
_MOUNT_DEVIATION, _UNKNOWN_DEVIATION = 0.04, 0.5
# Handing the scale from old points to new ones adds this error, and this share of their disagreement.
_HANDOVER_ERROR, _HANDOVER_SHARE = 0.005, 0.2

NO_POSE = "there is no pose"
STILL = "the camera stands still, or only turns"
BARE = "too little can be tracked: the view is bare or blurred, or the poses are wrong"


class MotionCorrection:
    def __init__(self) -> None:
        self._start(None)

    def _start(self, camera: Camera | None) -> None:
        self._camera = camera
        self._history, self._filter = History(), ScaleFilter()
        self._check_rises, self._drop_offs = RiseCheck(), DropOffCheck()
        self._keyframe: Keyframe | None = None
        self._scale = 0.0  # log(measured depth / the network's), as last seen
        self._problem = STILL
        self._tried_at, self._refused_since = -math.inf, math.inf

    def __call__(
        self,
        surfaces: Surfaces,
        observation: Observation,
        color: Pixels,
        camera: Camera,
        masked: Mask,
        settings: Settings,
    ) -> Surfaces:
        """`color` is the picture of the pinhole `camera`. `masked` has the size of the surfaces."""
        if observation.pose is None or observation.stamp is None:
            return replace(surfaces, motion_fit=MotionFit(problem=NO_POSE))
        if camera != self._camera:
            self._start(camera)
        view, pair = View.of(color, camera, observation.pose, observation.stamp), None
        landmarks = self._keyframe.carried_to(view, surfaces) if self._keyframe else None
        if view.stamp - self._tried_at >= PERIOD_S:
            self._tried_at = view.stamp
            if measurement := self._measure(view, surfaces, ~masked, is_locked=landmarks is not None):
                pair, landmarks = measurement.pair, self._adopt(measurement, view, surfaces, landmarks)
                earlier, step = measurement.earlier, pair.step_in_metres
                self._drop_offs.learn(surfaces, ~masked, view, earlier, step, settings)
        fit = MotionFit(0, self._problem, 1.0, self._filter.odometry_error, pair)
        is_trusted = view.stamp - self._refused_since < (_HOLD_S if self._filter.is_proven else 0)
        if landmarks and landmarks.points >= _MIN_POINTS and is_trusted:
            surfaces, self._scale = apply_landmarks(surfaces, view, landmarks, self._filter)
            fit = replace(fit, points=landmarks.points, scale=math.exp(self._scale))
            if self._filter.is_proven:
                surfaces, raised_points = self._check_rises(surfaces, view, landmarks, settings)
                fit = replace(fit, raised_points=raised_points)
        elif not fit.problem:  # the points have been lost since they were measured
            fit = replace(fit, problem=BARE)
        return replace(self._drop_offs.apply(surfaces, view, settings), motion_fit=fit)

    def _measure(self, view: View, surfaces: Surfaces, usable: Mask, is_locked: bool) -> Measurement | None:
        guess = replace(surfaces, depth=surfaces.depth * np.float32(math.exp(self._scale)))
        earlier = self._history.add(view, guess.depth)
        is_near_enough = surfaces.has_mount_scale or (is_locked and not self._problem)
        self._problem = STILL if earlier is None else BARE
        if earlier is None:
            return None
        return measure(view, earlier, guess, usable, is_near_enough, self._filter.tolerance)

    def _adopt(
        self, measurement: Measurement, view: View, surfaces: Surfaces, carried: Landmarks | None
    ) -> Landmarks | None:
        """Makes this view the keyframe if the measurement's scale is known. Returns the view's landmarks."""
        _, pair, corners, edges = measurement
        if edges.points < _MIN_POINTS:
            if pair.metres_per_unit > 2:  # the pictures have hardly moved
                self._problem = SLIPPING
            return carried
        by_carried = _scale_between(edges, carried) if carried else None
        by_network = _network_scale(surfaces, edges, view)
        scale, self._problem = self._filter.update(
            pair, by_network, surfaces.has_mount_scale, by_carried, self._novelty(pair)
        )
        self._refused_since = min(self._refused_since, view.stamp) if self._problem else math.inf
        if scale is None:
            return carried
        landmarks = edges.scaled(scale)
        if carried and by_carried:
            landmarks = merged(landmarks, carried.scaled(scale - by_carried.value))
        self._keyframe = Keyframe(view, corners.scaled(scale), landmarks, landmarks.on(surfaces, view)[2])
        return landmarks

    def _novelty(self, pair: TwoViews) -> float:
        """The share of the pair's step that lies after the last keyframe."""
        now, earlier = pair.stamps
        return min(1.0, (now - self._keyframe.view.stamp) / (now - earlier)) if self._keyframe else 1.0


def _scale_between(new: Landmarks, old: Landmarks) -> Estimate | None:
    in_new, in_old = partners(new, old)
    if len(in_new) < _MIN_POINTS:
        return None
    ratios = np.sort(np.log(old.depths[in_old] / new.depths[in_new]))
    low, middle, high = ratios[np.arange(1, 4) * len(ratios) // 4].tolist()
    return Estimate(middle, _HANDOVER_ERROR**2 + (_HANDOVER_SHARE * (high - low)) ** 2)


def _network_scale(surfaces: Surfaces, edges: Landmarks, view: View) -> Estimate:
    if surfaces.has_mount_scale:
        deviation = _MOUNT_DEVIATION
    else:
        deviation = _UNKNOWN_DEVIATION if surfaces.spread is None else surfaces.typical_spread
    errors = edges.where(edges.is_measured).on(surfaces, view)[2]
    return Estimate(-float(np.median(errors)), deviation**2)
