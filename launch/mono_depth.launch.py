"""Starts the depth node, and RViz if asked."""

import posixpath
from pathlib import Path
from typing import Any

from ament_index_python.packages import get_package_share_directory
from launch.actions import DeclareLaunchArgument, OpaqueFunction
from launch.launch_context import LaunchContext
from launch.launch_description import LaunchDescription
from launch_ros.actions import Node
from launch_ros.parameter_descriptions import ParameterValue

PACKAGE = "depth_estimation_ros"
CONFIG = Path(get_package_share_directory(PACKAGE), "config")
ARGUMENTS = {
    "image": ("image", "The camera's image topic."),
    "camera_info": ("", "Its calibration topic. Empty: camera_info beside the image topic."),
    "namespace": ("", "For the node and its outputs."),
    "params_file": (str(CONFIG / "mono_depth.yaml"), "The node's parameters."),
    "model": ("", "An ONNX file from 'mono-depth export'. Empty: as params_file says."),
    "use_sim_time": ("", "true to follow /clock. Empty: as params_file says."),
    "rviz": ("false", "true to open RViz."),
    "rviz_frame": ("base_footprint", "RViz's fixed frame. Without TF, give the image's frame_id."),
}


def _is_true(name: str, text: str) -> bool:
    if text.lower() not in ("true", "false", "1", "0"):
        raise ValueError(f"{name} is '{text}', but must be true or false.")
    return text.lower() in ("true", "1")


def _nodes(context: LaunchContext) -> list[Node]:
    given = {name: context.launch_configurations[name].strip() for name in ARGUMENTS}
    params_file = Path(given["params_file"]).expanduser()
    # launch_ros would only warn, and the node would start without the robot's mount or mask.
    if not params_file.is_file():
        raise FileNotFoundError(f"params_file {params_file} does not exist. Check the path.")
    image = given["image"].removesuffix("/compressed")
    shared = (
        {"use_sim_time": _is_true("use_sim_time", given["use_sim_time"])} if given["use_sim_time"] else {}
    )
    overrides: dict[str, Any] = dict(shared)
    if given["model"]:
        overrides["model"] = ParameterValue(given["model"], value_type=str)
    if image != given["image"]:
        overrides["image_transport"] = "compressed"
    camera_info = given["camera_info"] or posixpath.join(posixpath.dirname(image), "camera_info")
    nodes = [
        Node(
            package=PACKAGE,
            executable="mono_depth_node",
            namespace=given["namespace"] or None,
            parameters=[params_file, overrides],
            remappings=[("image", image), ("camera_info", camera_info)],
            output="screen",
        )
    ]
    if _is_true("rviz", given["rviz"]):
        arguments = ["-d", str(CONFIG / "mono_depth.rviz"), "-f", given["rviz_frame"]]
        nodes.append(
            Node(
                package="rviz2",
                executable="rviz2",
                namespace=given["namespace"] or None,
                arguments=arguments,
                parameters=[shared],
            )
        )
    return nodes


def generate_launch_description() -> LaunchDescription:
    arguments = [
        DeclareLaunchArgument(name, default_value=default, description=description)
        for name, (default, description) in ARGUMENTS.items()
    ]
    return LaunchDescription([*arguments, OpaqueFunction(function=_nodes)])
