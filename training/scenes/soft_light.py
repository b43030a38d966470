"""Soft shadows, ambient occlusion, colour bleeding and reflections, on every second pixel each way.

Each pixel casts only a few rays, but the pixels of every 4x4 tile cast different ones, and an edge-aware
filter over a tile's width pools them.
"""

import cv2
import numpy as np

from depth_estimation_ros.arrays import Array

from .lights import Lights
from .sampling import Rng, log_uniform
from .surfaces import MaterialTable, Surfaces
from .tracer import Tracer
from .vectors import dot, fraction, unit

# The channels of what `gather` returns.
AMBIENT, LAMPS, REFLECTION = slice(0, 3), slice(3, 5), slice(5, 8)
# Rays leave from this far above a surface, so that they do not hit it.
RAY_OFFSET = 0.0008

_AMBIENT_RAYS = 3
_TILE = np.array([[0, 8, 2, 10], [12, 4, 14, 6], [3, 11, 1, 9], [15, 7, 13, 5]])
_TILE_FILTER = np.array([1, 2, 2, 2, 1], np.float32) / 8
# Light leaks a little across edges, or thin parts, with few neighbours to pool, would be blotchy.
_LEAK = np.float32(0.13)
_GOLDEN = 0.6180339887


def gather(
    rng: Rng, tracer: Tracer, table: MaterialTable, lights: Lights, points: Surfaces, shape: tuple[int, int]
) -> Array:
    """Ambient light, each lamp's visibility and reflected light, as (8, rows, columns)."""
    tile_index = _TILE[np.arange(shape[0])[:, None] % 4, np.arange(shape[1]) % 4].ravel()
    origin = points.position + points.facing * RAY_OFFSET
    layers = [_ambient(rng, tracer, table, points, origin, tile_index)]
    for lamp in lights.lamps:
        target = lamp.position + (lamp.radius * _sphere(rng, 16)).take(tile_index, axis=1)
        layers.append((tracer.cast(origin, target - origin).distance > 1)[None].astype(np.float32))
    pooled = _pool(np.concatenate(layers).reshape(-1, *shape), points, shape)
    return np.concatenate([pooled, _reflection(rng, tracer, table, points, origin, tile_index, shape)])


def _sphere(rng: Rng, count: int) -> Array:
    """Evenly spread unit vectors."""
    z = 1 - (2 * np.arange(count) + 1) / count
    angle = 2 * np.pi * fraction(np.arange(count) * _GOLDEN + rng.random())
    radius = np.sqrt(1 - z * z)
    return np.stack([radius * np.cos(angle), radius * np.sin(angle), z]).astype(np.float32)


def _ambient(
    rng: Rng, tracer: Tracer, table: MaterialTable, points: Surfaces, origin: Array, tile_index: Array
) -> Array:
    spread, reach = _sphere(rng, 16 * _AMBIENT_RAYS), rng.uniform(0.35, 1.0)
    total = np.zeros_like(origin)
    for ray in range(_AMBIENT_RAYS):
        # A normal plus a point on the unit sphere is distributed by the cosine law.
        hits = tracer.cast(origin, unit(points.facing + spread.take(tile_index + 16 * ray, axis=1)))
        colour = table.mean_colour.take(tracer.mesh.finish_index.take(hits.triangle), axis=1)
        openness = np.minimum(hits.distance / reach, 1)
        total += openness * (0.75 + 0.45 * colour) + (1 - openness) * 0.2 * colour
    return total / _AMBIENT_RAYS


def _pool(layers: Array, points: Surfaces, shape: tuple[int, int]) -> Array:
    position: Array = points.position.reshape(3, *shape)
    normal: Array = points.facing.reshape(3, *shape)
    tolerance: Array = (0.002 + 0.008 * points.depth).reshape(shape)
    # The first pass weighs each of a tile's rays equally; the second hides the steps between them.
    for weights in ((1.0, 0.5), (0.6,)):
        for _ in range(2):
            total, count = layers.copy(), np.ones(layers.shape[1:], np.float32)
            for step, weight in enumerate(weights, 1):
                a, b = np.s_[..., step:, :], np.s_[..., :-step, :]
                is_level = np.abs(dot(position[a] - position[b], normal[a])) < tolerance[a]
                share = (is_level & (dot(normal[a], normal[b]) > 0.6)) * np.float32(weight) + _LEAK
                for here, there in ((a, b), (b, a)):
                    total[here] += share * layers[there]
                    count[here] += share
            layers = total / count
            layers, position, normal, tolerance = (
                v.swapaxes(-1, -2).copy() for v in (layers, position, normal, tolerance)
            )
    return layers


def _reflection(
    rng: Rng,
    tracer: Tracer,
    table: MaterialTable,
    points: Surfaces,
    origin: Array,
    tile_index: Array,
    shape: tuple[int, int],
) -> Array:
    """Only floors and table tops mirror their surroundings."""
    mirrors = np.flatnonzero((points.gloss > 0.2) & (points.facing[2] > 0.99))
    jitter = (log_uniform(rng, 0.01, 0.12) * _sphere(rng, 16)).take(tile_index[mirrors], axis=1)
    image = np.zeros((4, origin.shape[1]), np.float32)
    if mirrors.size:
        direction = points.view[:, mirrors] + jitter * np.array([[0.4], [0.4], [1]], np.float32)
        direction[2] = np.abs(direction[2])
        material = tracer.mesh.finish_index.take(tracer.cast(origin[:, mirrors], direction).triangle)
        image[:3, mirrors] = (table.mean_colour * (0.8 + table.glow)).take(material, axis=1)
        image[3, mirrors] = 1
    blurred = np.stack(
        [cv2.sepFilter2D(layer.reshape(shape), -1, _TILE_FILTER, _TILE_FILTER) for layer in image]
    )
    reflection: Array = blurred[:3] / (blurred[3] + 1e-4)
    return reflection
