"""The pixels that cannot show the scene, and the test for a picture that shows nothing at all."""

from pathlib import Path

import cv2
import numpy as np

from ..arrays import Mask, Pixels
from ..errors import BlindFrameError, InputError
from .files import read_image
from .resizing import shrink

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


class Visibility:
    """`unknown` marks the pixels that the lens did not see, or that show the robot itself."""

    def __init__(self, unknown: Mask | None) -> None:
        self.unknown = unknown
        self._unknown_by_size: dict[tuple[int, int], Mask] = {}
        self._judged = np.zeros(_THUMBNAIL[::-1], bool)
        # The outer pixels are left out: a blank rim around the image is no detail.
        self._judged[2:-2, 2:-2] = ~_near(unknown, _THUMBNAIL)[2:-2, 2:-2]

    def unknown_at(self, size: tuple[int, int]) -> Mask:
        """At the network's resolution, and a pixel wider, since the network blurs the robot's outline."""
        if size not in self._unknown_by_size:
            self._unknown_by_size[size] = _near(self.unknown, size)
        return self._unknown_by_size[size]

    def require_scene(self, image: Pixels) -> None:
        """A network makes up a room for a blank picture, and that room would be reported as free space."""
        thumbnail = shrink(cv2.cvtColor(image, cv2.COLOR_RGB2GRAY), _THUMBNAIL).astype(np.float32)
        grey, detail = thumbnail[self._judged], np.abs(thumbnail - cv2.blur(thumbnail, (3, 3)))[self._judged]
        # The tenth highest, so that a hot pixel or a speck decides nothing.
        if grey.size < 10 or np.sort(grey)[-10] < _MIN_BRIGHTNESS:
            raise BlindFrameError("The image is black. Uncover the lens, add light, or raise the exposure.")
        if np.sort(detail)[-10] < _MIN_DETAIL:
            raise BlindFrameError(
                "The image shows no detail. The lens may be covered, dazzled or against a wall."
            )


def _near(mask: Mask | None, size: tuple[int, int]) -> Mask:
    """At another size, the pixels that touch the mask, and their neighbours."""
    if mask is None:
        return np.zeros(size[::-1], bool)
    shares = cv2.resize(mask.view(np.uint8) * np.uint8(255), size, interpolation=cv2.INTER_AREA)
    return cv2.dilate(shares, np.ones((3, 3))) > 0
