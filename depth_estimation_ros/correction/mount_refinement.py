"""Measures the mount while the robot drives, and corrects small errors of its tilt.

A robot drives along its own floor. So the direction in which the pictures say that it moves is level, and
the floor's corners lie in a plane that holds that direction. A ramp's do not.
"""

import math
from collections import deque
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ..arrays import Array
from ..geometry.mount import MAX_HEIGHT, MIN_HEIGHT, Mount
from ..observation import Observation
from .robust import biweight
from .stereo.two_views import TwoViews
from .surfaces import Surfaces

# One sample is taken for each such step of travel, so that a slow stretch outvotes no other.
_SAMPLE_METRES = 0.04
_LEAST_SAMPLES, _LATEST_SAMPLES = 20, 150
# Angles are in radians.
_MOST_SCATTER = math.radians(1)  # of the samples around their median, if they are to be believed
_MOST_CORRECTION = math.radians(6)  # a larger error is a mistake in the robot's description
_LEAST_CORRECTION = math.radians(0.4)  # less is within the measurement's own error
# A correction changes in steps of this size. Each new mount costs new maps, and a leap would upset tracking.
_STEP = math.radians(0.25)
_SAME_TILT, _SAME_HEIGHT = math.radians(0.1), 0.005
_MOST_CLIMB = math.radians(10)  # of odometry's step; an arm or a lift that climbs more is no driving robot
_MOST_SLOPE = math.radians(1.5)  # of the floor along the direction of travel
_STEEPEST_PITCH = math.radians(70)  # looking straight down, a roll is no tilt
_LEAST_FLOOR_CORNERS, _SURE_FLOOR, _LEAST_DESCENT = 8, 0.8, 0.1
# A level surface this far off the mount's height, as a ratio, is a table top or a lower floor.
_OTHER_LEVEL = 1.35


class MeasuredMount(NamedTuple):
    """Each is None until the evidence for it is firm."""

    height: float | None = None
    pitch: float | None = None
    roll: float | None = None

    def __str__(self) -> str:
        parts = [f"{name} {value:.3f}" for name, value in self._asdict().items() if value is not None]
        return ", ".join(parts)


class MountRefiner:
    """The height is measured but never corrected: a ruler is better than a robot's wheels."""

    def __init__(self, latest_samples: int = _LATEST_SAMPLES) -> None:
        self._samples: deque[Array] = deque(maxlen=latest_samples)  # height, pitch and roll, or NaN
        self._start(None)

    def _start(self, given: Mount | None) -> None:
        self._given = given
        self._samples.clear()
        self._correction = np.zeros(2)  # of pitch and roll
        self._sampled_at, self._since = -math.inf, math.inf
        self.measured = MeasuredMount()

    def refined(self, observation: Observation) -> Observation:
        """With the corrected mount. Call it for each frame, before the network is told the mount."""
        if not _is_same(observation.mount, self._given):
            self._start(observation.mount)
        self._since = min(self._since, observation.stamp or 0.0)
        return self.corrected(observation)

    def corrected(self, observation: Observation) -> Observation:
        """With the correction as it stands. This changes nothing here, so any thread may call it."""
        given, pose = observation.mount, observation.pose
        if given is None or not self._correction.any() or not _is_same(given, self._given):
            return observation
        pitch, roll = np.add(self._correction, (given.pitch, given.roll))
        mount = Mount(given.height, pitch, math.remainder(roll, math.tau))
        if pose is not None and -pose[2, :3] @ given.down > math.cos(_LEAST_CORRECTION):
            # This pose comes from the same description of the robot, and so has the same error.
            pose = pose.copy()
            pose[:3, :3] = pose[:3, :3] @ given.floor_from_optical.T @ mount.floor_from_optical
        return replace(observation, mount=mount, pose=pose)

    def learn(self, surfaces: Surfaces, odometer_metres: float) -> None:
        given, pair = self._given, surfaces.motion_fit and surfaces.motion_fit.two_views
        if given is None or not pair or pair.stamps[1] < self._since or abs(given.pitch) > _STEEPEST_PITCH:
            return
        if 0 <= odometer_metres - self._sampled_at < _SAMPLE_METRES:
            return
        self._sampled_at = odometer_metres
        self._samples.append(_measure(pair, surfaces, given))
        heights, pitches, rolls = np.array(self._samples).T
        pitch, roll = (_firm_median(errors, _MOST_SCATTER) for errors in (pitches, rolls))
        self.measured = MeasuredMount(
            _firm_median(heights, 0.05 * given.height),
            None if pitch is None else given.pitch + pitch,
            None if roll is None else math.remainder(given.roll + roll, math.tau),
        )
        for axis, error in enumerate((pitch, roll)):
            if error is not None and (self._correction[axis] or abs(error) > _LEAST_CORRECTION):
                gap = np.clip(error, -_MOST_CORRECTION, _MOST_CORRECTION) - self._correction[axis]
                self._correction[axis] += math.copysign(_STEP, gap) * (abs(gap) > 0.75 * _STEP)


