"""Prints the figures of docs/motion.md.

python benchmarks/motion.py sequences SET...   one picture against motion, on sets with poses
python benchmarks/motion.py spoilt SET         the same with spoilt poses
python benchmarks/motion.py corners SET        true ranges at corners, as anchors
python benchmarks/motion.py drives             the simulated robot
python benchmarks/motion.py walker             someone who walks ahead of it
python benchmarks/motion.py cost               a frame's time at 30 Hz
python benchmarks/motion.py stages [WxH]       the same by stage, with every output
python benchmarks/motion.py node               the frames that the node answers at 30 Hz
"""

import contextlib
import itertools
import sys
import time
from collections import defaultdict
from dataclasses import replace
from functools import partial
from operator import attrgetter
from pathlib import Path

import cv2
import numpy as np

from depth_estimation_ros import Camera, DepthEstimator, InputError, Mount
from depth_estimation_ros.geometry.projection import depth_points
from depth_estimation_ros.geometry.rigid import Rigid
from depth_estimation_ros.observation import Observation
from depth_estimation_ros.recordings.datasets import Frame, list_frames
from depth_estimation_ros.tools.evaluate.beam_metrics import OBSTACLE_REACH, OFF_FLOOR, heights
from depth_estimation_ros.tools.evaluate.scoring import Protocol, score_result, summarise

cv2.setNumThreads(1)
estimator = DepthEstimator(threads=1)


def predicted(frames, mount=None):
    """Each frame with its prediction, so that the network runs once for every way of correcting it."""
    pairs = []
    for frame in frames:
        with contextlib.suppress(InputError):
            pairs.append((frame, estimator.predict(replace(frame.observation(), mount=mount))))
    return pairs


def played(pairs, use_motion=True, poses=None):
    """Without memory, so that the scan shows only what the frame does."""
    estimator.reset()
    settings = estimator.settings.changed(use_motion=use_motion)
    for (frame, prediction), pose in zip(pairs, poses or [frame.pose for frame, _ in pairs], strict=True):
        observation = replace(prediction.observation, pose=pose)
        yield frame, estimator.correct(replace(prediction, observation=observation, settings=settings), False)


def scores(results, mounted=False):
    return [score_result(*each, estimator.settings, Protocol(mounted)) for each in results]


def loaded(name):
    return predicted(stored.load() for stored in list_frames(Path(name)))


def flicker(scored):
    """How much a place's relative error changes from one frame to the next."""
    changes = []
    for before, after in itertools.pairwise(scored):
        step = Rigid.from_matrix(np.linalg.inv(after.truth.pose) @ before.truth.pose)
        points = step.apply(depth_points(before.truth.depth, before.truth.camera)[::37])
        errors = np.log(before.depth / before.truth.depth.clip(min=1e-3))[before.truth.depth > 0][::37]
        columns, rows = (np.rint(axis).astype(int) for axis in after.truth.camera.project(*points.T))
        at = rows.clip(0, after.depth.shape[0] - 1), columns.clip(0, after.depth.shape[1] - 1)
        true = after.truth.depth[at]
        same = (at[0] == rows) & (at[1] == columns) & (np.abs(true - points[:, 2]) < 0.03 * true)
        changes += list(np.abs(np.log(after.depth[at][same] / true[same]) - errors[same]))
    return np.mean(changes)


def sequences(*names):
    for name in names:
        pairs = loaded(name)
        for use_motion in (False, True):
            scored = list(filter(None, scores(played(pairs, use_motion))))
            figures = summarise(scored)
            print(
                f"{Path(name).name}, motion {use_motion}: AbsRel {figures['abs_rel']:.3f}, within two "
                f"deviations {figures['within_two_deviations']:.1%}, flicker {flicker(scored):.1%}"
            )


