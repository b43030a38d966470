"""What the node says about itself on /diagnostics."""

import math
import statistics
from collections import deque
from dataclasses import dataclass, field

from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus, KeyValue
from rclpy.node import Node

from ..depth_frame import DepthFrame

_FLOOR_FRAMES = 9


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


class Findings:
    """How far the latest frames can be trusted."""

    def __init__(self) -> None:
        self.values = {"anchor": "none", "floor": "unknown"}
        self.warnings: list[str] = []
        self._disagreements: deque[bool] = deque(maxlen=_FLOOR_FRAMES)

    def note(self, frame: DepthFrame, frame_id: str, output_frame: str, anchors_arrive: bool) -> None:
        warnings = []
        floor, anchor = frame.floor_fit, frame.anchor_fit
        if frame.mount is None and anchor is None:
            warnings.append(
                "Depth is unanchored: with no mount or anchor, its scale rests on familiar sizes."
            )
        if frame.mount is None:
            warnings.append("Obstacles and the scan need a mount.")
        if output_frame != frame_id:
            warnings.append(f"The frame '{frame_id}' is not optical, so outputs are in '{output_frame}'.")
        elif "optical" not in frame_id.lower():
            warnings.append(
                f"The frame '{frame_id}' is not optical by its name. Points have z forward, y down."
            )
        if anchors_arrive and anchor is None:
            warnings.append("Too few anchor ranges are in view, or they do not agree.")
        self._disagreements.append(frame.mount_is_doubtful)
        # One frame can mislead; a wrong mount stays wrong.
        if statistics.mean(self._disagreements) > 0.5:
            warnings.append("The floor seen disagrees with the mount. Check its height, pitch and roll.")
        values = {"anchor": "none", "floor": "not in sight" if frame.mount else "unknown"}
        if floor.scale is not None and floor.tilt is not None:
            values["floor"] = f"scale {floor.scale:.2f}, tilt {math.degrees(floor.tilt):.1f} deg"
        if anchor:
            source = f"{anchor.used} of {anchor.in_view} ranges" if anchor.used else "held"
            values["anchor"] = f"scale {anchor.scale:.2f}, residual {100 * anchor.residual:.1f} %, {source}"
        self.values, self.warnings = values, warnings
