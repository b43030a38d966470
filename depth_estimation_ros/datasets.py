"""RGB-D folders: a `frames.csv`, or the layout of the TUM benchmark."""

import bisect
import csv
import re
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from .arrays import DepthMap, Pixels
from .camera import Camera
from .errors import InputError
from .files import read_text
from .image_files import read_depth_png, read_image
from .mount import Mount

_MAX_LIST_BYTES = 1 << 30
_INTRINSICS = ("fx", "fy", "cx", "cy")
_REQUIRED = ("image", "depth", *_INTRINSICS)
_MOUNT = ("mount_height", "mount_pitch", "mount_roll")
# From the calibration page of the TUM RGB-D benchmark, by sensor.
_TUM_INTRINSICS = {
    "1": (517.3, 516.5, 318.6, 255.3),
    "2": (520.9, 521.0, 325.1, 249.7),
    "3": (535.4, 539.2, 320.1, 247.6),
}
_TUM_DEFAULT = (525.0, 525.0, 319.5, 239.5)
_TUM_MAX_GAP_S = 0.02


@dataclass(frozen=True)
class Frame:
    image: Pixels
    depth: DepthMap  # 0 where the sensor saw nothing
    camera: Camera
    mount: Mount | None


@dataclass(frozen=True, slots=True)
class FrameFiles:
    image: Path
    depth: Path
    intrinsics: tuple[float, ...]
    mount: Mount | None = None
    metres_per_count: float = 0.001

    def load(self) -> Frame:
        image = read_image(self.image)
        depth = read_depth_png(self.depth) * np.float32(self.metres_per_count)
        if depth.shape != image.shape[:2]:
            raise InputError(f"{self.depth} and {self.image} differ in size. Register depth to the image.")
        fx, fy, cx, cy = self.intrinsics
        try:
            camera = Camera(image.shape[1], image.shape[0], fx, fy, cx, cy)
        except InputError as error:
            raise InputError(f"{self.image}: {error}") from None
        return Frame(image, depth, camera, self.mount)


def list_frames(folder: Path) -> list[FrameFiles]:
    if (folder / "frames.csv").exists():
        frames = _list_csv(folder / "frames.csv")
    elif (folder / "rgb.txt").exists():
        frames = _list_tum(folder)
    else:
        raise InputError(f"{folder} has no frames.csv, nor TUM's rgb.txt. Give the folder that holds one.")
    if not frames:
        raise InputError(f"{folder} lists no pair of image and depth. Add at least one.")
    return frames


def _list_csv(path: Path) -> list[FrameFiles]:
    lines = read_text(path, _MAX_LIST_BYTES).splitlines()
    header_index, delimiter, columns = _find_header(lines, path)
    rows = csv.reader(lines[header_index + 1 :], delimiter=delimiter, skipinitialspace=True)
    frames = []
    try:
        for row in rows:
            cells = [cell.strip() for cell in row]
            if any(cells[len(columns) :]):
                raise InputError("It has more cells than the header. Quote any cell that holds a comma.")
            if any(cells) and not cells[0].startswith("#") and _column_names(cells) != columns:
                frames.append(_parse_row(dict(zip(columns, cells, strict=False)), path.parent, delimiter))
    except (InputError, csv.Error) as error:
        raise InputError(f"{path}, line {header_index + 1 + rows.line_num}: {error}") from None
    return frames


def _column_names(cells: list[str]) -> list[str]:
    return [re.sub(r"[\s-]+", "_", cell.strip().strip('"').lower()) for cell in cells]


def _find_header(lines: list[str], path: Path) -> tuple[int, str, list[str]]:
    for index, line in enumerate(lines[:50]):
        for delimiter in ",;\t|":
            columns = _column_names(line.split(delimiter))
            if set(_REQUIRED) <= set(columns):
                for name in (*_REQUIRED, *_MOUNT):
                    if columns.count(name) > 1:
                        raise InputError(f"{path} has two columns named {name}. Remove one.")
                return index, delimiter, columns
    raise InputError(f"{path} has no header row. It needs the columns {', '.join(_REQUIRED)}.")


def _parse_row(row: dict[str, str], folder: Path, delimiter: str) -> FrameFiles:
    def number(column: str) -> float:
        text = row.get(column, "")
        try:
            # Spreadsheets separate with semicolons exactly where the comma is the decimal mark.
            return float(text.replace(",", ".") if delimiter == ";" else text)
        except ValueError:
            raise InputError(f"{column} is '{text}'. Give a number such as 0.5.") from None

    def file(column: str) -> Path:
        if not row.get(column):
            raise InputError(f"{column} is empty. Give a path from the folder of this file.")
        return folder / row[column].replace("\\", "/")

    mount = Mount(*map(number, _MOUNT)) if any(row.get(column) for column in _MOUNT) else None
    return FrameFiles(file("image"), file("depth"), tuple(map(number, _INTRINSICS)), mount)


def _list_tum(folder: Path) -> list[FrameFiles]:
    if (folder / "camera.yaml").exists():
        camera = Camera.from_yaml(folder / "camera.yaml")
        intrinsics = (camera.fx, camera.fy, camera.cx, camera.cy)
    else:
        sensor = re.search(r"(?:fr|freiburg)([123])", folder.resolve().name.lower())
        intrinsics = _TUM_INTRINSICS[sensor[1]] if sensor else _TUM_DEFAULT
    depths = _read_stamps(folder / "depth.txt")
    frames = []
    for stamp, image in _read_stamps(folder / "rgb.txt"):
        after = bisect.bisect(depths, (stamp,))
        nearby = [(abs(other - stamp), depth) for other, depth in depths[max(after - 1, 0) : after + 1]]
        if nearby and min(nearby)[0] <= _TUM_MAX_GAP_S:
            frames.append(FrameFiles(image, min(nearby)[1], intrinsics, metres_per_count=1 / 5000))
    return frames


def _read_stamps(path: Path) -> list[tuple[float, Path]]:
    entries = []
    for number, line in enumerate(read_text(path, _MAX_LIST_BYTES).splitlines(), 1):
        if line.strip() and not line.lstrip().startswith("#"):
            try:
                stamp, name = line.split(maxsplit=1)
                entries.append((float(stamp), path.parent / name.strip().replace("\\", "/")))
            except ValueError:
                raise InputError(f"{path}, line {number}: write a time stamp, then a file name.") from None
    return sorted(entries)
