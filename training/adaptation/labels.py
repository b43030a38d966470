"""Depth to train on: the sensor's where it measured, and elsewhere the embedded model's, corrected by it.

The model's own part keeps it from forgetting what the sensor does not cover.
"""

import cv2
import numpy as np

from depth_estimation_ros.arrays import DepthMap
from depth_estimation_ros.estimator import DepthEstimator
from depth_estimation_ros.geometry.projection import depth_points
from depth_estimation_ros.recordings.datasets import Frame

_DENSE_SHARE = 0.15
_SPOT = np.ones((5, 5), np.uint8)
# Small holes lie on edges, where the model is least to be trusted.
_NEAR_A_MEASUREMENT = np.ones((21, 21), np.uint8)
_MAX_DISAGREEMENT = 1.4


def training_depth(frame: Frame, teacher: DepthEstimator) -> DepthMap | None:
    """None if sparse ranges and the model agree too little to label the picture."""
    answer = teacher.estimate(frame.image, frame.camera, frame.mount, depth_points(frame.depth, frame.camera))
    own = np.nan_to_num(answer.depth, posinf=0) * (answer.anchor_fit is not None)
    measured = frame.depth > 0
    if measured.mean() > _DENSE_SHARE:
        return np.where(cv2.dilate(measured.view(np.uint8), _NEAR_A_MEASUREMENT), _widened(frame.depth), own)
    if answer.anchor_fit is None:
        return None
    # A range far beyond what the camera sees has passed under a table, or through glass.
    spots = _widened(frame.depth * (frame.depth < _MAX_DISAGREEMENT * own))
    return np.where(spots > 0, spots, own)


def _widened(depth: DepthMap) -> DepthMap:
    """Training samples depth coarsely, and would miss single pixels."""
    nearest = cv2.erode(np.where(depth > 0, depth, np.float32(np.inf)), _SPOT)
    return np.where(depth > 0, depth, np.where(nearest < np.inf, nearest, np.float32(0)))