def spoilers(poses, period):
    """Other poses for the same frames, by what is wrong with them."""
    rigid, rng, count = [Rigid.from_matrix(pose) for pose in poses], np.random.default_rng(0), len(poses)
    indices = np.arange(count)
    in_fault = indices % 25 >= 15  # 10 frames of every 25

    def at(places):
        whole = np.clip(places, 0, count - 2).astype(int)
        shares = np.clip(places, 0, count - 1) - whole
        return [rigid[i].towards(rigid[i + 1], share).matrix for i, share in zip(whole, shares, strict=True)]

    def with_steps(change):
        spoilt = [rigid[0]]
        for index in indices[1:]:
            spoilt.append(spoilt[-1].after(change(index, rigid[index - 1].inverse().after(rigid[index]))))
        return [pose.matrix for pose in spoilt]

    def stretched(factors):
        return with_steps(lambda index, step: Rigid(step.rotation, factors[index] * step.translation))

    def shaken(index, step):
        turn = cv2.Rodrigues(rng.normal(0, np.radians(0.5), 3))[0]
        shift = rng.normal(0, 0.15 * np.linalg.norm(step.translation), 3)
        return Rigid(turn @ step.rotation, step.translation + shift)

    def jumped(index, step):
        return Rigid(step.rotation, step.translation + (index % 12 == 0) * rng.normal(0, 0.1, 3))

    return {
        "a clock 50 ms late": at(indices - 0.05 / period),
        "a clock 50 ms early": at(indices + 0.05 / period),
        "poses 0.4 s late": at(indices - 0.4 / period),
        "poses that stick, and catch up": at(np.maximum.accumulate(np.where(in_fault, 0, indices))),
        "poses that jump": with_steps(jumped),
        "noisy steps": with_steps(shaken),
        "steps twice too long at times": stretched(np.where(in_fault, 2, 1)),
        "steps 1.3 times too long": stretched(np.full(count, 1.3)),
        "steps twice too long": stretched(np.full(count, 2)),
        "steps half too short": stretched(np.full(count, 0.5)),
        "the poses of another walk": at(indices[::-1]),
    }


def spoilt(name):
    pairs = loaded(name)
    poses, period = [frame.pose for frame, _ in pairs], pairs[1][0].stamp - pairs[0][0].stamp
    print(f"one picture: AbsRel {summarise(scores(played(pairs, False)))['abs_rel']:.3f}")
    for fault, wrong in spoilers(poses, period).items():
        print(f"{fault}: {summarise(scores(played(pairs, True, wrong)))['abs_rel']:.3f}", flush=True)


def corners(name):
    """300 of them. One in ten is wrong by a factor of up to e, either way."""
    rng, results = np.random.default_rng(0), []
    for frame, prediction in loaded(name):
        grey, has_depth = cv2.cvtColor(frame.image, cv2.COLOR_RGB2GRAY), (frame.depth > 0).view(np.uint8)
        columns, rows = cv2.goodFeaturesToTrack(grey, 300, 0.01, 10, mask=has_depth)[:, 0].astype(int).T
        is_wrong = rng.random(len(rows)) < 0.1
        depth = frame.depth[rows, columns] * np.exp(is_wrong * rng.uniform(-1, 1, len(rows)))
        x, y = frame.camera.rays
        anchors = np.column_stack([x[0, columns] * depth, y[rows, 0] * depth, depth])
        observation = replace(prediction.observation, anchors=anchors, stamp=None, pose=None)
        results += scores([(frame, estimator.correct(replace(prediction, observation=observation)))])
    print(f"AbsRel {summarise(results)['abs_rel']:.3f}")


def episodes():
    from depth_estimation_training.driving.episode import Episode
    from depth_estimation_training.scenes.catalogue import DEFAULT_ASSETS, Catalogue
    from depth_estimation_training.scenes.palette import Palette

    catalogue = Catalogue(DEFAULT_ASSETS, held_out=True)
    palette = Palette(catalogue, [], held_out=True)
    return (Episode(catalogue, palette, 7, number) for number in itertools.count())


