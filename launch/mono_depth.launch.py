"""Starts the depth node and keeps it running, with RViz if asked."""

import posixpath
import time
from pathlib import Path
from typing import Any

from ament_index_python.packages import get_package_share_directory
from launch.actions import DeclareLaunchArgument, GroupAction, OpaqueFunction
from launch.launch_context import LaunchContext
from launch.launch_description import LaunchDescription
from launch_ros.actions import Node
from launch_ros.parameter_descriptions import ParameterValue

from depth_estimation_ros.errors import InputError
from depth_estimation_ros.settings.declarations import Declaration
from depth_estimation_ros.settings.node import DECLARATIONS, NODE_NAME, REFUSED
from depth_estimation_ros.settings.parameter_files import read_parameter_file
from depth_estimation_ros.settings.spelling import intended_name

PACKAGE = "depth_estimation_ros"
CONFIG = Path(get_package_share_directory(PACKAGE), "config")
ARGUMENTS = {
    "image": Declaration("image", "The camera's image topic."),
    "camera_info": Declaration(
        "", "The calibration's topic. Empty means camera_info beside the image topic."
    ),
    "namespace": Declaration("", "The namespace of the node and its outputs."),
    "tf_in_namespace": Declaration(False, "true uses the namespace's own tf and tf_static, as Nav2 does."),
    "params_file": Declaration(str(CONFIG / "mono_depth.yaml"), "A file with the node's parameters."),
    "rviz": Declaration(False, "true opens RViz."),
    "rviz_frame": Declaration("", "RViz's fixed frame. Empty means an upright frame under the camera."),
}
# Each of these is an argument too. Left empty, it is as params_file says.
PARAMETERS = {**DECLARATIONS, "use_sim_time": Declaration(False, "true follows /clock.")}
RESTART_DELAY_S = 1.0
SHORT_LIFE_S, MAX_SHORT_LIVES = 20.0, 5


class RestartGuard:
    """Fails the launch when starting the node again cannot help. Only an exception makes launch fail."""

    def __init__(self) -> None:
        self._started_at, self._short_lives = time.monotonic(), 0

    def __call__(self, event: Any, context: LaunchContext) -> None:
        if context.is_shutdown:
            return
        if event.returncode == REFUSED:
            raise InputError("The depth node cannot start as it is set up. Its message above says why.")
        now = time.monotonic()
        self._short_lives = self._short_lives + 1 if now - self._started_at < SHORT_LIFE_S else 0
        self._started_at = now + RESTART_DELAY_S
        if self._short_lives >= MAX_SHORT_LIVES:
            raise InputError(f"The depth node died {MAX_SHORT_LIVES} times in a row, soon after each start.")


def _refuse_misspelt_arguments(context: LaunchContext) -> None:
    """Launch accepts any name. Only near misses are refused: an including file's names show here too."""
    for name in context.launch_configurations.keys() - ARGUMENTS.keys() - PARAMETERS.keys():
        if intended := intended_name(
            name, [*PARAMETERS, "params_file", "tf_in_namespace", "rviz_frame", "rviz"]
        ):
            raise InputError(f"There is no launch argument '{name}'. Did you mean '{intended}'?")


def _given(context: LaunchContext, declarations: dict[str, Declaration]) -> dict[str, Any]:
    texts = {name: context.launch_configurations[name].strip() for name in declarations}
    return {name: declarations[name].parse(name, text) for name, text in texts.items() if text}


def _nodes(context: LaunchContext) -> list[Node]:
    _refuse_misspelt_arguments(context)
    given = {name: entry.default for name, entry in ARGUMENTS.items()} | _given(context, ARGUMENTS)
    overrides = _given(context, PARAMETERS)
    params_file = Path(given["params_file"]).expanduser()
    # launch_ros would only warn, and the node would start without the robot's mount or mask.
    if not params_file.is_file():
        raise InputError(f"params_file {params_file} does not exist. Check the path.")
    image = given["image"].removesuffix("/compressed")
    if image != given["image"]:
        overrides["image_transport"] = "compressed"
    camera_info = given["camera_info"] or posixpath.join(posixpath.dirname(image), "camera_info")
    outer_namespace = context.launch_configurations.get("ros_namespace") or ""
    namespace = posixpath.normpath(posixpath.join("/", outer_namespace, given["namespace"]))
    tf = [("/tf", "tf"), ("/tf_static", "tf_static")] if given["tf_in_namespace"] else []
    node = Node(
        package=PACKAGE,
        executable="mono_depth_node",
        # With a full name, the overrides also win over a section of params_file that names the node.
        name=NODE_NAME,
        namespace=namespace,
        parameters=[params_file, _typed(overrides)],
        remappings=[("image", image), ("camera_info", camera_info), *tf],
        output="screen",
        respawn=True,
        respawn_delay=RESTART_DELAY_S,
        on_exit=RestartGuard(),
    )
    if not given["rviz"]:
        return [node]
    shared = _shared_parameters(params_file, posixpath.join(namespace, NODE_NAME), overrides)
    return [node, *_rviz(namespace, image, given["rviz_frame"], shared, tf)]


def _typed(values: dict[str, Any]) -> dict[str, Any]:
    """Launch would take text such as a frame named 'on' for another type."""
    return {name: ParameterValue(value, value_type=type(value)) for name, value in values.items()}


def _shared_parameters(params_file: Path, node: str, overrides: dict[str, Any]) -> dict[str, Any]:
    """The node's parameters that RViz and its helper must follow."""
    texts = {entry.name: entry.text for entry in read_parameter_file(params_file) if entry.is_for(node)}
    values = {name: str(value).lower() for name, value in (texts | overrides).items()}
    return {
        "use_sim_time": values.get("use_sim_time") in ("true", "yes", "on", "y"),
        "image_transport": values.get("image_transport", "raw"),
    }


def _rviz(
    namespace: str, image: str, fixed_frame: str, shared: dict[str, Any], tf: list[tuple[str, str]]
) -> list[Node]:
    upright_frame = posixpath.join(namespace, "depth_view").lstrip("/")
    return [
        Node(
            package=PACKAGE,
            executable="mono_depth_view",
            namespace=namespace,
            parameters=[_typed(shared | {"frame": upright_frame})],
            remappings=[("image", image), *tf],
            output="screen",
        ),
        Node(
            package="rviz2",
            executable="rviz2",
            namespace=namespace,
            arguments=["-d", str(CONFIG / "mono_depth.rviz"), "-f", fixed_frame or upright_frame],
            parameters=[{"use_sim_time": shared["use_sim_time"]}],
            # depth/color needs a calibration, and the camera's own picture does not.
            remappings=[("depth/color", "depth/view/camera"), *tf],
        ),
    ]


def generate_launch_description() -> LaunchDescription:
    arguments = [
        DeclareLaunchArgument(
            name,
            default_value="false" if entry.kind is bool else entry.default,
            description=entry.description,
        )
        for name, entry in ARGUMENTS.items()
    ]
    arguments += [
        DeclareLaunchArgument(name, default_value="", description=entry.description)
        for name, entry in PARAMETERS.items()
    ]
    # The group keeps our defaults from becoming those of a launch file that is included after this one.
    return LaunchDescription([GroupAction([*arguments, OpaqueFunction(function=_nodes)])])
