"""From a bag to RGB-D sets on disk: one to train on, and whole stretches of time held out."""

import csv
from collections.abc import Iterator, Sequence
from pathlib import Path

import cv2
import numpy as np

from depth_estimation_ros.arrays import Array, DepthMap, Pixels
from depth_estimation_ros.errors import BlindFrameError, InputError
from depth_estimation_ros.estimator import DepthEstimator
from depth_estimation_ros.images.files import write_image
from depth_estimation_ros.recordings.bags.supervision import supervised_frames
from depth_estimation_ros.recordings.bags.synchronizer import Synchronizer
from depth_estimation_ros.recordings.datasets import Frame
from depth_estimation_ros.recordings.datasets.frames_csv import write_csv

from .by_motion import measured_frames
from .labels import training_depth

TRAINING, HELD_OUT, CALIBRATION = "training.csv", "held_out.csv", "held_out_labels.csv"
MAX_CANDIDATES = 3000
MIN_FRAMES = 40
_STRETCHES, _HELD_OUT_STRETCHES = 10, (2, 7)
_GUARD_S = 1.0
_THUMBNAIL = (24, 18)
_SAME_VIEW = 0.95  # a correlation


class Novelty:
    """Tells a new view from any that was kept, so that a place passed twice is not on both sides."""

    def __init__(self) -> None:
        self._kept = np.zeros((MAX_CANDIDATES + 1, _THUMBNAIL[0] * _THUMBNAIL[1]), np.float32)
        self._count = 0

    def is_new(self, image: Pixels) -> bool:
        return not (self._kept[: self._count] @ _signature(image) > _SAME_VIEW).any()

    def keep(self, image: Pixels) -> None:
        self._kept[self._count] = _signature(image)
        self._count += 1


def _signature(image: Pixels) -> Array:
    grey = cv2.resize(cv2.cvtColor(image, cv2.COLOR_RGB2GRAY), _THUMBNAIL, interpolation=cv2.INTER_AREA)
    # Without its broad shading, so that a vignette does not make all views alike.
    detail = (grey - cv2.GaussianBlur(grey.astype(np.float32), (0, 0), 3)).ravel()
    return detail / max(float(np.linalg.norm(detail)), 1e-6)


def held_out_frames(stamps: Sequence[float]) -> tuple[Array, Array]:
    """Which frames are held out, and which are far enough from those in time to train on."""
    times = np.array(stamps)
    held = np.isin(np.arange(len(times)) * _STRETCHES // len(times), _HELD_OUT_STRETCHES)
    guard = min(_GUARD_S, float(np.median(np.abs(np.diff(times)))) * len(times) / _STRETCHES / 10)
    return held, ~held & np.array([np.abs(times[held] - time).min() >= guard for time in times])


def extract(synchronizer: Synchronizer, folder: Path) -> Iterator[None]:
    """Yields once for each image in the bag. The training list is written last."""
    teacher, novelty = DepthEstimator(filter_edges=False, max_range=65), Novelty()
    kept: list[tuple[float, str, list[float], bool]] = []
    frames = supervised_frames if synchronizer.topics.supervision else measured_frames
    for item in frames(synchronizer, novelty.is_new, -(-len(synchronizer) // MAX_CANDIDATES)):
        if item:
            stamp, frame = item
            try:
                labels = training_depth(frame, teacher)
            except BlindFrameError:
                continue
            novelty.keep(frame.image)
            name = f"{len(kept):05d}"
            write_image(folder / f"rgb_{name}.jpg", frame.image)
            _write_depth(folder / f"measured_{name}.png", frame.depth)
            if labels is not None:
                _write_depth(folder / f"labels_{name}.png", labels)
            kept.append((stamp, name, _geometry(frame), labels is not None))
        yield
    usable = np.array([is_labelled for *_, is_labelled in kept], bool)
    if usable.sum() < MIN_FRAMES:
        raise InputError(
            f"{synchronizer.bag.path} has {len(kept)} different views, of which {usable.sum()} can be "
            f"labelled, and adapting needs {MIN_FRAMES}. Record a few minutes of moving about, and check the "
            "sensors' TF."
        )
    held, trainable = held_out_frames([stamp for stamp, *_ in kept])
    for file, kind, chosen in (
        (HELD_OUT, "measured", held),
        (CALIBRATION, "labels", held & usable),
        (TRAINING, "labels", trainable & usable),
    ):
        rows = [kept[index] for index in np.flatnonzero(chosen)]
        table = ([f"rgb_{name}.jpg", f"{kind}_{name}.png", *rest] for _, name, rest, _ in rows)
        write_csv(folder / file, table, cropped=True)


def mark_as_checked(folder: Path) -> None:
    """Release 0.1 wrote its lists without the `cropped` column, which a region of interest now needs."""
    for file in (HELD_OUT, CALIBRATION, TRAINING):
        header, *rows = csv.reader((folder / file).read_text().splitlines())
        if "cropped" not in header:
            write_csv(folder / file, rows, cropped=True)


def _geometry(frame: Frame) -> list[float]:
    camera = frame.camera
    return [camera.fx, camera.fy, camera.cx, camera.cy, *(vars(frame.mount).values() if frame.mount else ())]


def _write_depth(path: Path, depth: DepthMap) -> None:
    write_image(path, np.rint(np.where(depth < 65.5, depth, 0) * 1000).astype(np.uint16))
