"""Renders one view to colour and depth."""

from collections.abc import Sequence

import cv2
import numpy as np

from depth_estimation_ros.arrays import Array

from . import soft_light
from .lights import Lights, Sun
from .sampling import Rng, log_uniform
from .surfaces import MaterialTable, Surfaces, describe
from .texture import GAMMA, Material
from .tracer import FAR, Hits, Tracer
from .vectors import column, dot, unit
from .viewpoint import Viewpoint, pixel_grid

# Pixels on an outline get two more samples for colour. Depth comes from the centre alone.
_EXTRA_OFFSETS = (-1 / 3, 1 / 3)
# Only objects within this many metres cast a sun shadow, or the walls and ceiling would block the sun.
_SUN_REACH = 1.2


def render(
    rng: Rng, tracer: Tracer, materials: Sequence[Material], lights: Lights, viewpoint: Viewpoint
) -> tuple[Array, Array]:
    """8-bit RGB, and z-depth in metres with 0 where nothing was hit."""
    shape, eye = (viewpoint.camera.height, viewpoint.camera.width), column(viewpoint.position)
    columns, rows = pixel_grid(viewpoint.camera)
    rays = viewpoint.rays(columns, rows)
    hits = tracer.cast(eye, rays)
    depth = hits.distance.reshape(shape)
    outline = _outline(depth, tracer.mesh.finish_index.take(hits.triangle).reshape(shape))
    extra_rays = np.hstack([viewpoint.rays(columns[outline] + d, rows[outline] + d) for d in _EXTRA_OFFSETS])
    hits = Hits(*map(np.concatenate, zip(hits, tracer.cast(eye, extra_rays), strict=True)))

    table = MaterialTable(materials)
    points = describe(tracer.mesh, table, viewpoint, np.hstack([rays, extra_rays]), hits)
    sparse = np.arange(depth.size).reshape(shape)[::2, ::2]
    sparse_points = points.subset(sparse.ravel())
    soft = soft_light.gather(rng, tracer, table, lights, sparse_points, (len(sparse), sparse.shape[1]))
    soft = _upsample(soft, sparse_points.position, points.position, outline, shape)
    samples = _expose(rng, _shade(rng, tracer, lights, points, soft))

    image = samples[:, : depth.size]
    extra = samples[:, depth.size :].reshape(3, len(_EXTRA_OFFSETS), outline.size)
    image[:, outline] = (image[:, outline] + extra.sum(axis=1)) / (1 + len(_EXTRA_OFFSETS))
    encoded = (image ** np.float32(1 / GAMMA) * 255 + 0.5).astype(np.uint8)
    return np.dstack(list(encoded.reshape(3, *shape))), np.where(depth < FAR, depth, 0)


def _outline(depth: Array, material: Array) -> Array:
    """The pixels beside a change of material, a step or a crease."""
    # Inverse depth is linear across a plane.
    is_outline = np.abs(cv2.Laplacian(1 / depth, -1, borderType=cv2.BORDER_REPLICATE)) * depth > 0.012
    for a, b in ((np.s_[1:, :], np.s_[:-1, :]), (np.s_[:, 1:], np.s_[:, :-1])):
        differs = material[a] != material[b]
        is_outline[a] |= differs
        is_outline[b] |= differs
    return np.flatnonzero(is_outline)


def _upsample(soft: Array, known: Array, wanted: Array, outline: Array, shape: tuple[int, int]) -> Array:
    """Soft light for every sample: interpolated, or on outlines taken from the nearest point in space."""
    pixels, (layers, rows, columns) = shape[0] * shape[1], soft.shape
    result = np.empty((layers, wanted.shape[1]), np.float32)
    for layer, target in zip(soft, result, strict=True):
        target[:pixels] = cv2.resize(layer, shape[::-1]).ravel()
    samples = np.concatenate([outline, np.arange(pixels, wanted.shape[1])])
    row, col = np.divmod(np.tile(outline, 1 + len(_EXTRA_OFFSETS)), shape[1])
    position = wanted.take(samples, axis=1)
    nearest, least = np.zeros_like(samples), np.full(samples.shape, np.inf, np.float32)
    for down, across in ((0, 0), (0, 1), (1, 0), (1, 1)):
        index = np.minimum(row // 2 + down, rows - 1) * columns + np.minimum(col // 2 + across, columns - 1)
        offset = known.take(index, axis=1) - position
        distance = dot(offset, offset)
        nearest, least = np.where(distance < least, index, nearest), np.minimum(distance, least)
    for layer, target in zip(soft, result, strict=True):
        target[samples] = layer.take(nearest)
    return result


def _shade(rng: Rng, tracer: Tracer, lights: Lights, points: Surfaces, soft: Array) -> Array:
    light = lights.ambient * soft[soft_light.AMBIENT] * (1 + dot(lights.ambient_lean, points.normal))
    highlights, sharpness = np.zeros_like(points.depth), log_uniform(rng, 25, 250)
    for lamp, visibility in zip(lights.lamps, soft[soft_light.LAMPS], strict=True):
        offset = lamp.position - points.position
        squared = dot(offset, offset)
        towards = offset / np.sqrt(squared)
        received = visibility * np.maximum(dot(points.normal, towards), 0) / (squared + 1.5)
        light += lamp.power * received
        alignment = dot(points.normal, unit(towards - points.view))
        highlights += (
            float(lamp.power.mean()) * received * np.exp(np.maximum(sharpness * (alignment - 1), -20))
        )
    if lights.sun is not None:
        light += lights.sun.power * _sunlight(tracer, lights.sun, points)
    colour = points.albedo * (light + points.glow) + highlights * points.gloss * (sharpness / 250)
    grazing = np.clip(1 + points.view[2], 0, 1)
    mirroring = (0.04 + 0.7 * np.square(np.square(grazing))) * points.gloss
    mirroring *= (points.gloss > 0.2) & (points.facing[2] > 0.99)
    shaded: Array = colour + mirroring * (soft[soft_light.REFLECTION] * float(light.mean()) - colour)
    return shaded


def _sunlight(tracer: Tracer, sun: Sun, points: Surfaces) -> Array:
    received: Array = sun.patch(points.position) * np.maximum(dot(points.normal, sun.direction), 0)
    lit = np.flatnonzero(received)
    if lit.size:
        origin = points.position.take(lit, axis=1) + points.facing.take(lit, axis=1) * soft_light.RAY_OFFSET
        received[lit] *= tracer.cast(origin, sun.direction).distance > _SUN_REACH
    return received


def _expose(rng: Rng, radiance: Array) -> Array:
    """Automatic exposure, with a tone curve that compresses highlights towards 1."""
    brightness = radiance[:, ::37].mean(axis=0)
    metered = float(np.minimum(brightness, np.percentile(brightness, 92)).mean())
    scaled = np.maximum(radiance, 0) * (rng.uniform(0.18, 0.44) / (metered + 1e-6))
    exposed: Array = np.tanh(scaled)
    return exposed
