"""The images, folders and videos that a user names."""

import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import NoReturn

import numpy as np

from ..arrays import Pixels
from ..errors import InputError
from ..geometry.calibration import Calibration
from ..images.files import IMAGE_SUFFIXES, read_photo
from .videos import stated_frame_count, video_frames

__all__ = ["FRAME_NAME", "VIDEO_SUFFIXES", "Source", "find_sources", "video_frames"]

VIDEO_SUFFIXES = (".mp4", ".avi", ".mkv", ".mov", ".webm", ".m4v", ".mpg", ".mpeg", ".mjpeg", ".3gp")
FRAME_NAME = re.compile(r"\d{6,}")
_SUFFIXES = (*IMAGE_SUFFIXES, *VIDEO_SUFFIXES)


@dataclass(frozen=True)
class Source:
    path: Path
    name: Path  # what its results are called, below the output folder

    @property
    def is_video(self) -> bool:
        return self.path.suffix.lower() in VIDEO_SUFFIXES

    def count(self) -> int:
        """How many frames there should be. A video's header may not know."""
        return stated_frame_count(self.path) if self.is_video else 1

    def frames(self, calibration: Calibration | None) -> Iterator[tuple[Path, Callable[[], Pixels]]]:
        """Each frame's name, and a function that gives its pixels or raises the reason why it cannot."""
        if not self.is_video:
            yield self.name, partial(read_photo, self.path, calibration)
            return
        try:
            for index, pixels in enumerate(video_frames(self.path, calibration)):
                yield self.name / f"{index:06d}", partial(np.asarray, pixels)
        except InputError as error:
            yield self.name, partial(_raise, error)


def _raise(error: InputError) -> NoReturn:
    raise error


def find_sources(inputs: Sequence[Path], out: Path) -> list[Source]:
    """Every picture and video once, each under a name of its own. Results in `out` are not inputs."""
    found: dict[Path, Source] = {}
    for given in inputs:
        for source in _expand(given, out.resolve()):
            found.setdefault(source.path.resolve(), source)
    uses = Counter(str(source.name).lower() for source in found.values())
    # The results for clip/000001.jpg would have the same names as those for a frame of clip.mp4.
    numbered = {
        str(each.name.parent).lower() for each in found.values() if FRAME_NAME.fullmatch(each.name.name)
    }
    uses.update(numbered & {str(source.name).lower() for source in found.values() if source.is_video})
    sources = []
    for source in found.values():
        name, copy = source.name, 1
        while uses[str(name).lower()] > (name == source.name):
            name, copy = source.name.with_name(f"{source.name.name}-{copy}"), copy + 1
        uses[str(name).lower()] += name != source.name
        sources.append(replace(source, name=name))
    return sources


def _expand(given: Path, out: Path) -> list[Source]:
    if given.is_dir():
        if given.resolve() == out:
            raise InputError(f"{given} is both an input and --out. Choose another folder for the results.")
        results_inside = out.is_relative_to(given.resolve())
        paths = [
            path
            for path in sorted(given.rglob("*"))
            if path.suffix.lower() in _SUFFIXES and path.is_file() and not path.name.startswith(".")
            if not (results_inside and path.resolve().is_relative_to(out))
        ]
        if not paths:
            raise InputError(f"{given} holds no pictures or videos. These are read: {' '.join(_SUFFIXES)}")
        return [Source(path, path.relative_to(given).with_suffix("")) for path in paths]
    if not given.exists():
        raise InputError(f"{given} does not exist. Check the path.")
    if given.suffix.lower() not in _SUFFIXES:
        raise InputError(f"{given} is no picture or video by its name. These are read: {' '.join(_SUFFIXES)}")
    return [Source(given, Path(given.stem))]
