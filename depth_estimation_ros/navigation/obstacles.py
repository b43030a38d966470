"""What navigation needs from depth: points that mark, points that clear, and a scan."""

import copy
import math
from functools import cached_property

import cv2
import numpy as np

from ..arrays import Array, DepthMap, Mask, Points
from ..correction.guard import hazard_masks
from ..correction.surfaces import Surfaces
from ..geometry.floor_plane import FloorPlane
from ..settings import Settings
from .evidence import Doubts, Evidence
from .memory import SPACING, View
from .scan import Scan, beams_of

MAX_POINTS = 10_000
_MIN_NEIGHBOURS = 3
# Too far is the worse error, so an obstacle marks this many deviations nearer than its depth, up to a limit.
_CAUTION, _MAX_CAUTION = 0.8, 0.15
# The range at which an object stands on the floor is surer the nearer it is. So caution takes a mark nearer
# than that by only this share for each metre of it, and never to less than the second share.
_FOOT_CAUTION_PER_METRE, _LEAST_SHARE_OF_FOOT_RANGE = 0.08, 0.83
# Memory takes less. Caution moves a mark along its ray, which is the wrong way once the robot has moved on.
_MAX_REMEMBERED_CAUTION = 0.03
# What is nearer than this share overhangs its foot, or is another thing, and keeps its caution.
_OVERHANG = 0.81
_LEAST_SHARE_OF_MIN_HEIGHT, _SURELY_NO_FLOOR = 2 / 3, 0.2
# A beam's nearest floor shows if it is seen within this factor of where it enters the picture.
_NEAREST_FLOOR = 1.1


