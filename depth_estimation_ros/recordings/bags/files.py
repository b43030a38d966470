"""Which files make up a bag."""

import contextlib
import re
from pathlib import Path

from ...errors import InputError
from ...files import parse_yaml_mapping, read_text

_SUFFIXES = (".mcap", ".db3", ".mcap.zstd", ".db3.zstd")
_MAX_METADATA_BYTES = 64 << 20


def is_bag(path: Path) -> bool:
    if path.is_dir():
        names = [file.name for file in path.iterdir() if not file.name.startswith(".")]
        # A folder of pictures may hold a stray database.
        has_only_storage = all(re.search(r"\.(mcap|db3)\b", name) for name in names)
        return any(map(_is_storage, path.iterdir())) and ("metadata.yaml" in names or has_only_storage)
    return _is_storage(path) or path.suffix == ".bag"


def bag_files(path: Path) -> list[Path]:
    """The files in the order of recording. One that the metadata lists is included even if missing."""
    if path.suffix == ".bag" and path.is_file():
        raise InputError(f"{path} is a ROS 1 bag. Convert it: rosbags-convert --src {path.name} --dst NEW")
    if not (path.exists() and is_bag(path)):
        raise InputError(
            f"{path} is no ROS 2 bag. Give the folder that 'ros2 bag record' made, or a file in it."
        )
    if not path.is_dir():
        return [path]
    present = {file for file in path.iterdir() if _is_storage(file)}
    with contextlib.suppress(InputError, KeyError, TypeError):  # a killed recorder leaves no metadata
        metadata = parse_yaml_mapping(read_text(path / "metadata.yaml", _MAX_METADATA_BYTES), path)
        listed = [
            path / Path(name).name for name in metadata["rosbag2_bagfile_information"]["relative_file_paths"]
        ]
        if present.intersection(listed):
            return listed
    # `ros2 bag play` leaves an unpacked copy beside each compressed file.
    unique = [file for file in present if file.with_name(f"{file.name}.zstd") not in present]
    return sorted(unique, key=lambda file: re.sub(r"\d+", lambda number: number[0].zfill(20), file.name))


def _is_storage(path: Path) -> bool:
    return path.name.endswith(_SUFFIXES) and not path.name.startswith(".")
