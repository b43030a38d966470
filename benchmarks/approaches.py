"""Prints the figures of docs/floor.md.

python benchmarks/approaches.py [KIND...] [--count N]   the simulated robot, with and without motion
python benchmarks/approaches.py --real SET              what is changed on a real floor
"""

import argparse
import contextlib
from collections import Counter
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np

from depth_estimation_ros import DepthEstimator, InputError, Mount
from depth_estimation_ros.geometry.projection import depth_points
from depth_estimation_ros.observation import Observation
from depth_estimation_ros.recordings.datasets import list_frames
from depth_estimation_training.driving.approaches import KINDS, Approach, free_way
from depth_estimation_training.driving.sensors import height_limit
from depth_estimation_training.scenes.catalogue import DEFAULT_ASSETS, Catalogue
from depth_estimation_training.scenes.palette import Palette

SEED = 1
BLOCKED_WITHIN, LAST_FRAMES = 0.6, 3
cv2.setNumThreads(1)
estimator = DepthEstimator(threads=1)


def recorded(approach):
    """Each frame's prediction, and the true way from the camera to the thing's near edge."""
    robot, base = approach.robot, approach.base
    estimator.configure(obstacle_max_height=height_limit(robot))
    for _ in approach.run():
        picture, pose = approach.world.picture(base.viewpoint)[0], robot.viewpoint(base.odometry).pose
        gap = (approach.target[1] - base.pose.y) / np.sin(base.pose.yaw) - robot.camera_ahead
        with contextlib.suppress(InputError):
            yield (
                estimator.predict(Observation(picture, robot.camera, robot.mount, None, base.time, pose)),
                gap,
            )


def rendered(kinds, count):
    catalogue = Catalogue(DEFAULT_ASSETS, held_out=True)
    palette = Palette(catalogue, [], held_out=True)
    for kind in kinds:
        failed = {False: [], True: []}
        for number in range(count):
            approach = Approach(catalogue, palette, kind, SEED, number)
            predictions, gaps = zip(*recorded(approach), strict=True)
            for use_motion, numbers in failed.items():
                estimator.reset()
                settings = estimator.settings.changed(use_motion=use_motion)
                frames = (estimator.correct(replace(each, settings=settings)) for each in predictions)
                ways = np.array([free_way(frame.obstacles.scan, approach.robot.radius) for frame in frames])
                is_missed = (ways > 1.15 * np.array(gaps) + 0.1)[-LAST_FRAMES:].any()
                if (ways < BLOCKED_WITHIN).any() if kind == "rug" else is_missed:
                    numbers.append(number)
        print(f"{kind}, of {count}: without motion {failed[False]} fail, with it {failed[True]}", flush=True)


def floor_under(frames):
    """Its upward normal and its offset: the plane with the most points, at least 1 m below the camera."""
    points = np.concatenate(
        [
            depth_points(each.depth, each.camera)[::97] @ each.pose[:3, :3].T + each.pose[:3, 3]
            for each in frames
        ]
    )
    places = np.array([each.pose[:3, 3] for each in frames])
    up = np.eye(3)[places.std(0).argmin()]
    up *= -np.sign(sum(each.pose[:3, 1] @ up for each in frames))
    counts, edges = np.histogram(points @ up, np.arange((points @ up).min(), (places @ up).mean() - 1, 0.02))
    offset = edges[counts.argmax()]
    for _ in range(5):
        inliers = points[np.abs(points @ up - offset) < 0.04]
        normal = np.linalg.eigh(np.cov(inliers.T))[1][:, 0]
        up = normal * np.sign(normal @ up)
        offset = inliers.mean(0) @ up
    return up, offset


def real(folder):
    """Counts the frames that mark open floor, which is 20 pixels of the network's from anything else."""
    frames = [stored.load() for stored in list_frames(folder)]
    (up, offset), counts = floor_under(frames), Counter()
    for use_motion in (False, True):
        estimator.reset()
        estimator.configure(use_motion=use_motion)
        for frame in frames:
            mount = Mount.from_down(-up @ frame.pose[:3, :3], frame.pose[:3, 3] @ up - offset)
            result = estimator.estimate(frame.image, frame.camera, mount, stamp=frame.stamp, pose=frame.pose)
            plane = result.surfaces.plane
            truth = cv2.resize(frame.depth, plane.camera.size, interpolation=cv2.INTER_NEAREST)
            is_other = (truth > 0) & (np.abs(plane.heights(truth)) > 0.05)
            is_open = (truth > 0) & (cv2.distanceTransform(np.uint8(~is_other), cv2.DIST_L2, 5) > 20)
            counts[f"use_motion {use_motion}, with open floor"] += bool(is_open.any())
            counts[f"use_motion {use_motion}, marked"] += bool(
                (result.obstacles.view.hazards & is_open).any()
            )
    print(dict(counts))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("kinds", nargs="*", default=KINDS, metavar="KIND", help=", ".join(KINDS))
    parser.add_argument("--count", type=int, default=40)
    parser.add_argument("--real", type=Path)
    arguments = parser.parse_args()
    real(arguments.real) if arguments.real else rendered(arguments.kinds, arguments.count)
