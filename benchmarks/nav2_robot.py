"""Plays a robot for nav2.launch.py over DDS: its base, camera, lidar, TF, odometry and clock."""

import os
import re
import signal
import tempfile
import time

import numpy as np
from builtin_interfaces.msg import Time
from geometry_msgs.msg import PoseStamped, Twist, TwistStamped
from nav_msgs.msg import OccupancyGrid, Odometry
from rclpy.qos import DurabilityPolicy, QoSProfile
from rosgraph_msgs.msg import Clock
from std_msgs.msg import Bool, Header
from tf2_msgs.msg import TFMessage

from depth_estimation_ros.geometry.rigid import Rigid
from depth_estimation_ros.ros.messages import MESSAGES
from depth_estimation_ros.tools.harness.client import Client
from depth_estimation_training.driving.robot import Base, Command, Pose, Robot
from depth_estimation_training.driving.sensors import lidar

LAUNCH = ("ros2", "launch", "--noninteractive", "depth_estimation_ros", "nav2.launch.py")
ROBOT = Robot(height=0.8)
TICK_S, TICKS_PER_FRAME = 0.05, 4
CAMERA = "camera_optical_frame"
_READY = "Managed nodes are active"
_WHOLE_COSTMAP = "local_costmap: {local_costmap: {ros__parameters: {always_send_full_costmap: true}}}"


