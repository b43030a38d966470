"""Names for the arrays that pass between modules."""

from typing import TypeAlias

import numpy as np

# OpenCV's own annotations do not keep element types, so the names carry them for the reader.
Array: TypeAlias = np.ndarray
Pixels: TypeAlias = Array  # uint8, rows x columns x RGB
DepthMap: TypeAlias = Array  # float32, rows x columns, metres along the optical axis
Mask: TypeAlias = Array  # bool, rows x columns
Points: TypeAlias = Array  # float32, count x (x, y, z)
