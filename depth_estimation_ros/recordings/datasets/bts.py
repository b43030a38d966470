"""NYU as BTS lays it out: `scene/rgb_N.jpg` beside `scene/sync_depth_N.png`, with or without a list."""

import os
import re
from collections.abc import Iterator
from pathlib import Path

from ...errors import InputError
from ...files import read_lines
from .frames import MAX_LIST_BYTES, FrameFiles, stated_intrinsics

_IMAGE = re.compile(r"rgb_(\d+)\.(?:jpe?g|png)", re.IGNORECASE)


def list_bts_folder(folder: Path, for_testing: bool) -> Iterator[FrameFiles]:
    """Where it has a `test` folder, that is the test split, and the rest is the training split."""
    intrinsics = stated_intrinsics(folder)
    scenes = [Path(parent).relative_to(folder) for parent, _, names in os.walk(folder) if names]
    if any("test" in scene.parts for scene in scenes):
        scenes = [scene for scene in scenes if ("test" in scene.parts) == for_testing]
    for scene in sorted(scenes):
        for name in sorted(os.listdir(folder / scene)):
            if image := _IMAGE.fullmatch(name):
                yield FrameFiles(
                    folder, str(scene / name), str(scene / f"sync_depth_{image[1]}.png"), intrinsics
                )


def list_bts_file(path: Path) -> Iterator[FrameFiles]:
    """Lines of an image, its depth and NYU's focal length, with paths from the list's folder."""
    folder, intrinsics = path.parent, stated_intrinsics(path.parent)
    for number, line in enumerate(read_lines(path, MAX_LIST_BYTES), 1):
        cells = [cell.lstrip("/") for cell in line.replace("\\", "/").split()]
        if cells and not cells[0].startswith("#"):
            # BTS's lists for KITTI look alike, but their depth has another unit.
            if len(cells) < 2 or "sync_depth_" not in cells[1].lower():
                raise InputError(
                    f"{path}, line {number}: write 'scene/rgb_N.jpg scene/sync_depth_N.png', as BTS does for "
                    "NYU. For other data, write a frames.csv."
                )
            yield FrameFiles(folder, cells[0], cells[1], intrinsics)
