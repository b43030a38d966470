"""What a camera cannot see: its own robot, or anything at all."""

from pathlib import Path

import cv2
import numpy as np

from .arrays import Mask, Pixels
from .errors import BlindFrameError, InputError
from .image_files import read_image
from .network_inputs import shrink

# A thumbnail this small has averaged the sensor's noise away. Both limits are grey levels out of 255.
_THUMBNAIL = (40, 30)
_MIN_BRIGHTNESS = 12
_MIN_DETAIL = 2.0


def read_self_mask(path: str) -> Mask:
    brightness = read_image(Path(path).expanduser()).max(axis=2)
    mask: Mask = brightness > brightness.max() // 2
    if mask.all() or not mask.any():
        raise InputError(f"self_mask {path} is all one shade. Paint the robot white on opaque black.")
    return mask


def require_visible_scene(image: Pixels, unknown: Mask | None) -> None:
    """A network makes up a room for a blank picture, and that room would be reported as free space."""
    grey = shrink(cv2.cvtColor(image, cv2.COLOR_RGB2GRAY), _THUMBNAIL).astype(np.float32)
    # The outer pixels are left out: a blank rim around the image is no detail.
    detail = np.abs(grey - cv2.blur(grey, (3, 3)))[2:-2, 2:-2]
    grey = grey[2:-2, 2:-2]
    if unknown is not None:
        near_unknown = cv2.dilate(shrink(unknown.view(np.uint8) * np.uint8(255), _THUMBNAIL), np.ones((3, 3)))
        seen = near_unknown[2:-2, 2:-2] == 0
        grey, detail = grey[seen], detail[seen]
    # The tenth highest, so that a hot pixel or a speck decides nothing.
    if grey.size < 10 or np.sort(grey, axis=None)[-10] < _MIN_BRIGHTNESS:
        raise BlindFrameError("The image is black. Uncover the lens, add light, or raise the exposure.")
    if np.sort(detail, axis=None)[-10] < _MIN_DETAIL:
        raise BlindFrameError(
            "The image shows no detail. The lens may be covered, dazzled or against a wall."
        )
