"""The camera's pose at an image's stamp, from a pose topic or from TF. The node and bags share this."""

import bisect
import contextlib
import math
from collections.abc import Iterable
from typing import Any

import numpy as np

from ..arrays import Array
from ..errors import InputError
from ..geometry.optical_frame import plain_frame
from ..geometry.rigid import Rigid
from .builders import seconds
from .transforms import Transforms

POSE_TOPIC = "camera_pose"
KEPT_POSES = 400  # two seconds of a fast source
# Odometry often lags the images, and is then carried on at its last speed. An older pose says nothing.
_MAX_LAG_S = 0.25
_SPEED_WINDOW_S = 0.1
_MAX_GAP_S = 0.5  # between two poses that are interpolated
# TF takes over once the topic has been useless for this long, so that one late message changes no source.
_TOPIC_HOLDS_S = 1.0
_BETWEEN_SOURCES_METRES = 1000.0


class PoseFinder:
    """Follows one camera's images, in order."""

    def __init__(self, transforms: Transforms) -> None:
        self._transforms = transforms
        self._source: tuple[str, str] | None = None  # its kind and its frame
        self._shift = 0.0
        self._topic_answered_at = -math.inf

    def find(
        self, image: Any, named_from_optical: Rigid, fixed_frame: str, messages: Iterable[Any]
    ) -> Array | None:
        """A 4x4 from the optical frame of this image header into one that stands still. It never waits.

        `messages` are the recent ones of the pose topic, in the order in which they came.
        """
        stamp = seconds(image.stamp)
        if found := _from_messages(list(messages), stamp):
            self._topic_answered_at = stamp
            return self._matrix(found[0], (POSE_TOPIC, found[1]))
        if abs(stamp - self._topic_answered_at) <= _TOPIC_HOLDS_S:
            return None
        pose = self._from_tf(image, fixed_frame)
        return pose and self._matrix(pose.after(named_from_optical), ("tf", fixed_frame))

    def _matrix(self, pose: Rigid, source: tuple[str, str]) -> Array | None:
        if self._source not in (None, source):
            # Two sources may differ by too little to be noticed. So a change becomes an unmistakable jump,
            # at which all that was placed by the old poses is forgotten.
            self._shift = _BETWEEN_SOURCES_METRES - self._shift
        self._source = source
        matrix = pose.matrix
        matrix[0, 3] += self._shift
        return matrix if np.isfinite(matrix).all() else None

    def _from_tf(self, image: Any, fixed_frame: str) -> Rigid | None:
        transforms, frames = self._transforms, (fixed_frame, image.frame_id)
        if not transforms.connects(*frames):
            return None
        with contextlib.suppress(InputError):
            return transforms.lookup(*frames, image.stamp)
        with contextlib.suppress(InputError):
            latest = transforms.latest_stamp(*frames)
            if 0 <= (lag := seconds(image.stamp) - latest) <= _MAX_LAG_S:
                newest = transforms.lookup(*frames, None)
                whole, part = divmod(round((latest - _SPEED_WINDOW_S) * 1e9), 10**9)
                if whole >= 0:
                    before = transforms.lookup(*frames, type(image.stamp)(sec=whole, nanosec=part))
                    return before.towards(newest, 1 + lag / _SPEED_WINDOW_S)
        return None


def _from_messages(messages: list[Any], stamp: float) -> tuple[Rigid, str] | None:
    """The pose at `stamp` and its frame. Only messages in the newest one's frame are used."""
    frame = plain_frame(messages[-1].header.frame_id) if messages else ""
    by_stamp = {
        seconds(each.header.stamp): each.pose
        for each in messages
        if plain_frame(each.header.frame_id) == frame
    }
    times = sorted(by_stamp)
    if not (later := bisect.bisect(times, stamp)):
        return None
    start = end = times[later - 1]
    if start < stamp and later < len(times) and times[later] - start <= _MAX_GAP_S:
        end = times[later]
    elif stamp - end > _MAX_LAG_S:
        return None
    elif start < stamp:
        start = times[max(0, bisect.bisect(times, end - _SPEED_WINDOW_S) - 1)]
        if not _SPEED_WINDOW_S / 2 <= end - start <= _MAX_GAP_S:
            start = end  # its speed is unknown
    try:
        first, last = _rigid(by_stamp[start]), _rigid(by_stamp[end])
    except InputError:  # visual odometry that is lost sends NaN, or a quaternion of zeros
        return None
    return first.towards(last, (stamp - start) / (end - start)) if start < end else last, frame


def _rigid(pose: Any) -> Rigid:
    place, turn = pose.position, pose.orientation
    return Rigid.from_pose(place.x, place.y, place.z, turn.x, turn.y, turn.z, turn.w)