def seen_from(world, base):
    """With the true tilt, and the pose by odometry."""
    robot, viewpoint = base.robot, base.viewpoint
    pose = robot.viewpoint(base.odometry).pose
    return Frame(*world.picture(viewpoint), robot.camera, viewpoint.mount, base.time, pose)


def as_shipped(pairs):
    """Also with the mount refined, which the network is told, so that it must run again."""
    estimator.reset()
    for frame, prediction in pairs:
        yield frame, estimator.estimate_next(prediction.observation, remember=False)


def drives(count="12"):
    """The first 20 s of each. The robot steers by true depth, so that every row sees the same pictures."""
    from depth_estimation_training.driving.sensors import TrueDepthSensor

    ways = {"one picture": partial(played, use_motion=False), "motion": played, "as shipped": as_shipped}
    scored, errors = defaultdict(list), defaultdict(list)
    for episode in itertools.islice(episodes(), int(count)):
        readings = itertools.islice(episode.run(TrueDepthSensor(episode.robot)), 100)
        pairs = predicted((seen_from(episode.world, episode.base) for _ in readings), episode.robot.mount)
        for name, way in ways.items():
            for score in scores(way(pairs), mounted=True):
                truth = score.truth
                near = (
                    (truth.depth <= OBSTACLE_REACH) & (heights(truth, truth.mount) > OFF_FLOOR) & score.valid
                )
                if near.mean() > 0.005:
                    ratio = score.depth[near] / truth.depth[near]
                    errors[name].append([np.abs(ratio - 1).mean(), (ratio > 1.25).mean()])
                scored[name].append(replace(score, truth=None, depth=None, valid=None))
    for name, each in scored.items():
        figures, (abs_rel, too_far) = summarise(each), np.mean(errors[name], 0)
        keys = [key for key in figures if "beams" in key or "deviations" in key]
        shown = ", ".join(f"{key} {figures[key]:.1%}" for key in keys)
        print(f"{name}, {len(each)} frames: AbsRel {abs_rel:.4f}, too far {too_far:.1%}, {shown}")


def following(episode, share):
    """Frames of a straight drive behind the walker, at this share of the robot's speed; and its pixels."""
    from depth_estimation_training.driving.robot import Base, Command

    base, walker, world = Base(episode.robot, episode.course.start), episode.course.walker, episode.world
    for _ in range(20):
        base.drive(Command(0.3), 0.1)
        walker.place = np.array([99.0, 99.0])
        empty = world.depth(base.viewpoint)
        walker.place = episode.course.start.to_outer(np.array([1.5 + share * base.metres, 0.1]))
        frame = seen_from(world, base)
        yield frame, frame.depth < empty - 0.01


def walker():
    chosen = list(itertools.islice((each for each in episodes() if each.course.walker), 5))
    for share in (1.0, 0.5, 0.2):
        rows = {True: [], False: []}
        for episode in chosen:
            frames, masks = zip(*following(episode, share), strict=True)
            for mounted, row in rows.items():
                pairs = predicted(frames, episode.robot.mount if mounted else None)
                alone, moving = ([result.depth for _, result in played(pairs, on)] for on in (False, True))
                for frame, mask, before, after in zip(frames, masks, alone, moving, strict=True):
                    if mask.mean() > 0.01:
                        row.append([np.nanmedian(after[mask] / each[mask]) for each in (before, frame.depth)])
        for mounted, row in rows.items():
            (usual, true), (most, most_true) = np.median(row, 0), np.max(row, 0)
            print(
                f"at {share:.0%} of the robot's speed, mount {mounted}: {usual:.2f} times one picture's "
                f"depth, at most {most:.2f}; {true:.2f} times the true depth, at most {most_true:.2f}"
            )


def at_30_hz():
    """A robot, and four seconds of its VGA frames."""
    from depth_estimation_training.driving.robot import Base, Command

    episode = next(episodes())
    robot = replace(episode.robot, camera=Camera.from_fov(640, 480, 70), mount=Mount(0.4, 0.15))
    base, frames = Base(robot, episode.course.start), []
    for _ in range(120):
        base.drive(Command(0.3, 0.1), 1 / 30)
        frames.append(seen_from(episode.world, base))
    return robot, frames


