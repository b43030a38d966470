"""A picture as motion needs it: small, grey, and with the pose at which it was taken."""

import math
from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from ...arrays import Array, Pixels
from ...geometry.camera import Camera
from ...geometry.rigid import Rigid
from ...images.resizing import shrink

_PIXELS = 320 * 240
_MARGIN = 5  # pixels along the border, where no patch fits


@dataclass(frozen=True, eq=False)
class View:
    grey: Array  # uint8
    camera: Camera  # a pinhole, at the size of `grey`
    pose: Rigid  # by odometry, from the optical frame into one that stands still
    stamp: float

    @classmethod
    def of(cls, color: Pixels, camera: Camera, pose: Array, stamp: float) -> "View":
        share = min(1.0, math.sqrt(_PIXELS / (camera.width * camera.height)))
        small = camera.resized(round(share * camera.width), round(share * camera.height))
        grey = shrink(cv2.cvtColor(color, cv2.COLOR_RGB2GRAY), small.size)
        return cls(grey, small, Rigid.from_matrix(pose), stamp)

    @cached_property
    def smooth(self) -> Array:
        """`grey` as float32, with less noise."""
        return cv2.GaussianBlur(self.grey.astype(np.float32), (3, 3), 0.7)

    @cached_property
    def texture(self) -> tuple[Array, Array, Array]:
        """The structure tensor: local means of the gradient's xx, xy and yy, in grey levels per pixel."""
        x, y = (cv2.Sobel(self.smooth, -1, dx, 1 - dx, scale=1 / 8) for dx in (1, 0))
        xx, xy, yy = (cv2.GaussianBlur(product, (5, 5), 1.5) for product in (x * x, x * y, y * y))
        return xx, xy, yy

    def rays(self, pixels: Array) -> Array:
        """For rows of column and row, rows of x / z, y / z and 1."""
        camera, (columns, rows) = self.camera, pixels.T
        return np.array(
            [(columns - camera.cx) / camera.fx, (rows - camera.cy) / camera.fy, np.ones(len(rows))]
        ).T

    def pixels(self, points: Array) -> Array:
        """Where points of the optical frame fall. Those behind the camera fall far outside."""
        x, y, z = points.T
        ahead = z > 1e-6
        return np.column_stack(self.camera.project(np.where(ahead, x, 1e3), y, np.where(ahead, z, 1)))

    def shows(self, pixels: Array) -> Array:
        columns, rows = pixels.T
        across = (columns >= _MARGIN) & (columns < self.camera.width - _MARGIN)
        return across & (rows >= _MARGIN) & (rows < self.camera.height - _MARGIN)

    def enlarged(self, values: Array) -> Array:
        """A map of the same picture, at this view's size."""
        if values.dtype == bool:
            return self.enlarged(values.view(np.uint8)).view(bool)
        return cv2.resize(values, self.camera.size, interpolation=cv2.INTER_NEAREST_EXACT)

    def odometry_to(self, other: "View") -> Rigid:
        """From this view's optical frame into the other's."""
        return other.pose.inverse().after(self.pose)


def best_in_cells(scores: Array, cell: int, least: float, most_points: int) -> Array:
    """Columns and rows of the best pixel of each square cell, if it scores `least`. The best come first."""
    inner = scores[_MARGIN:-_MARGIN, _MARGIN:-_MARGIN]
    down, across = (side // cell for side in inner.shape)
    blocks = inner[: down * cell, : across * cell].reshape(down, cell, across, cell).swapaxes(1, 2)
    cells = blocks.reshape(down * across, cell * cell)
    best = cells.argmax(1)
    peaks = cells[np.arange(len(best)), best]
    chosen = np.argsort(-peaks, kind="stable")[: min(most_points, np.count_nonzero(peaks >= least))]
    rows, columns = np.divmod(chosen, max(across, 1))
    within_rows, within_columns = np.divmod(best[chosen], cell)
    return np.column_stack([columns * cell + within_columns, rows * cell + within_rows]) + _MARGIN


def sampled(values: Array, columns: Array, rows: Array) -> Array:
    """A map's values between its pixels. The result has the shape of `columns`, and then any channels."""
    if not columns.size:
        return np.zeros(columns.shape + values.shape[2:], values.dtype)
    x, y = (np.asarray(axis, np.float32).reshape(-1, axis.shape[-1]) for axis in (columns, rows))
    result = cv2.remap(values, x, y, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
    return result.reshape(columns.shape + values.shape[2:])


def exposure_gain(now: Array, earlier: Array) -> float:
    """How much brighter the same places have become."""
    return float(np.median((now + 8.0) / (earlier + 8.0))) if now.size else 1.0
