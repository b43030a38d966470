"""The benchmark's test video, and the encodings in which cameras send it."""

import itertools
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import cv2
import numpy as np

from ...arrays import Array, Pixels
from ...geometry.camera import Camera
from ...geometry.mount import Mount

_FIELD_OF_VIEW = 62.0


@dataclass(frozen=True)
class Footage:
    """A video of `length` frames, made by shifting one photograph a pixel at a time."""

    photo: Pixels
    mount: Mount
    size: tuple[int, int]
    length: int

    @property
    def camera(self) -> Camera:
        return Camera.from_fov(*self.size, _FIELD_OF_VIEW)

    @cached_property
    def images(self) -> list[Pixels]:
        return [
            cv2.resize(self.photo[shift:, shift:], self.size, interpolation=cv2.INTER_AREA)
            for shift in range(8)
        ]

    def at_size(self, width: int, height: int) -> "Footage":
        return replace(self, size=(width, height))

    def play(self, length: int = 0) -> Iterator[Pixels]:
        """The whole video, or `length` frames of it."""
        return itertools.islice(itertools.cycle(self.images), length or self.length)


def encode(image: Pixels, encoding: str) -> Array:
    if encoding == "jpeg":
        return cv2.imencode(".jpg", image[..., ::-1])[1].ravel()
    rows, columns = np.indices(image.shape[:2])
    if encoding == "bayer_rggb8":
        return image[rows, columns, rows % 2 + columns % 2]
    if encoding == "yuyv":
        planes = cv2.cvtColor(image, cv2.COLOR_RGB2YCrCb)
        return np.dstack([planes[..., 0], planes[rows, columns, 2 - columns % 2]])
    return image
