"""What the node says about itself on /diagnostics."""

from dataclasses import dataclass, field

from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus, KeyValue
from rclpy.node import Node


@dataclass(frozen=True)
class Status:
    level: bytes
    message: str
    values: dict[str, str] = field(default_factory=dict)

    @classmethod
    def ok(cls, message: str, values: dict[str, str]) -> "Status":
        return cls(DiagnosticStatus.OK, message, values)

    @classmethod
    def warning(cls, message: str, values: dict[str, str]) -> "Status":
        return cls(DiagnosticStatus.WARN, message, values)

    @classmethod
    def error(cls, message: str, values: dict[str, str]) -> "Status":
        return cls(DiagnosticStatus.ERROR, message, values)

    def to_message(self, node: Node) -> DiagnosticArray:
        name = node.get_fully_qualified_name().lstrip("/")
        values = [KeyValue(key=key, value=value) for key, value in self.values.items()]
        status = DiagnosticStatus(
            level=self.level, name=name, message=self.message, hardware_id=name, values=values
        )
        array = DiagnosticArray(status=[status])
        array.header.stamp = node.get_clock().now().to_msg()
        return array
