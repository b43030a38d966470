"""Triangle meshes in metres, z up, and the shapes that rooms and props are made from."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from depth_estimation_ros.arrays import Array

from .texture import Material
from .vectors import unit

# A fixed material, or the name of a style that is drawn afresh for each view. Surfaces with the same name
# get the same material; "wood#7" is a different draw of the style "wood".
Finish = Material | str
Point = Sequence[float]

_CREASE_COSINE = 0.8
_CUBE = np.array([(x, y, z) for x in (0, 1) for y in (0, 1) for z in (0, 1)], np.float32)
_CUBE_FACES = np.array([(0, 1, 3, 2), (4, 6, 7, 5), (0, 4, 5, 1), (2, 3, 7, 6), (0, 2, 6, 4), (1, 5, 7, 3)])


@dataclass(frozen=True, eq=False)
class Mesh:
    """Per triangle: three corners, their normals and uv, and an index into `finishes`."""

    corners: Array
    normals: Array
    uv: Array
    finish_index: Array
    finishes: tuple[Finish, ...]

    @cached_property
    def bounds(self) -> Array:
        """The lowest and the highest corner of the bounding box."""
        points = np.ascontiguousarray(self.corners.reshape(-1, 3).T)
        return np.stack([points.min(axis=1), points.max(axis=1)])

    def moved(self, x: float = 0, y: float = 0, z: float = 0, yaw: float = 0) -> "Mesh":
        """Turned about the vertical, then shifted."""
        cos, sin = math.cos(yaw), math.sin(yaw)
        return self._transformed([[cos, sin, 0], [-sin, cos, 0], [0, 0, 1]], (x, y, z))

    def toppled(self) -> "Mesh":
        """Lying on its side."""
        low, high = self.bounds
        return self._transformed([[0, 0, 1], [0, 1, 0], [-1, 0, 0]], (high[2] / 2, 0, -low[0]))

    def scaled(self, factor: float) -> "Mesh":
        return replace(self, corners=self.corners * np.float32(factor))

    def _transformed(self, rotation: Sequence[Point], shift: Point) -> "Mesh":
        matrix = np.array(rotation, np.float32)
        corners = self.corners.reshape(-1, 3) @ matrix + np.array(shift, np.float32)
        normals = self.normals.reshape(-1, 3) @ matrix
        return replace(self, corners=corners.reshape(-1, 3, 3), normals=normals.reshape(-1, 3, 3))


def join(meshes: Sequence[Mesh]) -> Mesh:
    starts = np.cumsum([0, *(len(mesh.finishes) for mesh in meshes[:-1])])
    return Mesh(
        np.concatenate([mesh.corners for mesh in meshes]),
        np.concatenate([mesh.normals for mesh in meshes]),
        np.concatenate([mesh.uv for mesh in meshes]),
        np.concatenate([mesh.finish_index + start for mesh, start in zip(meshes, starts, strict=True)]),
        tuple(finish for mesh in meshes for finish in mesh.finishes),
    )


def corner_normals(vertices: Array, faces: Array) -> Array:
    """Smooth where faces meet at a shallow angle, flat at creases."""
    a, b, c = vertices[faces].transpose(1, 0, 2)
    weighted = np.cross(b - a, c - a).T
    summed = np.stack([np.bincount(faces.ravel(), axis.repeat(3), len(vertices)) for axis in weighted])
    smooth, flat = unit(summed).T[faces], unit(weighted).T[:, None]
    is_smooth = (smooth * flat).sum(axis=2, keepdims=True) > _CREASE_COSINE
    return np.where(is_smooth, smooth, flat).astype(np.float32)


def _triangles(quads: Array) -> Array:
    return np.concatenate([quads[:, [0, 1, 2]], quads[:, [0, 2, 3]]])


def _projection_axes(normals: Array) -> Array:
    """The two coordinates that serve as each face's uv, so that textures keep their size in metres."""
    axes: Array = np.array([(1, 2), (0, 2), (0, 1)])[np.abs(normals.sum(axis=1)).argmax(axis=1)][:, None]
    return axes


def _solid(corners: Array, normals: Array, uv: Array, finish: Finish) -> Mesh:
    return Mesh(
        corners.astype(np.float32), normals, uv.astype(np.float32), np.zeros(len(corners), int), (finish,)
    )


_CUBE_CORNERS = _CUBE[_triangles(_CUBE_FACES)]
_CUBE_NORMALS = corner_normals(_CUBE_CORNERS.reshape(-1, 3), np.arange(36).reshape(-1, 3))
_CUBE_AXES = _projection_axes(_CUBE_NORMALS)


def box(low: Point, high: Point, finish: Finish) -> Mesh:
    corners = np.where(_CUBE_CORNERS > 0, high, low)
    return _solid(corners, _CUBE_NORMALS, np.take_along_axis(corners, _CUBE_AXES, 2), finish)


def block(width: float, depth: float, bottom: float, top: float, finish: Finish) -> Mesh:
    """A box centred on the vertical axis."""
    return box((-width / 2, -depth / 2, bottom), (width / 2, depth / 2, top), finish)


def skin(rings: Array, finish: Finish) -> Mesh:
    """The surface over closed rings of points, shaped (rings, points, 3)."""
    index = np.arange(rings[..., 0].size).reshape(rings.shape[:2])
    beside = np.roll(index, -1, axis=1)
    faces = _triangles(np.stack([index[:-1], beside[:-1], beside[1:], index[1:]], axis=2).reshape(-1, 4))
    vertices = rings.reshape(-1, 3)
    corners, normals = vertices[faces], corner_normals(vertices, faces)
    return _solid(corners, normals, np.take_along_axis(corners, _projection_axes(normals), 2), finish)


def circle(sides: int) -> Array:
    angles = np.linspace(0, 2 * np.pi, sides, endpoint=False)
    return np.stack([np.cos(angles), np.sin(angles)], axis=1)


def lathe(profile: Sequence[Point] | Array, finish: Finish, sides: int = 24) -> Mesh:
    """A profile of (radius, height) points, turned about the vertical."""
    radius, height = np.asarray(profile, float).T
    return skin(np.dstack([radius[:, None, None] * circle(sides), height[:, None].repeat(sides, 1)]), finish)


def cylinder(radius: float, bottom: float, top: float, finish: Finish, sides: int = 24) -> Mesh:
    # The rim is listed twice to keep it sharp.
    rims = [(radius, bottom)] * 2 + [(radius, top)] * 2
    return lathe([(0, bottom), *rims, (0, top)], finish, sides)
