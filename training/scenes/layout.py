"""A floor plan that records what stands where, so that objects and cameras keep clear of each other."""

import math
from dataclasses import dataclass, field
from typing import NamedTuple

from depth_estimation_ros.arrays import Array

from .mesh import Mesh, box
from .sampling import Rng


class Rect(NamedTuple):
    x0: float
    y0: float
    x1: float
    y1: float

    def grown(self, margin: float) -> "Rect":
        return Rect(self.x0 - margin, self.y0 - margin, self.x1 + margin, self.y1 + margin)

    def overlaps(self, other: "Rect") -> bool:
        return self.x0 < other.x1 and other.x0 < self.x1 and self.y0 < other.y1 and other.y0 < self.y1

    def contains(self, other: "Rect") -> bool:
        return self.x0 <= other.x0 and other.x1 <= self.x1 and self.y0 <= other.y0 and other.y1 <= self.y1

    def random_point(self, rng: Rng) -> tuple[float, float]:
        return self.x0 + rng.random() * (self.x1 - self.x0), self.y0 + rng.random() * (self.y1 - self.y0)

    def extruded(self, bottom: float, top: float, finish: str) -> Mesh:
        return box((self.x0, self.y0, bottom), (self.x1, self.y1, top), finish)

    @property
    def area(self) -> float:
        return (self.x1 - self.x0) * (self.y1 - self.y0)

    def sides(self) -> list["Side"]:
        width, depth = self.x1 - self.x0, self.y1 - self.y0
        return [
            Side(self.x0, self.y1, 0, width),
            Side(self.x1, self.y1, -math.pi / 2, depth),
            Side(self.x1, self.y0, math.pi, width),
            Side(self.x0, self.y0, math.pi / 2, depth),
        ]


class Side(NamedTuple):
    """One side of a rectangle. In its own frame it runs along x from 0, and the inside lies towards -y."""

    x: float
    y: float
    yaw: float
    length: float

    def point(self, along: float, inwards: float) -> tuple[float, float]:
        cos, sin = math.cos(self.yaw), math.sin(self.yaw)
        return self.x + along * cos + inwards * sin, self.y + along * sin - inwards * cos


class Slab(NamedTuple):
    """A rectangle with the height of its top."""

    rect: Rect
    top: float


def footprint(mesh: Mesh, x: float, y: float, yaw: float) -> Rect:
    (x0, y0, _), (x1, y1, _) = mesh.bounds.tolist()
    cos, sin = math.cos(yaw), math.sin(yaw)
    xs = [x + a * cos - b * sin for a in (x0, x1) for b in (y0, y1)]
    ys = [y + a * sin + b * cos for a in (x0, x1) for b in (y0, y1)]
    return Rect(min(xs), min(ys), max(xs), max(ys))


@dataclass
class Layout:
    """A floor or a table top at height `ground`, with any raised terraces on it."""

    bounds: Rect
    ground: float = 0.0
    terraces: list[Slab] = field(default_factory=list)
    meshes: list[Mesh] = field(default_factory=list)
    taken: list[Slab] = field(default_factory=list)

    def level_under(self, rect: Rect) -> float | None:
        """The height of the ground, or None where the rectangle would overhang."""
        for terrace in self.terraces:
            if terrace.rect.overlaps(rect):
                return terrace.top if terrace.rect.contains(rect) else None
        return self.ground if self.bounds.contains(rect) else None

    def place(self, mesh: Mesh, x: float, y: float, yaw: float, lift: float = 0.0) -> Slab | None:
        """Adds the mesh if it fits, and returns the space that it takes."""
        rect = footprint(mesh, x, y, yaw)
        level = self.level_under(rect)
        if level is None or any(s.top > level + lift and s.rect.overlaps(rect) for s in self.taken):
            return None
        self.meshes.append(mesh.moved(x, y, level + lift, yaw))
        self.taken.append(Slab(rect, level + lift + float(mesh.bounds[1, 2])))
        return self.taken[-1]

    def place_against(self, rng: Rng, mesh: Mesh, lift: float = 0.0, gap: float = 0.002) -> Slab | None:
        """Tries a few places with the mesh's back to a wall."""
        sides = self.bounds.sides()
        for _ in range(4):
            along = rng.random() * sum(side.length for side in sides)
            for side in sides:
                if 0 <= along < side.length:
                    x, y = side.point(along, float(mesh.bounds[1, 1]) + gap)
                    if slab := self.place(mesh, x, y, side.yaw, lift):
                        return slab
                along -= side.length
        return None

    def is_free(self, position: Array, margin: float) -> bool:
        x, y, z = position.tolist()
        around = Rect(x, y, x, y).grown(margin)
        return not any(z < slab.top + margin and slab.rect.overlaps(around) for slab in self.taken)
