"""YUV pictures that store their brightness first, and their colour in separate planes after it."""

from typing import Any, NamedTuple

import cv2
import numpy as np

from ..arrays import Array, Pixels
from ..errors import InputError
from .buffers import find_storage


class _Planar(NamedTuple):
    across: int  # how many pixels of a row share one colour sample
    down: int  # how many rows do
    v_first: bool
    interleaved: bool = True  # whether U and V alternate in one plane, or have a plane each


PLANAR_LAYOUTS = {
    "nv12": _Planar(2, 2, False),
    "nv21": _Planar(2, 2, True),
    "nv16": _Planar(2, 1, False),
    "nv61": _Planar(2, 1, True),
    "nv24": _Planar(1, 1, False),
    "nv42": _Planar(1, 1, True),
    "i420": _Planar(2, 2, False, interleaved=False),
    "yv12": _Planar(2, 2, True, interleaved=False),
}
# BT.601 with brightness from 16 to 235, as OpenCV converts the other layouts. For full-size colour planes it
# offers only the formula of analogue television.
_RGB_FROM_YUV = np.array([[1.164, 0, 1.596], [1.164, -0.391, -0.813], [1.164, 2.018, 0]])
_RGB_FROM_YUV = np.column_stack([_RGB_FROM_YUV, -_RGB_FROM_YUV @ (16, 128, 128)])


def decode_planar(message: Any, layout: _Planar) -> Pixels:
    width, height, data = message.width, message.height, memoryview(message.data)
    if width % layout.across or height % layout.down:
        raise InputError(f"{message.encoding} needs an even size, not {width}x{height}. Correct the driver.")
    step, rows = find_storage(message, 1, planes=1 + 2 / (layout.across * layout.down))

    def view(offset: int, shape: tuple[int, ...], strides: tuple[int, ...]) -> Array:
        try:
            return np.ndarray(shape, np.uint8, data, offset, strides)
        except (TypeError, ValueError):
            raise InputError(
                f"The colour planes of a {message.encoding} image are cut short. Correct the driver's step."
            ) from None

    if (layout.down, layout.interleaved, rows) == (2, True, height):  # OpenCV reads this one without a copy
        conversion = cv2.COLOR_YUV2RGB_NV21 if layout.v_first else cv2.COLOR_YUV2RGB_NV12
        return cv2.cvtColor(view(0, (height * 3 // 2, width), (step, 1)), conversion)
    strides = (2 * step // layout.across, 2, 1) if layout.interleaved else (step // 2, 1, step * rows // 4)
    colour = view(step * rows, (height // layout.down, width // layout.across, 2), strides)
    colour = cv2.resize(colour, (width, height), interpolation=cv2.INTER_NEAREST)
    channels = cv2.merge([view(0, (height, width), (step, 1)), *cv2.split(colour)])
    return cv2.transform(channels, _RGB_FROM_YUV[:, [0, 2, 1, 3]] if layout.v_first else _RGB_FROM_YUV)
