"""Scales depth by the floor that the network marks, and puts that floor on the mount's plane."""

from dataclasses import replace

import numpy as np

from ..observation import Observation
from .surfaces import Surfaces

MIN_FLOOR_SHARE = 0.02
_SURE = 0.9
_LIKELY = 0.6
# Nearer the horizon than this, a degree of error in the mount moves the plane by a quarter of its distance.
FIRM_DESCENT = 0.07
_MAX_SNAP = 0.25
# A network that is told the mount gets its floor within 7 %. A surface farther off than this is not floor.
_MAX_SCALE = 1.12


def fit_floor(surfaces: Surfaces, observation: Observation) -> Surfaces:
    plane, probability = surfaces.plane, surfaces.floor_probability
    if plane is None or probability is None:
        return surfaces
    ratios = plane.depth_ratios(surfaces.depth)
    sure = ratios[(probability > _SURE) & (plane.descent > FIRM_DESCENT)]
    scale = np.float32(1 / np.median(sure[::5]) if sure.size > MIN_FLOOR_SHARE * ratios.size else 1)
    if not 1 / _MAX_SCALE < scale < _MAX_SCALE:
        scale = np.float32(1)
    depth, ratios = surfaces.depth * scale, ratios * scale
    floor = (probability > _LIKELY) & (np.abs(ratios - 1) < _MAX_SNAP)
    return replace(surfaces, depth=np.divide(depth, ratios, out=depth, where=floor), floor=floor)
