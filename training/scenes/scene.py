"""A finished scene, and the search for a good view of it."""

import math
from abc import ABC, abstractmethod
from dataclasses import replace
from typing import NamedTuple

from depth_estimation_ros.arrays import Array
from depth_estimation_ros.errors import InputError
from depth_estimation_ros.geometry.camera import Camera

from .catalogue import Catalogue
from .layout import Layout
from .mesh import join
from .sampling import Rng
from .tracer import Tracer
from .vectors import column
from .viewpoint import Viewpoint, pixel_grid

_ATTEMPTS = 120
_NEAREST = 0.04


class Preview(NamedTuple):
    """A view at very low resolution: each sample's depth, and its height above the support plane."""

    depth: Array
    height: Array


class Scene(ABC):
    layout: Layout
    ceiling: float

    def __init__(self, rng: Rng, catalogue: Catalogue) -> None:
        self._build(rng, catalogue)
        self.tracer = Tracer(join(self.layout.meshes))

    def find_view(self, rng: Rng) -> Viewpoint:
        """Try random viewpoints until one suits this kind of scene. If none does, return the best."""
        camera, variant = _random_camera(rng), rng.random()
        columns, rows = pixel_grid(camera, 16)
        best, best_score, attempts = None, -math.inf, 0.0
        while best is None or (best_score < 1 and attempts < _ATTEMPTS):
            viewpoint = self._propose(rng, camera)
            if viewpoint is None:
                attempts += 0.1
                if best is None and attempts > 100 * _ATTEMPTS:
                    raise InputError("A scene has no room for a camera. Render with another seed.")
                continue
            attempts += 1
            rays = viewpoint.rays(columns, rows)
            depth = self.tracer.cast(column(viewpoint.position), rays).distance
            score = self._score(Preview(depth, viewpoint.mount.height + depth * rays[2]), variant)
            if depth.min() < _NEAREST:
                score = -1
            if score > best_score:
                best, best_score = viewpoint, score
        return best

    @abstractmethod
    def _build(self, rng: Rng, catalogue: Catalogue) -> None:
        """Sets `layout` and `ceiling`."""

    @abstractmethod
    def _propose(self, rng: Rng, camera: Camera) -> Viewpoint | None:
        """A random viewpoint, or None if the camera cannot be there."""

    @abstractmethod
    def _score(self, preview: Preview, variant: float) -> float:
        """1 or more for a suitable view. `variant`, random in 0..1, picks the sort of view to look for."""


def _random_camera(rng: Rng) -> Camera:
    width, height = (448, 252) if rng.random() < 0.2 else (400, 300)
    field = rng.uniform(55, 90) if rng.random() < 0.65 else rng.uniform(45, 120)
    cx, cy = (rng.normal((side - 1) / 2, side * 0.01) for side in (width, height))
    return replace(Camera.from_fov(width, height, field), cx=cx, cy=cy)
