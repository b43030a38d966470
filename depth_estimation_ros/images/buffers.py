"""Finds the rows in an Image's buffer, also when the driver describes its layout wrongly."""

from typing import Any, NamedTuple

import numpy as np

from ..arrays import Array
from ..errors import InputError

# Hardware rounds a buffer's width and height up to such multiples, and its size up to whole memory pages.
_ALIGNMENTS = (1, 2, 4, 8, 16, 32, 64, 128, 256)
_MAX_ROW_ALIGNMENT, _MAX_PIXEL_ALIGNMENT = 64, 128
_PAGE_BYTES = 4096
_SAMPLED_ROWS = 12
_CLEARLY_ROUGHER, _AS_SMOOTH = 1.3, 1.05


class Storage(NamedTuple):
    step: int  # bytes from one row to the next
    rows: int  # in the first plane, with any rows of padding


def view_samples(message: Any, channels: int, sample_type: str) -> Array:
    """An Image's buffer as rows x columns x channels, in this machine's byte order."""
    sample = np.dtype(sample_type)
    pixel_bytes = channels * sample.itemsize
    step = find_storage(message, pixel_bytes).step
    stored = sample.newbyteorder(">" if message.is_bigendian else "<")
    shape, strides = (message.height, message.width, channels), (step, pixel_bytes, sample.itemsize)
    view = np.ndarray(shape, stored, memoryview(message.data), strides=strides)
    if sample.itemsize == 2 and _has_swapped_bytes(view):
        view = view.view(stored.newbyteorder())
    # The copy is needed because OpenCV misreads 16-bit rows that start at odd addresses.
    return view if sample.itemsize == 1 else np.ascontiguousarray(view, sample)


def find_storage(message: Any, pixel_bytes: int, planes: float = 1) -> Storage:
    """`planes` is the size of the whole picture over that of its first plane, such as 1.5 for nv12."""
    width, rows, size = message.width, message.height, memoryview(message.data).nbytes
    row_bytes, step = width * pixel_bytes, message.step or width * pixel_bytes
    if step >= row_bytes and 0 <= step * rows * planes - size <= step - row_bytes:
        storage = Storage(step, rows)  # as stated, though the last row may lack its padding
    elif size == row_bytes * rows * planes and step in _mistaken_steps(message, pixel_bytes):
        storage = Storage(row_bytes, rows)
    elif planes > 1 and size == step * rows and step % planes == 0 and step / planes >= row_bytes:
        storage = Storage(int(step / planes), rows)  # the driver has counted the colour planes in the step
    else:
        storage = _padded_storage(message, pixel_bytes, planes)
    if storage.step > row_bytes and _holds_wider_pixels(message, storage.step, row_bytes):
        raise InputError(
            f"A {width}x{rows} {message.encoding} image has {storage.step // width} bytes for each pixel, "
            f"where that encoding has {pixel_bytes}. Correct the driver's encoding or width."
        )
    return storage


