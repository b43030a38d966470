"""Pictures of depth for people."""

import math

import cv2
import numpy as np

from ..arrays import DepthMap, Pixels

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


def comparison(image: Pixels, depth: DepthMap, truth: DepthMap) -> Pixels:
    """The image, the depth, the truth, and the error: blue is too near, red too far, in full at 50 %."""
    truth = np.where(truth > 0, truth, np.float32(np.nan))
    error = (np.log(depth / truth) / math.log(1.5)).clip(-1, 1)
    faded = 255 * (1 - np.stack([-error, np.abs(error), error], -1).clip(min=0))
    panels = (colour_map(depth), colour_map(truth), np.nan_to_num(faded).astype(np.uint8))
    size = (image.shape[1], image.shape[0])
    return np.hstack([image, *(cv2.resize(panel, size, interpolation=cv2.INTER_NEAREST) for panel in panels)])
