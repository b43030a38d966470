"""A photograph with true depth: Middlebury's motorcycle (Scharstein and others, 2014), in scikit-image."""

import numpy as np

from ..geometry.camera import Camera
from ..geometry.mount import Mount
from .datasets import Frame

# The calibration that scikit-image documents for its copy.
_FOCAL, _CX, _CY = 994.978, 311.193, 254.877
_BASELINE, _DISPARITY_OFFSET = 0.193001, 31.086
# A plane fitted to the true depth of the floor. It stands in for a robot's own knowledge of its mount.
MOUNT = Mount(1.077, 0.260, -0.008)


def motorcycle() -> Frame:
    from skimage.data import stereo_motorcycle

    image, _, disparity = stereo_motorcycle()
    depth = np.where(np.isfinite(disparity), _FOCAL * _BASELINE / (disparity + _DISPARITY_OFFSET), 0)
    camera = Camera(image.shape[1], image.shape[0], _FOCAL, _FOCAL, _CX, _CY)
    return Frame(image, depth.astype(np.float32), camera, MOUNT)
