"""The velocity gate's node. It has a process of its own, so that it outlives the depth node."""

import time
from typing import Any

from geometry_msgs.msg import Point32, PolygonStamped, Twist, TwistStamped
from rclpy.clock import Clock, ClockType
from rclpy.node import Node
from std_msgs.msg import Float32

from ..navigation.gate import Velocity, VelocityGate
from ..settings.node import GateSettings
from .outputs import create_publisher


class GateNode(Node):
    def __init__(self) -> None:
        super().__init__("mono_depth_gate")
        given = {
            name: self.declare_parameter(name, entry.default).value
            for name, entry in GateSettings.declarations().items()
        }
        self._settings = settings = GateSettings(**given)
        self._gate = VelocityGate(settings.robot_radius, time.monotonic)
        kind = TwistStamped if settings.stamped_cmd_vel else Twist
        self._commands = create_publisher(self, kind, "cmd_vel_gated", 1)
        self._zones = create_publisher(self, PolygonStamped, "depth/zone", 1)
        self.create_subscription(Float32, "depth/blind_range", self._on_blind_range, 1)
        self.create_subscription(kind, "cmd_vel_smoothed", self._on_command, 1)
        self.create_timer(0.1, self._watch, clock=Clock(clock_type=ClockType.STEADY_TIME))

    def _on_blind_range(self, message: Float32) -> None:
        self._gate.hear(message.data)

    def _on_command(self, message: Any) -> None:
        twist = getattr(message, "twist", message)
        self._pass_on(Velocity(twist.linear.x, twist.angular.z))

    def _watch(self) -> None:
        if self._gate.is_abandoned:
            self._pass_on(Velocity())

    def _pass_on(self, wanted: Velocity) -> None:
        # A monitor that has no zone lets everything through.
        allowed = self._gate.limit(wanted if self._zones.get_subscription_count() else Velocity())
        zone, command = PolygonStamped(), TwistStamped()
        zone.header.frame_id = command.header.frame_id = self._settings.base_frame
        zone.polygon.points = [Point32(x=x, y=y) for x, y in self._gate.zone.tolist()]
        self._zones.publish(zone)
        command.header.stamp = self.get_clock().now().to_msg()
        command.twist.linear.x, command.twist.angular.z = allowed
        self._commands.publish(command if self._settings.stamped_cmd_vel else command.twist)
