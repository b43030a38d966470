"""The images, folders and videos that a user names."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import NoReturn

import cv2
import numpy as np

from ..arrays import Pixels
from ..errors import InputError
from ..geometry.camera import check_image_size
from ..images.files import IMAGE_SUFFIXES, read_image

VIDEO_SUFFIXES = (".mp4", ".avi", ".mkv", ".mov", ".webm", ".m4v", ".mpg", ".mpeg", ".mjpeg")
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
        return (
            max(1, int(cv2.VideoCapture(str(self.path.absolute())).get(cv2.CAP_PROP_FRAME_COUNT)))
            if self.is_video
            else 1
        )

    def frames(self) -> Iterator[tuple[Path, Callable[[], Pixels]]]:
        """Each frame's name, and a function that gives its pixels or raises why it cannot."""
        if not self.is_video:
            yield self.name, partial(read_image, self.path)
            return
        try:
            for index, pixels in enumerate(video_frames(self.path)):
                yield self.name / f"{index:06d}", partial(np.asarray, pixels)
        except InputError as error:
            yield self.name, partial(_raise, error)


def _raise(error: InputError) -> NoReturn:
    raise error


def video_frames(video: Path | int) -> Iterator[Pixels]:
    """From a file, or from a webcam by its number."""
    capture = cv2.VideoCapture(video if isinstance(video, int) else str(video.absolute()))
    try:
        capture.set(cv2.CAP_PROP_ORIENTATION_AUTO, 0)  # a calibration describes the sensor's own rows
        if capture.isOpened():
            check_image_size(
                int(capture.get(cv2.CAP_PROP_FRAME_WIDTH)), int(capture.get(cv2.CAP_PROP_FRAME_HEIGHT))
            )
        read, pixels = capture.read()
        if not read:
            raise InputError(
                f"Cannot read a frame from {video}. Check that it plays, and that nothing else holds it."
            )
        while read:
            yield cv2.cvtColor(pixels, cv2.COLOR_BGR2RGB)
            read, pixels = capture.read()
    finally:
        capture.release()


def find_sources(inputs: Sequence[Path], out: Path) -> list[Source]:
    """Every picture and video once, each under a name of its own. Results in `out` are not inputs."""
    found: dict[Path, Source] = {}
    for given in inputs:
        for source in _expand(given, out.resolve()):
            found.setdefault(source.path.resolve(), source)
    uses = Counter(str(source.name).lower() for source in found.values())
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
