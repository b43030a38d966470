"""Prints the figures of "When things go wrong" in docs/accuracy.md, over the mounted frames of some sets.

python benchmarks/free_space.py SET...
"""

import contextlib
import math
import sys
from collections import Counter
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np

from depth_estimation_ros import Camera, DepthEstimator, InputError, Mount
from depth_estimation_ros.geometry.floor_plane import FloorPlane
from depth_estimation_ros.geometry.upright import turned_camera, turned_mount, turned_picture
from depth_estimation_ros.recordings.datasets import Frame, list_frames
from depth_estimation_ros.tools.evaluate.beam_metrics import OBSTACLE_REACH, true_ranges
from depth_estimation_ros.tools.evaluate.scoring import Protocol, score_frame, summarise

sys.path.insert(0, str(Path(__file__).parents[1] / "test/helpers"))
from exact_scenes import box_picture

estimator, rng = DepthEstimator(), np.random.default_rng(0)


def with_noise(image, deviation):
    return (image + deviation * rng.standard_normal(image.shape, np.float32)).clip(0, 255).astype(np.uint8)


def streaked(image, pixels):
    length = round(pixels * image.shape[1] / 640)
    return with_noise(cv2.blur(image, (length, 1)), 1.5)


def lidar_under_furniture(frame):
    """12 cm high. In each bearing it passes under everything, to the farthest surface in the picture."""
    plane, seen = FloorPlane(frame.camera, frame.mount), frame.depth > 0
    beams = np.rint((np.arctan2(plane.left, plane.forward)[seen] + math.pi) / 0.006).astype(int)
    ranges = np.zeros(beams.max() + 1)
    np.maximum.at(ranges, beams, (frame.depth * plane.outward)[seen].clip(max=8))
    angles = np.arange(len(ranges)) * 0.006 - math.pi
    points = np.stack(
        [ranges * np.cos(angles), ranges * np.sin(angles), 0 * ranges + 0.12 - frame.mount.height], 1
    )
    return points[ranges > 0] @ frame.mount.floor_from_optical


def true_obstacle_ranges(frame):
    scan = estimator.estimate(frame.image, frame.camera, frame.mount).obstacles.scan
    return true_ranges(scan, frame, frame.mount, estimator.settings).obstacle


def beams(ranged_frames, spoil=lambda image: image, anchors=lambda frame: None):
    """A frame that is refused counts as unknown, and as a stop."""
    counts = Counter()
    for frame, true in ranged_frames:
        ranges, stops = np.full_like(true, np.nan), True
        with contextlib.suppress(InputError):
            result = estimator.estimate(spoil(frame.image), frame.camera, frame.mount, anchors(frame))
            ranges, stops = result.obstacles.scan.ranges, bool(result.why_blind)
        near = true <= OBSTACLE_REACH
        shares = ranges[near] / true[near]
        counts.update(beams=len(shares), unknown=np.isnan(shares).sum(), stops=stops)
        counts.update({"over 1.25": (shares > 1.25).sum(), "over 1.5": (shares > 1.5).sum()})
    shown = (f"{name} {counts[name] / counts['beams']:.1%}" for name in ("over 1.25", "over 1.5", "unknown"))
    return f"{', '.join(shown)}, stops in {counts['stops'] / len(ranged_frames):.0%} of frames"


def rolled(frame, turns):
    image, depth = (turned_picture(values, turns) for values in (frame.image, frame.depth))
    return Frame(image, depth, turned_camera(frame.camera, turns), turned_mount(frame.mount, turns))


def mount_checks(frames, change):
    warnings = stops = 0
    for frame in frames:
        result = estimator.estimate(frame.image, frame.camera, change(frame.mount))
        check = estimator.check_mount(result)
        warnings += bool((check and check.disagrees) or result.why_blind)
        stops += bool((check and check.contradicts) or result.why_blind)
    return f"warned of in {warnings / len(frames):.0%} of frames, stops in {stops / len(frames):.0%}"


