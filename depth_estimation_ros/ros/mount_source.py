"""The mount for each image: from the parameters, or from TF at the image's stamp."""

import math

from std_msgs.msg import Header

from ..errors import InputError
from ..geometry.mount import Mount
from ..geometry.optical_frame import BODY_FROM_OPTICAL, OPTICAL_SUFFIX, is_body_frame
from .parameters import Configuration
from .transforms import TransformError, Transforms

_WAIT_S = 0.1


class MountSource:
    def __init__(self, transforms: Transforms) -> None:
        self._transforms = transforms
        self._from_tf = False
        self.description = "waiting for an image"

    def locate(self, image: Header, configuration: Configuration) -> tuple[Mount | None, Header]:
        """The mount, and the header for the outputs."""
        if configuration.mount:
            return self._described(configuration.mount, "parameters"), image
        floor_frame = configuration.node.floor_frame
        # Once TF has given a mount, losing it fails the frame: unanchored depth would look just the same.
        self._from_tf = bool(floor_frame) and (
            self._from_tf or self._transforms.connects(floor_frame, image.frame_id)
        )
        if not self._from_tf:
            other_way = f"publish TF from '{floor_frame}' to '{image.frame_id}'"
            other_way = other_way if self._transforms.installed else "install tf2_ros"
            self.description = f"none: set mount_height and mount_pitch, or {other_way}"
            return None, image
        try:
            pose = self._transforms.lookup(Header(stamp=image.stamp, frame_id=floor_frame), image, _WAIT_S)
        except TransformError as error:
            self.description = "lost"
            raise InputError(f"The mount is lost. Check that TF keeps up with the images. {error}") from None
        optical = image
        if is_body_frame(image.frame_id, pose):
            optical = Header(stamp=image.stamp, frame_id=image.frame_id + OPTICAL_SUFFIX)
            self._transforms.broadcast(image, optical.frame_id, BODY_FROM_OPTICAL)
            pose = pose.after(BODY_FROM_OPTICAL)
        return self._described(pose.as_mount(), f"TF {floor_frame}"), optical

    def _described(self, mount: Mount, source: str) -> Mount:
        pitch, roll = math.degrees(mount.pitch), math.degrees(mount.roll)
        self.description = f"{source}: {mount.height:.3f} m, pitch {pitch:.1f} deg, roll {roll:.1f} deg"
        return mount
