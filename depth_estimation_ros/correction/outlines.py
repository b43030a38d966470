"""Takes back the rim that a network draws around an object, nearer than the object's own face.

Before a much farther background, an object's outermost few pixels can read too near.
A thin leg is nearer than what lies on both its sides too, but it has no face beside it, and so it stays.
"""

from dataclasses import replace

import cv2
import numpy as np

from ..observation import Observation
from .masks import grown, square
from .surfaces import Surfaces

_JUMP = 1.3  # the ratio of depths that makes an outline
_RIM_WIDTH = 4  # pixels
_MOST_NEARER = 1.35  # anything that stands out farther from a face, and is wider than a line, is real
_FAR = np.float32(1e6)


def trim_outlines(surfaces: Surfaces, observation: Observation) -> Surfaces:
    """Sets the pixels along each outline back to the nearest part of the face inside it."""
    depth, floor = surfaces.depth, surfaces.floor
    outline = (cv2.dilate(depth, square(1)) > _JUMP * cv2.erode(depth, square(1))) & ~floor
    rim = grown(outline, _RIM_WIDTH)
    face = cv2.erode(np.where(rim | floor, _FAR, depth), square(_RIM_WIDTH + 2))
    background = cv2.dilate(depth, square(_RIM_WIDTH + 1))
    is_own_face = (face < _MOST_NEARER * depth) & (_JUMP * face < background)
    return replace(surfaces, depth=np.where(rim & is_own_face & ~floor, np.maximum(face, depth), depth))
