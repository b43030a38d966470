"""Quarter turns of a picture, which bring one from a camera on its side or upside down back upright."""

import math

import numpy as np

from ..arrays import Array
from .camera import Camera
from .mount import Mount

# A camera that looks down more steeply than this has no upright worth turning to.
_STEEPEST = math.radians(80)


def upright_turns(mount: Mount | None) -> int:
    """How many anticlockwise quarter turns leave the least roll."""
    return round(-mount.roll / (math.pi / 2)) % 4 if mount and abs(mount.pitch) < _STEEPEST else 0


def turned_picture(pixels: Array, turns: int) -> Array:
    return np.ascontiguousarray(np.rot90(pixels, turns)) if turns % 4 else pixels


def turned_camera(pinhole: Camera, turns: int) -> Camera:
    for _ in range(turns % 4):
        width, height = pinhole.size
        pinhole = Camera(height, width, pinhole.fy, pinhole.fx, pinhole.cy, width - 1 - pinhole.cx)
    return pinhole


def turned_mount(mount: Mount, turns: int) -> Mount:
    return Mount(mount.height, mount.pitch, math.remainder(mount.roll + turns * math.pi / 2, math.tau))
