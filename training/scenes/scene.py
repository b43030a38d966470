"""A finished scene, and the search for a good view of it."""

import math
from abc import ABC, abstractmethod
from typing import NamedTuple

from depth_estimation_ros.arrays import Array
from depth_estimation_ros.errors import InputError

from .camera import Camera, Lens
from .catalogue import Catalogue
from .chance import Rng
from .layout import Layout
from .mesh import join
from .tracer import Tracer
from .vectors import column

_ATTEMPTS = 120
_NEAREST = 0.04


class Glimpse(NamedTuple):
    """A view at very low resolution: each sample's depth, and its height above the support plane."""

    depth: Array
    height: Array


class Scene(ABC):
    layout: Layout
    ceiling: float

    def __init__(self, rng: Rng, catalogue: Catalogue) -> None:
        self._build(rng, catalogue)
        self.tracer = Tracer(join(self.layout.meshes))

    def find_view(self, rng: Rng) -> Camera:
        """The first proposal that suits the kind of scene, or else the one that comes closest."""
        lens, wish = _any_lens(rng), rng.random()
        columns, rows = lens.grid(16)
        best, best_merit, attempts = None, -math.inf, 0.0
        while best is None or (best_merit < 1 and attempts < _ATTEMPTS):
            camera = self._propose(rng, lens)
            if camera is None:
                attempts += 0.1
                if best is None and attempts > 100 * _ATTEMPTS:
                    raise InputError("A scene has no room for a camera. Render with another seed.")
                continue
            attempts += 1
            rays = camera.rays(columns, rows)
            depth = self.tracer.cast(column(camera.position), rays).distance
            merit = self._merit(Glimpse(depth, camera.mount_height + depth * rays[2]), wish)
            if depth.min() < _NEAREST:
                merit = -1
            if merit > best_merit:
                best, best_merit = camera, merit
        return best

    @abstractmethod
    def _build(self, rng: Rng, catalogue: Catalogue) -> None:
        """Sets `layout` and `ceiling`."""

    @abstractmethod
    def _propose(self, rng: Rng, lens: Lens) -> Camera | None:
        """A random camera, or None if it fell inside something."""

    @abstractmethod
    def _merit(self, glimpse: Glimpse, wish: float) -> float:
        """At least 1 for a suitable view. `wish`, in 0..1, chooses among the sorts of view wanted."""


def _any_lens(rng: Rng) -> Lens:
    width, height = (448, 252) if rng.random() < 0.2 else (400, 300)
    field = rng.uniform(55, 90) if rng.random() < 0.65 else rng.uniform(45, 120)
    cx, cy = (rng.normal((side - 1) / 2, side * 0.01) for side in (width, height))
    return Lens(width, height, width / 2 / math.tan(math.radians(field) / 2), cx, cy)
