"""Pictures of depth for people."""

import math

import cv2
import numpy as np

from .arrays import DepthMap, Pixels

PREVIEW_RANGE = (0.2, 10.0)
_PALETTE = cv2.applyColorMap(np.arange(256, dtype=np.uint8)[::-1, None].copy(), cv2.COLORMAP_TURBO)[
    ..., ::-1
].copy()
_PALETTE[0] = 0


def colour_map(depth: DepthMap) -> Pixels:
    """Red is near and blue is far, on a fixed logarithmic scale. Unknown is black."""
    near, far = PREVIEW_RANGE
    gain = 254 / math.log(far / near)
    levels = np.log(depth.clip(near, far)) * np.float32(gain) + np.float32(1 - gain * math.log(near))
    cv2.patchNaNs(levels, 0)
    return cv2.applyColorMap(cv2.convertScaleAbs(levels), _PALETTE)
