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
from ...messages.observing import Placement
from ...messages.ranges import decode_depth, message_points
from ..datasets import Frame
from .synchronizer import SyncedImage, Synchronizer
from .topic_selection import require_supervision

# Without odometry nothing undoes the robot's motion between two stamps, so they must be closer.
_MAX_GAP_S, _MAX_GAP_WITH_ODOMETRY_S = 0.06, 0.15
_SAME_PLACE_M = 0.002
_MIN_POINTS = 10
_MAX_REASONS = 20


class BagFrame(NamedTuple):
    """A frame from a bag. It serves as a `StoredFrame`, though it is in memory already."""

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
    synchronizer: Synchronizer, is_wanted: Callable[[Pixels], bool] = lambda image: True, stride: int = 1
) -> Iterator[BagFrame | None]:
    """One item for each image, which is None if it is left out. The reasons are reported at the end."""
    require_supervision(synchronizer.bag, synchronizer.topics)
    problems: Counter[str] = Counter()
    found = False
    rectifier_for = lru_cache(maxsize=1)(lambda camera: Rectifier(camera, 0))
    for index, synced in enumerate(synchronizer):
        frame = None
        try:
            if index % stride == 0:
                placement = synchronizer.place(synced)
                to_optical = _to_optical(synchronizer, synced, placement)
                observation = synchronizer.observe(synced, placement)
                camera, rectifier = observation.camera, rectifier_for(observation.camera)
                color = rectifier(observation.image)
                if is_wanted(color):
                    depth = _true_depth(synchronizer, synced, to_optical, camera, rectifier.camera)
                    if rectifier.visibility.unknown is not None:
                        depth[rectifier.visibility.unknown] = 0
                    if np.count_nonzero(depth) < _MIN_POINTS:
                        raise InputError(
                            "Hardly any range falls in the camera's view. Check the sensors' TF."
                        )
                    frame, found = (
                        Frame(
                            color,
                            depth,
                            rectifier.camera,
                            observation.mount,
                            observation.stamp,
                            observation.pose,
                        ),
                        True,
                    )
        except InputError as error:
            if str(error) in problems or len(problems) < _MAX_REASONS:
                problems[str(error)] += 1
        yield BagFrame(seconds(synced.header.stamp), frame) if frame else None
    if problems and not found:
        raise InputError(f"No image in {synchronizer.bag.path} can be used. {problems.most_common(1)[0][0]}")
    for problem, count in problems.most_common(3):
        synchronizer.bag.warn(f"Skipped {count} of {len(synchronizer)} images. {problem}")


def _to_optical(synchronizer: Synchronizer, synced: SyncedImage, placement: Placement) -> Rigid:
    """From the frame of the ranges at their own stamp, into the optical frame at the image's stamp."""
    header, ranges, rig = synced.header, synced.ranges, synchronizer.rig
    has_odometry = synchronizer.tree.connects(rig.fixed_frame, header.frame_id)
    limit = _MAX_GAP_WITH_ODOMETRY_S if has_odometry else _MAX_GAP_S
    if ranges is None or abs(seconds(ranges.header.stamp) - seconds(header.stamp)) > limit:
        raise InputError(
            f"{synchronizer.topics.supervision} has no stamp within {limit} s of the image's. "
            "Check the clocks."
        )
    pose = synchronizer.locator.optical_from(ranges.header, placement, rig)
    if not _is_picture(ranges) or ranges.header.frame_id != header.frame_id:
        return pose
    if placement.stereo_offset and _is_registered(synchronizer, synced):
        return pose.after(placement.named_from_optical)
    # A depth image looks along z, even if it names a frame that has z up.
    return pose.after(BODY_FROM_OPTICAL) if placement.in_body_frame else pose


def _is_registered(synchronizer: Synchronizer, synced: SyncedImage) -> bool:
    """Whether the depth was taken from the image's own place, when both name a stereo pair's frame."""
    own = synchronizer.rig.calibration_from(synced.info)
    other = Calibration.from_message(synced.ranges_info) if synced.ranges_info else own
    return bool(own and other and np.allclose(own.baseline, other.baseline, atol=_SAME_PLACE_M))


def _is_picture(message: Any) -> bool:
    return hasattr(message, "encoding") or hasattr(message, "format")


def _true_depth(
    synchronizer: Synchronizer, synced: SyncedImage, to_optical: Rigid, lens: Camera, pinhole: Camera
) -> DepthMap:
    has_parallax = bool(np.linalg.norm(to_optical.translation) > _SAME_PLACE_M)
    if not _is_picture(synced.ranges):
        return depth_image(to_optical.apply(message_points(synced.ranges)), pinhole, has_parallax)
    depth = decode_depth(synced.ranges)
    size = (depth.shape[1], depth.shape[0])
    is_aligned = not has_parallax and np.allclose(to_optical.rotation, np.eye(3), atol=1e-4)
    if synced.ranges_info and not (
        synchronizer.has_own_lens and synced.ranges.header.frame_id == synced.header.frame_id
    ):
        rectified = topic_is_rectified(synchronizer.topics.supervision)
        sensor = Camera.from_calibration(Calibration.from_message(synced.ranges_info), rectified, size)
    elif synced.ranges.header.frame_id == synced.header.frame_id:
        sensor = lens.fitted_to(*size)
    else:
        raise InputError(f"{synchronizer.topics.supervision} has no calibration. Record its camera_info too.")
    if (
        is_aligned
        and not sensor.distortion
        and np.allclose(sensor.resized(*pinhole.size).matrix, pinhole.matrix)
    ):
        return cv2.resize(depth, pinhole.size, interpolation=cv2.INTER_NEAREST_EXACT)
    return depth_image(to_optical.apply(depth_points(depth, sensor)), pinhole, has_parallax)
