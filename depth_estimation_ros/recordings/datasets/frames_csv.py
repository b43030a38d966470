"""A set that a `frames.csv` lists."""

import csv
import io
import itertools
import math
import re
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from ...errors import InputError
from ...files import read_lines, write_bytes
from ...geometry.mount import Mount
from ...geometry.rigid import Rigid
from .frames import MAX_LIST_BYTES, FrameFiles

_INTRINSICS = ("fx", "fy", "cx", "cy")
_REQUIRED = ("image", "depth", *_INTRINSICS)
_MOUNT = ("mount_height", "mount_pitch", "mount_roll")
_COLUMNS = (*_REQUIRED, *_MOUNT)
_POSE = ("x", "y", "z", "qx", "qy", "qz", "qw")
_MOTION = ("stamp", *_POSE)


def list_csv(path: Path) -> Iterator[FrameFiles]:
    lines = read_lines(path, MAX_LIST_BYTES)
    header_index, delimiter, columns = _find_header(lines, path)
    rows = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
    # A list may use columns named stamp, x or y for its own ends, so only a quaternion makes them a pose.
    folder, has_poses = path.parent, bool(set(_POSE[3:]) & set(columns))
    try:
        for row in rows:
            cells = [cell.strip() for cell in row]
            if any(cells[len(columns) :]):
                raise InputError("It has more cells than the header. Quote any cell that holds a comma.")
            is_header = (
                cells[:1] and _column_names(cells[:1]) == columns[:1] and _column_names(cells) == columns
            )
            if any(cells) and not cells[0].startswith("#") and not is_header:
                yield _parse_row(dict(zip(columns, cells, strict=False)), folder, delimiter, has_poses)
    except (InputError, csv.Error) as error:
        raise InputError(f"{path}, line {header_index + 1 + rows.line_num}: {error}") from None


def _column_names(cells: list[str]) -> list[str]:
    return [re.sub(r"[\s-]+", "_", cell.strip().strip('"').lower()) for cell in cells]


def _find_header(lines: Iterator[str], path: Path) -> tuple[int, str, list[str]]:
    for index, line in enumerate(itertools.islice(lines, 50)):
        for delimiter in ",;\t|":
            columns = _column_names(line.split(delimiter))
            if set(_REQUIRED) <= set(columns):
                for name in (*_COLUMNS, *_MOTION):
                    if columns.count(name) > 1:
                        raise InputError(f"{path} has two columns named {name}. Remove one.")
                return index, delimiter, columns
    raise InputError(f"{path} has no header row. It needs the columns {', '.join(_REQUIRED)}.")


def _parse_row(row: dict[str, str], folder: Path, delimiter: str, has_poses: bool) -> FrameFiles:
    def number(column: str) -> float:
        text = row.get(column, "")
        try:
            # Spreadsheets separate with semicolons exactly where the comma is the decimal mark.
            return float(text.replace(",", ".") if delimiter == ";" else text)
        except ValueError:
            raise InputError(f"{column} is '{text}'. Give a number such as 0.5.") from None

    def file(column: str) -> str:
        if not row.get(column):
            raise InputError(f"{column} is empty. Give a path from the folder of this file.")
        return row[column].replace("\\", "/")

    mount = Mount(*map(number, _MOUNT)) if any(row.get(column) for column in _MOUNT) else None
    intrinsics, cropped = tuple(map(number, _INTRINSICS)), row.get("cropped", "").lower() in ("true", "1")
    pose = tuple(map(number, _POSE)) if any(row.get(column) for column in _POSE[3:]) else None
    stamp = number("stamp") if pose or (has_poses and row.get("stamp")) else None
    if stamp is not None and not math.isfinite(stamp):
        raise InputError(f"stamp is '{row['stamp']}'. Give the image's time in seconds.")
    if pose:
        Rigid.from_pose(*pose)  # refused here, where the line is known
    image, depth = file("image"), file("depth")
    return FrameFiles(folder, image, depth, intrinsics, mount, stamp=stamp, cropped=cropped, pose=pose)


def write_csv(
    path: Path, rows: Iterable[Sequence[object]], cropped: bool = False, poses: bool = False
) -> None:
    """Pass `cropped` for cameras that have been checked already, and that may have a region of interest.

    With `poses`, each row ends in a stamp and a pose.
    """
    header = (*_COLUMNS, *_MOTION) if poses else _COLUMNS
    table = [("cropped", *header), *(("true", *row) for row in rows)] if cropped else [header, *rows]
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows(table)
    write_bytes(path, text.getvalue().encode())
