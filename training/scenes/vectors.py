"""Vector arithmetic on arrays of shape (3, N), which NumPy is fastest at."""

from typing import Any

import numpy as np

from depth_estimation_ros.arrays import Array


def column(values: Any) -> Array:
    """One vector, shaped to broadcast against many."""
    return np.asarray(values, np.float32).reshape(-1, 1)


def dot(a: Array, b: Array) -> Array:
    product: Array = a[0] * b[0] + a[1] * b[1] + a[2] * b[2]
    return product


def unit(vectors: Array) -> Array:
    scaled: Array = vectors / np.sqrt(dot(vectors, vectors) + 1e-30)
    return scaled


def fraction(values: Array) -> Array:
    """The same as `values % 1`, several times faster."""
    remainder: Array = values - np.floor(values)
    return remainder
