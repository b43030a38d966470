"""The settings that only the nodes have. They are apart from `ros/` so that they can be read without ROS."""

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
        "A TF frame that stands still. It gives the camera's pose, for memory and motion, and carries "
        "anchors to the image's time.",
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


@dataclass(frozen=True)
class GateSettings(Declarations):
    robot_radius: float = setting(0.22, "The radius of the robot's body, in metres.", bounds=(0.03, 1))
    base_frame: str = setting(NodeSettings.floor_frame, "The TF frame on the floor under the robot's centre.")
    stamped_cmd_vel: bool = setting(False, "true sends TwistStamped, as TurtleBots on Jazzy need.")


@dataclass(frozen=True)
class Nav2Settings(GateSettings):
    """The arguments of nav2.launch.py."""

    robot_height: float = setting(
        0.5, "The robot's height, in metres. It passes under what is 5 cm higher.", bounds=(0.05, 2.5)
    )
    scan: str = setting("", "A 2D lidar's topic. Empty drives by the camera alone.")
    map_frame: str = setting(
        "", "The map's frame, if you run SLAM or localisation. Empty navigates by odometry, with no map."
    )
    cmd_vel: str = setting("cmd_vel", "The topic that the base takes its velocity from.")
    nav2_params_file: str = setting("", "Nav2 parameters of your own, which go over the example's.")


DECLARATIONS = Settings.declarations() | MountSettings.declarations() | NodeSettings.declarations()
