"""The mount for each image: from the parameters, or from TF at the image's stamp."""

import math

from std_msgs.msg import Header

from ..errors import InputError
from ..mount import Mount
from .parameters import Configuration
from .transforms import TransformError, Transforms

_WAIT_S = 0.1


class MountSource:
    def __init__(self, transforms: Transforms) -> None:
        self._transforms = transforms
        self._floor_frame_in_use = ""
        self.description = "waiting for an image"

    def mount(self, header: Header, configuration: Configuration) -> Mount | None:
        if configuration.mount:
            return self._described(configuration.mount, "parameters")
        floor_frame, camera_frame = configuration.node.floor_frame.lstrip("/"), header.frame_id.lstrip("/")
        # Once TF has given a mount, losing it fails the frame: unanchored depth would look just the same.
        if floor_frame and (self._floor_frame_in_use or self._connected(floor_frame, camera_frame)):
            self._floor_frame_in_use = floor_frame
            try:
                floor = Header(stamp=header.stamp, frame_id=floor_frame)
                mount = self._transforms.lookup(floor, header, _WAIT_S).as_mount()
            except TransformError as error:
                self.description = "lost"
                raise InputError(
                    f"The mount is lost. Check that TF keeps up with the images. {error}"
                ) from None
            _require_optical(camera_frame, mount)
            return self._described(mount, f"TF {floor_frame}")
        self._floor_frame_in_use = ""
        source = (
            f"publish TF from '{floor_frame}' to '{camera_frame}'"
            if self._transforms.installed
            else "install tf2_ros"
        )
        self.description = f"none: set mount_height and mount_pitch, or {source}"
        return None

    def _connected(self, floor_frame: str, camera_frame: str) -> bool:
        return bool(camera_frame) and self._transforms.connects(floor_frame, camera_frame)

    def _described(self, mount: Mount, source: str) -> Mount:
        pitch, roll = math.degrees(mount.pitch), math.degrees(mount.roll)
        self.description = f"{source}: {mount.height:.3f} m, pitch {pitch:.1f} deg, roll {roll:.1f} deg"
        return mount


def _require_optical(frame: str, mount: Mount) -> None:
    """A body frame (x forward, z up) read as an optical one looks at the ceiling, and would find no obstacle."""
    if "optical" not in frame.lower() and abs(mount.down[1]) < 0.2 and mount.down[2] < -0.2:
        raise InputError(
            f"The image's frame '{frame}' is not optical: its z axis points up. Set the "
            "driver's frame_id to the optical frame, or set mount_height and mount_pitch."
        )
