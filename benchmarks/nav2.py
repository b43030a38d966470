"""Prints the figures of docs/nav2.md: the simulated robot in real Nav2, started by our launch file.

python benchmarks/nav2.py [TRIAL[=COUNT]...] [LAUNCH_ARGUMENT:=VALUE...]

It needs navigation2, twist_mux, this package in the workspace, and its [render] extra. With scan:=scan the
robot has a lidar.
"""

import math
import sys
import time
from dataclasses import replace

import numpy as np
from action_msgs.msg import GoalStatus, GoalStatusArray
from geometry_msgs.msg import PoseStamped
from nav2_robot import ROBOT, SimulatedRobot

from depth_estimation_ros import Mount
from depth_estimation_ros.tools.harness.client import private_ros
from depth_estimation_training.driving.course import Course
from depth_estimation_training.driving.episode import Episode
from depth_estimation_training.driving.robot import Command, Pose
from depth_estimation_training.driving.world import World
from depth_estimation_training.scenes import props
from depth_estimation_training.scenes.catalogue import Catalogue
from depth_estimation_training.scenes.drops import build_drop
from depth_estimation_training.scenes.layout import Layout, Rect, Slab
from depth_estimation_training.scenes.mesh import block
from depth_estimation_training.scenes.palette import Palette
from depth_estimation_training.scenes.rooms import build_partition, build_room

AHEAD, BACK, SPIN = Command(0.2), Command(-0.1), Command(0, 0.8)
X, Y = 2.5, 3.5  # where the thing in the way begins. The robot faces it along y.
LEAST_PACE = 0.5  # the node also judges by the wall's clock whether the camera is alive
NEVER_MOVED = "never moved"
GOALS = "navigate_to_pose/_action/status"
catalogue = Catalogue(None, False)
palette = Palette(catalogue, [], False)


def world_of(rng, layout, x, y):
    layout.taken.append(Slab(Rect(x - 0.6, y - 0.6, x + 0.6, y + 3), 2.0))  # so that no pillar stands there
    course = Course(layout, build_room(rng, layout), Pose(x, y, math.pi / 2), np.array([x, y + 2]))
    return World(rng, course, palette)


def room(seed, distance, furnish=lambda rng, layout: None):
    rng, layout = np.random.default_rng(seed), Layout(Rect(0, 0, 5, 8))
    furnish(rng, layout)
    return world_of(rng, layout, X, Y - distance)


def box(height, x=X):
    return lambda rng, layout: layout.meshes.append(
        block(0.4, 0.3, 0, height, props.random_finish(rng, "carton")).moved(x, Y + 0.15)
    )


def push(robot, edge=Y):
    """Asks for 0.2 m/s for 4 s longer than the way takes. The gap that is left in front of the body."""
    robot.drive(AHEAD, (edge - robot.base.pose.y) / AHEAD.speed + 4, lambda: robot.mishap)
    return f"{robot.mishap or 'stopped'} {edge - robot.base.pose.y - ROBOT.radius:.2f} m short"


def leave(robot):
    before = robot.base.pose
    robot.drive(SPIN, 1)
    turned = robot.base.pose.yaw - before.yaw
    robot.drive(Command(0, -SPIN.turn_rate), 1.1)
    robot.drive(BACK, 2)
    return f"turned {turned:.2f} rad, backed {before.y - robot.base.pose.y:.2f} m {robot.mishap}"


def cells_within(robot, rect):
    x, y = robot.lethal_cells().T
    return int(((rect.x0 < x) & (x < rect.x1) & (rect.y0 < y) & (y < rect.y1)).sum())


def leave_a_box(robot, seed):
    robot.enter(room(seed, 1.2, box(0.4)))
    gap = push(robot)
    stale = cells_within(robot, Rect(X - 1, Y - 2, X + 1, Y - 0.2))
    return f"{gap}, {stale} lethal cells on the open floor; {leave(robot)}"


def bare_wall(robot, seed):
    def wall(rng, layout):
        layout.meshes.append(block(5, 0.1, 0, 2.4, "wall").moved(X, Y + 0.05))

    robot.enter(room(seed, 0.3, wall))
    return f"depth/stop {robot.must_stop}; {push(robot)}; {leave(robot)}"


def drop_off(robot, seed):
    rng = np.random.default_rng(seed)
    layout, (edge, *_) = build_drop(rng)
    robot.enter(world_of(rng, layout, *edge.point(edge.length / 2, 1.2)))
    return push(robot, edge.y)


def box_taken_away(robot, seed):
    place = Rect(X - 0.25, Y - 0.15, X + 0.25, Y + 0.35)
    robot.enter(room(seed, 0.9, box(0.2)))
    robot.drive(Command(0.12), 8, lambda: Y - robot.base.pose.y < 0.43)
    robot.drive(Command(), 1)
    before, robot.world = cells_within(robot, place), room(seed, 0.9, box(0.2, x=-9))
    robot.run(2)
    return f"at {Y - robot.base.pose.y:.2f} m: {before} lethal cells, {cells_within(robot, place)} 2 s later"