def _aligned(count: int, alignment: int) -> int:
    return -(-count // alignment) * alignment


def _hardware_steps(width: int, pixel_bytes: int) -> set[int]:
    by_pixels = {_aligned(width, each) * pixel_bytes for each in _ALIGNMENTS if each <= _MAX_PIXEL_ALIGNMENT}
    return by_pixels | {_aligned(width * pixel_bytes, each) for each in _ALIGNMENTS}


def _mistaken_steps(message: Any, pixel_bytes: int) -> set[int]:
    """What drivers give as the step of rows that have no padding.

    They count pixels, or assume another pixel size, or count bits or the whole buffer, or state the padding
    that they have removed. Any other step suggests that the size is what is wrong.
    """
    steps = {message.width * count for count in (1, 2, 3, 4, 8 * pixel_bytes)}
    steps |= {memoryview(message.data).nbytes, *_hardware_steps(message.width, pixel_bytes)}
    return steps - {message.height * pixel_bytes}  # that one shows that width and height are swapped


def _padded_storage(message: Any, pixel_bytes: int, planes: float) -> Storage:
    """For a buffer that is longer than its fields say.

    With a wrong step the picture is sheared, so its rows resemble each other less than with the right one.
    Every step that divides the buffer competes, so that an unknown layout is refused and not misread.
    """
    data, rows, row_bytes = np.frombuffer(message.data, np.uint8), message.height, message.width * pixel_bytes
    stated, size = message.step or row_bytes, len(data)
    usual = _rounded_up_storages(message, pixel_bytes, planes)
    spare = size - stated * rows * planes
    # A trailer, or some rows of metadata, may follow the picture.
    has_trailer = 0 < spare < rows or (planes == 1 and 0 < spare < size / 5 and spare % stated == 0)
    if stated >= row_bytes and (usual or has_trailer):
        rivals = {int(size / planes) // count for count in range(rows, rows + 129) if size % count == 0}
        scores = {
            step: roughness(_sampled_rows(data, step, row_bytes, rows), axis=1)
            for step in {*usual, *rivals, *[stated] * has_trailer}
            if step >= row_bytes
        }
        best = min(scores.values())
        likely = {step for step, score in scores.items() if score <= _CLEARLY_ROUGHER * best}
        known = list(likely.intersection(usual))
        if len(known) == 1 and scores[known[0]] <= _AS_SMOOTH * best:
            return usual[known[0]]
        if has_trailer and likely == {stated}:
            return Storage(stated, rows)
    raise InputError(
        f"A {message.width}x{rows} {message.encoding} image with a step of {message.step} does not fit its "
        f"{size} bytes. Correct the driver, or choose a width and height that are multiples of 32."
    )


def _rounded_up_storages(message: Any, pixel_bytes: int, planes: float) -> dict[int, Storage]:
    """By step, the usual roundings that give the buffer's size. A Raspberry Pi stores 410x308 as 416x320."""
    size, row_bytes = memoryview(message.data).nbytes, message.width * pixel_bytes
    steps = {message.step} if message.step > row_bytes else _hardware_steps(message.width, pixel_bytes)
    heights = {_aligned(message.height, each) for each in _ALIGNMENTS if each <= _MAX_ROW_ALIGNMENT}
    # Of two fits with the same step, the later one is kept: an exact one, or else the one with fewer rows.
    return {
        step: Storage(step, height)
        for page in (_PAGE_BYTES, 1)
        for height in sorted(heights, reverse=True)
        for step in steps
        if _aligned(int(step * height * planes), page) == size
    }


def _sampled_rows(data: Array, step: int, row_bytes: int, rows: int) -> Array:
    """Some pairs of rows. Those of a pair are two apart, so that they have the same colours in a mosaic."""
    gap = max(1, (rows - 3) // _SAMPLED_ROWS)
    return np.ndarray((_SAMPLED_ROWS, 2, row_bytes), np.uint8, data, strides=(gap * step, 2 * step, 1))


def roughness(values: Array, axis: int) -> float:
    """The mean difference between neighbours along an axis."""
    return float(np.abs(np.diff(values.astype(np.int32), axis=axis)).mean())


def _holds_wider_pixels(message: Any, step: int, row_bytes: int) -> bool:
    """Whether what should be padding is the rest of each row, as when rgba8 is labelled rgb8."""
    if step % message.width or step == _aligned(row_bytes, _ALIGNMENTS[-1]):
        return False
    data = np.frombuffer(message.data, np.uint8)
    return bool(np.ptp(_sampled_rows(data[row_bytes:], step, step - row_bytes, message.height - 1)))


def _has_swapped_bytes(view: Array) -> bool:
    """Some drivers set is_bigendian wrongly. Between neighbours, a low byte changes more than a high one."""
    some = view[:: len(view) // 6, ::2, 0].astype(np.int32)
    low, high = (np.abs(byte[:, 1:] - byte[:, :-1]) for byte in (some & 0xFF, some >> 8))
    return bool(0 < 2 * low.sum() < high.sum() and np.count_nonzero(high) > 0.2 * high.size)
