"""Shows a drive: the camera's picture, its depth, and the map from above."""

import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

import cv2
import numpy as np

from depth_estimation_ros.arrays import Array, Pixels
from depth_estimation_ros.errors import InputError
from depth_estimation_ros.files import atomic
from depth_estimation_ros.images.previews import ColourScale, colour_map

from .course import free_floor
from .episode import FRAME_RATE, Episode
from .robot import PICTURE_SIZE
from .sensors import Reading
from .steering import CELL

_CODECS = {".mp4": "mp4v", ".avi": "MJPG"}
_SPEED_UP = 2
_DEPTH_SCALE = ColourScale(math.log(1.8), 0.55)  # fixed, so that a colour means one range throughout
_PLAN_CELL = 0.02
_TAKEN, _FLOOR, _INK = (70, 72, 80), (28, 30, 34), (235, 235, 235)
_MAPPED, _SCANNED, _PATH, _WALKER = (150, 60, 55), (255, 210, 60), (70, 170, 100), (110, 160, 250)


def draw(episode: Episode, reading: Reading) -> Pixels:
    picture, frame = reading.picture, reading.frame
    if picture is None:  # the sensor is no camera, so the truth is shown
        picture, truth = episode.world.picture(episode.base.viewpoint)
        depth, depth_title = colour_map(truth, _DEPTH_SCALE), "True depth"
    else:
        depth = (
            colour_map(frame.with_settings(filter_edges=False).depth, _DEPTH_SCALE)
            if frame
            else np.zeros_like(picture)
        )
        depth_title = "Stop: cannot see" if reading.must_stop else "Depth from that picture"
    panels = {
        f"Camera, {episode.robot.mount.height:.2f} m high": picture.copy(),
        depth_title: depth,
        "The robot's map": _from_above(episode, reading),
    }
    for title, panel in panels.items():
        panel[:22] //= 3
        cv2.putText(panel, title, (6, 15), cv2.FONT_HERSHEY_SIMPLEX, 0.45, _INK, 1, cv2.LINE_AA)
    return np.hstack(list(panels.values()))


def _from_above(episode: Episode, reading: Reading) -> Pixels:
    """The true room in grey, and over it what the robot believes, placed by where the robot truly is."""
    base, course, steering = episode.base, episode.course, episode.steering
    plan = np.array([_TAKEN, _FLOOR], np.uint8)[free_floor(course.layout, _PLAN_CELL)]

    def dots(points: Array, radius: float, colour: tuple[int, ...]) -> None:
        for centre in np.rint(points.reshape(-1, 2) / _PLAN_CELL).astype(int).tolist():
            cv2.circle(plan, centre, round(radius / _PLAN_CELL), colour, -1)

    def truly(believed: Array) -> Array:
        return base.pose.to_outer(base.odometry.to_inner(believed))

    if course.walker:
        dots(course.walker.place, 0.2, _WALKER)
    dots(truly((np.argwhere(steering.occupied)[:, ::-1] + 0.5) * CELL + steering.corner), 0.04, _MAPPED)
    dots(truly(steering.path), 0.02, _PATH)
    if scan := reading.scan:
        is_hit = np.isfinite(scan.ranges)
        hits = np.stack([np.cos(scan.angles), np.sin(scan.angles)], 1)[is_hit] * scan.ranges[is_hit, None]
        dots(truly(reading.origin.to_outer(hits)), 0.02, _SCANNED)
    dots(course.goal, 0.12, _PATH)
    dots(base.pose.place, base.robot.radius, _INK)
    dots(base.pose.moved(0.6 * base.robot.radius).place, 0.05, _FLOOR)
    # The drive runs from left to right, as seen from above.
    size = PICTURE_SIZE
    zoom = min(size[0] / plan.shape[0], size[1] / plan.shape[1])
    plan = cv2.resize(plan.swapaxes(0, 1), None, fx=zoom, fy=zoom, interpolation=cv2.INTER_AREA)
    panel = np.full((*size[::-1], 3), _TAKEN, np.uint8)
    top, left = ((whole - part) // 2 for whole, part in zip(panel.shape[:2], plan.shape[:2], strict=True))
    panel[top : top + plan.shape[0], left : left + plan.shape[1]] = plan
    return panel


@contextmanager
def video_writer(path: Path) -> Iterator[Callable[[Array], None]]:
    """Yields a function that appends a JPEG picture. The file appears once it is whole."""
    if path.suffix.lower() not in _CODECS or path.is_dir():
        raise InputError(f"Cannot film into {path}. Name a file that ends in {' or '.join(_CODECS)}.")
    codec, (width, height) = cv2.VideoWriter.fourcc(*_CODECS[path.suffix.lower()]), PICTURE_SIZE
    with atomic(path) as scratch:
        writer = cv2.VideoWriter(str(scratch), codec, _SPEED_UP * FRAME_RATE, (3 * width, height))
        if not writer.isOpened():
            raise InputError(f"This OpenCV cannot write {path.name}. Try a name that ends in .avi.")

        def append(jpeg: Array) -> None:
            writer.write(np.asarray(cv2.imdecode(jpeg, cv2.IMREAD_COLOR)))

        try:
            yield append
        finally:
            writer.release()
