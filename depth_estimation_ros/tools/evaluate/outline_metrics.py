"""How well a depth map draws the outlines of things. Neither measure depends on the map's scale."""

import cv2
import numpy as np

from ...arrays import Array, DepthMap, Mask

_WIDTH = 320  # the pixel counts below hold at this width
_JUMP, _TOLERANCE = 1.25, 2
_RIM, _FACE_REACH, _OVERSHOOT = 3, 8, 0.9
_LEAST_PIXELS = 100
_FAR = np.float32(1e6)


def outline_figures(depth: DepthMap, truth: DepthMap, valid: Mask) -> dict[str, float]:
    """Empty if the truth has next to no outlines."""
    size = (_WIDTH, round(_WIDTH * len(truth) / truth.shape[1]) or 1)
    depth, truth = (
        cv2.resize(each, size, interpolation=cv2.INTER_NEAREST_EXACT) for each in (depth, truth * valid)
    )
    valid = truth > 0
    true, drawn = _outlines(truth, valid), _outlines(depth, valid)
    if np.count_nonzero(true) < _LEAST_PIXELS:
        return {}
    recall = _grown(drawn, _TOLERANCE)[true].mean()
    precision = _grown(true, _TOLERANCE)[drawn].mean() if drawn.any() else 0.0
    rim = _grown(true, _RIM) & valid
    # A rim is blamed only for what it adds to the error of the surfaces around it.
    least_ratio = _least(depth / truth.clip(min=1e-3), valid & ~rim, _FACE_REACH)
    overshoots = depth < _OVERSHOOT * least_ratio * _least(truth, valid, _RIM)
    judged = rim & (least_ratio < _FAR)
    return {
        "outline_f1": float(2 * precision * recall / max(precision + recall, 1e-9)),
        "outline_overshoot": float(overshoots[judged].mean()) if judged.any() else 0.0,
    }


def _outlines(depth: DepthMap, valid: Mask) -> Mask:
    """The pixels that have a much farther one close by."""
    return valid & (cv2.dilate(depth * valid, _square(2)) > _JUMP * depth)


def _least(values: Array, chosen: Mask, radius: int) -> Array:
    return cv2.erode(np.where(chosen, values, _FAR), _square(radius))


def _grown(mask: Mask, radius: int) -> Mask:
    return cv2.dilate(mask.view(np.uint8), _square(radius)).view(bool)


def _square(radius: int) -> Array:
    return np.ones((2 * radius + 1, 2 * radius + 1), np.uint8)
