"""What every kind of scene uses to place its camera, and to judge the view."""

import math

import numpy as np

from depth_estimation_ros.arrays import Array

from .layout import Layout, Rect
from .sampling import Rng


def share(mask: Array) -> float:
    return float(mask.mean())


def random_roll(rng: Rng) -> float:
    return math.radians(rng.uniform(-25, 25) if rng.random() < 0.15 else rng.normal(0, 2))


def behind(x: float, y: float, yaw: float, distance: float, z: float) -> Array:
    return np.array([x - distance * math.cos(yaw), y - distance * math.sin(yaw), z])


def stands_on_floor(layout: Layout, position: Array) -> bool:
    base = Rect(position[0], position[1], position[0], position[1]).grown(0.08)
    return layout.level_under(base) == 0 and layout.is_free(position, 0.04)
