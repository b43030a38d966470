"""Simple scenes with exact depth, so that a failure on them is not the network's."""

import functools

import numpy as np

from depth_estimation_ros import Camera, DepthEstimator, Mount
from depth_estimation_ros.correction.surfaces import Surfaces
from depth_estimation_ros.depth_frame import Prediction
from depth_estimation_ros.geometry.floor_plane import FloorPlane
from depth_estimation_ros.images.visibility import Visibility
from depth_estimation_ros.inference.network import NetworkOutput
from depth_estimation_ros.observation import Observation
from depth_estimation_ros.settings import Settings


def surfaces_of(depth, camera, mount=None, probability=None, spread=None, floor=None):
    """As they leave a network. One that gives a floor's probability is scaled by the mount."""
    spread = None if spread is None else np.full_like(depth, spread)
    floor = np.zeros(depth.shape, bool) if floor is None else floor
    plane = mount and FloorPlane(camera, mount)
    return Surfaces(camera, depth, spread, probability, floor, plane, is_scaled=probability is not None)


def corrected_frame(depth, probability, camera, mount, spread=None, anchors=None, **settings):
    """The estimator's whole result for a network that answers exactly this."""
    spread = None if spread is None else np.full_like(depth, spread)
    output = NetworkOutput(camera, depth, spread, probability.astype(np.float32), 10.0, 0.0)
    observation = observed(camera, mount, anchors)
    checkers = (np.indices(depth.shape) // 8).sum(0) % 2
    color = np.dstack([60 + 120 * checkers] * 3).astype(np.uint8)
    return _estimator().correct(
        Prediction(observation, Settings(**settings), camera, color, Visibility(None), output)
    )


_estimator = functools.cache(DepthEstimator)


def observed(camera, mount=None, anchors=None, stamp=None):
    return Observation(np.zeros((camera.height, camera.width, 3), np.uint8), camera, mount, anchors, stamp)


def floor_with_boards(mount, camera, boards=(), edge=np.inf, drop=0.3):
    """Depth, and the mask of a floor that drops at `edge`. Boards: (distance, half width, bottom, top)."""
    forward, left, up = (camera.along(axis) for axis in mount.floor_from_optical)
    plane = mount.height / np.maximum(-up, 1e-4)
    floor = (up < -1e-4) & (plane * forward < edge)
    depth = np.where(floor, plane, plane * (1 + drop / mount.height))
    for distance, half_width, bottom, top in boards:
        reach = distance / np.maximum(forward, 1e-6)
        height = mount.height + reach * up
        hit = (np.abs(reach * left) <= half_width) & (height >= bottom) & (height <= top) & (reach < depth)
        depth, floor = np.where(hit, reach, depth), floor & ~hit
    return depth.astype(np.float32), floor


def box_picture(distance, colour):
    """A plain 40 cm box on a tiled floor, from a level camera 0.2 m high."""
    camera, mount = Camera.from_fov(640, 480, 70), Mount(0.2)
    depth, floor = floor_with_boards(mount, camera, [(4, 99, 0, 9), (distance, 0.2, 0, 0.4)])
    left = depth * camera.along(mount.floor_from_optical[1])
    tiles = (np.floor(depth / 0.3) + np.floor(left / 0.3)) % 2
    shade = np.where(floor, 100 + 35 * tiles, 190 + 12 * (np.floor(left / 0.8) % 2))
    image = np.where((~floor & (depth < 2))[..., None], colour, shade[..., None]).astype(np.uint8)
    return image, camera, mount
