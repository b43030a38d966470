"""Measures depth from one pair of views."""

from typing import NamedTuple

import numpy as np

from ...arrays import Mask
from ..stereo.epipolar import search_edges
from ..stereo.tracking import find_corners, search_scale, track
from ..stereo.two_views import Tolerance, TwoViews, relate
from ..stereo.view import View
from ..surfaces import Surfaces
from .landmarks import MOST_DEVIATION, Landmarks

_FLOOR_TOLERANCE = 0.08  # the mount tells the floor's depth
_CARRYING_CORNERS = 60
# A point with under this share of its expected parallax moves with the camera, or is a reflection.
_LEAST_PARALLAX_SHARE = 0.4


class Measurement(NamedTuple):
    """Depths are in the units of the pair's refined step."""

    earlier: View
    pair: TwoViews
    corners: Landmarks
    edges: Landmarks


def measure(
    view: View, earlier: View, guess: Surfaces, usable: Mask, is_near_enough: bool, tolerance: Tolerance
) -> Measurement | None:
    """None if too few corners can be tracked. Unless `guess` is near enough, its scale is searched for."""
    depth, usable, step = view.enlarged(guess.depth), view.enlarged(usable), view.odometry_to(earlier)
    if not is_near_enough:
        depth = depth * np.float32(search_scale(view, earlier, depth, step))
    tracks = track(view, earlier, find_corners(view, usable), depth, step)
    on_floor = view.enlarged(guess.floor)[tuple(tracks.now.astype(int).T[::-1])]
    pair = relate(
        view, earlier, tracks, tolerance._replace(depth=np.where(on_floor, _FLOOR_TOLERANCE, tolerance.depth))
    )
    if pair is None:
        return None
    edges = search_edges(view, earlier, pair, depth, usable)
    expected = 1 / depth[edges.pixels[:, 1], edges.pixels[:, 0]]
    is_still = edges.nearness > _LEAST_PARALLAX_SHARE * expected
    nearness = np.where(is_still, edges.nearness, expected)
    deviations = edges.deviations / np.maximum(nearness, expected)
    landmarks = Landmarks(
        edges.pixels.astype(float), 1 / nearness, np.where(is_still, deviations**2, np.inf), 0 * expected
    )
    is_telling = np.isnan(edges.nearness) | (
        deviations < np.where(is_still, MOST_DEVIATION, 2 * MOST_DEVIATION)
    )

    expected = depth[pair.now[:, 1].astype(int), pair.now[:, 0].astype(int)]
    sound = np.flatnonzero(_LEAST_PARALLAX_SHARE * pair.depth < expected)
    sound = sound[:: len(sound) // _CARRYING_CORNERS + 1]
    return Measurement(
        earlier,
        pair,
        Landmarks(pair.now, pair.depth, 0 * expected, 0 * expected).where(sound),
        landmarks.where(is_telling),
    )
