"""Which of a bag's topics hold the camera, and which the true ranges."""

import posixpath
import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from ...errors import InputError, suggestion
from ...images.encodings import CAMERA_ENCODINGS
from ...messages.observing import ANCHOR_TOPICS
from ...messages.poses import POSE_TOPIC
from ...messages.ranges import DEPTH_ENCODINGS
from ...messages.topics import OUTPUTS
from .storage import Bag
from .transports import VIDEO_TYPES
from .video import video_decoder_name

_PICTURES = ("sensor_msgs/msg/Image", "sensor_msgs/msg/CompressedImage", *VIDEO_TYPES)
# Where a bag has one camera in several transports, the raw topic is read, or else the first of these.
_TRANSPORTS = ("compressedDepth", "compressed", "zstd", "ffmpeg", "foxglove", "h264", "h265")
_SIXTEEN_BITS = ("16uc1", "mono16")
_INFRARED = re.compile(r"(?<![a-z])(n?ir|infra(red)?|thermal|amplitude|intensity)(?![a-z])")
_RANGES = "depth image, cloud or scan"
_INFO = "sensor_msgs/msg/CameraInfo"
_OUR_PICTURES = ("depth/color", "depth/preview")


@dataclass(frozen=True)
class Topics:
    """A name is empty until it is found in the bag, and stays empty if that topic is not needed."""

    image: str = ""
    camera_info: str = ""
    supervision: str = ""
    depth_info: str = ""


def choose_topics(bag: Bag, named: Topics, needs_info: bool, needs_supervision: bool) -> Topics:
    roles = {topic: _role(bag, topic) for topic in _of_type(bag, *_PICTURES)}

    def having(role: str) -> list[str]:
        return [topic for topic in roles if roles[topic] == role]

    # 16UC1 serves for both depth and infrared, so the user may overrule what a topic's name suggests.
    depths, infrared = having("depth"), having("infrared")
    either = [topic for topic in depths if _encoding(bag.first(topic)) in _SIXTEEN_BITS]
    unnamed = [topic for topic in either if not _is_named_depth(topic)]
    cameras = [having("camera"), having("video"), infrared, unnamed]
    image = _one(bag, named.image, cameras, "camera image", "--image-topic", either)
    infos = _of_type(bag, _INFO)
    info = supervision = depth_info = ""
    if needs_info:
        # Only one beside the image or in its frame will do, so that a depth camera's is never taken for it.
        groups = [_beside(image, infos), _in_frame_of(bag, image, infos)]
        what = "calibration of that camera (without one, give --camera-info YAML or --fov DEG)"
        info = _one(bag, named.camera_info, groups, what, "--camera-info-topic", infos)
    if needs_supervision:
        kinds = [
            [topic for topic in depths if topic != image],
            _of_type(bag, "sensor_msgs/msg/PointCloud2"),
            _of_type(bag, "sensor_msgs/msg/LaserScan"),
        ]
        if named.supervision or any(kinds):  # without one, adapting goes by the camera's motion
            supervision = _one(bag, named.supervision, kinds, _RANGES, "--supervision-topic", infrared)
    if supervision in roles:
        fitting = _in_frame_of(bag, supervision, infos)
        # A frame that is left empty contradicts no other.
        frame = _frame(bag, supervision)
        beside = [
            each
            for each in _beside(supervision, infos)
            if each in fitting or not (frame and _frame(bag, each))
        ]
        if beside or fitting or named.depth_info:
            groups = [beside, fitting]
            depth_info = _one(bag, named.depth_info, groups, "depth calibration", "--depth-info-topic", infos)
    return Topics(image, info, supervision, depth_info)


def require_supervision(bag: Bag, topics: Topics) -> None:
    if not topics.supervision:
        raise _missing(bag, _RANGES, "--supervision-topic")


def choose_anchor_topics(bag: Bag, named: Sequence[str]) -> tuple[str, ...]:
    """The topics that the user names, or else those that are called anchor/scan and anchor/points."""
    usable = _of_type(bag, *ANCHOR_TOPICS.values())
    if named:
        return tuple(_one(bag, topic, [usable], "scan or cloud", "--anchor-topic") for topic in named)
    found = tuple(topic for topic in usable if f"/{topic}".endswith(tuple(f"/{n}" for n in ANCHOR_TOPICS)))
    others = [topic for topic in usable if not topic.endswith(tuple(OUTPUTS))]
    if others and not found:
        bag.warn(f"No anchors are used. If the node had some, add --anchor-topic: {', '.join(others)}.")
    return found