def close_surfaces(frames):
    """Flat patches of the frames, facing the camera, enlarged to fill a picture as if 0.25 m away."""
    mounts, is_open = (Mount(0.2), Mount(0.3, 0.35), Mount(0.5, 0.1), Mount(1.2, 0.3)), []
    for frame in frames:
        for _ in range(200):
            width = int(rng.integers(64, 200))
            top, left = (int(rng.integers(side - width)) for side in frame.depth.shape)
            patch = np.s_[top : top + width * 3 // 4, left : left + width]
            depth = frame.depth[patch]
            if depth.min() > 0 and depth.max() < min(3, 1.15 * depth.min()):
                image = with_noise(
                    cv2.resize(frame.image[patch], (640, 480), interpolation=cv2.INTER_CUBIC), 4
                )
                is_open += [reads_as_open(image, mount) for mount in mounts]
                break
    return f"{np.mean(is_open):.1%} of {len(is_open)} read as open"


def reads_as_open(image, mount):
    """The middle of the scan is beyond 0.6 m, or 2,000 points clear."""
    try:
        obstacles = estimator.estimate(image, Camera.from_fov(640, 480, 70), mount).obstacles
    except InputError:
        return False
    middle = obstacles.scan.ranges[np.abs(obstacles.scan.angles) < 0.3]
    return (middle > 0.6).mean() > 0.5 or len(obstacles.clearing) > 2000


def plain_boxes():
    shares = []
    for distance in np.linspace(0.8, 1.7, 60):
        image, camera, mount = box_picture(distance, rng.uniform(30, 200, 3))
        shares.append(
            estimator.estimate(with_noise(image, 2), camera, mount).obstacles.marking[:, 2].min() / distance
        )
    too_near = sum(share < 0.8 for share in shares)
    return f"{min(shares):.2f} to {max(shares):.2f} of the range, {too_near} of 60 under 0.8"


def main(*sets):
    frames = [stored.load() for name in sets for stored in list_frames(Path(name)) if stored.mount]
    print(len(frames), "frames")
    ranged_frames = [(frame, true_obstacle_ranges(frame)) for frame in frames]
    print("clean:", beams(ranged_frames))
    print("lidar under furniture:", beams(ranged_frames, anchors=lidar_under_furniture))
    for name, spoil in {
        "exposure times 2": lambda image: with_noise(2.0 * image, 0),
        "exposure times 4": lambda image: with_noise(4.0 * image, 0),
        "exposure times 8": lambda image: with_noise(8.0 * image, 0),
        "a quarter of the light, noise 4": lambda image: with_noise(0.25 * image, 4),
        "a tenth of the light, noise 8": lambda image: with_noise(0.1 * image, 8),
        "blur of 15 pixels": lambda image: streaked(image, 15),
        "blur of 60 pixels": lambda image: streaked(image, 60),
    }.items():
        print(f"{name}:", beams(ranged_frames, spoil), flush=True)
    for turns in range(4):
        scores = (score_frame(rolled(frame, turns), estimator, Protocol(mounted=True)) for frame in frames)
        print(f"roll of {90 * turns} degrees: AbsRel {summarise(scores)['abs_rel']:.4f}", flush=True)
    for name, change in {
        "true": lambda mount: mount,
        "pitch 15 degrees too low": lambda mount: replace(mount, pitch=mount.pitch - 0.262),
        "pitch 21 degrees too low": lambda mount: replace(mount, pitch=mount.pitch - 0.36),
        "pitch of 1": lambda mount: replace(mount, pitch=1.0),
        "height in inches": lambda mount: replace(mount, height=min(20, 39.4 * mount.height)),
        "height in feet": lambda mount: replace(mount, height=3.28 * mount.height),
    }.items():
        print(f"mount, {name}:", mount_checks(frames, change), flush=True)
    print("close surfaces:", close_surfaces(frames))
    print("plain box:", plain_boxes())


if __name__ == "__main__":
    main(*sys.argv[1:])
