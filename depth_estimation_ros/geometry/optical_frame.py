"""Finds a camera's optical frame (z forward, y down) from the frame that its images name.

Many drivers stamp images with a body frame (x forward, z up). Read as optical, that would put every obstacle
overhead. And the second camera of a stereo pair usually names the frame of the first.
"""

import math
import re

import numpy as np

from ..errors import InputError
from .calibration import Calibration
from .mount import Mount
from .rigid import Rigid

OPTICAL_SUFFIX = "_depth_optical"
BODY_FROM_OPTICAL = Rigid(Mount(1.0).floor_from_optical, np.zeros(3))
_FIRST_CAMERA = r"left|l|top|upper|(?:infra|ir|fisheye)1|cam0"
_SECOND_CAMERA = r"right|r|bottom|lower|(?:infra|ir|fisheye)2|cam1"
_SIDE = re.compile(rf"(?<![a-z])(?:({_FIRST_CAMERA})|{_SECOND_CAMERA})(?:cam(?:era)?)?(?![a-z0-9])")
_BASELINE_M = (0.001, 2.0)


def plain_frame(frame_id: str) -> str:
    """A frame's name as tf2 takes it: without ROS 1's leading slash, and without any padding."""
    return frame_id.strip(" \t\r\n\0").lstrip("/")


def is_body_frame(name: str, floor_from_frame: Rigid) -> bool:
    up = floor_from_frame.rotation[2]
    return "optical" not in name.lower() and bool(abs(up[1]) < 0.3 and up[2] > 0.2)


def stereo_offset(name: str, calibration: Calibration | None) -> Rigid | None:
    """From the camera into the optical frame that it names, or None if that frame is the camera's own.

    By ROS's convention both cameras of a pair name the first one's frame, and P places the second. The
    drivers of some cameras fill in P but name each camera's own frame, which only the frame's name shows.
    """
    right, down = calibration.baseline if calibration else (0.0, 0.0)
    length = math.hypot(right, down)
    if not (name and length > _BASELINE_M[0]):
        return None
    sides = _SIDE.findall(re.sub(r"(?<=[a-z])(?=[A-Z])", "_", name).lower())
    if sides and not (sides[-1] and right + down > 0):  # only the second camera borrows the first one's frame
        return None
    if length > _BASELINE_M[1]:
        raise InputError(
            f"The calibration's P puts this camera {length:g} m from the frame '{name}'. Give the baseline "
            "in P's last column as -fx times metres, or set that column to zero."
        )
    return Rigid(np.eye(3), np.array([right, down, 0.0]))
