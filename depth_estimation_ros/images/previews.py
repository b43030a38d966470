"""Pictures of depth for people."""

import math
from typing import NamedTuple

import cv2
import numpy as np

from ..arrays import DepthMap, Pixels

_LIMITS = (1e-3, 1e4)  # metres
_SAMPLES_A_SIDE = 64
_LEAST_SPREAD = 0.12  # so that the noise on a flat wall is not stretched over every colour
_OUTLIER, _REACH = 2.5, 5.0  # in spreads from the middle


def _palette() -> Pixels:
    """From near to far. It changes fastest in the middle, and never quite stops. The first entry is black."""
    position = np.tanh(np.linspace(_REACH, -_REACH, 256) / 1.6)
    levels = (127.5 + 120 * position).round().astype(np.uint8)
    palette = cv2.applyColorMap(levels[:, None], cv2.COLORMAP_TURBO)[..., ::-1].copy()
    palette[0] = 0
    return palette


_PALETTE = _palette()


class ColourScale(NamedTuple):
    """The middle of a scene's log depth, and the mean distance from it."""

    middle: float
    spread: float

    @classmethod
    def of(cls, depth: DepthMap) -> "ColourScale":
        """Means move only as far as the scene does. Extremes and percentiles jump, which would flicker."""
        sample = depth[
            :: max(1, depth.shape[0] // _SAMPLES_A_SIDE), :: max(1, depth.shape[1] // _SAMPLES_A_SIDE)
        ]
        logs = np.log(sample[np.isfinite(sample)].clip(*_LIMITS))
        if not logs.size:
            return cls(0.0, 1.0)
        for _ in range(3):  # each pass takes weight from a small thing that is very near or far
            middle = float(logs.mean())
            spread = max(float(np.abs(logs - middle).mean()), _LEAST_SPREAD)
            logs = logs.clip(middle - _OUTLIER * spread, middle + _OUTLIER * spread)
        return cls(middle, spread)


def colour_map(depth: DepthMap, scale: ColourScale | None = None) -> Pixels:
    """Red is near and blue is far, on a scale that fits the scene unless one is given. Unknown is black."""
    middle, spread = scale or ColourScale.of(depth)
    near, far = middle - _REACH * spread, middle + _REACH * spread
    gain = 254 / (far - near)
    clipped = depth.clip(math.exp(near), math.exp(far))
    cv2.patchNaNs(clipped, math.exp(near - 1 / gain))  # one level before the nearest, which is black
    levels = cv2.convertScaleAbs(cv2.log(clipped), alpha=gain, beta=1 - gain * near)
    return cv2.applyColorMap(levels, _PALETTE)


def comparison(image: Pixels, depth: DepthMap, truth: DepthMap) -> Pixels:
    """The image, the depth, the truth, and the error: blue is too near, red too far, in full at 50 %."""
    truth = np.where(truth > 0, truth, np.float32(np.nan))
    error = (np.log(depth / truth) / math.log(1.5)).clip(-1, 1)
    faded = 255 * (1 - np.stack([-error, np.abs(error), error], -1).clip(min=0))
    scale = ColourScale.of(truth if np.isfinite(truth).any() else depth)
    panels = (colour_map(depth, scale), colour_map(truth, scale), np.nan_to_num(faded).astype(np.uint8))
    size = (image.shape[1], image.shape[0])
    return np.hstack([image, *(cv2.resize(panel, size, interpolation=cv2.INTER_NEAREST) for panel in panels)])
