"""From an image message and the messages around it to an `Observation`. The node and bags share this."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ..arrays import Array, Points
from ..errors import InputError
from ..geometry.calibration import Calibration
from ..geometry.camera import Camera
from ..geometry.mount import Mount
from ..geometry.optical_frame import (
    BODY_FROM_OPTICAL,
    OPTICAL_SUFFIX,
    is_body_frame,
    plain_frame,
    stereo_offset,
)
from ..geometry.rigid import IDENTITY, Rigid
from ..images.encodings import decode_message
from ..observation import Observation
from .builders import nearest_by_stamp, seconds
from .poses import PoseFinder
from .ranges import message_points
from .transforms import Transforms, between_stamps

ANCHOR_TOPICS = {"anchor/scan": "sensor_msgs/msg/LaserScan", "anchor/points": "sensor_msgs/msg/PointCloud2"}
_MAX_ANCHOR_GAP_S = 0.15
_MOUNT_WAIT_S, _RANGES_WAIT_S = 0.1, 0.02


class MountLostError(InputError):
    """TF has given a mount before, and gives none for this image."""


@dataclass(frozen=True)
class Rig:
    """What the user has said about the robot, in the node's parameters or a command's options."""

    calibration: Calibration | None = None  # if set, camera_info is not used
    horizontal_fov_deg: float | None = None  # stands in for a camera_info that is missing or unusable
    rectified: bool = False
    mount: Mount | None = None  # if set, the mount is not taken from TF
    floor_frame: str = "base_footprint"
    fixed_frame: str = "odom"

    def calibration_from(self, info: Any) -> Calibration | None:
        """The user's calibration file, or else the content of this CameraInfo, which may be None."""
        return self.calibration or (info and Calibration.from_message(info))

    def camera(self, size: tuple[int, int], info: Any = None) -> tuple[Camera, Calibration | None]:
        """The camera of an image, and its calibration. That is None if the field of view stood in."""
        try:
            calibration = self.calibration_from(info)
            if calibration is None:
                raise InputError("No camera_info has come.")
            return Camera.from_calibration(calibration, self.rectified, size), calibration
        except InputError:
            if self.calibration or self.horizontal_fov_deg is None:
                raise
            return Camera.from_fov(*size, self.horizontal_fov_deg), None


@dataclass(frozen=True)
class Placement:
    """Where an image was taken from, and the true ranges of that moment."""

    header: Any  # the image's, with its frame's name in the form that TF takes
    in_body_frame: bool
    mount: Mount | None
    anchors: Points | None = None
    anchor_problem: str = ""
    pose: Array | None = None  # 4x4, from the optical frame into one that stands still, at the image's stamp
    stereo_offset: Rigid | None = None  # set if the image names the frame of its pair's other camera

    @property
    def optical_frame(self) -> str:
        """The frame of the outputs: the image's if that is the camera's optical frame, or else a child."""
        suffix = OPTICAL_SUFFIX if self.in_body_frame or self.stereo_offset else ""
        return self.header.frame_id + suffix

    @property
    def named_from_optical(self) -> Rigid:
        """From the camera's optical frame into the frame that the image names."""
        turn = BODY_FROM_OPTICAL if self.in_body_frame else IDENTITY
        return turn.after(self.stereo_offset) if self.stereo_offset else turn


def observe(image: Any, placement: Placement, camera_for: Callable[[tuple[int, int]], Camera]) -> Observation:
    """Decode an image. This needs no TF, so a bag's images can be decoded in parallel, after being placed."""
    pixels = decode_message(image)
    camera = camera_for((pixels.shape[1], pixels.shape[0]))
    stamp = seconds(image.header.stamp)
    return Observation(pixels, camera, placement.mount, placement.anchors, stamp, placement.pose)


def with_frame(header: Any, info: Any = None) -> Any:
    """A header whose frame is named as TF takes it. If it names none, its CameraInfo's frame stands in."""
    frame = plain_frame(header.frame_id) or plain_frame(info.header.frame_id if info else "")
    return header if frame == header.frame_id else type(header)(stamp=header.stamp, frame_id=frame)


