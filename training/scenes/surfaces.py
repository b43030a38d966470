"""What the camera's rays hit: position, normals and colour, before lighting."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from depth_estimation_ros.arrays import Array

from .mesh import Mesh
from .texture import Material, Texture, look_up
from .tracer import Hits
from .vectors import column, dot, fraction, unit
from .viewpoint import Viewpoint

_GRAIN = np.random.default_rng(0).standard_normal((257, 257), np.float32)
_GRAIN_SIZE = 0.0009


class Surfaces(NamedTuple):
    """One column per sample. `facing` is the triangle's own normal; `view` points away from the camera."""

    position: Array
    facing: Array
    normal: Array
    view: Array
    depth: Array
    albedo: Array
    gloss: Array
    glow: Array

    def subset(self, samples: Array) -> "Surfaces":
        return Surfaces(*(values.take(samples, axis=-1) for values in self))


class MaterialTable:
    """The materials' fields as arrays, with one column per material."""

    def __init__(self, materials: Sequence[Material]) -> None:
        self.textures: list[Texture | None] = list(dict.fromkeys(m.texture for m in materials))
        numbers = {texture: number for number, texture in enumerate(self.textures)}
        self.texture = np.array([numbers[m.texture] for m in materials], np.int16)
        self.colour = np.array([m.colour for m in materials], np.float32).T.copy()
        self.mean_colour = np.array([m.mean_colour for m in materials], np.float32).T.copy()
        scalars = np.array([(m.period, m.angle, m.gloss, m.grain, m.glow) for m in materials], np.float32)
        self.period, self.angle, self.gloss, self.grain, self.glow = scalars.T.copy()


def describe(mesh: Mesh, table: MaterialTable, viewpoint: Viewpoint, rays: Array, hits: Hits) -> Surfaces:
    # Far fewer triangles are visible than there are samples, so what is constant over one is found once.
    is_visible = np.zeros(len(mesh.corners), bool)
    is_visible[hits.triangle] = True
    visible = np.flatnonzero(is_visible)
    numbers = np.empty(len(is_visible), np.intp)
    numbers[visible] = np.arange(len(visible))
    triangle = numbers.take(hits.triangle)
    _, edge_u, edge_v = _origin_and_edges(mesh.corners[visible])
    perpendicular = np.cross(edge_u, edge_v, axis=0)

    view = unit(rays)
    facing = unit(perpendicular).take(triangle, axis=1)
    side = np.copysign(np.float32(1), -dot(facing, view))
    facing *= side
    normal = unit(_interpolate(_origin_and_edges(mesh.normals[visible]), triangle, hits.u, hits.v)) * side
    position = column(viewpoint.position) + rays * hits.distance
    material = mesh.finish_index.take(hits.triangle)

    # A pixel covers an ellipse on the surface, drawn out along the line of sight.
    pixel = hits.distance / np.float32(viewpoint.camera.fx)
    cosine = -dot(facing, view)
    stretch = (view + facing * cosine) * (pixel / np.maximum(cosine, 0.02))
    uv = _texture_coordinates(mesh, table, visible)
    area = dot(perpendicular, perpendicular) + 1e-30
    per_u, per_v = (
        np.cross(edge_v, perpendicular, axis=0) / area,
        np.cross(perpendicular, edge_u, axis=0) / area,
    )
    gradient = per_u[:, None] * uv[1] + per_v[:, None] * uv[2]
    density = np.sqrt((gradient**2).sum(axis=(0, 1)) / 2)

    albedo = table.colour.take(material, axis=1)
    texture_number = table.texture.take(material)
    ends = np.cumsum(np.bincount(texture_number, minlength=len(table.textures)))
    groups = np.split(np.argsort(texture_number, kind="stable"), ends[:-1])
    for texture, samples in zip(table.textures, groups, strict=True):
        if texture is not None and samples.size:
            faces = triangle.take(samples)
            colour = texture.sample(
                _interpolate(uv, faces, hits.u.take(samples), hits.v.take(samples)),
                dot(gradient.take(faces, axis=2), stretch.take(samples, axis=1)),
                density.take(faces) * pixel.take(samples),
            )
            for channel, values in zip(albedo, colour, strict=True):
                channel[samples] *= values
    albedo *= 1 + table.grain.take(material) * _grain(position, pixel)
    gloss, glow = table.gloss.take(material), table.glow.take(material)
    return Surfaces(position, facing, normal, view, hits.distance, albedo, gloss, glow)


def _origin_and_edges(per_corner: Array) -> Array:
    """From (triangles, 3, values) to the first corner and two steps from it, as (3, values, triangles)."""
    values = per_corner.transpose(1, 2, 0).copy()
    values[1:] -= values[0]
    return values


def _interpolate(values: Array, triangle: Array, u: Array, v: Array) -> Array:
    origin, along_u, along_v = values.take(triangle, axis=2)
    result: Array = origin + u * along_u + v * along_v
    return result


def _texture_coordinates(mesh: Mesh, table: MaterialTable, triangles: Array) -> Array:
    material = mesh.finish_index[triangles]
    u, v = _origin_and_edges(mesh.uv[triangles]).transpose(1, 0, 2) / table.period[material]
    cos, sin = np.cos(table.angle[material]), np.sin(table.angle[material])
    return np.stack([cos * u - sin * v, sin * u + cos * v], axis=1)


def _grain(position: Array, pixel: Array) -> Array:
    """Noise finer than the textures. Without it, a network could tell near surfaces by their blur."""
    x, y, z = position / np.float32(256 * _GRAIN_SIZE)
    values = look_up(_GRAIN, fraction(x + 0.7 * z) * 256, fraction(y + 0.7 * z) * 256)[:, 0]
    faded: Array = values / np.maximum(1, pixel / _GRAIN_SIZE)
    return faded
