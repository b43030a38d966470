"""The demo's picture."""

import math

import cv2
import numpy as np

from ...arrays import Array, Pixels, Points
from ...geometry.mount import Mount

_WIDTH = 560
_BACKGROUND = (28, 30, 34)
_INK = (235, 235, 235)


def sheet(panels: dict[str, Pixels]) -> Pixels:
    """Titled panels, two to a row if they pair up."""
    first = next(iter(panels.values()))
    size = (_WIDTH, round(_WIDTH * first.shape[0] / first.shape[1]))
    tiles = []
    for title, pixels in panels.items():
        tile = cv2.copyMakeBorder(
            cv2.resize(pixels, size), 30, 4, 4, 4, cv2.BORDER_CONSTANT, value=_BACKGROUND
        )
        _write(tile, title, (8, 21), 0.55)
        tiles.append(tile)
    across = len(tiles) if len(tiles) % 2 else 2
    return np.vstack([np.hstack(tiles[start : start + across]) for start in range(0, len(tiles), across)])


def cloud_view(cloud: Array, shape: tuple[int, ...]) -> Pixels:
    """An organised cloud, seen by a camera that has swung up and to the side so that its depth shows."""
    canvas, height = _canvas(shape)
    points = cloud[np.isfinite(cloud[..., 2])]
    if not len(points):
        return canvas
    turn = cv2.Rodrigues(np.array([0.15, 0.0, 0.0]))[0] @ cv2.Rodrigues(np.array([0.0, -0.3, 0.0]))[0]
    pivot = np.array([0.0, 0.0, np.median(points[:, 2])])
    turned = (points[:, :3] - pivot) @ turn.T + 1.2 * pivot
    turned[:, :2] /= np.maximum(turned[:, 2:], 0.1 * pivot[2])
    low, high = np.percentile(turned[:, :2], (0.5, 99.5), axis=0)
    zoom = 0.95 * np.min(np.array([_WIDTH, height]) / np.maximum(high - low, 1e-3))
    positions = ((turned[:, :2] - (low + high) / 2) * zoom + (_WIDTH / 2, height / 2)).astype(int)
    far_first = np.argsort(-turned[:, 2])
    _dots(canvas, positions[far_first], points.view(np.uint8)[far_first, 14:11:-1], size=4)
    return canvas


def top_view(marking: Points, clearing: Points, mount: Mount, shape: tuple[int, ...]) -> Pixels:
    """Obstacles in red and clear floor in green, with the camera at the bottom."""
    canvas, height = _canvas(shape)
    marks, floor = ((points @ mount.floor_from_optical.T)[:, :2] for points in (marking, clearing))
    reach = math.ceil(np.percentile(np.concatenate([marks[:, 0], floor[:, 0], [1.0]]), 99))
    zoom = (height - 24) / max(reach, 1)
    origin = (_WIDTH // 2, height - 12)
    for metres in range(1, reach + 1):
        cv2.circle(canvas, origin, round(metres * zoom), (70, 72, 78), 1, cv2.LINE_AA)
    for points, colour in ((floor, (70, 170, 100)), (marks, (240, 80, 70))):
        _dots(canvas, (origin - points[:, ::-1] * zoom).astype(int), np.tile(colour, (len(points), 1)))
    for metres in range(1, reach + 1, 1 + reach // 8):
        offset = 0.7 * metres * zoom
        _write(canvas, f"{metres} m", (round(origin[0] + offset), round(origin[1] - offset)), 0.45)
    cv2.drawMarker(canvas, origin, _INK, cv2.MARKER_TRIANGLE_UP, 12)
    return canvas


def _canvas(shape: tuple[int, ...]) -> tuple[Pixels, int]:
    height = round(_WIDTH * shape[0] / shape[1])
    return np.full((height, _WIDTH, 3), _BACKGROUND, np.uint8), height


def _dots(canvas: Pixels, positions: Array, colours: Array, size: int = 3) -> None:
    corners = np.indices((size, size)).reshape(2, -1).T - size // 2
    x, y = (positions[:, None] + corners).reshape(-1, 2).T
    inside = (x >= 0) & (x < canvas.shape[1]) & (y >= 0) & (y < canvas.shape[0])
    canvas[y[inside], x[inside]] = colours.repeat(len(corners), 0)[inside]


def _write(canvas: Pixels, text: str, position: tuple[int, int], size: float) -> None:
    cv2.putText(canvas, text, position, cv2.FONT_HERSHEY_SIMPLEX, size, _INK, 1, cv2.LINE_AA)
