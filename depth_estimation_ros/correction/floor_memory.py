"""Keeps floor that was seen from afar from turning into an obstacle when the robot comes close.

Once its near edge is below the picture, a plain rug looks like the top of a mattress. The network then hedges
between the two, but earlier pictures showed which it is. This is the one step that may erase an obstacle.

It never erases a drop-off. From afar the network often takes a lower floor for the robot's own, and the two
can have the same colour.
"""

import math
from dataclasses import replace

import cv2
import numpy as np

from ..arrays import Array, Mask, Points
from ..geometry.projection import points_in_view
from ..images.resizing import shrink
from ..observation import Observation
from ..settings import Settings
from .floor_grid import in_reach
from .floor_map import FloorMap
from .masks import grown, square, wide_parts
from .motion.correction import PERIOD_S
from .surfaces import Surfaces

_SURE_FLOOR = 0.7
# A plain surface ends where colours differ by this many levels within a pixel of each other.
_EDGE = 13
# Colours are the same if they differ by less than this many levels, plus this share of their brightness.
_SAME_LEVELS, _SAME_SHARE = 5.0, 0.05
# A surface is floor if this share of it is remembered so, and the network gives the rest this much chance.
_REMEMBERED_SHARE, _LEAST_PROBABILITY = 0.4, 0.02
# Its false obstacle must fill this share of the picture. A smaller one may be a thing of the floor's colour.
_LEAST_PICTURE_SHARE = 0.01
# Radii in pixels. A thin part may be a leg, so it goes only if the network finds floor this likely there.
_WIDE, _THIN, _LIKELY_WHEN_THIN = 4, 3, 0.3
_OUTLINE, _OTHER_SURFACE_PIXELS = 3, 20
# Nothing goes where this many true points stand above the floor, within this radius.
_TRUE_POINTS, _TRUE_POINTS_RADIUS = 3, 3


class FloorMemory:
    def __init__(self) -> None:
        self._map = FloorMap()
        self._added_at = -math.inf

    def learn(
        self, surfaces: Surfaces, observation: Observation, color: Array, odometer_metres: float
    ) -> None:
        """Give it the surfaces from before `recall`, so that no memory supports itself."""
        plane, probability = surfaces.plane, surfaces.floor_probability
        pose, stamp = observation.pose, observation.stamp
        if plane is None or probability is None or pose is None or stamp is None:
            return
        if (seconds := stamp - self._added_at) >= PERIOD_S:
            floor = surfaces.floor & (probability > _SURE_FLOOR) & in_reach(plane)
            self._map.add(plane, pose, _picture(color, surfaces), floor, seconds, odometer_metres)
            self._added_at = stamp

    def recall(
        self, surfaces: Surfaces, observation: Observation, color: Array, settings: Settings
    ) -> Surfaces:
        plane, probability = surfaces.plane, surfaces.floor_probability
        if plane is None or probability is None or observation.pose is None:
            return surfaces
        heights, is_near = plane.heights(surfaces.depth), in_reach(plane)
        # What motion has measured above the floor has no probability left.
        doubtful = is_near & ~surfaces.floor & (heights > 0) & (probability > 0)
        marks = doubtful & (heights >= settings.obstacle_min_height)
        least_pixels = _LEAST_PICTURE_SHARE * marks.size
        if probability[marks].sum() <= _LEAST_PROBABILITY * least_pixels:
            return surfaces
        remembered, is_known = self._map.seen_from(plane, observation.pose)
        if not (marks & is_known).any():
            return surfaces

        picture = _picture(color, surfaces)
        steps = _brightest(cv2.morphologyEx(picture, cv2.MORPH_GRADIENT, square(1)))
        is_plain = (doubtful | (is_near & surfaces.floor)) & (steps < _EDGE)
        count, labels = cv2.connectedComponents(is_plain.view(np.uint8), connectivity=4)

        def totals(pixels: Mask, values: Array | None = None) -> Array:
            return np.bincount(labels[pixels], None if values is None else values[pixels], count)

        sizes, marked = totals(is_plain), totals(marks & is_plain)
        is_floor = (marked > least_pixels) & (totals(marks, probability) > _LEAST_PROBABILITY * marked)
        if not is_floor.any():
            return surfaces
        is_alike = is_plain & _same_colour(picture, remembered, is_known)
        is_floor &= totals(wide_parts(is_alike, _WIDE)) > _REMEMBERED_SHARE * sizes

        floor = wide_parts(is_floor[labels], _WIDE) & doubtful
        other_surfaces = (~is_floor & (sizes > _OTHER_SURFACE_PIXELS))[labels]
        with_outline = grown(wide_parts(floor, _THIN), _OUTLINE) & doubtful & ~other_surfaces
        floor = (floor & (probability > _LIKELY_WHEN_THIN)) | with_outline
        floor &= ~_near_true_obstacles(surfaces, observation, settings)
        if not floor.any():
            return surfaces
        return replace(
            surfaces, depth=np.where(floor, plane.depth, surfaces.depth), floor=surfaces.floor | floor
        )


def _picture(color: Array, surfaces: Surfaces) -> Array:
    return shrink(color, surfaces.camera.size).astype(np.float32)


def _brightest(picture: Array) -> Array:
    """Each pixel's greatest channel. numpy is many times slower along so short an axis."""
    red, green, blue = cv2.split(picture)
    return cv2.max(cv2.max(red, green), blue)


def _same_colour(picture: Array, remembered: Array, is_known: Mask) -> Mask:
    differences = np.abs(cv2.blur((picture - remembered) * is_known[..., None], (5, 5)))
    return is_known & (_brightest(differences) < _SAME_LEVELS + _SAME_SHARE * _brightest(picture))


def _near_true_obstacles(surfaces: Surfaces, observation: Observation, settings: Settings) -> Mask:
    """By motion's points and by the anchors."""
    assert surfaces.plane
    camera, mount = surfaces.camera, surfaces.plane.mount
    sources = (surfaces.motion_fit and surfaces.motion_fit.raised_points, observation.anchors)
    points: Points = np.concatenate([np.zeros((0, 3)), *(each for each in sources if each is not None)])
    points = points[np.isfinite(points).all(1)]
    is_raised = mount.height - points @ mount.down >= settings.obstacle_min_height
    counts = np.zeros_like(surfaces.depth)
    np.add.at(counts, points_in_view(points[is_raised], camera, 0)[:2], 1)
    around = cv2.boxFilter(counts, -1, square(_TRUE_POINTS_RADIUS).shape, normalize=False)
    return grown(around >= _TRUE_POINTS, 2)