class SimulatedRobot(Client):
    """Its base has no timeout: it obeys the last command for ever. Time runs no faster than the wall's."""

    def __init__(self, arguments):
        super().__init__(history=1)
        self.time, self.camera_is_on, self.mishap = 1000.0, True, ""
        self._ticks, self._due, self._origin = 0, 0.0, np.zeros(2)
        self._has_lidar = arguments.get("scan") == "scan"
        self._twist = TwistStamped if arguments.get("stamped_cmd_vel") == "true" else Twist
        latched = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
        self.publishers["tf_static"] = self.node.create_publisher(TFMessage, "tf_static", latched)
        self.publishers["tf"] = self.node.create_publisher(TFMessage, "tf", 100)
        self.subscribe("cmd_vel", self._twist)
        self.subscribe("depth/stop", Bool)
        self.subscribe("local_costmap/costmap", OccupancyGrid)
        self._file = tempfile.NamedTemporaryFile("w", suffix=".yaml")  # noqa: SIM115
        print(_WHOLE_COSTMAP, file=self._file, flush=True)
        fixed = {
            "namespace": self.namespace,
            "tf_in_namespace": "true",
            "use_sim_time": "true",
            "robot_radius": ROBOT.radius,
            "robot_height": ROBOT.height,
            "nav2_params_file": self._file.name,
            "threads": 1,
        }
        self.start([*LAUNCH, *(f"{name}:={value}" for name, value in (fixed | arguments).items())])

    def enter(self, world, robot=ROBOT):
        """Start afresh. Odometry jumps far, which empties the node's memory and the rolling costmaps."""
        if hasattr(self, "base"):
            self.drive(Command(), 0.5)
        self.world, self.base, self.mishap = world, Base(robot, world.course.start), ""
        self._origin = (self._origin + 50) % 200
        mount = Rigid.from_matrix(robot.viewpoint(Pose(0, 0, 0)).pose)
        laser = Rigid(np.eye(3), np.array([0, 0, 0.17]))
        base = self._header("base_footprint")
        links = [MESSAGES.transform(base, CAMERA, mount), MESSAGES.transform(base, "laser_floor", laser)]
        self.publish("tf_static", TFMessage(transforms=links))
        self.run(60, lambda: _READY in self.log or self.process.poll() is not None)
        if _READY not in self.log:
            raise RuntimeError(f"Nav2 did not start.\n{self.log}")
        # The depth node may start later than Nav2.
        if not self.run(60, lambda: self.received["depth/stop"]):
            raise RuntimeError(f"The depth node did not start.\n{self.log}")
        self.run(1.2)

    @property
    def command(self):
        """The last one that the base has had."""
        message = (self.received["cmd_vel"] or [Twist()])[-1]
        twist = getattr(message, "twist", message)
        return Command(twist.linear.x, twist.angular.z)

    @property
    def must_stop(self):
        return not self.received["depth/stop"] or self.received["depth/stop"][-1].data

    def lethal_cells(self):
        """The centres of the local costmap's, as x and y in the world."""
        grid = self.received["local_costmap/costmap"][-1]
        rows, columns = np.nonzero(np.array(grid.data).reshape(grid.info.height, -1) == 100)
        corner = np.array([grid.info.origin.position.x, grid.info.origin.position.y]) - self._origin
        by_odometry = corner + (np.stack([columns, rows], 1) + 0.5) * grid.info.resolution
        return self.base.pose.to_outer(self.base.odometry.to_inner(by_odometry))

    def drive(self, command, seconds, until=lambda: False):
        """As a controller that takes no notice of obstacles."""
        message = TwistStamped()
        message.twist.linear.x, message.twist.angular.z = map(float, command)

        def send():
            self.publish("cmd_vel_nav", message if self._twist is TwistStamped else message.twist)
            return until()

        return self.run(seconds, send)

    def send_goal(self, place):
        goal = PoseStamped(header=self._header("odom"))
        goal.pose.position.x, goal.pose.position.y = place + self._origin
        goal.pose.orientation.z = goal.pose.orientation.w = 0.5**0.5
        self.publish("goal_pose", goal)

    def kill_depth_node(self):
        os.kill(int(re.findall(r"mono_depth_node.*started with pid \[(\d+)", self.log)[-1]), signal.SIGKILL)

    def run(self, seconds, until=lambda: False):
        for _ in range(round(seconds / TICK_S)):
            self._tick()
            if until():
                return True
        return False

    def _tick(self):
        base, world = self.base, self.world
        self.time, self._ticks = self.time + TICK_S, self._ticks + 1
        base.drive(self.command, TICK_S)
        if world.course.walker:
            world.course.walker.walk(TICK_S, base.pose, base.robot.radius)
        if any(base.velocity) and not self.mishap:
            if world.falls(base.robot, base.pose):
                self.mishap = "fall"
            elif world.touches(base.robot, base.pose):
                self.mishap = "collision"
        self._publish_motion()
        if self._ticks % TICKS_PER_FRAME == 0:
            if self._has_lidar:
                self.publish("scan", MESSAGES.scan(lidar(world, base).scan, self._header("laser")))
            if self.camera_is_on:
                header = self._header(CAMERA)
                self.publish("camera_info", MESSAGES.camera_info(base.robot.camera, header))
                self.publish("image", MESSAGES.image(world.picture(base.viewpoint)[0], "rgb8", header))
        self._due = max(self._due + TICK_S, time.perf_counter() + TICK_S / 4)
        self.spin_for(self._due - time.perf_counter())

    def _publish_motion(self):
        header, (x, y, yaw) = self._header("odom"), self.base.odometry
        pose = Rigid.from_pose(*(self._origin + np.array([x, y])), 0, 0, 0, np.sin(yaw / 2), np.cos(yaw / 2))
        odometry = Odometry(header=header, child_frame_id="base_footprint")
        odometry.twist.twist.linear.x, odometry.twist.twist.angular.z = map(float, self.base.velocity)
        self.publish("tf", TFMessage(transforms=[MESSAGES.transform(header, "base_footprint", pose)]))
        self.publish("odom", odometry)
        self.publish("/clock", Clock(clock=header.stamp))

    def _header(self, frame):
        sec, milliseconds = divmod(round(self.time * 1000), 1000)
        return Header(stamp=Time(sec=sec, nanosec=milliseconds * 10**6), frame_id=frame)