def _is_same(first: Mount | None, second: Mount | None) -> bool:
    if first is None or second is None:
        return False
    is_as_high = abs(first.height - second.height) < _SAME_HEIGHT
    return is_as_high and bool(first.down @ second.down > math.cos(_SAME_TILT))


def _firm_median(samples: Array, most_scatter: float) -> float | None:
    known = samples[~np.isnan(samples)]
    if len(known) < _LEAST_SAMPLES:
        return None
    median = float(np.median(known))
    return median if np.median(np.abs(known - median)) < most_scatter else None


def _measure(pair: TwoViews, surfaces: Surfaces, given: Mount) -> Array:
    """The height, and the errors of pitch and roll. NaN for what this pair cannot tell."""
    by_odometry, heading = (_unit(step.inverse().translation) for step in (pair.odometry, pair.refined))
    if abs(by_odometry @ given.down) > _MOST_CLIMB:
        return np.full(3, np.nan)
    plane = _floor_plane(pair, surfaces, given)
    if plane is not None and abs(_unit(plane) @ heading) < _MOST_SLOPE:
        height = float(np.clip(1 / np.linalg.norm(plane), MIN_HEIGHT, MAX_HEIGHT))
        mount = Mount.from_down(_unit(plane), height)
        if 1 / _OTHER_LEVEL < height / given.height < _OTHER_LEVEL:
            return np.array(
                [height, mount.pitch - given.pitch, math.remainder(mount.roll - given.roll, math.tau)]
            )
    forward, left, up = given.floor_from_optical @ heading
    return np.array([np.nan, math.atan(up / forward) if abs(forward) > 3 * abs(left) else np.nan, np.nan])


def _floor_plane(pair: TwoViews, surfaces: Surfaces, given: Mount) -> Array | None:
    """The direction down over the height, from the floor's corners. Inverse depth is its dot with a ray."""
    camera, probability = pair.camera, surfaces.floor_probability
    rays = np.column_stack(
        [(pair.now - (camera.cx, camera.cy)) / (camera.fx, camera.fy), np.ones(len(pair.now))]
    )
    columns, rows = (pair.now * np.divide(surfaces.camera.size, camera.size)).astype(int).T
    is_floor = (
        surfaces.floor[rows, columns] if probability is None else probability[rows, columns] > _SURE_FLOOR
    )
    is_floor &= np.isfinite(pair.depth) & (rays @ given.down > _LEAST_DESCENT)
    if is_floor.sum() < _LEAST_FLOOR_CORNERS:
        return None
    rays, nearness = rays[is_floor], 1 / (pair.depth[is_floor] * pair.metres_per_unit)
    weights = np.ones(len(rays))
    for _ in range(4):  # reflections lie below the floor, and lose their weight
        plane: Array = np.linalg.solve(
            (rays.T * weights) @ rays + 1e-9 * np.eye(3), (rays.T * weights) @ nearness
        )
        errors = nearness - rays @ plane
        limit = 5 * float(np.median(np.abs(errors))) + 1e-9
        weights = biweight(errors, limit, limit)
    return plane


def _unit(vector: Array) -> Array:
    return vector / (np.linalg.norm(vector) + 1e-12)
