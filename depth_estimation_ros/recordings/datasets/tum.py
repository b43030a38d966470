"""The layout of the TUM RGB-D benchmark."""

import bisect
import re
from collections.abc import Iterator
from pathlib import Path

from ...errors import InputError
from ...files import read_lines
from .frames import MAX_LIST_BYTES, FrameFiles, stated_intrinsics

# From the calibration page of the TUM RGB-D benchmark, by sensor.
_TUM_INTRINSICS = {
    "1": (517.3, 516.5, 318.6, 255.3),
    "2": (520.9, 521.0, 325.1, 249.7),
    "3": (535.4, 539.2, 320.1, 247.6),
}
_TUM_DEFAULT = (525.0, 525.0, 319.5, 239.5)
_TUM_MAX_GAP_S = 0.02


def list_tum(folder: Path) -> Iterator[FrameFiles]:
    sensor = re.search(r"(?:fr|freiburg)([123])", folder.resolve().name.lower())
    intrinsics = stated_intrinsics(folder) or (_TUM_INTRINSICS[sensor[1]] if sensor else _TUM_DEFAULT)
    depths = sorted(_read_stamps(folder / "depth.txt"))
    for stamp, image in _read_stamps(folder / "rgb.txt"):
        after = bisect.bisect(depths, (stamp,))
        nearby = [(abs(other - stamp), depth) for other, depth in depths[max(after - 1, 0) : after + 1]]
        if nearby and min(nearby)[0] <= _TUM_MAX_GAP_S:
            yield FrameFiles(
                folder, image, min(nearby)[1], intrinsics, metres_per_count=1 / 5000, stamp=stamp
            )


def _read_stamps(path: Path) -> Iterator[tuple[float, str]]:
    for number, line in enumerate(read_lines(path, MAX_LIST_BYTES), 1):
        if line.strip() and not line.lstrip().startswith("#"):
            try:
                stamp, name = line.split(maxsplit=1)
                yield float(stamp), name.strip().replace("\\", "/")
            except ValueError:
                raise InputError(f"{path}, line {number}: write a time stamp, then a file name.") from None
