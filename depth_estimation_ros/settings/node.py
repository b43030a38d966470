"""The settings that only the node has. They are apart from `ros/` so that they can be read without ROS."""

from dataclasses import dataclass

from . import MountSettings, Settings
from .declarations import Declarations, setting


@dataclass(frozen=True)
class NodeSettings(Declarations):
    image_transport: str = setting(
        "raw", "compressed reads the topic image/compressed.", choices=("raw", "compressed"), live=False
    )
    camera_info_url: str = setting(
        "", "A calibration file: a path, file:// or package://. It wins over the topic."
    )
    horizontal_fov_deg: float | None = setting(
        None, "Degrees. Stands in while there is no usable calibration.", bounds=(5, 170)
    )
    rectified: str = setting(
        "auto",
        "Whether the image is already undistorted. auto: if 'rect' is in the topic's name.",
        choices=("auto", "true", "false"),
    )
    floor_frame: str = setting("base_footprint", "A TF frame whose z = 0 is the floor or table. Empty: none.")
    fixed_frame: str = setting("odom", "A TF frame that stands still, to carry anchors to the image's time.")
    max_rate: float | None = setting(None, "Frames a second to work on, at most. Unset: as many as it can.")
    stale_after: float = setting(0.5, "Seconds without obstacles after which depth/stop turns true.")
    autostart: bool = setting(True, "Configure and activate without a lifecycle manager.", live=False)


DECLARATIONS = Settings.declarations() | MountSettings.declarations() | NodeSettings.declarations()