def cost():
    """Processor time for depth and the scan of a VGA picture, on one thread, in three rounds."""
    robot, frames = at_30_hz()
    others = {"one picture": DepthEstimator(threads=1), "motion and memory": DepthEstimator(threads=1)}
    seconds = {name: [] for name in others}
    for frame in frames * 3:
        for (name, each), pose in zip(others.items(), (None, frame.pose), strict=True):
            started = time.thread_time()
            result = each.estimate(frame.image, frame.camera, robot.mount, stamp=frame.stamp, pose=pose)
            _ = result.depth, result.obstacles.scan
            seconds[name].append(time.thread_time() - started)
    for name, times in seconds.items():
        mean, slow = 1000 * np.mean(times[120:]), 1000 * np.percentile(times[120:], 95)
        print(f"{name}: mean {mean:.1f} ms, 95th percentile {slow:.1f} ms")


def stages(size="640x480"):
    """Mean time of each stage, with a mount, a pose and every output. The first round is to warm up."""
    robot, frames = at_30_hz()
    camera, seconds = robot.camera.resized(*map(int, size.split("x"))), defaultdict(list)

    def timed(stage, work, *arguments):
        started = time.perf_counter()
        result = work(*arguments)
        seconds[stage].append(time.perf_counter() - started)
        return result

    for frame in frames * 2:
        image = cv2.resize(frame.image, camera.size)
        observation = Observation(image, camera, robot.mount, stamp=frame.stamp, pose=frame.pose)
        prediction = timed("picture and network", estimator.predict, observation)
        result = timed("corrections and memory", estimator.correct, prediction)
        timed("obstacles and scan", attrgetter("marking", "clearing", "scan"), result.obstacles)
        timed("images and cloud", attrgetter("millimetres", "uncertainty", "preview", "cloud"), result)
    for stage, times in seconds.items():
        print(f"{stage}: {1000 * np.mean(times[len(frames) :]):.1f} ms")


def node():
    """Over stock DDS, with depth, cloud, obstacles and scan subscribed. The robot drives to and fro."""
    from geometry_msgs.msg import PoseStamped

    from depth_estimation_ros.tools.harness.client import Client, private_ros
    from depth_estimation_ros.tools.harness.timing import at_rate

    robot, frames = at_30_hz()
    topics = ("depth/image", "depth/points", "depth/obstacles", "depth/scan")

    def pictures(client, has_pose):
        for frame in itertools.cycle(frames + frames[-2:0:-1]):
            if has_pose:
                message, pose = PoseStamped(header=client.header()), Rigid.from_matrix(frame.pose)
                message.header.frame_id, turn, place = "odom", message.pose.orientation, message.pose.position
                turn.x, turn.y, turn.z, turn.w = pose.quaternion.tolist()
                place.x, place.y, place.z = pose.translation.tolist()
                client.publish("camera_pose", message)
            yield frame.image

    for has_pose in (False, True):
        with private_ros(), Client() as client:
            client.start_node(robot.mount.as_settings())
            for topic in topics:
                client.subscribe(topic)
            images = pictures(client, has_pose)
            client.exchange(lambda c=client, i=images: c.send_frame(next(i), robot.camera)[0], topics)
            for count in (150, 600):  # the first is to warm up
                stream = at_rate(client, itertools.islice(images, count), robot.camera, topics, 30)
            print(f"pose {has_pose}: {stream}; motion: {client.next_diagnostics().get('motion')}")


if __name__ == "__main__":
    parts = {part.__name__: part for part in (sequences, spoilt, corners, drives, walker, cost, stages, node)}
    if len(sys.argv) < 2 or sys.argv[1] not in parts:
        sys.exit(__doc__)
    parts[sys.argv[1]](*sys.argv[2:])
