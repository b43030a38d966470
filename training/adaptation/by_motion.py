"""Frames whose true depth is what the camera's own motion measured, for a bag with no depth sensor."""

from collections.abc import Callable, Iterator
from contextlib import suppress

import cv2
import numpy as np

from depth_estimation_ros.arrays import DepthMap, Pixels
from depth_estimation_ros.depth_frame import DepthFrame
from depth_estimation_ros.errors import BlindFrameError, InputError
from depth_estimation_ros.estimator import DepthEstimator
from depth_estimation_ros.recordings.bags.drives import posed_observations
from depth_estimation_ros.recordings.bags.supervision import BagFrame
from depth_estimation_ros.recordings.bags.synchronizer import Synchronizer
from depth_estimation_ros.recordings.datasets import Frame

# A pixel counts as measured if motion narrowed its deviation to this share, and a frame if enough pixels do.
_NARROWED, _LEAST_MEASURED = 0.9, 0.2


def measured_frames(
    synchronizer: Synchronizer, is_wanted: Callable[[Pixels], bool], stride: int
) -> Iterator[BagFrame | None]:
    """One item for each image, which is None if it is left out. At most one in `stride` is kept."""
    estimator, since_kept, found = DepthEstimator(), stride, False
    for posed in posed_observations(synchronizer):
        since_kept, kept = since_kept + 1, None
        with suppress(BlindFrameError):
            if posed:
                frame = estimator.estimate_next(posed.observation, remember=False)
                depth = _measured_depth(frame) if since_kept >= stride else None
                if depth is not None and is_wanted(frame.color):
                    kept = BagFrame(posed.stamp, Frame(frame.color, depth, frame.camera, frame.mount))
                    since_kept, found = 0, True
        yield kept
    if not found:
        raise InputError(
            f"{synchronizer.bag.path} has no depth image, cloud or scan, and the camera's motion measured "
            "nothing. Record the robot driving about, with odometry in TF."
        )


def _measured_depth(frame: DepthFrame) -> DepthMap | None:
    """0 where depth is still the network's guess. None if that is nearly everywhere."""
    fit, before, after = frame.motion_fit, frame.prediction.output.spread, frame.surfaces.spread
    if not fit or fit.problem or before is None or after is None:
        return None
    is_measured = (cv2.resize(after / before, frame.camera.size) < _NARROWED) & np.isfinite(frame.depth)
    return np.where(is_measured, frame.depth, np.float32(0)) if is_measured.mean() > _LEAST_MEASURED else None
