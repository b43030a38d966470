"""The one rule for every correction: it may not erase an obstacle or a drop-off."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from ..arrays import Array, Mask
from ..observation import Observation
from ..settings import Settings
from .surfaces import Correction, Surfaces

# A pixel that the network is sure is floor may be this many deviations past a hazard's height, and be none.
_FLOOR_DEVIATIONS = 0.6


def apply_corrections(
    corrections: Iterable[Correction], surfaces: Surfaces, observation: Observation, settings: Settings
) -> Surfaces:
    for correction in corrections:
        corrected = correction(surfaces, observation)
        surfaces = surfaces if corrected is surfaces else keep_hazards(surfaces, corrected, settings)
    return surfaces


def keep_hazards(before: Surfaces, after: Surfaces, settings: Settings) -> Surfaces:
    """`after`, except that a pixel which would stop being a hazard keeps the depth that it had."""
    plane = before.plane
    if plane is None or not before.is_scaled:
        return after
    heights = plane.heights(before.depth)
    raised, sunken = hazard_masks(heights, settings)
    still_raised, still_sunken = hazard_masks(plane.heights(after.depth), settings)
    erased = np.flatnonzero(
        (raised & (after.floor | ~still_raised)) | (sunken & (after.floor | ~still_sunken))
    )
    erased = erased[~_may_be_floor(before, erased, heights.ravel()[erased], settings)]
    if not len(erased):
        return after
    depth, floor = after.depth.copy(), after.floor.copy()
    depth.ravel()[erased], floor.ravel()[erased] = before.depth.ravel()[erased], False
    return replace(after, depth=depth, floor=floor)


def hazard_masks(heights: Array, settings: Settings) -> tuple[Mask, Mask]:
    """Which heights above the floor are an obstacle's, and which a drop-off's."""
    raised = (heights >= settings.obstacle_min_height) & (heights <= settings.obstacle_max_height)
    return raised, heights < -settings.cliff_depth


def _may_be_floor(surfaces: Surfaces, pixels: Array, heights: Array, settings: Settings) -> Mask:
    """Pixels that look like floor, and that only the depth's own error may have taken off it."""
    if surfaces.plane is None or surfaces.spread is None or surfaces.floor_probability is None:
        return np.zeros(len(pixels), bool)
    excess = np.maximum(heights - settings.obstacle_min_height, -settings.cliff_depth - heights)
    error = surfaces.spread.ravel()[pixels] * (surfaces.plane.mount.height - heights)
    confidence = (2 * surfaces.floor_probability.ravel()[pixels] - 1).clip(min=0)
    return excess < _FLOOR_DEVIATIONS * confidence * error
