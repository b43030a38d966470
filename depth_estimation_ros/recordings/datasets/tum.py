"""The layout of the TUM RGB-D benchmark."""

import bisect
import math
import re
from collections.abc import Iterator
from pathlib import Path

from ...errors import InputError
from ...files import read_lines
from ...geometry.rigid import Rigid
from .frames import MAX_LIST_BYTES, FrameFiles, stated_intrinsics

# From the calibration page of the TUM RGB-D benchmark, by sensor.
_TUM_INTRINSICS = {
    "1": (517.3, 516.5, 318.6, 255.3),
    "2": (520.9, 521.0, 325.1, 249.7),
    "3": (535.4, 539.2, 320.1, 247.6),
}
_TUM_DEFAULT = (525.0, 525.0, 319.5, 239.5)
_TUM_MAX_GAP_S = 0.02
_MAX_POSE_GAP_S = 0.25  # a longer one means that the tracker had lost the camera


def list_tum(folder: Path) -> Iterator[FrameFiles]:
    sensor = re.search(r"(?:fr|freiburg)([123])", folder.resolve().name.lower())
    intrinsics = stated_intrinsics(folder) or (_TUM_INTRINSICS[sensor[1]] if sensor else _TUM_DEFAULT)
    depths = sorted(_read_stamps(folder / "depth.txt"))
    trajectory = sorted(_read_poses(folder / "groundtruth.txt"))
    for stamp, image in _read_stamps(folder / "rgb.txt"):
        after = bisect.bisect(depths, (stamp,))
        nearby = [(abs(other - stamp), depth) for other, depth in depths[max(after - 1, 0) : after + 1]]
        if nearby and min(nearby)[0] <= _TUM_MAX_GAP_S:
            depth, pose = min(nearby)[1], _pose_at(stamp, trajectory)
            yield FrameFiles(folder, image, depth, intrinsics, None, 1 / 5000, stamp, pose=pose)


def _pose_at(stamp: float, trajectory: list[tuple[float, ...]]) -> tuple[float, ...] | None:
    after = bisect.bisect(trajectory, (stamp,))
    nearby = trajectory[max(after - 1, 0) : after + 1]
    if len(nearby) == 2 and nearby[1][0] - nearby[0][0] <= _MAX_POSE_GAP_S:
        (start, *first), (end, *second) = nearby
        pose = Rigid.from_pose(*first).towards(Rigid.from_pose(*second), (stamp - start) / (end - start))
        return (*pose.translation.tolist(), *pose.quaternion.tolist())
    return next((row[1:] for row in nearby if abs(row[0] - stamp) <= _TUM_MAX_GAP_S), None)


def _read_poses(path: Path) -> Iterator[tuple[float, ...]]:
    """Rows of a stamp and a pose. A set need not have the file."""
    for number, line in _data_lines(path) if path.exists() else ():
        try:
            stamp, x, y, z, qx, qy, qz, qw = row = tuple(map(float, line.replace(",", " ").split()))
        except ValueError:
            raise InputError(f"{path}, line {number}: write a time stamp, then x y z qx qy qz qw.") from None
        # Trackers write NaN or zeros while they have lost the camera.
        if all(map(math.isfinite, (stamp, x, y, z))) and math.hypot(qx, qy, qz, qw) > 0:
            try:
                Rigid.from_pose(*row[1:])
            except InputError as error:
                raise InputError(f"{path}, line {number}: {error}") from None
            yield row


def _read_stamps(path: Path) -> Iterator[tuple[float, str]]:
    for number, line in _data_lines(path):
        try:
            stamp, name = line.split(maxsplit=1)
            yield float(stamp), name.strip().replace("\\", "/")
        except ValueError:
            raise InputError(f"{path}, line {number}: write a time stamp, then a file name.") from None


def _data_lines(path: Path) -> Iterator[tuple[int, str]]:
    for number, line in enumerate(read_lines(path, MAX_LIST_BYTES), 1):
        if line.strip() and not line.lstrip().startswith("#"):
            yield number, line
