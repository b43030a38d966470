"""Judges whether light, blur or a lack of detail keeps a picture from showing what is there.

A network answers for such a picture too, and reads many of its obstacles as far away.
"""

from dataclasses import dataclass

import cv2
import numpy as np

from ..arrays import Array, Mask, Pixels
from .resizing import shrink
from .visibility import Visibility

_LONG_SIDE = 160
_RIM = 4  # pixels of the small picture; a rectified or registered image often has a blank rim
# Grey levels, out of 255.
_WHITE, _DARK = 248, 26
_BRIGHT_QUANTILE = 0.85
# Windows, lamps and glare clip parts of any picture. Beyond these shares, the exposure is at fault.
_PARTLY_WHITE, _MOSTLY_WHITE = 0.33, 0.5
_LEAST_SIGNAL_TO_NOISE = 35
# A wall just before the lens has next to no edges, and a network may paint a floor on it.
_DETAIL_QUANTILE, _LEAST_DETAIL, _LEAST_DETAIL_OF_BRIGHTNESS = 0.99, 19, 0.22
# Across a sharp edge, one pixel holds a good part of the change that six do. In a blur it holds a sixth.
_EDGE_SPAN, _LEAST_SHARPNESS = 6, 0.23
_STRONG_EDGE_QUANTILE, _LEAST_EDGE = 0.999, 20
_DIRECTIONS = ((0, 1), (1, 0), (1, 1), (1, -1))

_OVEREXPOSED = "The image is overexposed. Lower the camera's exposure or gain, or shade it from the light."
_TOO_DARK = "The image is too dark or noisy. Add light, or raise the camera's exposure."
_FEATURELESS = "The image shows almost no detail. The camera may be close to a wall, or in fog or glare."
_BLURRED = "The image is blurred. Add light and shorten the exposure, turn more slowly, or focus the lens."


@dataclass(frozen=True, eq=False)
class Legibility:
    problem: str = ""  # for the user; empty if the picture is good
    illegible: Mask | None = None  # the pixels that show nothing, at the size that was asked for


def judge_legibility(color: Pixels, visibility: Visibility, size: tuple[int, int]) -> Legibility:
    full = cv2.cvtColor(color, cv2.COLOR_RGB2GRAY)
    scale = min(1.0, _LONG_SIDE / max(full.shape))
    small_size = (round(full.shape[1] * scale), round(full.shape[0] * scale))
    grey = shrink(full, small_size)
    judged = np.zeros(grey.shape, np.uint8)
    judged[_RIM:-_RIM, _RIM:-_RIM] = ~visibility.unknown_at(small_size)[_RIM:-_RIM, _RIM:-_RIM]
    shares = _cumulative_shares(grey, judged)
    white, everywhere = 1 - shares[_WHITE - 1], np.ones(size[::-1], bool)
    if white > _MOSTLY_WHITE:
        return Legibility(_OVEREXPOSED, everywhere)
    brightness = float(np.searchsorted(shares, _BRIGHT_QUANTILE))
    if brightness < max(_DARK, _LEAST_SIGNAL_TO_NOISE * scale * _noise(full)):
        return Legibility(_TOO_DARK, everywhere)
    least_detail = min(_LEAST_DETAIL, _LEAST_DETAIL_OF_BRIGHTNESS * brightness)
    # A floor and a wall may differ in colour alone. Grey is tried first, since it is quicker.
    if _detail(grey, judged) < least_detail and _detail(shrink(color, small_size), judged) < least_detail:
        return Legibility(_FEATURELESS, everywhere)
    if _sharpness(grey, judged) < _LEAST_SHARPNESS:
        return Legibility(_BLURRED, everywhere)
    if white > _PARTLY_WHITE:
        clipped = (grey >= _WHITE).view(np.uint8) & judged
        patches = cv2.morphologyEx(clipped, cv2.MORPH_OPEN, np.ones((5, 5), np.uint8))
        return Legibility(_OVEREXPOSED, cv2.resize(patches, size, interpolation=cv2.INTER_NEAREST).view(bool))
    return Legibility()


def _cumulative_shares(values: Array, chosen: Array) -> Array:
    """For each level from 0 to 255, the share of the chosen pixels that are at most that."""
    counts = cv2.calcHist([values], [0], chosen, [256], [0, 256]).ravel().cumsum()
    return counts / max(counts[-1], 1)


def _noise(grey: Array) -> float:
    """The sensor's noise as one deviation, from the smoother stretches of rows, so that texture is none."""
    rows = grey[len(grey) // 24 :: max(1, len(grey) // 12)].astype(np.float32)
    curvature = np.abs(np.diff(rows, 2, axis=1))
    stretches = np.sort(curvature[:, : curvature.shape[1] // 4 * 4].reshape(4 * len(rows), -1))
    # The smaller half of each stretch leaves its edges out. For noise, that half's mean is 0.8 deviations.
    levels = stretches[:, : stretches.shape[1] // 2 + 1].mean(1) / 0.8
    return float(np.sort(levels)[len(levels) // 4])


def _detail(picture: Array, judged: Array) -> float:
    """The contrast of the picture's stronger edges, in the channel that shows each best."""
    contrast = cv2.morphologyEx(cv2.blur(picture, (2, 2)), cv2.MORPH_GRADIENT, np.ones((3, 3), np.uint8))
    contrast = np.atleast_3d(contrast).max(2)
    return float(np.searchsorted(_cumulative_shares(contrast, judged), _DETAIL_QUANTILE))


def _sharpness(grey: Array, judged: Array) -> float:
    """Of the strongest edges, in the worst direction, since motion blurs only along its own."""
    span = _EDGE_SPAN
    if min(grey.shape) <= 2 * span:
        return 1.0
    inner = cv2.erode(judged, np.ones((2 * span + 1, 2 * span + 1), np.uint8))[span:-span, span:-span]

    def strong_change(down: int, across: int) -> float:
        rows, columns = inner.shape
        shifted = grey[span + down : span + down + rows, span + across : span + across + columns]
        shares = _cumulative_shares(cv2.absdiff(grey[span:-span, span:-span], shifted), inner)
        return float(np.interp(_STRONG_EDGE_QUANTILE, shares, np.arange(0.5, 256)))

    ratios = [
        strong_change(down, across) / wide
        for down, across in _DIRECTIONS
        if (wide := strong_change(span * down, span * across)) >= _LEAST_EDGE
    ]
    return min(ratios, default=1.0)
