"""A round differential robot: its build, and how it moves, rocks and misjudges its own motion."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from depth_estimation_ros.arrays import Array
from depth_estimation_ros.geometry.camera import Camera
from depth_estimation_ros.geometry.mount import Mount

from ..scenes.sampling import Rng
from ..scenes.viewpoint import Viewpoint

TOP_SPEED, TOP_TURN_RATE = 0.35, 1.0  # metres and radians a second
_ACCELERATION, _TURN_ACCELERATION = 1.0, 4.0
PICTURE_SIZE = (320, 240)
_LOW_AND_LEVEL, _WEBCAM = Mount(0.2), Camera.from_fov(*PICTURE_SIZE, 70)
_ROCKING_HZ = (1.3, 0.9)  # in pitch and in roll


class Pose(NamedTuple):
    x: float
    y: float
    yaw: float

    @property
    def place(self) -> Array:
        return np.array([self.x, self.y])

    def moved(self, forward: float, turn: float = 0.0) -> "Pose":
        """Along an arc."""
        heading = self.yaw + turn / 2
        return Pose(
            self.x + forward * math.cos(heading), self.y + forward * math.sin(heading), self.yaw + turn
        )

    def to_outer(self, points: Array) -> Array:
        """Rows of x and y, from the robot's frame into the one that this pose is given in."""
        outer: Array = points @ self._rotation.T + self.place
        return outer

    def to_inner(self, points: Array) -> Array:
        inner: Array = (points - self.place) @ self._rotation
        return inner

    @property
    def _rotation(self) -> Array:
        cos, sin = math.cos(self.yaw), math.sin(self.yaw)
        return np.array([[cos, -sin], [sin, cos]])


class Command(NamedTuple):
    speed: float = 0.0
    turn_rate: float = 0.0


@dataclass(frozen=True)
class Robot:
    """The defaults are a small robot without flaws."""

    radius: float = 0.17
    height: float = 0.4
    mount: Mount = _LOW_AND_LEVEL
    camera: Camera = _WEBCAM
    camera_ahead: float = 0.0  # of the centre
    latency: float = 0.1  # seconds from a picture to the command that answers it
    rocking: float = 0.0  # radians at top speed
    # Odometry's errors: shares of each distance and each turn, and a turn that it invents in each metre.
    distance_error: float = 0.0
    turn_error: float = 0.0
    veer: float = 0.0

    @classmethod
    def random(cls, rng: Rng) -> "Robot":
        radius, lens_height = rng.uniform(0.14, 0.22), rng.uniform(0.1, 0.8)
        # Higher cameras look down more, as they must to see the floor near the robot.
        pitch = rng.uniform(0.2, 0.45) * lens_height
        return cls(
            radius,
            height=rng.uniform(lens_height + 0.05, 0.9),
            mount=Mount(lens_height, pitch),
            camera=Camera.from_fov(*PICTURE_SIZE, rng.uniform(62, 90)),
            camera_ahead=radius * rng.uniform(0, 0.8),
            latency=rng.uniform(0.08, 0.2),
            rocking=math.radians(rng.uniform(0.2, 0.7)),
            distance_error=rng.normal(0, 0.015),
            turn_error=rng.normal(0, 0.02),
            veer=rng.normal(0, 0.01),
        )

    def viewpoint(self, pose: Pose, tilt: tuple[float, float] = (0.0, 0.0)) -> Viewpoint:
        """Its camera. `tilt` adds to the pitch and the roll."""
        mount, lens = self.mount, pose.moved(self.camera_ahead)
        position = np.array([lens.x, lens.y, mount.height])
        return Viewpoint.at(self.camera, position, pose.yaw, mount.pitch + tilt[0], mount.roll + tilt[1])


class Base:
    """`pose` is the truth, and `odometry` what the wheels make of it."""

    def __init__(self, robot: Robot, start: Pose) -> None:
        self.robot = robot
        self.pose = self.odometry = start
        self.velocity = Command()
        self.time = self.metres = 0.0

    def drive(self, command: Command, seconds: float) -> None:
        limits = seconds * np.array([_ACCELERATION, _TURN_ACCELERATION])
        self.velocity = Command(*(self.velocity + np.subtract(command, self.velocity).clip(-limits, limits)))
        forward, turn, robot = self.velocity.speed * seconds, self.velocity.turn_rate * seconds, self.robot
        self.pose = self.pose.moved(forward, turn)
        self.odometry = self.odometry.moved(
            forward * (1 + robot.distance_error), turn * (1 + robot.turn_error) + forward * robot.veer
        )
        self.time += seconds
        self.metres += abs(forward)

    @property
    def tilt(self) -> tuple[float, float]:
        """How far the body rocks now, in pitch and roll. Neither the mount nor odometry knows of it."""
        amplitude = self.robot.rocking * abs(self.velocity.speed) / TOP_SPEED
        pitch, roll = (amplitude * math.sin(math.tau * hertz * self.time) for hertz in _ROCKING_HZ)
        return pitch, roll

    @property
    def viewpoint(self) -> Viewpoint:
        return self.robot.viewpoint(self.pose, self.tilt)
