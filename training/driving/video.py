"""Shows a drive: the camera's picture, its depth, and the map from above."""

import math
from collections.abc import Iterable
from pathlib import Path

import cv2
import numpy as np

from depth_estimation_ros.arrays import Array, Pixels
from depth_estimation_ros.errors import InputError
from depth_estimation_ros.files import atomic
from depth_estimation_ros.images.previews import ColourScale, colour_map

from .course import free_floor
from .episode import FRAME_RATE, Episode
from .sensors import Reading
from .steering import CELL

_CODECS = {".mp4": "mp4v", ".avi": "MJPG"}
_SPEED_UP = 2
_DEPTH_SCALE = ColourScale(math.log(1.8), 0.55)  # fixed, so that a colour means one range throughout
_PLAN_CELL = 0.02
_TAKEN, _FLOOR, _INK = (70, 72, 80), (28, 30, 34), (235, 235, 235)
_MAPPED, _SCANNED, _PATH, _WALKER = (150, 60, 55), (255, 210, 60), (70, 170, 100), (110, 160, 250)


def check_video_path(path: Path) -> None:
    if path.suffix.lower() not in _CODECS:
        raise InputError(f"The video's name, {path.name}, must end in {' or '.join(_CODECS)}.")


def draw(episode: Episode, reading: Reading) -> Pixels:
    picture, frame = reading.picture, reading.frame
    if picture is None:  # the sensor is no camera, so the truth is shown
        picture, truth = episode.world.picture(episode.base.viewpoint)
        depth, depth_title = colour_map(truth, _DEPTH_SCALE), "True depth"
    else:
        depth = colour_map(frame.depth, _DEPTH_SCALE) if frame else np.zeros_like(picture)
        depth_title = "Stop: cannot see" if reading.must_stop else "Depth from that picture"
    panels = {
        f"Camera, {episode.robot.mount.height:.2f} m high": picture.copy(),
        depth_title: depth,
        "The robot's map": _from_above(episode, reading, picture.shape[0]),
    }
    for title, panel in panels.items():
        panel[:22] //= 3
        cv2.putText(panel, title, (6, 15), cv2.FONT_HERSHEY_SIMPLEX, 0.45, _INK, 1, cv2.LINE_AA)
    return np.hstack(list(panels.values()))


def _from_above(episode: Episode, reading: Reading, height: int) -> Pixels:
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
    size = (4 * height // 3, height)
    zoom = min(size[0] / plan.shape[0], size[1] / plan.shape[1])
    plan = cv2.resize(plan.swapaxes(0, 1), None, fx=zoom, fy=zoom, interpolation=cv2.INTER_AREA)
    panel = np.full((*size[::-1], 3), _TAKEN, np.uint8)
    top, left = ((whole - part) // 2 for whole, part in zip(panel.shape[:2], plan.shape[:2], strict=True))
    panel[top : top + plan.shape[0], left : left + plan.shape[1]] = plan
    return panel


def write_video(path: Path, pictures: Iterable[Pixels]) -> None:
    with atomic(path) as scratch:
        writer = cv2.VideoWriter()
        try:
            for picture in pictures:
                codec, size = cv2.VideoWriter.fourcc(*_CODECS[path.suffix.lower()]), picture.shape[1::-1]
                if not (writer.isOpened() or writer.open(str(scratch), codec, _SPEED_UP * FRAME_RATE, size)):
                    raise InputError(f"This OpenCV cannot write {path.name}. Try a name that ends in .avi.")
                writer.write(cv2.cvtColor(picture, cv2.COLOR_RGB2BGR))
        finally:
            writer.release()
