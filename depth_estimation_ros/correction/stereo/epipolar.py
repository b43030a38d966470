"""Measures depth on edges, by searching along their epipolar lines.

Plain furniture has few corners. Once the step between two views is known, any edge that crosses its epipolar
line will do.
"""

from typing import NamedTuple

import cv2
import numpy as np

from ...arrays import Array, DepthMap, Mask
from ...geometry.rigid import Rigid
from .two_views import TwoViews, nearness_at
from .view import View, best_in_cells, exposure_gain, sampled

_CELL = 6
_MOST_POINTS = 2000
_LEAST_EDGE = 1.5  # the squared gradient along the line
_LEAST_PARALLAX = 1.5  # pixels
# A patch reaches this many pixels each way along the line, and has three rows. The search reaches farther.
_PATCH, _SEARCH = 3, 12
_ROWS = np.array([-1.5, 0, 1.5], np.float32)[:, None, None]
# A match's cost must be under these shares of its patch's contrast, and of the next best match's cost.
_MOST_OF_CONTRAST, _MOST_OF_RIVAL = 0.3, 0.4
# The step's covariance takes the corners' errors as independent, and so is too small by about this factor.
_STEP_OPTIMISM = 10.0
_NOISE = 1.0  # the cost of a perfect match
_LINE_PIXELS = 0.3  # how far an epipolar line may be from where the step puts it


class Edges(NamedTuple):
    """One entry for each edge that the earlier view should show too."""

    pixels: Array
    nearness: Array  # inverse depth. NaN if no place on the line looks like the edge: it may have moved
    deviations: Array  # of `nearness`


def search_edges(view: View, earlier: View, pair: TwoViews, depth: DepthMap, usable: Mask) -> Edges:
    """`depth` is the guess, at the view's size. It and the result are in the units of the refined step."""
    step = pair.refined
    # An outline belongs to the nearer side.
    depth = cv2.erode(depth, np.ones((5, 5), np.uint8))
    pixels, along, squareness = _edges_across_lines(view, step, depth, usable)
    aside, guess = along[:, ::-1] * (1, -1), 1 / depth[pixels[:, 1], pixels[:, 0]]
    turned = [view.rays(pixels + offset) @ step.rotation.T for offset in (0, along, aside)]
    expected, *beside = (earlier.pixels(rays + guess[:, None] * step.translation) for rays in turned)
    along_there, aside_there = (each - expected for each in beside)

    patches = _strips(view, pixels, along, aside, _PATCH)
    strips = _strips(earlier, expected, along_there, aside_there, _PATCH + _SEARCH)
    strips *= np.float32(
        exposure_gain(sampled(view.smooth, *pair.now.T), sampled(earlier.smooth, *pair.earlier.T))
    )
    offsets, cost, rival, variances = _best_matches(_costs(patches, strips))
    found = expected + offsets[:, None] * along_there
    nearness, one_pixel_on = (
        nearness_at(turned[0], earlier.rays(at)[:, :2], step.translation)
        for at in (found, found + along_there)
    )
    variances = variances + _STEP_OPTIMISM * pair.parallax_variances(view.rays(pixels), guess)
    deviations = np.sqrt(variances + _LINE_PIXELS**2 / squareness) * (np.abs(one_pixel_on - nearness) + 1e-9)
    is_alike = (cost < _MOST_OF_CONTRAST * patches.var((0, 1)) + _NOISE) & np.isfinite(variances)
    is_unique = cost + _NOISE < _MOST_OF_RIVAL * (rival + _NOISE)
    kept = earlier.shows(expected) & (~is_alike | (is_unique & earlier.shows(found)))
    return Edges(pixels[kept], np.where(is_alike, nearness, np.nan)[kept], deviations[kept])


def _edges_across_lines(view: View, step: Rigid, depth: DepthMap, usable: Mask) -> tuple[Array, Array, Array]:
    """Their pixels, their lines' directions, and the share of each gradient that lies along its line."""
    camera, centre = view.camera, step.inverse().translation.tolist()
    x, y = camera.rays
    # The parallax of a point at a depth of 1.
    across, down = (x * centre[2] - centre[0]) * camera.fx, (y * centre[2] - centre[1]) * camera.fy
    squared = across * across + (down * down + 1e-12)
    xx, xy, yy = view.texture
    strength = (xx * (across * across) + xy * (2 * across) * down + yy * (down * down)) / squared
    strength *= usable & (squared > (_LEAST_PARALLAX * depth) ** 2)
    pixels = best_in_cells(strength, _CELL, _LEAST_EDGE, _MOST_POINTS)
    columns, rows = pixels.T
    along = np.column_stack([across[0, columns], down[rows, 0]]) / np.sqrt(squared[rows, columns, None])
    return pixels, along, strength[rows, columns] / (xx[rows, columns] + yy[rows, columns])


def _best_matches(costs: Array) -> tuple[Array, Array, Array, Array]:
    """Each one's offset, cost, rival's cost, and variance in pixels, which is Inf at an end of the search."""
    points, inner = np.arange(costs.shape[1]), costs[1:-1]
    best = inner.argmin(0)
    before, least, after = (costs[best + place, points] for place in range(3))
    curvature = np.maximum(before + after - 2 * least, 1e-3)
    fraction = ((before - after) / (2 * curvature)).clip(-1, 1)
    cost = np.maximum(least - curvature * fraction**2 / 2, 0)
    is_rival = (inner <= costs[:-2]) & (inner <= costs[2:])
    is_rival[best, points] = False
    rival = np.where(is_rival, inner, np.float32(np.inf)).min(0)
    variances = np.where(least <= np.minimum(before, after), (cost + _NOISE / 2) / (2 * curvature), np.inf)
    return best + 1 + fraction - _SEARCH, cost, rival, variances


def _strips(view: View, centres: Array, along: Array, aside: Array, reach: int) -> Array:
    """Grey levels, as three rows x the places along the line x points."""
    places = np.arange(-reach, reach + 1, dtype=np.float32)[:, None]
    centres, along, aside = (np.ascontiguousarray(each.T, np.float32) for each in (centres, along, aside))
    columns, rows = (centres[axis] + places * along[axis] + _ROWS * aside[axis] for axis in (0, 1))
    return sampled(view.smooth, columns, rows)


def _costs(patches: Array, strips: Array) -> Array:
    """For each place of the search, the mean squared difference. A difference of brightness counts little."""
    places, size = 2 * _SEARCH + 1, patches.shape[0] * patches.shape[1]
    squares, sums = np.zeros((2, places, patches.shape[2]), np.float32)
    for row, strip in zip(patches, strips, strict=True):
        for start, grey in enumerate(row):
            difference = strip[start : start + places] - grey
            sums += difference
            squares += np.square(difference, out=difference)
    return squares / size - 0.9 * (sums / size) ** 2