def choose_pose_topic(bag: Bag, named: str) -> str:
    """Only one that has the node's name for it is taken unasked, since others may be goals or a base's."""
    usable = _of_type(bag, "geometry_msgs/msg/PoseStamped")
    found = [topic for topic in usable if posixpath.basename(topic) == POSE_TOPIC]
    return _one(bag, named, [found], "PoseStamped topic", "--pose-topic", usable) if named or found else ""


def _of_type(bag: Bag, *kinds: str) -> list[str]:
    return sorted(topic for topic, kind in bag.types.items() if kind in kinds and bag.first(topic))


def _encoding(message: Any) -> str:
    """A CompressedImage's format begins with the encoding that the image had."""
    text = message.encoding if hasattr(message, "encoding") else message.format.partition(";")[0]
    return str(text).strip().lower()


def _role(bag: Bag, topic: str) -> str:
    """What a topic of images holds: "camera", "video", "infrared" in 16UC1, "depth", or else ""."""
    message = bag.first(topic)
    encoding, form = _encoding(message), getattr(message, "format", "").lower()
    if "compresseddepth" in form or topic.endswith("/compressedDepth"):
        return "depth"
    if encoding in DEPTH_ENCODINGS and ("jpeg" in form or "jpg" in form):  # that leaves only 8 bits
        return "camera" if encoding == "mono16" else "infrared" if _is_named_infrared(topic) else ""
    if encoding == "16uc1" and _is_named_infrared(topic):
        return "infrared"
    if encoding in DEPTH_ENCODINGS and (encoding != "mono16" or _is_named_depth(topic)):
        return "depth"
    if hasattr(message, "format"):
        return "video" if video_decoder_name(message) else "camera"
    return "camera" if encoding in CAMERA_ENCODINGS and not topic.endswith(_OUR_PICTURES) else ""


def _is_named_infrared(topic: str) -> bool:
    """True for /depth_camera/ir/image, but not for /camera/aligned_depth_to_infra1/image."""
    for part in reversed(topic.lower().split("/")):
        subject = part.partition("_to_")[0]  # what follows is only the camera that it is registered to
        if "depth" in subject or _INFRARED.search(subject):
            return "depth" not in subject
    return False


def _is_named_depth(topic: str) -> bool:
    return "depth" in topic.lower() and not _is_named_infrared(topic)


def _frame(bag: Bag, topic: str) -> str:
    return str(bag.first(topic).header.frame_id)


def _in_frame_of(bag: Bag, image: str, infos: Sequence[str]) -> list[str]:
    frame = _frame(bag, image)
    return [info for info in infos if _frame(bag, info) == frame]


def _without_transport(topic: str) -> str:
    base, last = posixpath.split(topic)
    return base if last in _TRANSPORTS else topic


def _one_transport_each(topics: list[str]) -> list[str]:
    spellings = (
        [base, *(f"{base}/{name}" for name in _TRANSPORTS)] for base in map(_without_transport, topics)
    )
    return sorted({next(topic for topic in each if topic in topics) for each in spellings})


def _beside(image: str, infos: Sequence[str]) -> list[str]:
    return [info for info in infos if posixpath.dirname(info) == posixpath.dirname(_without_transport(image))]


def _one(
    bag: Bag, named: str, groups: Sequence[list[str]], what: str, option: str, others: Sequence[str] = ()
) -> str:
    """The named topic, or else the only topic in the first group that is not empty.

    `others` are never chosen by themselves, but the user may name one.
    """
    allowed = {*others, *(topic for group in groups for topic in group)}
    if named and allowed:
        for spelling in (named, f"/{named}", named.lstrip("/")):
            if spelling in allowed:
                return spelling
        raise InputError(f"{option} {named} is no {what} in {bag.path}. {suggestion(named, allowed)}")
    for group in filter(None, groups):
        distinct = _one_transport_each(group)
        if len(distinct) > 1:
            raise InputError(
                f"{bag.path} has more than one {what}: {', '.join(distinct)}. Choose with {option}."
            )
        return distinct[0]
    raise _missing(bag, what, option)


def _missing(bag: Bag, what: str, option: str) -> InputError:
    listing = ", ".join(f"{topic} ({posixpath.basename(kind)})" for topic, kind in sorted(bag.types.items()))
    return InputError(f"{bag.path} has no {what}. Record one, or name it with {option}. It has: {listing}.")