class Locator:
    """Asks TF where each image of one camera was taken."""

    def __init__(self, transforms: Transforms) -> None:
        self._transforms = transforms
        self._mount_is_in_tf = False
        self._poses = PoseFinder(transforms)

    def place(
        self,
        header: Any,
        rig: Rig,
        anchors: Mapping[str, Iterable[Any]],
        ranges: Any = None,
        info: Any = None,
        poses: Iterable[Any] = (),
    ) -> Placement:
        """`anchors` has each topic's recent messages. `ranges` is any other message with true ranges.

        `info` is the image's CameraInfo. It places the second camera of a stereo pair, and it names the frame
        of an image that names none. `poses` are the recent messages of the pose topic.
        """
        header = with_frame(header, info)
        nearest = {topic: nearest_by_stamp(recent, header.stamp) for topic, recent in anchors.items()}
        scans = [message for message in (*nearest.values(), ranges) if hasattr(message, "ranges")]
        in_body_frame = self._is_body_frame(header, [rig.floor_frame, *(s.header.frame_id for s in scans)])
        offset = stereo_offset(header.frame_id, rig.calibration_from(info))
        placement = Placement(header, in_body_frame, rig.mount, stereo_offset=offset)
        if rig.mount is None:
            placement = replace(placement, mount=self._mount(placement, rig))
        found, problems = [], []
        for topic, message in nearest.items():
            try:
                if message is not None:
                    found.append(self._anchor_points(message, placement, rig))
            except InputError as error:  # depth is still worth having without them
                problems.append(f"{topic} is not used. {error}")
        points = np.concatenate(found) if found else None
        # Last, because TF may have caught up during the waits above.
        pose = self._poses.find(header, placement.named_from_optical, rig.fixed_frame, poses)
        return replace(placement, anchors=points, anchor_problem=" ".join(problems), pose=pose)

    def optical_from(self, source: Any, placement: Placement, rig: Rig) -> Rigid:
        """From the frame and the stamp in another sensor's header into the image's optical frame."""
        source = with_frame(source)
        pose = between_stamps(self._transforms, placement.header, source, rig.fixed_frame, _RANGES_WAIT_S)
        return placement.named_from_optical.inverse().after(pose)

    def _is_body_frame(self, header: Any, upright_frames: Iterable[str]) -> bool:
        """Judged against the first of `upright_frames`, which all have z up, that TF links to the image's."""
        for frame in map(plain_frame, upright_frames):
            if self._transforms.connects(frame, header.frame_id):
                return is_body_frame(header.frame_id, self._transforms.lookup(frame, header.frame_id, None))
        return False

    def _mount(self, placement: Placement, rig: Rig) -> Mount | None:
        header = placement.header
        # Once TF has given a mount, losing it fails the frame. Depth without the mount is less accurate, and
        # nothing in the outputs would show the change.
        self._mount_is_in_tf = bool(rig.floor_frame) and (
            self._mount_is_in_tf or self._transforms.connects(rig.floor_frame, header.frame_id)
        )
        if not self._mount_is_in_tf:
            return None
        try:
            pose = self._transforms.lookup(rig.floor_frame, header.frame_id, header.stamp, _MOUNT_WAIT_S)
        except InputError as error:
            raise MountLostError(
                f"The mount is lost. Check that TF keeps up with the images. {error}"
            ) from None
        return pose.after(placement.named_from_optical).as_mount()

    def _anchor_points(self, message: Any, placement: Placement, rig: Rig) -> Points:
        gap = abs(seconds(message.header.stamp) - seconds(placement.header.stamp))
        if gap > _MAX_ANCHOR_GAP_S:
            raise InputError(f"Its nearest stamp is {gap:.2f} s from the image's. Check the clocks.")
        return self.optical_from(message.header, placement, rig).apply(message_points(message))
