"""A bag's images in order, each with the calibration, the TF and the true ranges of its moment."""

from collections import deque
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any

from ...arrays import Pixels
from ...geometry.calibration import Calibration, topic_is_rectified
from ...geometry.camera import Camera
from ...geometry.mount import Mount
from ...geometry.optical_frame import BODY_FROM_OPTICAL, is_body_frame
from ...images.encodings import decode_message
from ...messages.builders import seconds
from ...messages.transform_tree import TransformTree
from .storage import Bag, Record
from .topic_selection import Topics, choose_topics

TF_TOPICS = ("/tf", "/tf_static")
# An image waits this long, in recording time, for the ranges and TF that belong with it.
_PATIENCE_NS = 500_000_000
_MAX_WAITING = 64


@dataclass(frozen=True)
class Rig:
    """What the user says of the robot. It wins over the bag."""

    topics: Topics = field(default_factory=Topics)
    camera_for: Callable[[tuple[int, int]], Camera] | None = None
    lens: str = ""  # where `camera_for` comes from, to tell one run from another
    rectified: bool = False
    mount: Mount | None = None
    floor_frame: str = "base_footprint"
    fixed_frame: str = "odom"


@dataclass(frozen=True)
class Shot:
    """Use it before taking the next: TF moves on."""

    record: Record
    info: Any
    ranges: Any
    ranges_info: Any

    @property
    def header(self) -> Any:
        return self.record.message.header

    @property
    def stamp(self) -> float:
        return seconds(self.header.stamp)


class Shots:
    def __init__(self, bag: Bag, rig: Rig, with_ranges: bool) -> None:
        self.bag, self.rig, self.tree = bag, rig, TransformTree()
        self.topics = choose_topics(bag, rig.topics, rig.camera_for is None, with_ranges)
        self._tf_topics = [topic for topic in bag.types if f"/{topic}".endswith(TF_TOPICS)]

    def __len__(self) -> int:
        return self.bag.counts[self.topics.image]

    def __iter__(self) -> Iterator[Shot]:
        return self.read()

    def read(self, on_tf: Callable[[Record], object] = lambda record: None) -> Iterator[Shot]:
        bag, topics = self.bag, self.topics
        # These may be recorded once, and later than the first image.
        for record in bag.records([topic for topic in self._tf_topics if topic.endswith("_static")]):
            self.tree.add(record.message, is_static=True)
        infos = {
            topic: deque([bag.first(topic)], _MAX_WAITING)
            for topic in (topics.camera_info, topics.depth_info)
        }
        images: deque[Record] = deque()
        ranges: deque[Record] = deque(maxlen=2 * _MAX_WAITING)

        def oldest_shot() -> Shot:
            image = images.popleft()
            while len(ranges) > 1 and ranges[0].time < image.time - _PATIENCE_NS:
                ranges.popleft()
            nearest = _nearest([record.message for record in ranges], image.message)
            info = _nearest(infos[topics.camera_info], image.message)
            return Shot(image, info, nearest, _nearest(infos[topics.depth_info], nearest or image.message))

        for record in bag.records([*vars(topics).values(), *self._tf_topics]):
            while images and (record.time > images[0].time + _PATIENCE_NS or len(images) > _MAX_WAITING):
                yield oldest_shot()
            if record.topic == topics.image:
                images.append(record)
            elif record.topic == topics.supervision:
                ranges.append(record)
            elif record.topic in infos:
                infos[record.topic].append(record.message)
            else:
                self.tree.add(record.message, record.topic.endswith("_static"))
                on_tf(record)
        while images:
            yield oldest_shot()

    def picture(self, shot: Shot) -> tuple[Pixels, Camera]:
        image = decode_message(shot.record.message)
        size = (image.shape[1], image.shape[0])
        if self.rig.camera_for:
            return image, self.rig.camera_for(size)
        rectified = self.rig.rectified or topic_is_rectified(self.topics.image)
        return image, Calibration.from_message(shot.info).camera(rectified, size)

    def in_body_frame(self, shot: Shot, upright_frame: str = "") -> bool:
        """Whether the image names a frame with z up, as told by another that surely has."""
        name = shot.header.frame_id
        for frame in (self.rig.floor_frame, upright_frame):
            if self.tree.connects(frame, name):
                return is_body_frame(name, self.tree.lookup(frame, name, shot.stamp))
        return False

    def mount(self, shot: Shot) -> Mount | None:
        if self.rig.mount or not self.tree.connects(self.rig.floor_frame, shot.header.frame_id):
            return self.rig.mount
        pose = self.tree.lookup(self.rig.floor_frame, shot.header.frame_id, shot.stamp)
        return (pose.after(BODY_FROM_OPTICAL) if self.in_body_frame(shot) else pose).as_mount()


def _nearest(messages: Any, to: Any) -> Any:
    """By stamp, and of equals the latest."""
    stamp = seconds(to.header.stamp)
    found = [message for message in reversed(messages) if message is not None]
    return min(found, key=lambda message: abs(seconds(message.header.stamp) - stamp), default=None)
