"""What navigation needs from depth: points that mark, points that clear, and a scan."""

import math
from functools import cached_property

import cv2
import numpy as np

from ..arrays import Array, Mask, Points
from ..correction.surfaces import Surfaces
from ..settings import Settings
from .scan import Beams, Scan

MAX_POINTS = 10_000
_MIN_NEIGHBOURS = 3
# Too far is the worse error, so an obstacle marks this many deviations nearer than its depth.
_CAUTION, _MAX_CAUTION = 0.6, 0.12


class Obstacles:
    """Points are in the optical frame, since a costmap traces its rays from the frame's origin."""

    def __init__(
        self, surfaces: Surfaces, flying: Mask, unknown: Mask, settings: Settings, max_range: float
    ) -> None:
        assert surfaces.plane
        self._surfaces, self._flying, self._unknown = surfaces, flying, unknown
        camera, depth, plane = surfaces.camera, surfaces.depth, surfaces.plane
        mount, outward, plane_depth = plane.mount, plane.outward, plane.depth
        heights = plane.heights(depth)
        solid = ~(surfaces.floor | flying | unknown)
        below = heights < -settings.cliff_depth
        nearer = 1 if surfaces.spread is None else 1 - np.minimum(_CAUTION * surfaces.spread, _MAX_CAUTION)
        raised = ~surfaces.floor & (heights >= settings.obstacle_min_height)
        # A drop-off marks where the floor should have been.
        self._depth = np.where(below, plane_depth, np.where(raised, depth * nearer, depth))
        self._ranges = self._depth * outward
        self._in_range = self._depth <= max_range
        self._drops = _without_strays(solid & below) & self._in_range
        self._in_band = raised & (heights <= settings.obstacle_max_height) & ~unknown
        self._ground = ~unknown & (
            surfaces.floor | (solid & ~below & (heights < settings.obstacle_min_height))
        )
        self._plane_ranges = plane_depth * outward
        self._beams = Beams(np.arctan2(plane.left, plane.forward), outward * camera.fx, camera.fx)
        self._range_max = min(max_range, float(self._plane_ranges[:, camera.width // 2].max()))
        # Rays that pass above the robot say nothing about its way.
        self._low_rays = (
            mount.height * outward - self._range_max * plane.descent <= settings.obstacle_max_height * outward
        )

    @cached_property
    def marking(self) -> Points:
        pixels = np.flatnonzero(self._hazards(self._in_band & ~self._flying))
        if len(pixels) > MAX_POINTS:
            # The nearest point of each 2x2 block, or larger block, so that thinning loses no thin obstacle.
            pixels = pixels[np.argsort(self._ranges.ravel()[pixels])]
            rows, columns = np.divmod(pixels, self._depth.shape[1])
            block = math.ceil(math.sqrt(1.1 * self._depth.size / MAX_POINTS))
            blocks = rows // block * self._depth.shape[1] + columns // block
            pixels = pixels[np.sort(np.unique(blocks, return_index=True)[1])[:MAX_POINTS]]
        return self._points(pixels)

    @cached_property
    def clearing(self) -> Points:
        edges = self._beams.nearest(self._ranges, self._drops)
        pixels = np.flatnonzero(self._ground & self._in_range & (self._ranges < self._beams.at_pixels(edges)))
        return self._points(pixels[:: len(pixels) // MAX_POINTS + 1])

    @cached_property
    def scan(self) -> Scan:
        beams, unknown = self._beams, self._unknown
        # Flying pixels stay in the scan: real ones lie behind the nearest surface, and a misjudged one may
        # be an obstacle.
        nearest = beams.nearest(self._ranges, self._hazards(self._in_band))
        first_ground = beams.nearest(self._ranges, self._ground)
        reaching = ~unknown & self._low_rays & ((self._ranges >= 0.9 * self._range_max) | ~self._in_range)
        # A masked patch beyond the first floor in sight could hide anything.
        hiding = unknown & (self._plane_ranges < self._range_max)
        hiding &= self._plane_ranges > beams.at_pixels(first_ground)
        clear = np.isfinite(first_ground) & beams.any(reaching) & ~beams.any(hiding)
        return beams.scan(np.where(np.isfinite(nearest) | clear, nearest, np.nan), self._range_max)

    def _hazards(self, raised: Mask) -> Mask:
        return (_without_strays(raised) & self._in_range) | self._drops

    def _points(self, pixels: Array) -> Points:
        rows, columns = np.divmod(pixels, self._depth.shape[1])
        x, y = self._surfaces.camera.rays
        depth = self._depth.ravel()[pixels]
        return np.stack([x[0, columns] * depth, y[rows, 0] * depth, depth], 1)


def _without_strays(mask: Mask) -> Mask:
    """One stray point makes a lethal cell. A leg one pixel wide still has enough neighbours."""
    count = cv2.boxFilter(mask.view(np.uint8), -1, (5, 5), normalize=False, borderType=cv2.BORDER_CONSTANT)
    return mask & (count >= _MIN_NEIGHBOURS)
