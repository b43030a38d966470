"""A camera that moves past textured boards, and a network that is wrong in a way that a test chooses."""

import functools
from typing import NamedTuple

import cv2
import numpy as np

from depth_estimation_ros import Camera, DepthEstimator, Mount
from depth_estimation_ros.depth_frame import Prediction
from depth_estimation_ros.images.visibility import Visibility
from depth_estimation_ros.inference.network import NetworkOutput
from depth_estimation_ros.navigation.mount_monitor import MountVerdict
from depth_estimation_ros.observation import Observation
from depth_estimation_ros.settings import Settings

CAMERA, MOUNT = Camera.from_fov(320, 240, 70), Mount(0.4, 0.1)
COARSE = CAMERA.resized(160, 120)
FLOOR, WALL, BOX, PERSON = range(4)
_NOISE = np.random.default_rng(0).standard_normal((512, 512), np.float32)
_TEXTURE = sum(sigma * cv2.GaussianBlur(_NOISE, (0, 0), sigma) for sigma in (2, 5, 12))
_estimator = functools.cache(DepthEstimator)


class Seen(NamedTuple):
    image: np.ndarray
    depth: np.ndarray  # this and `parts` at the network's size
    parts: np.ndarray
    pose: np.ndarray


def pose_at(x, y=0.0, yaw=0.0):
    pose = np.eye(4)
    pose[:3, :3] = cv2.Rodrigues(np.array([0, 0, yaw], float))[0] @ MOUNT.floor_from_optical
    pose[:3, 3] = x, y, MOUNT.height
    return pose


def seen_from(pose, person_x=None, contrast=70, shiny=False):
    """A floor, a wall at x = 4, a box at x = 2.2, and perhaps a person. A shiny floor mirrors the wall."""

    def cast(camera):
        (x, y, z), (forward, left, up) = pose[:3, 3].tolist(), (camera.along(axis) for axis in pose[:3, :3])
        depth = z / np.maximum(-up, 1e-4)
        parts, u, v = np.full(depth.shape, FLOOR), x + depth * forward, y + depth * left
        for part, (at, low, high, top) in enumerate(
            [(4, -99, 99, 99), (2.2, 0.35, 1, 0.8), (person_x, -0.6, -0.1, 2)], 1
        ):
            if at is not None:
                reach = (at - x) / np.maximum(forward, 1e-4)
                across, height = y + reach * left, z + reach * up
                hit = (across > low) & (across < high) & (height < top) & (reach < depth)
                depth, parts = np.where(hit, reach, depth), np.where(hit, part, parts)
                drawn = hit | (shiny and part == WALL)
                u, v = np.where(drawn, np.abs(height) + part, u), np.where(drawn, across, v)
        return depth, parts, u, v

    return Seen(floor_texture(*cast(CAMERA)[2:], contrast), *cast(COARSE)[:2], pose)


def before_a_step(pose, height, edge=1.5):
    """The floor goes on at another height. The network sees none of that, and answers one flat floor."""
    flat = seen_from(pose)
    (x, y, z), (forward, left, up) = pose[:3, 3].tolist(), (CAMERA.along(axis) for axis in pose[:3, :3])
    near, beyond = ((z - level) / np.maximum(-up, 1e-4) for level in (0, height))
    depth = np.where(x + near * forward < edge, near, np.maximum(beyond, (edge - x) / forward))
    grey = floor_texture(x + depth * (forward + up) + z, y + depth * left)
    is_floor = cv2.resize(np.uint8(flat.parts == FLOOR), CAMERA.size, interpolation=cv2.INTER_NEAREST)
    return flat._replace(image=np.where(is_floor[..., None], grey, flat.image))


def floor_texture(u, v, contrast=70):
    grey = 128 + contrast * cv2.remap(
        _TEXTURE, 90 * u, 90 * v, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REFLECT
    )
    return np.dstack([grey.clip(0, 255).astype(np.uint8)] * 3)


@functools.cache
def drive(frames=14, person_speed=None):
    """4 cm a frame, drifting to the left. The person's speed is a share of the camera's."""
    places = (0.04 * np.arange(frames)).tolist()
    people = [None if person_speed is None else 1.4 + person_speed * x for x in places]
    return [seen_from(pose_at(x, 0.1 * x), person) for x, person in zip(places, people, strict=True)]


def play(sequence, factors=(1, 1, 1, 1), poses=None, mounted=False, spread=0.25, period=0.1, **settings):
    """The estimator's frames, for a network that multiplies each part's depth by its factor."""
    estimator, frames = _estimator(), []
    estimator.reset()
    estimator.state.mount_monitor.update = lambda *_: MountVerdict("not checked")
    for index, seen in enumerate(sequence):
        depth = seen.depth * np.float32(factors)[seen.parts]
        maps = (np.full_like(depth, spread), np.float32(seen.parts == FLOOR)) if spread else (None, None)
        pose = seen.pose if poses is None else poses[index]
        observation = Observation(seen.image, CAMERA, MOUNT if mounted else None, None, period * index, pose)
        output = NetworkOutput(COARSE, depth, *maps, 10.0, 0.0)
        prediction = Prediction(
            observation, Settings(**settings), CAMERA, seen.image, Visibility(None), output
        )
        frames.append(estimator.correct(prediction))
    return frames


def ratio(frame, seen, part):
    """Of the frame's depth to the truth, on one part."""
    return float(np.median((frame.surfaces.depth / seen.depth)[seen.parts == part]))


def range_ahead(frame):
    scan = frame.obstacles.scan
    return np.nanmin(scan.ranges[np.abs(scan.angles) < 0.1])


def stays_floor(frames, sequence):
    pairs = zip(frames, sequence, strict=True)
    return all(frame.surfaces.floor[80:][seen.parts[80:] == FLOOR].all() for frame, seen in pairs)
