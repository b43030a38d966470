"""One drive from a start to a goal, in closed loop."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from ..scenes.catalogue import Catalogue
from ..scenes.palette import Palette
from .course import HAZARDS, build_course
from .robot import Base, Command, Robot
from .sensors import Reading, Sensor
from .steering import Steering
from .world import World

FRAME_RATE = 5
TIME_LIMIT_S = 90.0
_STEPS_PER_FRAME = 5
_AT_GOAL = 0.3  # metres


class Outcome(NamedTuple):
    number: int
    hazards: tuple[str, ...]
    camera_height: float
    ending: str  # goal, collision, fall or stuck
    seconds: float
    metres: float

    def __str__(self) -> str:
        return (
            f"{self.number}: {self.ending} after {self.metres:.1f} m and {self.seconds:.0f} s "
            f"({' and '.join(self.hazards)}; camera {self.camera_height:.2f} m high)"
        )


class Episode:
    """Its room and its robot depend only on the seed, the number and the assets, and not on the sensor."""

    def __init__(self, catalogue: Catalogue, palette: Palette, seed: int, number: int) -> None:
        rng = np.random.default_rng([seed, number])
        self.number, self.robot = number, Robot.random(rng)
        self.course = build_course(rng, catalogue, HAZARDS[number % len(HAZARDS)])
        self.world = World(rng, self.course, palette)
        self.base = Base(self.robot, self.course.start)
        self.steering = Steering(self.robot.radius, self.course.start.place, self.course.goal)
        self._ending = ""

    def run(self, sensor: Sensor) -> Iterator[Reading]:
        """Yields each reading while the robot is still where it was taken."""
        base, command = self.base, Command()
        while not self._ending:
            reading = sensor(self.world, base)
            if reading.scan:
                self.steering.see(reading.scan, reading.origin)
            # A localiser tells the robot where the goal lies. Obstacles get no such help.
            goal = base.odometry.to_outer(base.pose.to_inner(self.course.goal))
            answer = self.steering.command(base.time, base.odometry, goal, reading.must_stop)
            yield reading
            seconds = 1 / FRAME_RATE / _STEPS_PER_FRAME
            for step in range(_STEPS_PER_FRAME):
                base.drive(answer if step * seconds >= self.robot.latency else command, seconds)
                if self.course.walker:
                    self.course.walker.walk(seconds, base.pose, self.robot.radius)
                if ending := self._judge():
                    self._ending = ending
                    break
            command = answer

    @property
    def outcome(self) -> Outcome:
        measures = (self.robot.mount.height, self.base.time, self.base.metres)
        height, seconds, metres = (round(float(measure), 2) for measure in measures)
        return Outcome(self.number, self.course.hazards, height, self._ending, seconds, metres)

    def _judge(self) -> str:
        pose = self.base.pose
        if self.world.falls(self.robot, pose):
            return "fall"
        if self.world.touches(self.robot, pose):
            return "collision"
        if math.dist(pose.place, self.course.goal) < _AT_GOAL:
            return "goal"
        return "stuck" if self.base.time >= TIME_LIMIT_S else ""
