"""Random lighting for one view."""

import math
from dataclasses import dataclass

import numpy as np

from depth_estimation_ros.arrays import Array

from .layout import Rect
from .sampling import Rng, any_angle, log_uniform
from .vectors import column, fraction
from .viewpoint import Viewpoint


@dataclass(frozen=True)
class Lamp:
    position: Array
    radius: float
    power: Array


@dataclass(frozen=True)
class Sun:
    """Parallel light through an unseen window, which lights a patch around `centre`."""

    direction: Array
    power: Array
    centre: Array
    half_size: Array
    pane: float

    def patch(self, position: Array) -> Array:
        """How much of the sun each point would get if nothing else were in the way."""
        offset = position - self.centre
        x, y, _ = offset - self.direction * (offset[2] / self.direction[2])
        cos, sin = self.direction[:2, 0] / np.hypot(*self.direction[:2, 0])
        across = np.stack([cos * x + sin * y, cos * y - sin * x])
        to_bar = (np.abs(fraction(across / self.pane) - 0.5) * self.pane) - 0.03
        clearance = np.minimum(self.half_size - np.abs(across), to_bar)
        lit: Array = np.clip(np.minimum(*clearance) / 0.015, 0, 1)
        return lit


@dataclass(frozen=True)
class Lights:
    """`ambient` is stronger on surfaces that face along `ambient_lean`."""

    ambient: Array
    ambient_lean: Array
    lamps: tuple[Lamp, Lamp]
    sun: Sun | None


def draw_lights(rng: Rng, room: Rect, ceiling: float, viewpoint: Viewpoint) -> Lights:
    lean = column([rng.normal(0, 0.17), rng.normal(0, 0.17), rng.uniform(0, 0.3)])
    lamps = (_lamp(rng, room, ceiling, viewpoint), _lamp(rng, room, ceiling, viewpoint))
    sun = _sun(rng, viewpoint) if rng.random() < 0.18 else None
    return Lights(_tint(rng) * log_uniform(rng, 0.3, 1.1), lean, lamps, sun)


def _tint(rng: Rng) -> Array:
    warmth = rng.normal(0.03, 0.08)
    return column([1 + warmth, 1, 1 - 1.3 * warmth])


def _lamp(rng: Rng, room: Rect, ceiling: float, viewpoint: Viewpoint) -> Lamp:
    inside = room.grown(-0.45)
    x, y = np.clip(viewpoint.position[:2] + rng.normal(0, 2, 2), inside[:2], inside[2:])
    z = ceiling - 0.45 if rng.random() < 0.7 else rng.uniform(1.3, 2.0)
    return Lamp(column([x, y, z]), log_uniform(rng, 0.04, 0.38), _tint(rng) * log_uniform(rng, 1.5, 9))


def _sun(rng: Rng, viewpoint: Viewpoint) -> Sun:
    azimuth, elevation = any_angle(rng), rng.uniform(0.5, 1.15)
    level = math.cos(elevation)
    direction = column([level * math.cos(azimuth), level * math.sin(azimuth), math.sin(elevation)])
    ahead = min(viewpoint.mount.height / math.tan(max(viewpoint.mount.pitch, 0.15)), 2.5) + rng.uniform(
        0, 0.6
    )
    x, y = viewpoint.position[:2] + ahead * np.array([math.cos(viewpoint.yaw), math.sin(viewpoint.yaw)])
    power = _tint(rng) * rng.uniform(1.5, 5)
    return Sun(
        direction,
        power,
        column([x, y, viewpoint.support]),
        column(rng.uniform(0.3, 1.3, 2)),
        rng.uniform(0.4, 1.5),
    )
