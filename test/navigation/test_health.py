"""`depth/stop`, on a clock that the test moves."""

import numpy as np
import pytest

from depth_estimation_ros.navigation.health import Health, Sighting

STALE_AFTER, PERIOD = 0.5, 1 / 32


class Robot:
    def __init__(self, is_simulated=False):
        self.time = self.steady = 1000.0
        self.place, self.is_simulated = 0.0, is_simulated
        self.health = Health(lambda: self.time, lambda: self.steady)
        self._rng = np.random.default_rng(0)

    def picture(self):
        return self._rng.integers(0, 256, (20, 20, 3), np.uint8)

    def run(self, seconds, pictures=None, age=0.0, speed=None, blindness="", paused=False, stamp=None):
        """Whether it must stop after each frame. `pictures` are sent in turn; an empty list sends nothing."""
        stops = []
        for index in range(round(seconds / PERIOD)):
            self.steady += PERIOD
            self.time += PERIOD * (not paused)
            pose = None
            if speed is not None:
                self.place += speed * PERIOD
                pose = np.eye(4)
                pose[0, 3] = self.place
            if pictures != []:
                picture = pictures[index % len(pictures)] if pictures else self.picture()
                stamped = self.time - age if stamp is None else stamp
                self.health.record(Sighting(picture, stamped, pose, lambda: blindness), self.is_simulated)
            stops.append(self.health.must_stop(STALE_AFTER))
        return np.array(stops)


def stopped_after(stops):
    assert stops[stops.argmax() :].all()
    return (stops.argmax() + 1) * PERIOD


@pytest.mark.parametrize("fault", [{"pictures": []}, {"blindness": "Too dark."}])
def test_it_stops_just_after_the_last_usable_image_grows_stale_and_goes_on_at_the_next(fault):
    robot = Robot()
    assert robot.run(1, []).all()
    assert not robot.run(1, age=0.125).any()
    assert stopped_after(robot.run(2, **fault)) == STALE_AFTER - 0.125 + PERIOD
    assert robot.health.problem(STALE_AFTER) == fault.get("blindness", "")
    assert not robot.run(1).any()


@pytest.mark.parametrize(
    ("fault", "said"),
    [({"age": 5}, "5.00 s in the past"), ({"age": -3600}, "in the future"), ({"stamp": 0}, "past")],
)
def test_images_from_another_time_are_no_sight(fault, said):
    robot = Robot()
    assert robot.run(2, **fault).all()
    assert said in robot.health.problem(STALE_AFTER)
    assert "use_sim_time" in robot.health.problem(STALE_AFTER)


def test_zero_stamps_are_no_sight_even_if_the_clock_reads_zero():
    robot = Robot(is_simulated=True)
    robot.time = 0.0
    assert robot.run(1, paused=True).all()


@pytest.mark.parametrize("buffers", [1, 4])
@pytest.mark.parametrize(("is_simulated", "speed"), [(False, None), (False, 0.2), (True, 0.2)])
def test_a_frozen_camera_stops_the_robot(is_simulated, speed, buffers):
    robot = Robot(is_simulated)
    robot.run(1, speed=speed)
    assert stopped_after(robot.run(8, [robot.picture() for _ in range(buffers)], speed=speed)) < 0.8
    assert "frozen" in robot.health.problem(STALE_AFTER)
    assert not robot.run(1, speed=speed).any()


@pytest.mark.parametrize(("is_simulated", "speed"), [(True, None), (False, 0.0), (False, 0.005)])
def test_a_simulated_camera_that_stands_still_does_not(is_simulated, speed):
    robot = Robot(is_simulated)
    assert not robot.run(30, [robot.picture()], speed=speed).any()


@pytest.mark.parametrize("is_simulated", [False, True])
def test_only_a_simulated_robot_is_let_go_once_it_has_stopped_for_a_frozen_camera(is_simulated):
    robot = Robot(is_simulated)
    frozen = [robot.picture()]
    assert robot.run(2, frozen, speed=0.2)[-1]
    assert robot.run(6, frozen, speed=0.0)[-1] != is_simulated


def test_silence_is_noticed_while_simulated_time_stands_still():
    robot = Robot(is_simulated=True)
    assert not robot.run(2, paused=True).any()
    assert stopped_after(robot.run(2, [], paused=True)) == STALE_AFTER + PERIOD


@pytest.mark.parametrize(
    ("fault", "expected"),
    [({}, 0), ({"blindness": "Too dark."}, np.inf), ({"pictures": []}, np.nan), ({"age": 5}, np.nan)],
)
def test_the_blind_range_tells_a_useless_picture_from_a_dead_camera(fault, expected):
    robot = Robot()
    robot.run(1)
    robot.run(1, **fault)
    np.testing.assert_equal(robot.health.blind_range(STALE_AFTER), expected)


def test_a_frozen_camera_counts_as_dead():
    robot = Robot()
    robot.run(1, [robot.picture()])
    assert np.isnan(robot.health.blind_range(STALE_AFTER))
