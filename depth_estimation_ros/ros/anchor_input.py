"""The anchor topics: true ranges, matched to each image by stamp and carried into its frame."""

from collections import deque
from typing import Any

import numpy as np
from rclpy.node import Node
from sensor_msgs.msg import LaserScan, PointCloud2
from std_msgs.msg import Header

from ..arrays import Points
from ..errors import InputError
from ..messages.builders import seconds
from ..messages.ranges import message_points
from .subscription import MatchedSubscription
from .transforms import Transforms

_MAX_GAP_S = 0.15
_KEPT_MESSAGES = 12
_WAIT_S = 0.02


class AnchorInput:
    def __init__(self, node: Node, transforms: Transforms) -> None:
        self._transforms = transforms
        self._recent: dict[str, deque[Any]] = {}
        self.subscriptions = []
        for topic, kind in (("anchor/scan", LaserScan), ("anchor/points", PointCloud2)):
            self._recent[topic] = deque(maxlen=_KEPT_MESSAGES)
            self.subscriptions.append(
                MatchedSubscription(node, kind, topic, self._recent[topic].append, depth=3)
            )
        self.problem = ""

    @property
    def in_use(self) -> bool:
        return any(self._recent.values())

    def points(self, image: Header, fixed_frame: str) -> Points | None:
        """An anchor that cannot be used is reported, and does not fail the frame."""

        def gap(message: Any) -> float:
            return abs(seconds(message.header.stamp) - seconds(image.stamp))

        found, problems = [], []
        for topic, recent in self._recent.items():
            if not recent:
                continue
            message = min(reversed(recent.copy()), key=gap)
            try:
                if gap(message) > _MAX_GAP_S:
                    raise InputError(
                        f"Its nearest stamp is {gap(message):.2f} s from the image's. Check the clocks."
                    )
                found.append(self._in_optical_frame(message, image, fixed_frame))
            except InputError as error:
                problems.append(f"{topic} is not used. {error}")
        self.problem = " ".join(problems)
        return np.concatenate(found) if found else None

    def _in_optical_frame(self, message: Any, image: Header, fixed_frame: str) -> Points:
        points = message_points(message)
        if self._transforms.connects(fixed_frame, image.frame_id):
            return self._transforms.lookup(image, message.header, _WAIT_S, fixed_frame).apply(points)
        if message.header.frame_id == image.frame_id:
            return points
        source = Header(stamp=image.stamp, frame_id=message.header.frame_id)
        return self._transforms.lookup(image, source, 0.0).apply(points)
