"""The node's parameters: declared from the settings, and checked before they are applied."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from rcl_interfaces.msg import ParameterDescriptor, SetParametersResult
from rclpy.node import Node
from rclpy.parameter import Parameter

from ..errors import InputError
from ..geometry.calibration import Calibration
from ..geometry.mount import Mount
from ..settings import MountSettings, Settings
from ..settings.node import DECLARATIONS, NodeSettings


@dataclass(frozen=True)
class Configuration:
    """All parameters at one moment, so that a frame never sees half of a change."""

    estimator: Settings
    node: NodeSettings
    mount: Mount | None
    calibration: Calibration | None

    @classmethod
    def from_values(cls, values: dict[str, Any], previous: "Configuration | None" = None) -> "Configuration":
        node = NodeSettings.picked_from(values)
        if previous and previous.node.camera_info_url == node.camera_info_url:
            calibration = previous.calibration
        else:
            calibration = Calibration.from_url(node.camera_info_url) if node.camera_info_url else None
        mount = Mount.from_settings(MountSettings.picked_from(values))
        return cls(Settings.picked_from(values), node, mount, calibration)


class Parameters:
    def __init__(self, node: Node, is_configured: Callable[[], bool]) -> None:
        self._is_configured = is_configured
        self._values: dict[str, Any] = {}
        for name, declaration in DECLARATIONS.items():
            # Dynamic typing lets a whole number stand for a float; the declaration checks the type.
            descriptor = ParameterDescriptor(
                description=declaration.description,
                additional_constraints=declaration.allowed,
                dynamic_typing=True,
            )
            self._values[name] = node.declare_parameter(name, declaration.default, descriptor).value
        self.current = Configuration.from_values(self._values)
        node.add_on_set_parameters_callback(self._on_set)

    def _on_set(self, parameters: list[Parameter]) -> SetParametersResult:
        changes = {
            parameter.name: parameter.value for parameter in parameters if parameter.name in DECLARATIONS
        }
        try:
            for name, value in changes.items():
                if value is None:
                    raise InputError(f"{name} cannot be deleted. To unset a number, set it to ''.")
                if not DECLARATIONS[name].live and self._is_configured() and value != self._values[name]:
                    raise InputError(
                        f"{name} is fixed while configured. Set it at launch, or after a cleanup."
                    )
            previous = None if "camera_info_url" in changes else self.current
            self.current = Configuration.from_values(self._values | changes, previous)
        except InputError as error:
            return SetParametersResult(successful=False, reason=str(error))
        self._values |= changes
        return SetParametersResult(successful=True)
