"""The settings that only the node has. They are apart from `ros/` so that they can be read without ROS."""

from dataclasses import dataclass

from . import MountSettings, Settings
from .declarations import Declarations, setting

NODE_NAME = "mono_depth"
# The node's exit status when it cannot start as it is set up, so that starting it again would not help.
REFUSED = 1


@dataclass(frozen=True)
class NodeSettings(Declarations):
    image_transport: str = setting(
        "raw",
        "raw reads Image from the topic image; compressed reads CompressedImage from image/compressed.",
        choices=("raw", "compressed"),
        live=False,
    )
    camera_info_url: str = setting(
        "", "A calibration file to use instead of camera_info: a path, or a file:// or package:// URL."
    )
    horizontal_fov_deg: float | None = setting(
        None,
        "The angle that the picture spans from left to right, in degrees, for a camera with no calibration.",
        bounds=(5, 170),
    )
    rectified: str = setting(
        "auto",
        "Whether the image is already undistorted. auto assumes so if the topic's name contains 'rect'.",
        choices=("auto", "true", "false"),
    )
    floor_frame: str = setting(
        "base_footprint",
        "A TF frame whose z = 0 is the floor or table. It gives the mount. Empty takes no mount from TF.",
    )
    fixed_frame: str = setting(
        "odom",
        "A TF frame that stands still. It carries anchors to the image's time, and tells whether the robot "
        "moves while the image repeats.",
    )
    max_rate: float | None = setting(
        None, "The node works on at most this many images a second. Unset, it takes as many as it can."
    )
    stale_after: float = setting(
        0.5, "depth/stop turns true when the newest usable image is older than this many seconds."
    )
    autostart: bool = setting(
        True,
        "The node configures and activates itself. Set it to false if a lifecycle manager does that.",
        live=False,
    )


DECLARATIONS = Settings.declarations() | MountSettings.declarations() | NodeSettings.declarations()
