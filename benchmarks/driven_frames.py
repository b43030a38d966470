"""Prints the figures of docs/calibration.md, and memory's cost, from recorded drives of the simulated robot.

python benchmarks/driven_frames.py mount|crooked|memory
"""

import itertools
import math
import resource
import sys
import time
from dataclasses import replace

import numpy as np

from depth_estimation_ros import Camera, DepthEstimator, Mount
from depth_estimation_ros.correction.stereo.field_of_view import FieldOfViewMeter
from depth_estimation_ros.correction.stereo.view import View
from depth_estimation_ros.geometry.odometer import Odometer
from depth_estimation_ros.navigation.memory import ObstacleMemory
from depth_estimation_training.driving.episode import Episode
from depth_estimation_training.driving.sensors import CameraSensor, TrueDepthSensor
from depth_estimation_training.scenes.catalogue import DEFAULT_ASSETS, Catalogue
from depth_estimation_training.scenes.palette import Palette

ERRORS = ((3, 0), (-3, 0), (0, 3), (0, -3))  # degrees of pitch and of roll
catalogue = Catalogue(DEFAULT_ASSETS, held_out=True)
palette, estimator = Palette(catalogue, [], held_out=True), DepthEstimator(threads=1)


def recorded(number, metres=math.inf):
    """The robot, and its pictures with their stamps and odometry. It steers by true depth."""
    episode, frames = Episode(catalogue, palette, 7, number), []
    for _ in episode.run(TrueDepthSensor(episode.robot)):
        base = episode.base
        frames.append((episode.world.picture(base.viewpoint)[0], base.time, base.odometry))
        if base.metres >= metres:
            break
    return episode.robot, frames


def focal_length(robot, frames):
    lens = Camera.from_fov(*robot.camera.size, 70)
    for _ in range(2):
        meter = FieldOfViewMeter()
        for image, stamp, odometry in frames:
            view = View.of(image, lens, robot.viewpoint(odometry).pose, stamp)
            meter.add(view, lambda i=image, c=lens: estimator.estimate(i, c, robot.mount).surfaces.depth)
        lens = Camera.from_fov(*lens.size, meter.degrees())
    return lens.fx


def misdescribed(robot, pitch, roll):
    true = robot.mount
    return replace(robot, mount=Mount(true.height, true.pitch + math.radians(pitch), math.radians(roll)))


def crooked():
    """The episodes of `mono-depth drive --held-out --seed 1`, with a wrong mount from the start."""
    for number, error in enumerate(3 * ERRORS):
        episode = Episode(catalogue, palette, 1, number)
        for _ in episode.run(CameraSensor(estimator, misdescribed(episode.robot, *error))):
            pass
        print(episode.outcome, flush=True)


def mount():
    for number, error in enumerate(3 * ERRORS):
        robot, frames = recorded(number, metres=4)
        true, told = robot.mount, misdescribed(robot, *error)
        estimator.reset()
        for image, stamp, odometry in frames:
            pose = told.viewpoint(odometry).pose
            used = estimator.estimate(image, told.camera, told.mount, stamp=stamp, pose=pose).mount
        height = estimator.state.mount_refiner.measured.height or math.nan
        print(
            f"pitch {math.degrees(used.pitch - true.pitch):+.2f}, roll {math.degrees(used.roll):+.2f} deg; "
            f"height {height / true.height - 1:+.1%} (odometry {robot.distance_error:+.1%}); "
            f"focal length {focal_length(robot, frames) / robot.camera.fx - 1:+.1%} "
            f"(odometry {robot.turn_error:+.1%})",
            flush=True,
        )


def memory():
    """One drive, played forwards and backwards at 30 Hz. The scan and the cloud are made for every frame."""
    robot, pictures = recorded(5)
    frames = [estimator.estimate(image, robot.camera, robot.mount) for image, _, _ in pictures]
    order = itertools.cycle([*range(len(frames)), *reversed(range(len(frames)))])
    remembered, odometer, seconds = ObstacleMemory(), Odometer(), []
    for count, index in enumerate(itertools.islice(order, 10_000), 1):
        pose, stamp, times = robot.viewpoint(pictures[index][2]).pose, count / 30, []
        for has_memory in (False, True):
            started, obstacles = time.perf_counter(), frames[index].with_settings().obstacles
            if has_memory:
                odometer.advance(stamp, pose)
                obstacles = obstacles.with_remembered(
                    remembered.update(obstacles.view, pose, stamp, odometer.metres)
                )
            _ = obstacles.marking, obstacles.scan
            times.append(time.perf_counter() - started)
        seconds.append(times[1] - times[0])
        if count % 2000 == 0:
            peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
            print(f"{count} frames: {1000 * np.mean(seconds[-2000:]):.2f} ms more, peak {peak:.0f} MB")


if __name__ == "__main__":
    {"mount": mount, "crooked": crooked, "memory": memory}[sys.argv[1]]()
