"""Repeating textures with mip-mapping and anisotropic filtering."""

from dataclasses import dataclass

import cv2
import numpy as np

from depth_estimation_ros.arrays import Array

from .vectors import fraction

GAMMA = 2.2
_TAPS = 3
_ROW = 512


def look_up(image: Array, x: Array, y: Array) -> Array:
    """Bilinear samples, as (N, channels). OpenCV limits a map's sides, so the list is folded into rows."""
    maps = np.zeros((2, -(-x.size // _ROW), _ROW), np.float32)
    maps[0].reshape(-1)[: x.size] = x
    maps[1].reshape(-1)[: x.size] = y
    return cv2.remap(image, maps[0], maps[1], cv2.INTER_LINEAR).reshape(maps[0].size, -1)[: x.size]


class Texture:
    """An 8-bit RGB image, resampled to a square whose side is a power of two."""

    def __init__(self, image: Array, size: int) -> None:
        self.size = size
        self._sides = (size >> np.arange(size.bit_length())).astype(np.float32)
        # The levels lie one below another, each inside a wrapped border, so one look-up serves them all.
        self._tops = (np.cumsum(self._sides + 2) - self._sides - 2).astype(np.float32)
        self._levels = np.zeros((int((self._sides + 2).sum()), size + 2, 3), np.uint8)
        for side, top in zip(self._sides.astype(int), self._tops.astype(int), strict=True):
            image = cv2.resize(image, (side, side), interpolation=cv2.INTER_AREA)
            self._levels[top : top + side + 2, : side + 2] = cv2.copyMakeBorder(
                image, 1, 1, 1, 1, cv2.BORDER_WRAP
            )
        self.mean: Array = (image[0, 0] / 255.0) ** GAMMA

    def sample(self, uv: Array, long_axis: Array, short_axis: Array) -> Array:
        """The mean linear colour (3, N) over ellipses in uv, given their long axes (2, N) and widths (N)."""
        width = np.maximum(short_axis, np.sqrt(long_axis[0] ** 2 + long_axis[1] ** 2) / (_TAPS + 1))
        detail = np.log2(width * self.size + 1e-9) - 0.4
        total = np.zeros((uv.shape[1], 3), np.uint16)
        for tap in range(_TAPS):
            # Each tap rounds the level differently, which also blends neighbouring levels.
            phase = (tap + 0.5) / _TAPS
            level = np.clip(detail + phase, 0, len(self._sides) - 1).astype(np.intp)
            x, y = fraction(uv + (phase - 0.5) * long_axis) * self._sides.take(level) + 0.5
            total += look_up(self._levels, x, y + self._tops.take(level))
        return _TO_LINEAR.take(total.T)


_TO_LINEAR: Array = (np.linspace(0, 1, 255 * _TAPS + 1) ** GAMMA).astype(np.float32)


@dataclass(frozen=True, eq=False)
class Material:
    """`colour` is linear and multiplies the texture, which repeats every `period` units of uv."""

    colour: Array
    texture: Texture | None = None
    period: float = 1.0
    angle: float = 0.0
    gloss: float = 0.1
    grain: float = 0.03
    glow: float = 0.0

    @property
    def mean_colour(self) -> Array:
        return self.colour if self.texture is None else self.colour * self.texture.mean
