"""A bag's images in order, each with the calibration, the TF and the true ranges of its moment."""

from collections import deque
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Any

from ...geometry.calibration import topic_is_rectified
from ...messages.builders import nearest_by_stamp
from ...messages.observing import Locator, Placement, Rig, observe, with_frame
from ...messages.poses import KEPT_POSES
from ...messages.transform_tree import TransformTree
from ...observation import Observation
from .storage import Bag, Record
from .topic_selection import Topics, choose_pose_topic, choose_topics
from .video import with_video_decoded

TF_TOPICS = ("/tf", "/tf_static")
# An image waits this long, in recording time, for the ranges and TF that belong with it.
_PATIENCE_NS = 500_000_000
_MAX_WAITING = 64
# The node can use only the anchors that reach it before an image, and a replay must give the same. This
# margin allows for a recorder that swaps two messages which arrive together.
_ANCHOR_LATENESS_NS = 10_000_000


@dataclass(frozen=True)
class SyncedImage:
    image: Record
    info: Any
    anchors: dict[str, list[Any]]
    ranges: Any  # the depth image, cloud or scan that gives true depth, if that is wanted
    ranges_info: Any
    poses: list[Any]

    @property
    def header(self) -> Any:
        return self.image.message.header


class Synchronizer:
    def __init__(
        self,
        bag: Bag,
        rig: Rig,
        named: Topics,
        supervised: bool,
        anchor_topics: tuple[str, ...] = (),
        pose_topic: str = "",
    ) -> None:
        self.bag, self.anchor_topics = bag, anchor_topics
        self.has_own_lens = bool(rig.calibration or rig.horizontal_fov_deg)
        self.topics = choose_topics(bag, named, not self.has_own_lens, supervised)
        self.pose_topic = choose_pose_topic(bag, pose_topic)
        self.rig = replace(rig, rectified=rig.rectified or topic_is_rectified(self.topics.image))
        self.tree = TransformTree()
        self.locator = Locator(self.tree)
        self._tf_topics = [topic for topic in bag.types if f"/{topic}".endswith(TF_TOPICS)]

    def __len__(self) -> int:
        return self.bag.counts[self.topics.image]

    def __iter__(self) -> Iterator[SyncedImage]:
        return self.read()

    def read(self, on_tf: Callable[[Record], object] = lambda record: None) -> Iterator[SyncedImage]:
        bag, topics = self.bag, self.topics
        # Static transforms and calibrations are read ahead: they may be recorded once, after the first image.
        for record in bag.records([topic for topic in self._tf_topics if topic.endswith("_static")]):
            self.tree.add(record.message, is_static=True)
        infos = {
            topic: deque([bag.first(topic)] if topic else [], _MAX_WAITING)
            for topic in (topics.camera_info, topics.depth_info)
        }
        images: deque[Record] = deque()
        poses: deque[Any] = deque(maxlen=KEPT_POSES)
        ranges: dict[str, deque[Record]] = {
            topic: deque(maxlen=2 * _MAX_WAITING) for topic in (topics.supervision, *self.anchor_topics)
        }

        def oldest() -> SyncedImage:
            image = images.popleft()
            for records in ranges.values():
                while len(records) > 1 and records[0].time < image.time - _PATIENCE_NS:
                    records.popleft()
            anchors = {
                topic: [
                    each.message for each in ranges[topic] if each.time <= image.time + _ANCHOR_LATENESS_NS
                ]
                for topic in self.anchor_topics
            }
            stamp = image.message.header.stamp
            truth = nearest_by_stamp((record.message for record in ranges[topics.supervision]), stamp)
            truth_info = truth and nearest_by_stamp(infos[topics.depth_info], truth.header.stamp)
            info = nearest_by_stamp(infos[topics.camera_info], stamp)
            image.message.header = with_frame(image.message.header, info)
            if truth and image.message.header.frame_id:  # two images that both name no frame stay alike
                truth.header = with_frame(truth.header, truth_info)
            return SyncedImage(image, info, anchors, truth, truth_info, list(poses))

        everything = bag.records(
            [*vars(topics).values(), *self.anchor_topics, self.pose_topic, *self._tf_topics]
        )
        for record in with_video_decoded(bag, topics.image, everything):
            while images and (record.time > images[0].time + _PATIENCE_NS or len(images) > _MAX_WAITING):
                yield oldest()
            if record.topic == topics.image:
                images.append(record)
            elif record.topic in ranges:
                ranges[record.topic].append(record)
            elif record.topic == self.pose_topic:
                poses.append(record.message)
            elif record.topic in infos:
                infos[record.topic].append(record.message)
            else:
                self.tree.add(record.message, record.topic.endswith("_static"))
                on_tf(record)
        while images:
            yield oldest()

    def place(self, synced: SyncedImage) -> Placement:
        """Call this before taking the next image, because only the last seconds of TF are kept."""
        return self.locator.place(
            synced.header, self.rig, synced.anchors, synced.ranges, synced.info, synced.poses
        )

    def observe(self, synced: SyncedImage, placement: Placement) -> Observation:
        return observe(synced.image.message, placement, lambda size: self.rig.camera(size, synced.info)[0])
