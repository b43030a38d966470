"""How a depth map compares with a sensor's."""

import numpy as np

from ...arrays import Array, DepthMap, Mask
from ...recordings.datasets.frames import nyu_sensor_area

MAX_DEPTH = 10.0
RANGE_BANDS = ((0.0, 0.5), (0.5, 1.0), (1.0, 2.0), (2.0, 3.0), (3.0, 5.0), (5.0, 10.0))
_MIN_BAND_PIXELS = 200


def scored_depth(depth: DepthMap) -> DepthMap:
    """A pixel without depth counts as the farthest."""
    return np.where(depth <= MAX_DEPTH, depth, np.float32(MAX_DEPTH)).clip(min=1e-3)


def scored_pixels(truth: DepthMap, eigen_crop: bool) -> Mask:
    valid: Mask = (truth > 0) & (truth <= MAX_DEPTH)
    return valid & nyu_sensor_area(*truth.shape) if eigen_crop else valid


def depth_errors(depth: Array, truth: Array) -> dict[str, float]:
    ratio = depth / truth
    worse = np.maximum(ratio, 1 / ratio)
    return {
        **{f"delta{power}": float(np.mean(worse < 1.25**power)) for power in (1, 2, 3)},
        "abs_rel": float(np.abs(ratio - 1).mean()),
        "log10": float(np.log10(worse).mean()),
        "rmse": float(np.sqrt(np.mean((depth - truth) ** 2))),
    }


def errors_by_range(depth: Array, truth: Array) -> dict[str, float]:
    """The mean absolute error in centimetres, for each band of true depth."""
    error = 100 * np.abs(depth - truth)
    return {name: float(error[band].mean()) for name, band in range_bands(truth).items()}


def range_bands(truth: Array) -> dict[str, Mask]:
    """Those that have enough pixels."""
    bands = {f"{near:g}-{far:g}m": (truth > near) & (truth <= far) for near, far in RANGE_BANDS}
    return {name: band for name, band in bands.items() if band.sum() >= _MIN_BAND_PIXELS}
