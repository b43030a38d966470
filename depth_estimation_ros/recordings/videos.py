"""The frames of a video file or a webcam."""

from collections.abc import Iterator
from pathlib import Path

import cv2

from ..arrays import Pixels
from ..errors import InputError
from ..geometry.calibration import Calibration
from ..geometry.camera import check_image_size
from ..images.orientation import AS_STORED, oriented
from .video_containers import ends_in_zeros, is_cut_short, video_orientation

_MAX_LOST_FRAMES = 300


def stated_frame_count(path: Path) -> int:
    """What the file's header says. It may be an estimate, or missing."""
    return max(1, int(cv2.VideoCapture(str(path.absolute())).get(cv2.CAP_PROP_FRAME_COUNT)))


def video_frames(video: Path | int, calibration: Calibration | None = None) -> Iterator[Pixels]:
    """From a file, or from a webcam by its number. They are turned as `read_photo` turns a picture.

    A file that is cut short or damaged gives the frames before that point, and then raises `InputError`.
    """
    capture = cv2.VideoCapture(video if isinstance(video, int) else str(video.absolute()))
    try:
        capture.set(cv2.CAP_PROP_ORIENTATION_AUTO, 0)
        if capture.isOpened():
            check_image_size(
                int(capture.get(cv2.CAP_PROP_FRAME_WIDTH)), int(capture.get(cv2.CAP_PROP_FRAME_HEIGHT))
            )
        read, pixels = capture.read()
        if not read:
            raise InputError(
                f"Cannot read a frame from {video}. Check that it is whole, that it plays, and that nothing "
                "else holds it."
            )
        orientation, count = AS_STORED if isinstance(video, int) else video_orientation(video), 0
        while read:
            frame = oriented(cv2.cvtColor(pixels, cv2.COLOR_BGR2RGB), orientation, calibration)
            if isinstance(video, int):
                yield frame
                read, pixels = capture.read()
                continue
            # A file is read one frame ahead, because the decoder makes up the rest of a frame that is cut.
            read, pixels = capture.read()
            if not read and _has_ended_early(video, capture, count + 1):
                raise InputError(
                    f"{video} is cut short or damaged after {count} frames, and the rest cannot be read. "
                    "Copy or record it again."
                )
            count += 1
            yield frame
    finally:
        capture.release()


def _has_ended_early(path: Path, capture: cv2.VideoCapture, count: int) -> bool:
    """Called when a read fails, which OpenCV reports in the same way for damage as for the end."""
    lacks_frames = count < capture.get(cv2.CAP_PROP_FRAME_COUNT)
    if is_cut_short(path) or (lacks_frames and ends_in_zeros(path)):
        return True
    return lacks_frames and any(capture.grab() for _ in range(_MAX_LOST_FRAMES))
