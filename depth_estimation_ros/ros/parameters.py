"""The node's parameters: declared from the settings, validated, and applied once ROS has stored them."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from rcl_interfaces.msg import ParameterDescriptor, SetParametersResult
from rclpy.node import Node
from rclpy.parameter import Parameter

from ..errors import InputError
from ..geometry.calibration import Calibration, topic_is_rectified
from ..geometry.calibration_files import calibration_path
from ..geometry.camera import load_calibration
from ..geometry.mount import Mount
from ..messages.observing import Rig
from ..settings import MountSettings, Settings
from ..settings.node import DECLARATIONS, NodeSettings
from .camera_input import image_topic


@dataclass(frozen=True)
class Configuration:
    """All parameters at one moment, so that a frame never sees half of a change."""

    values: dict[str, Any]  # as ROS stores them
    estimator: Settings
    node: NodeSettings
    rig: Rig

    @property
    def warning(self) -> str:
        """Not a refusal, since a running node may be given its pitch first and its height next."""
        if MountSettings.picked_from(self.values).is_tilt_ignored:
            return "mount_pitch and mount_roll are ignored without mount_height. Set it, or unset them."
        return ""


class Parameters:
    """Use it on the executor's thread only."""

    def __init__(self, node: Node, is_configured: Callable[[], bool]) -> None:
        self._node, self._is_configured = node, is_configured
        values = {}
        for name, declaration in DECLARATIONS.items():
            # Dynamic typing lets a whole number stand for a float; the declaration checks the type.
            descriptor = ParameterDescriptor(
                description=declaration.description,
                additional_constraints=declaration.allowed,
                dynamic_typing=True,
            )
            values[name] = node.declare_parameter(name, declaration.default, descriptor).value
        self._applied = self._validated(values, None)
        self._proposed: Configuration | None = None
        node.add_on_set_parameters_callback(self._on_set)

    @property
    def current(self) -> Configuration:
        """Another callback may refuse a change that ours let through, and Humble has no hook that says so.

        So a validated change is applied here, and only if ROS has stored it.
        """
        proposed, self._proposed = self._proposed, None
        if proposed and all(
            self._node.get_parameter(name).value == value for name, value in proposed.values.items()
        ):
            self._applied = proposed
        return self._applied

    def _on_set(self, parameters: list[Parameter]) -> SetParametersResult:
        current = self.current
        changes = {entry.name: entry.value for entry in parameters if entry.name in DECLARATIONS}
        try:
            for name, value in changes.items():
                if value is None:
                    raise InputError(f"{name} cannot be deleted. To unset a number, set it to ''.")
                if not DECLARATIONS[name].live and self._is_configured() and value != current.values[name]:
                    raise InputError(
                        f"{name} is fixed while configured. Set it at launch, or after a cleanup."
                    )
            # Setting camera_info_url, even to the same text, reads the file again.
            calibration = None if "camera_info_url" in changes else current.rig.calibration
            self._proposed = self._validated(current.values | changes, calibration)
        except InputError as error:
            return SetParametersResult(successful=False, reason=str(error))
        return SetParametersResult(successful=True)

    def _validated(self, values: dict[str, Any], calibration: Calibration | None) -> Configuration:
        node = NodeSettings.picked_from(values)
        if node.camera_info_url and not calibration:
            calibration = load_calibration(calibration_path(node.camera_info_url))
        rectified = node.rectified == "true" or (
            node.rectified == "auto"
            and topic_is_rectified(
                self._node.resolve_topic_name(image_topic(self._node, node.image_transport))
            )
        )
        mount = Mount.from_settings(MountSettings.picked_from(values))
        rig = Rig(calibration, node.horizontal_fov_deg, rectified, mount, node.floor_frame, node.fixed_frame)
        return Configuration(values, Settings.picked_from(values), node, rig)
