"""Starts Nav2 for a round differential robot that avoids obstacles by its camera. See docs/nav2.md.

It takes the arguments of mono_depth.launch.py too.
"""

import os
import posixpath
import tempfile
from pathlib import Path
from typing import Any

import yaml
from ament_index_python.packages import get_package_share_directory
from launch.actions import (
    DeclareLaunchArgument,
    GroupAction,
    IncludeLaunchDescription,
    OpaqueFunction,
    RegisterEventHandler,
)
from launch.event_handlers import OnShutdown
from launch.launch_context import LaunchContext
from launch.launch_description import LaunchDescription
from launch.launch_description_sources import PythonLaunchDescriptionSource
from launch_ros.actions import Node

from depth_estimation_ros.errors import InputError
from depth_estimation_ros.ros.nav2_parameters import Nav2Parameters
from depth_estimation_ros.settings.declarations import Declaration
from depth_estimation_ros.settings.node import GateSettings, Nav2Settings, NodeSettings
from depth_estimation_ros.settings.spelling import intended_name

PACKAGE = "depth_estimation_ros"
SHARE = Path(get_package_share_directory(PACKAGE))
# Each server's package and executable. One is started if the parameters have a section for it.
SERVERS = {
    "controller_server": ("nav2_controller", "controller_server"),
    "smoother_server": ("nav2_smoother", "smoother_server"),
    "planner_server": ("nav2_planner", "planner_server"),
    "route_server": ("nav2_route", "route_server"),
    "behavior_server": ("nav2_behaviors", "behavior_server"),
    "velocity_smoother": ("nav2_velocity_smoother", "velocity_smoother"),
    "collision_monitor": ("nav2_collision_monitor", "collision_monitor"),
    "bt_navigator": ("nav2_bt_navigator", "bt_navigator"),
    "waypoint_follower": ("nav2_waypoint_follower", "waypoint_follower"),
    "docking_server": ("opennav_docking", "opennav_docking"),
}
ARGUMENTS = Nav2Settings.declarations()
# The depth node's arguments that Nav2 must follow.
SHARED = {
    "namespace": Declaration("", ""),
    "tf_in_namespace": Declaration(False, ""),
    "use_sim_time": Declaration(False, ""),
    "fixed_frame": Declaration(NodeSettings.fixed_frame, ""),
}
HEADROOM = 0.05  # metres


def _values(context: LaunchContext) -> dict[str, Any]:
    texts, known = context.launch_configurations, ARGUMENTS | SHARED
    for name in texts.keys() - known.keys():
        if intended := intended_name(name, ARGUMENTS):
            raise InputError(f"There is no launch argument '{name}'. Did you mean '{intended}'?")
    return {
        name: entry.parse(name, text) if (text := texts.get(name, "").strip()) else entry.default
        for name, entry in known.items()
    }


def _actions(context: LaunchContext) -> list[Any]:
    values, is_humble = _values(context), os.environ.get("ROS_DISTRO") == "humble"
    settings = Nav2Settings.picked_from(values)
    if is_humble and settings.stamped_cmd_vel:
        raise InputError("Humble's Nav2 sends no stamped velocities. Leave out stamped_cmd_vel.")
    outer_namespace = context.launch_configurations.get("ros_namespace") or ""
    namespace = posixpath.normpath(posixpath.join("/", outer_namespace, values["namespace"]))
    trees = Path(get_package_share_directory("nav2_bt_navigator"), "behavior_trees")
    parameters = Nav2Parameters(
        SHARE / "config", trees, settings, values["fixed_frame"], namespace, is_humble, values["use_sim_time"]
    )
    servers = [name for name in SERVERS if name in parameters.by_node()]
    # One file, since only a file reaches the costmaps, which are further nodes in their servers' processes.
    with tempfile.NamedTemporaryFile("w", prefix="nav2_", suffix=".yaml", delete=False) as file:
        yaml.safe_dump(parameters.as_file(), file, width=10_000)
    tf = [(f"/{name}", posixpath.join(namespace, name)) for name in ("tf", "tf_static")]

    def node(package: str, executable: str, *remappings: tuple[str, str], **details: Any) -> Node:
        own = {"use_sim_time": values["use_sim_time"], **details.pop("own", {})}
        return Node(
            package=package,
            executable=executable,
            namespace=namespace,
            parameters=[file.name, own],
            remappings=[*remappings, *(tf if values["tf_in_namespace"] else [])],
            output="screen",
            **details,
        )

    depth_arguments = {
        "obstacle_max_height": str(settings.robot_height + HEADROOM),
        # Nav2 cannot run without this frame, so obstacles always have the pose that their memory needs.
        "fixed_frame": values["fixed_frame"],
        "floor_frame": settings.base_frame,
    }
    given = context.launch_configurations
    return [
        RegisterEventHandler(OnShutdown(on_shutdown=lambda *_: Path(file.name).unlink(missing_ok=True))),
        IncludeLaunchDescription(
            PythonLaunchDescriptionSource(str(SHARE / "launch/mono_depth.launch.py")),
            launch_arguments=[(name, given.get(name) or value) for name, value in depth_arguments.items()],
        ),
        # Whatever a server sends enters the chain at its start, so nothing bypasses the gate and the monitor.
        *(node(*SERVERS[name], ("cmd_vel", "cmd_vel_nav")) for name in servers),
        node(PACKAGE, "mono_depth_gate", own=vars(GateSettings.picked_from(values)), respawn=True),
        node("twist_mux", "twist_mux", ("cmd_vel_out", settings.cmd_vel)),
        node(
            "nav2_lifecycle_manager",
            "lifecycle_manager",
            name="lifecycle_manager_navigation",
            own={"autostart": True, "node_names": servers},
        ),
    ]


def generate_launch_description() -> LaunchDescription:
    arguments = [
        DeclareLaunchArgument(name, default_value=str(entry.default).lower(), description=entry.description)
        for name, entry in ARGUMENTS.items()
    ]
    return LaunchDescription([GroupAction([*arguments, OpaqueFunction(function=_actions)])])
