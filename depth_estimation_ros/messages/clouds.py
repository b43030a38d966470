"""The points of a PointCloud2, also when the driver describes its layout wrongly."""

from typing import Any

import numpy as np

from ..arrays import Array, Points
from ..errors import InputError
from ..observation import MAX_ANCHORS
from .builders import FLOAT32, FLOAT64

_FLOAT_BYTES = {FLOAT32: 4, FLOAT64: 8}
_MAX_ROW_PADDING = 256
_SAMPLES = 64
_PLAUSIBLE_M = (1e-4, 1e8)


def cloud_points(cloud: Any) -> Points:
    data = memoryview(cloud.data)
    width, height = cloud.width, cloud.height or int(data.nbytes > 0)  # some leave a list's height unset
    if width * height > MAX_ANCHORS:
        raise InputError(f"The cloud has over {MAX_ANCHORS} points. Thin it first.")
    if not width * height:
        return np.empty((0, 3), np.float32)
    fields, used_bytes = _coordinates(cloud)
    strides = _strides(cloud, height, used_bytes)
    order = ">" if cloud.is_bigendian else "<"
    axes = [np.ndarray((height, width), f"{order}f{size}", data, at, strides) for at, size in fields]
    with np.errstate(all="ignore"):
        if _plausible_share(axes) < 0.5:  # is_bigendian may be wrong
            swapped = [axis.view(axis.dtype.newbyteorder()) for axis in axes]
            axes = swapped if _plausible_share(swapped) > 0.9 else axes
        return np.stack(axes, -1).reshape(-1, 3).astype(np.float32)


def _coordinates(cloud: Any) -> tuple[list[tuple[int, int]], int]:
    """The offset and size of x, y and z, and how many of a point's bytes they reach over."""
    named = {field.name.strip().lower(): field for field in cloud.fields}
    if not all(name in named and named[name].datatype in _FLOAT_BYTES for name in "xyz"):
        raise InputError("The cloud needs float x, y and z. Convert it to FLOAT32 fields in metres.")
    fields = [(named[name].offset, _FLOAT_BYTES[named[name].datatype]) for name in "xyz"]
    end = 0
    for offset, size in sorted(fields):
        if offset < end:
            raise InputError("The cloud's x, y and z overlap. Correct the driver's offsets and datatypes.")
        end = offset + size
    return fields, end


def _strides(cloud: Any, height: int, used_bytes: int) -> tuple[int, int]:
    """The bytes from one row to the next and from one point to the next, if the buffer leaves no doubt."""
    width, size = cloud.width, memoryview(cloud.data).nbytes
    count = width * height
    point_step = cloud.point_step or (0 if size % count else size // count)
    row_bytes = width * point_step
    row_step = row_bytes if size == count * point_step or height == 1 else cloud.row_step
    spare = size - row_step * (height - 1) - row_bytes
    # If the bytes that are left over divide evenly among the points, point_step is probably what is wrong.
    has_longer_points = size % (4 * count) == 0 and size // height - row_bytes >= _MAX_ROW_PADDING
    fits = row_step >= row_bytes and spare >= 0 and (height == 1 or spare <= row_step - row_bytes)
    if point_step < used_bytes or has_longer_points or not fits:
        raise InputError(
            f"A {width}x{cloud.height} cloud with a point_step of {cloud.point_step} and a row_step of "
            f"{cloud.row_step} does not fit its fields and its {size} bytes. Correct the driver."
        )
    return row_step, point_step


def _plausible_share(axes: list[Array]) -> float:
    """In the wrong byte order, floats have random exponents, so few of them are plausible distances."""
    some = np.abs([axis.flat[:: axis.size // _SAMPLES | 1] for axis in axes]).max(axis=0)
    some = some[np.isfinite(some) & (some > 0)]
    return float(((some > _PLAUSIBLE_M[0]) & (some < _PLAUSIBLE_M[1])).mean()) if some.size else 1.0
