"""Making pictures smaller."""

import cv2

from ..arrays import Array


def shrink(pixels: Array, size: tuple[int, int]) -> Array:
    """Resize without aliasing. OpenCV's area filter is only fast for exact halves."""
    while pixels.shape[1] >= 2 * size[0] and pixels.shape[0] >= 2 * size[1]:
        half = (pixels.shape[1] // 2, pixels.shape[0] // 2)
        pixels = cv2.resize(pixels, half, interpolation=cv2.INTER_LINEAR)
    return pixels if pixels.shape[1::-1] == size else cv2.resize(pixels, size, interpolation=cv2.INTER_LINEAR)