def after_a_death(robot, seed, kill):
    robot.enter(room(0, 2))
    if not robot.drive(AHEAD, 20, lambda: robot.command.speed > 0.19):
        return NEVER_MOVED
    robot.drive(AHEAD, 0.3 + 0.05 * (seed % 5))
    kill()
    began = robot.time
    robot.drive(AHEAD, 1.5, lambda: not any(robot.command))
    delay = robot.time - began
    robot.camera_is_on = False  # or a node that is started again would let the robot go on
    robot.drive(AHEAD, 1)
    robot.camera_is_on = True
    return f"the last command is {robot.command.speed} m/s, after {delay:.2f} s"


def dead_camera(robot, seed):
    return after_a_death(robot, seed, lambda: setattr(robot, "camera_is_on", False))


def dead_node(robot, seed):
    if seed % 4 == 3:  # the launch gives up on a node that keeps dying young
        robot.camera_is_on = False
        robot.drive(Command(), 21)
        robot.camera_is_on = True
    outcome = after_a_death(robot, seed, robot.kill_depth_node)
    if outcome == NEVER_MOVED:
        robot.kill_depth_node()
        return f"the node needed a second restart; {after_a_death(robot, seed, robot.kill_depth_node)}"
    return outcome


def navigate(robot, goal, seconds, watch=lambda: None):
    def ending():
        watch()
        statuses = [status.status for each in robot.received[GOALS] for status in each.status_list[-1:]]
        words = {GoalStatus.STATUS_SUCCEEDED: "goal", GoalStatus.STATUS_ABORTED: "aborted"}
        return robot.mishap or (statuses and words.get(statuses[-1]))

    began = robot.time
    robot.received[GOALS].clear()
    robot.send_goal(goal)
    robot.run(1)
    robot.run(seconds, ending)
    outcome = f"{ending() or 'stuck'} after {robot.time - began:.0f} s and {robot.base.metres:.1f} m"
    if not outcome.startswith(("goal", "aborted")):  # a goal that it has reached ends the action
        robot.send_goal(robot.base.odometry.place)
        robot.run(5)
    return outcome


def doorway(robot, seed):
    widths = {}

    def measure():
        for distance in (1.2, 0.6):
            if distance not in widths and Y - robot.base.pose.y < distance:
                x, y = robot.lethal_cells().T
                x = x[np.abs(y - Y) < 0.35]
                widths[distance] = x[x > X].min(initial=5) - x[x <= X].max(initial=0)

    robot.enter(room(seed, 1.8, lambda rng, layout: build_partition(rng, layout, Y, X, 0.8, seed % 2 == 0)))
    outcome = navigate(robot, np.array([X, Y + 0.7]), 40, measure)
    return ", ".join([*(f"{width:.2f} m wide from {at} m" for at, width in widths.items()), outcome])


def out_of_sight(robot, world, camera_height):
    robot.enter(world, replace(ROBOT, mount=Mount(camera_height)))
    gap = push(robot)
    return f"{gap}, {cells_within(robot, Rect(X - 0.2, Y - 0.3, X + 0.2, Y + 0.3))} lethal cells there"


def low_box(robot, seed):
    return out_of_sight(robot, room(seed, 1.8, box(0.12)), 0.6)


def table_top(robot, seed):
    def table(rng, layout):
        layout.meshes.append(props.table(rng, 1.4, 0.7, 0.72).moved(X, Y + 0.35))

    return out_of_sight(robot, room(seed, 1.8, table), 0.4)


def episode(robot, seed):
    """A course of `mono-depth drive`, with its camera, rocking and drift, and the launched robot's body."""
    drawn = Episode(catalogue, palette, 0, seed)
    body = {"radius": ROBOT.radius, "height": ROBOT.height, "camera_ahead": 0.5 * ROBOT.radius}
    robot.enter(drawn.world, replace(drawn.robot, **body))
    return f"{' and '.join(drawn.course.hazards)}: {navigate(robot, drawn.course.goal, 90)}"


TRIALS = {
    leave_a_box: 4,
    bare_wall: 4,
    drop_off: 24,
    box_taken_away: 4,
    dead_camera: 20,
    dead_node: 20,
    doorway: 4,
    low_box: 4,
    table_top: 4,
    episode: 4,
}


def main(words):
    chosen = dict(word.partition("=")[::2] for word in words if ":=" not in word)
    with private_ros(), SimulatedRobot(dict(word.split(":=") for word in words if ":=" in word)) as robot:
        robot.subscribe(GOALS, GoalStatusArray)
        robot.publishers["goal_pose"] = robot.node.create_publisher(PoseStamped, "goal_pose", 1)
        began, clock_began = time.monotonic(), robot.time
        for trial, count in TRIALS.items():
            if trial.__name__ in chosen or not chosen:
                for seed in range(int(chosen.get(trial.__name__) or count)):
                    print(f"{trial.__name__} {seed}: {trial(robot, seed)}", flush=True)
        pace = (robot.time - clock_began) / (time.monotonic() - began)
        print(f"Time ran at {pace:.2f} of the wall's.")
        if pace < LEAST_PACE:
            sys.exit(
                "That is too slow: the camera counted as dead between frames. Free the CPU, and run again."
            )


if __name__ == "__main__":
    main(sys.argv[1:])
