"""Test scenes for checking a runner. They are synthetic, because no photograph ships with the node."""

import cv2
import numpy as np

from ..arrays import Pixels
from ..geometry.camera import Camera
from ..geometry.mount import Mount
from .backends import Request, Tensors
from .network_inputs import Framing

# The field of view in degrees, the mount, and whether the network is told the mount.
_VIEWS = ((60.0, Mount(1.2, 0.25), False), (95.0, Mount(0.2, 0.1, 0.05), True), (70.0, Mount(0.6, 0.5), True))


def probes(request: Request) -> list[Tensors]:
    """Model inputs for three rooms. Lens and mount vary, so a runner that ignores an input cannot pass."""
    rng = np.random.default_rng(0)
    inputs = []
    for field_of_view, mount, is_mount_given in _VIEWS:
        camera = Camera.from_fov(*request.size, field_of_view)
        image, framing = _room(camera, mount, rng), Framing(camera, request.size)
        inputs.append(request.model.feed(image, framing, mount if is_mount_given else None))
    return inputs


def _room(camera: Camera, mount: Mount, rng: np.random.Generator) -> Pixels:
    """Draw a tiled floor and a wall, with three boxes in front of the wall."""
    forward, left, up = (camera.along(axis) for axis in mount.floor_from_optical)
    to_floor = mount.height / np.maximum(-up, 1e-6)
    depth = np.minimum(to_floor, 4.0 / np.maximum(forward, 1e-6))
    tiles = (np.floor(2 * depth * forward) + np.floor(2 * depth * left)) % 2
    floor = rng.uniform(70, 150, 3) + 40 * tiles[..., None]
    image = np.where((depth == to_floor)[..., None], floor, rng.uniform(170, 220, 3))
    for distance in (3.2, 2.4, 1.6):
        along = distance / np.maximum(forward, 1e-6)
        across, height = along * left - distance * rng.uniform(-0.4, 0.4), mount.height + along * up
        box = (np.abs(across) < 0.25) & (height > 0) & (height < rng.uniform(0.3, 0.9))
        image[box] = rng.uniform(30, 220, 3) * (0.7 + 0.3 * height[box, None])
    grain = rng.normal(0, 3, image.shape)
    return (cv2.GaussianBlur(image, (0, 0), 0.7) + grain).clip(0, 255).astype(np.uint8)
