"""Growing and thinning masks, by squares."""

import cv2
import numpy as np

from ..arrays import Array, Mask


def square(radius: int) -> Array:
    return np.ones((2 * radius + 1, 2 * radius + 1), np.uint8)


def grown(mask: Mask, radius: int) -> Mask:
    return cv2.dilate(mask.view(np.uint8), square(radius)).view(bool)


def wide_parts(mask: Mask, radius: int) -> Mask:
    """The parts that a square of this radius fits in."""
    return cv2.morphologyEx(mask.view(np.uint8), cv2.MORPH_OPEN, square(radius)).view(bool)