class Obstacles:
    """Points are in the optical frame, since a costmap traces its rays from the frame's origin."""

    def __init__(
        self, surfaces: Surfaces, flying: Mask, doubts: Doubts, settings: Settings, max_range: float
    ) -> None:
        assert surfaces.plane
        plane, depth, floor = surfaces.plane, surfaces.depth, surfaces.floor
        self._surfaces, self._plane, self._flying = surfaces, plane, flying
        self._remembered: Points | None = None
        self._beams = beams = beams_of(plane)
        self._range_max = min(max_range, beams.floor_ends_ahead)
        floor_in_range = plane.depth <= max_range
        self._evidence = Evidence(beams, doubts, max_range, floor_in_range)

        heights, visible = plane.heights(depth), ~doubts.masked
        raised, sunken = hazard_masks(heights, settings)
        self._visible, self._ground = visible, floor & visible
        self._nearest_floor = beams.nearest(beams.floor_ranges, self._ground & floor_in_range)
        self._shows_floor = np.isfinite(self._nearest_floor)
        # Where the mount puts floor and a beam shows none, whatever is there is no farther than that floor.
        blocked = visible & floor_in_range & ~sunken & (heights < settings.obstacle_min_height)
        blocked &= ~beams.at_pixels(self._shows_floor)
        cautious = _cautious_depth(surfaces, plane)
        raised |= _may_be_tall_enough(surfaces, heights, plane.heights(cautious), settings)
        self._raised = (raised & visible & ~floor) | blocked
        # A drop-off marks where the floor should have been.
        self._depth = np.where(self._raised, cautious, depth)
        np.minimum(self._depth, plane.depth, out=self._depth, where=sunken | blocked)
        self._ranges = self._depth * plane.outward
        self._in_range = self._depth <= max_range
        self._drops = _without_strays(sunken & visible & ~floor & ~flying) & self._in_range
        # Rays that pass above the robot say nothing about its way.
        headroom = settings.obstacle_max_height - plane.mount.height
        self._low_rays = visible & (-self._range_max * plane.descent <= headroom * plane.outward)

    def with_remembered(self, points: Points | None) -> "Obstacles":
        """These and what has left the picture. Call it before any output is read."""
        both = copy.copy(self)
        both._remembered = points
        return both

    @property
    def view(self) -> View:
        beams, evidence = self._beams, self._evidence
        trusted = self._visible & (self._ranges < beams.at_pixels(evidence.clearing_limit))
        grounded = beams.at_pixels(self._nearest_floor < _NEAREST_FLOOR * evidence.floor_begins)
        least = np.minimum((1 - _MAX_REMEMBERED_CAUTION) * self._surfaces.depth, self._plane.depth)
        depth, floor_begins = np.maximum(self._depth, least), beams.at_pixels(evidence.floor_begins)
        return View(self._plane, depth, self._marks, trusted, grounded, floor_begins)

    @cached_property
    def marking(self) -> Points:
        remembered = np.zeros((0, 3), np.float32) if self._remembered is None else self._remembered
        pixels, limit = np.flatnonzero(self._marks), MAX_POINTS - len(remembered)
        if len(pixels) > limit:
            # The nearest point of each 2x2 block, or larger block, so that thinning loses no thin obstacle.
            pixels = pixels[np.argsort(self._ranges.ravel()[pixels])]
            rows, columns = np.divmod(pixels, self._depth.shape[1])
            block = math.ceil(math.sqrt(1.1 * self._depth.size / limit))
            blocks = rows // block * self._depth.shape[1] + columns // block
            pixels = pixels[np.sort(np.unique(blocks, return_index=True)[1])[:limit]]
        return np.concatenate([self._points(pixels), remembered])

    @cached_property
    def clearing(self) -> Points:
        limits = np.minimum(self._beams.nearest(self._ranges, self._drops), self._evidence.clearing_limit)
        pixels = np.flatnonzero(
            self._ground & self._in_range & (self._ranges < self._beams.at_pixels(limits))
        )
        return self._points(pixels[:: len(pixels) // MAX_POINTS + 1])

    @cached_property
    def scan(self) -> Scan:
        scan = self._beams.scan(self._seen_ranges, self._range_max)
        if self._remembered is None:
            return scan
        on_floor = self._remembered @ self._plane.mount.floor_from_optical[:2].T
        return scan.with_points(on_floor, SPACING, self._evidence.reading_limit)

    @cached_property
    def why_blind(self) -> str:
        """Why this frame knows too little to drive by. Empty if it knows enough."""
        return self._evidence.why_blind(self._seen_ranges, self._shows_floor)

    @cached_property
    def _seen_ranges(self) -> Array:
        beams = self._beams
        # Flying pixels stay in the scan: real ones lie behind the nearest surface, and a misjudged one may
        # be an obstacle.
        nearest = beams.nearest(self._ranges, self._hazards(self._raised))
        reaching = self._low_rays & ((self._ranges >= 0.9 * self._range_max) | ~self._in_range)
        is_known = np.isfinite(nearest) | (self._shows_floor & beams.any(reaching))
        is_known &= np.minimum(nearest, self._range_max) <= self._evidence.reading_limit
        return np.where(is_known, nearest, np.nan)

    @cached_property
    def _marks(self) -> Mask:
        return self._hazards(self._raised & ~self._flying)

    def _hazards(self, raised: Mask) -> Mask:
        return (_without_strays(raised) & self._in_range) | self._drops

    def _points(self, pixels: Array) -> Points:
        rows, columns = np.divmod(pixels, self._depth.shape[1])
        x, y = self._surfaces.camera.rays
        depth = self._depth.ravel()[pixels]
        return np.stack([x[0, columns] * depth, y[rows, 0] * depth, depth], 1)


def _cautious_depth(surfaces: Surfaces, plane: FloorPlane) -> DepthMap:
    depth = surfaces.depth
    if surfaces.spread is None:
        return depth
    nearer = depth * (1 - np.minimum(_CAUTION * surfaces.spread, _MAX_CAUTION))
    if surfaces.foot_ranges is None:
        return nearer
    foot_depth = surfaces.foot_ranges / np.maximum(plane.outward, 1e-6)
    share = np.maximum(1 - _FOOT_CAUTION_PER_METRE * surfaces.foot_ranges, _LEAST_SHARE_OF_FOOT_RANGE)
    least = np.minimum(depth, share * foot_depth)
    return np.where(depth > _OVERHANG * foot_depth, np.maximum(nearer, least), nearer)


def _may_be_tall_enough(surfaces: Surfaces, heights: Array, of_marks: Array, settings: Settings) -> Mask:
    """A ball that is just tall enough passes the limit only at its top, which a network rounds off."""
    if surfaces.floor_probability is None:
        return np.zeros(heights.shape, bool)
    least = settings.obstacle_min_height
    is_nearly = (heights > _LEAST_SHARE_OF_MIN_HEIGHT * least) & (heights < least)
    return is_nearly & (of_marks >= least) & (surfaces.floor_probability < _SURELY_NO_FLOOR)


def _without_strays(mask: Mask) -> Mask:
    """One stray point makes a lethal cell. A leg one pixel wide still has enough neighbours."""
    count = cv2.boxFilter(mask.view(np.uint8), -1, (5, 5), normalize=False, borderType=cv2.BORDER_CONSTANT)
    return mask & (count >= _MIN_NEIGHBOURS)
