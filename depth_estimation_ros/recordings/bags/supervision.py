"""Frames with true depth, from a bag's camera and its depth camera or lidar."""

from collections import Counter
from collections.abc import Callable, Iterator
from functools import lru_cache
from typing import Any, NamedTuple

import cv2
import numpy as np

from ...arrays import DepthMap, Pixels
from ...errors import InputError
from ...geometry.calibration import Calibration, topic_is_rectified
from ...geometry.camera import Camera
from ...geometry.mount import Mount
from ...geometry.optical_frame import BODY_FROM_OPTICAL
from ...geometry.projection import depth_image, depth_points
from ...geometry.rigid import Rigid
from ...images.rectifier import Rectifier
from ...messages.builders import seconds
from ...messages.ranges import decode_depth, message_points
from ..datasets import Frame
from .synchronizer import Shot, Shots

# Without odometry nothing undoes the robot's motion between two stamps, so they must be closer.
_MAX_GAP_S, _MAX_GAP_WITH_ODOMETRY_S = 0.06, 0.15
_SAME_PLACE_M = 0.002
_MIN_POINTS = 10
_MAX_REASONS = 20


class BagFrame(NamedTuple):
    """A `StoredFrame` that is in memory already."""

    stamp: float
    frame: Frame

    @property
    def name(self) -> str:
        return f"{self.stamp:.3f} s"

    @property
    def scene(self) -> str:
        return ""

    @property
    def mount(self) -> Mount | None:
        return self.frame.mount

    def load(self) -> Frame:
        return self.frame


def supervised_frames(
    shots: Shots, is_wanted: Callable[[Pixels], bool] = lambda image: True, stride: int = 1
) -> Iterator[BagFrame | None]:
    """For each image, its stamp and frame, or None. Why images were unusable is reported at the end."""
    problems: Counter[str] = Counter()
    found = False
    rectifier_for = lru_cache(maxsize=1)(lambda camera: Rectifier(camera, 0))
    for index, shot in enumerate(shots):
        frame = None
        try:
            if index % stride == 0:
                to_optical = _to_optical(shots, shot)
                image, camera = shots.picture(shot)
                rectifier = rectifier_for(camera)
                mount, color = shots.mount(shot), rectifier(image)
                if is_wanted(color):
                    depth = _true_depth(shots, shot, to_optical, camera, rectifier.camera)
                    if rectifier.unknown is not None:
                        depth[rectifier.unknown] = 0
                    if np.count_nonzero(depth) < _MIN_POINTS:
                        raise InputError(
                            "Hardly any range falls in the camera's view. Check the sensors' TF."
                        )
                    frame, found = Frame(color, depth, rectifier.camera, mount), True
        except InputError as error:
            if str(error) in problems or len(problems) < _MAX_REASONS:
                problems[str(error)] += 1
        yield BagFrame(shot.stamp, frame) if frame else None
    if problems and not found:
        raise InputError(f"No image in {shots.bag.path} can be used. {problems.most_common(1)[0][0]}")
    for problem, count in problems.most_common(3):
        shots.bag.warn(f"Skipped {count} of {len(shots)} images. {problem}")


def _to_optical(shots: Shots, shot: Shot) -> Rigid:
    """From the ranges' frame at their stamp, into the camera's at the image's."""
    tree, fixed, target = shots.tree, shots.rig.fixed_frame, shot.header.frame_id
    has_odometry = tree.connects(fixed, target)
    limit = _MAX_GAP_WITH_ODOMETRY_S if has_odometry else _MAX_GAP_S
    if shot.ranges is None or abs(seconds(shot.ranges.header.stamp) - shot.stamp) > limit:
        raise InputError(
            f"{shots.topics.supervision} has no stamp within {limit} s of the image's. Check the clocks."
        )
    source, then = shot.ranges.header.frame_id, seconds(shot.ranges.header.stamp)
    if has_odometry and then != shot.stamp:
        pose = tree.lookup(target, fixed, shot.stamp).after(tree.lookup(fixed, source, then))
    else:
        pose = tree.lookup(target, source, shot.stamp)
    if shots.in_body_frame(shot, source if hasattr(shot.ranges, "ranges") else ""):
        pose = BODY_FROM_OPTICAL.inverse().after(pose)
        if _is_picture(shot.ranges) and source == target:  # a depth image is optical, whatever frame it names
            pose = pose.after(BODY_FROM_OPTICAL)
    return pose


def _is_picture(message: Any) -> bool:
    return hasattr(message, "encoding") or hasattr(message, "format")


def _true_depth(shots: Shots, shot: Shot, to_optical: Rigid, lens: Camera, pinhole: Camera) -> DepthMap:
    has_parallax = bool(np.linalg.norm(to_optical.translation) > _SAME_PLACE_M)
    if not _is_picture(shot.ranges):
        return depth_image(to_optical.apply(message_points(shot.ranges)), pinhole, has_parallax)
    depth = decode_depth(shot.ranges)
    size = (depth.shape[1], depth.shape[0])
    is_aligned = not has_parallax and np.allclose(to_optical.rotation, np.eye(3), atol=1e-4)
    if shot.ranges_info and not (
        shots.rig.camera_for and shot.ranges.header.frame_id == shot.header.frame_id
    ):
        rectified = topic_is_rectified(shots.topics.supervision)
        sensor = Calibration.from_message(shot.ranges_info).camera(rectified, size)
    elif shot.ranges.header.frame_id == shot.header.frame_id:
        sensor = lens.fitted_to(*size)
    else:
        raise InputError(f"{shots.topics.supervision} has no calibration. Record its camera_info too.")
    if (
        is_aligned
        and not sensor.distortion
        and np.allclose(sensor.resized(*pinhole.size).matrix, pinhole.matrix)
    ):
        return cv2.resize(depth, pinhole.size, interpolation=cv2.INTER_NEAREST_EXACT)
    return depth_image(to_optical.apply(depth_points(depth, sensor)), pinhole, has_parallax)
