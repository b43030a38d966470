"""Depth edges: enlarging a map without bridging them, and finding the flying pixels that hang across them.

Both work on inverse depth, which is linear in the pixel position on any plane.
"""

import cv2
import numpy as np

from ..arrays import Array, DepthMap, Mask

_JUMP_RATIO = 1.06
_FLYING_STEP = 0.035
_REACH = 3


class Upsampler:
    """Interpolates within surfaces. Across a jump, each pixel takes the depth of one side."""

    def __init__(self, coarse_size: tuple[int, int], size: tuple[int, int]) -> None:
        self._size = size
        # A cell is the square between four coarse samples; the outer cells reach past the border.
        columns, rows = (
            np.floor((np.arange(fine) + 0.5) * coarse / fine + 0.5).astype(np.int32)
            for coarse, fine in zip(coarse_size, size, strict=True)
        )
        self._cell_of_pixel = (rows[:, None] * (coarse_size[0] + 1) + columns).ravel()
        self._widths = np.bincount(columns, minlength=coarse_size[0] + 1)
        self._heights = np.bincount(rows, minlength=coarse_size[1] + 1)

    def smooth(self, values: Array) -> Array:
        return cv2.resize(values, self._size, interpolation=cv2.INTER_LINEAR)

    def mask(self, mask: Mask) -> Mask:
        return self.smooth(mask.view(np.uint8) * np.uint8(255)) > 127

    def depth(self, depth: DepthMap, flat: Mask) -> DepthMap:
        """`flat` marks pixels known to lie on one plane, however steeply it recedes."""
        inverse = 1 / depth
        far, near = _cell_extremes(inverse)
        jumps = (near > _JUMP_RATIO * far) & (_cell_extremes(flat.view(np.uint8))[0] == 0)
        enlarged = self.smooth(inverse)
        pixels = np.flatnonzero(jumps.repeat(self._widths, 1).repeat(self._heights, 0))
        cells = self._cell_of_pixel[pixels]
        far, near, values = far.ravel()[cells], near.ravel()[cells], enlarged.ravel()
        values[pixels] = np.where(2 * values[pixels] >= far + near, near, far)
        return np.reciprocal(enlarged, out=enlarged)


def _cell_extremes(values: Array) -> tuple[Array, Array]:
    padded = cv2.copyMakeBorder(values, 0, 1, 0, 1, cv2.BORDER_REPLICATE)
    square = np.ones((2, 2), np.uint8)
    return cv2.erode(padded, square), cv2.dilate(padded, square)


def find_flying_pixels(depth: DepthMap) -> Mask:
    """Pixels that hang between a nearer and a farther surface.

    A thin obstacle is nearer than both its neighbours, so its crest is never among them. Nor is a plane seen
    at a grazing angle, whose slope carries on.
    """
    inverse = 1 / depth
    (flying_down, crest_down), (flying_across, crest_across) = (
        _along_rows(inverse),
        _along_rows(inverse.T.copy()),
    )
    return (flying_down | flying_across.T) & ~(crest_down | crest_across.T)


def _along_rows(inverse: Array) -> tuple[Mask, Mask]:
    rows = len(inverse)
    steps = np.diff(cv2.copyMakeBorder(inverse, _REACH, _REACH, 0, 0, cv2.BORDER_REPLICATE), axis=0)
    far_before, before, after, far_after = (
        steps[start : start + rows] for start in (0, _REACH - 1, _REACH, 2 * _REACH - 1)
    )
    least = _FLYING_STEP * inverse
    approaching = np.minimum(before, after) > np.maximum(least, 1.3 * far_after)
    receding = np.maximum(before, after) < np.minimum(-least, 1.3 * far_before)
    return approaching | receding, (before > least) & (after < -least)
