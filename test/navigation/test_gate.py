"""The velocity gate, on a clock that the test moves."""

import math

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from depth_estimation_ros.navigation.gate import Velocity, VelocityGate

RADIUS, PERIOD = 0.2, 0.05
AHEAD, BACK, SPIN, STILL = Velocity(0.2, 0.1), Velocity(-0.2, 0), Velocity(0, 1), Velocity()


class Robot:
    def __init__(self):
        self.time = 0.0
        self.gate = VelocityGate(RADIUS, lambda: self.time)

    def ask(self, wanted, blind_range=None, seconds=0.1):
        """What passes of each command. Without a blind range, the depth node is silent."""
        passed = []
        for _ in range(round(seconds / PERIOD)):
            self.time += PERIOD
            if blind_range is not None:
                self.gate.hear(blind_range)
            passed.append(self.gate.limit(wanted))
        return passed

    def guards(self, x, y):
        return cv2.pointPolygonTest(self.gate.zone.astype(np.float32), (x, y), False) > 0


@given(st.floats(-2, 2), st.floats(-4, 4))
def test_a_seeing_robot_is_not_limited_a_blind_one_never_goes_forward_and_a_dead_one_stands(speed, turn):
    wanted = Velocity(speed, turn)
    assert Robot().ask(wanted, 0.0)[-1] == wanted
    for passed in Robot().ask(wanted, math.inf):
        assert -0.1001 < passed.speed < 0.001
        assert abs(passed.turn_rate) < 0.601
    assert Robot().ask(wanted, math.nan) == Robot().ask(wanted) == [STILL, STILL]


def test_a_blind_robot_backs_half_a_metre_and_can_always_turn():
    robot = Robot()
    for _ in range(2):
        backed = -PERIOD * sum(passed.speed for passed in robot.ask(BACK, math.inf, 20))
        assert backed == pytest.approx(0.5, abs=0.011)
        assert robot.ask(SPIN, math.inf)[-1].turn_rate > 0.5
        robot.ask(STILL, 0.0)


def test_silence_of_the_node_or_of_the_commands_ends_in_a_zero():
    robot = Robot()
    robot.ask(AHEAD, 0.0)
    assert robot.ask(AHEAD, seconds=0.6)[::11] == [AHEAD, STILL]
    robot.ask(AHEAD, 0.0)
    assert not robot.gate.is_abandoned
    robot.time += 0.6
    assert robot.gate.is_abandoned
    assert robot.ask(Velocity(math.nan, 1), 0.0)[-1] == STILL
    robot.time += 0.6
    assert not robot.gate.is_abandoned


def test_the_zone_guards_only_the_way_that_the_robot_goes_and_is_there_before_it_does():
    robot = Robot()
    for wanted, guarded in ((BACK, [False, True]), (SPIN, [False, False]), (AHEAD, [True, False])):
        assert robot.ask(wanted, 0.0) == [STILL, wanted]
        assert [robot.guards(x, 0.05) for x in (RADIUS + 0.05, -RADIUS - 0.05)] == guarded
    assert robot.guards(0.02, RADIUS)
    assert not robot.guards(0.02, RADIUS + 0.05)


def test_without_memory_the_zone_covers_the_blind_zone_of_a_camera_at_the_robots_front():
    robot = Robot()
    robot.ask(AHEAD, 0.0)
    assert not robot.guards(RADIUS + 0.65, 0)
    robot.ask(AHEAD, 0.6)
    assert robot.guards(RADIUS + 0.65, 0)
