"""Which of a bag's topics hold the camera, and which the true ranges."""

import posixpath
from collections.abc import Sequence
from dataclasses import dataclass

from ...errors import InputError, suggestion
from ...images.encodings import LAYOUTS
from ...messages.observing import ANCHOR_TOPICS
from ...messages.ranges import DEPTH_ENCODINGS
from ...messages.topics import OUTPUTS
from .storage import Bag

_PICTURES = ("sensor_msgs/msg/Image", "sensor_msgs/msg/CompressedImage")
_INFO = "sensor_msgs/msg/CameraInfo"
_OUR_PICTURES = ("depth/color", "depth/preview")


@dataclass(frozen=True)
class Topics:
    """An empty name is found in the bag, or not needed."""

    image: str = ""
    camera_info: str = ""
    supervision: str = ""
    depth_info: str = ""


def choose_topics(bag: Bag, named: Topics, needs_info: bool, needs_supervision: bool) -> Topics:
    pictures = _of_type(bag, *_PICTURES)
    depths = [topic for topic in pictures if _is_depth(bag, topic)]
    cameras = [topic for topic in pictures if topic not in depths and _is_camera(bag, topic)]
    image = _one(bag, named.image, [cameras], "camera image", "--image-topic")
    infos = _of_type(bag, _INFO)
    info = supervision = depth_info = ""
    if needs_info:
        # A depth camera's calibration must never pass for the colour camera's.
        frame = bag.first(image).header.frame_id
        same_frame = [topic for topic in infos if bag.first(topic).header.frame_id == frame]
        beside = _beside(image, infos)
        what = "calibration of that camera (without one, give --camera-info YAML or --fov DEG)"
        info = _one(bag, named.camera_info, [beside, same_frame], what, "--camera-info-topic", infos)
    if needs_supervision:
        kinds = [
            depths,
            _of_type(bag, "sensor_msgs/msg/PointCloud2"),
            _of_type(bag, "sensor_msgs/msg/LaserScan"),
        ]
        supervision = _one(bag, named.supervision, kinds, "depth image, cloud or scan", "--supervision-topic")
    if supervision in depths:
        frame = bag.first(supervision).header.frame_id
        fitting = [topic for topic in infos if bag.first(topic).header.frame_id == frame]
        if fitting or named.depth_info:
            beside = _beside(supervision, fitting)
            groups = [beside, fitting]
            depth_info = _one(bag, named.depth_info, groups, "depth calibration", "--depth-info-topic", infos)
    return Topics(image, info, supervision, depth_info)


def choose_anchor_topics(bag: Bag, named: Sequence[str]) -> tuple[str, ...]:
    """The named topics, which stand for the node's remapping, or else those with the node's own names."""
    usable = _of_type(bag, *ANCHOR_TOPICS.values())
    if named:
        return tuple(_one(bag, topic, [usable], "scan or cloud", "--anchor-topic") for topic in named)
    found = tuple(topic for topic in usable if f"/{topic}".endswith(tuple(f"/{n}" for n in ANCHOR_TOPICS)))
    others = [topic for topic in usable if not topic.endswith(tuple(OUTPUTS))]
    if others and not found:
        bag.warn(f"No anchors are used. If the node had some, add --anchor-topic: {', '.join(others)}.")
    return found


def _of_type(bag: Bag, *kinds: str) -> list[str]:
    return sorted(topic for topic, kind in bag.types.items() if kind in kinds and bag.first(topic))


def _is_depth(bag: Bag, topic: str) -> bool:
    message = bag.first(topic)
    if not hasattr(message, "encoding"):
        return "compresseddepth" in message.format.lower() or topic.endswith("/compressedDepth")
    encoding = message.encoding.lower()
    return encoding in DEPTH_ENCODINGS and (encoding != "mono16" or "depth" in topic.lower())


def _is_camera(bag: Bag, topic: str) -> bool:
    message = bag.first(topic)
    if hasattr(message, "encoding"):
        return message.encoding.strip().lower() in LAYOUTS and not topic.endswith(_OUR_PICTURES)
    return not message.format.lower().startswith(("16uc1", "32fc1"))


def _without_transport(topic: str) -> str:
    return topic.removesuffix("/compressed").removesuffix("/compressedDepth")


def _beside(image: str, infos: Sequence[str]) -> list[str]:
    return [info for info in infos if posixpath.dirname(info) == posixpath.dirname(_without_transport(image))]


def _one(
    bag: Bag, named: str, groups: Sequence[list[str]], what: str, option: str, others: Sequence[str] = ()
) -> str:
    """The named topic, or else the only one of the first group that has any."""
    allowed = {*others, *(topic for group in groups for topic in group)}
    if named and allowed:
        for spelling in (named, f"/{named}", named.lstrip("/")):
            if spelling in allowed:
                return spelling
        raise InputError(f"{option} {named} is no {what} in {bag.path}. {suggestion(named, allowed)}")
    for group in filter(None, groups):
        distinct = [topic for topic in group if _without_transport(topic) not in set(group) - {topic}]
        if len(distinct) > 1:
            raise InputError(
                f"{bag.path} has more than one {what}: {', '.join(distinct)}. Choose with {option}."
            )
        return distinct[0]
    listing = ", ".join(f"{topic} ({posixpath.basename(kind)})" for topic, kind in sorted(bag.types.items()))
    raise InputError(f"{bag.path} has no {what}. Record one, or name it with {option}. It has: {listing}.")
