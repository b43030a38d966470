"""Starts the real node, plays a camera to it over DDS, and shows what comes back."""

import itertools
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from ...arrays import Array, DepthMap, Pixels
from ...geometry.camera import Camera
from ...geometry.mount import Mount
from ...images.encodings import decode_message
from ...messages.ranges import message_points
from ..evaluate.metrics import depth_errors
from ..harness.client import Client
from ..harness.timing import Stream, at_rate
from .panels import cloud_view, sheet, top_view

CAMERA_HZ = 30
_TIMED = ("depth/image", "depth/points")
_SHOWN = ("depth/color", "depth/preview")
_NAVIGATION = ("depth/obstacles", "depth/clearing")


@dataclass(frozen=True)
class DemoResult:
    stream: Stream
    depth: DepthMap
    picture: Pixels

    def errors(self, truth: DepthMap) -> dict[str, float]:
        rows, columns = self.depth.shape
        step = truth.shape[1] // columns
        truth = truth[step // 2 :: step, step // 2 :: step][:rows, :columns]
        both = (truth > 0) & np.isfinite(self.depth)
        return depth_errors(self.depth[both], truth[both])


def run_demo(images: Iterator[Pixels], camera: Camera, mount: Mount | None, seconds: float) -> DemoResult:
    """`images` must not run out."""
    with Client() as client:

        def send() -> float:
            return client.send_frame(next(images), camera)[0]

        client.start_node(mount.as_settings() if mount else {})
        for topic in _TIMED:
            client.subscribe(topic)
        client.exchange(send, _TIMED)
        stream = at_rate(
            client, itertools.islice(images, max(1, round(seconds * CAMERA_HZ))), camera, _TIMED, CAMERA_HZ
        )
        extra = (*_SHOWN, *(_NAVIGATION if mount else ()))
        for topic in extra:
            client.subscribe(topic)
        answer = client.exchange(send, (*_TIMED, *extra))
    return DemoResult(stream, _floats(answer["depth/image"])[..., 0], _picture(answer, mount))


def _floats(message: Any) -> Array:
    return np.frombuffer(message.data, np.float32).reshape(message.height, message.width, -1)


def _depth_title(depth: Array) -> str:
    known = depth[np.isfinite(depth)]
    if not known.size:
        return "Depth"
    near, far = np.percentile(known, (1, 99))
    return f"Depth, from {near:.1f} m in red to {far:.1f} m in blue"


def _picture(answer: dict[str, Any], mount: Mount | None) -> Pixels:
    color = decode_message(answer["depth/color"])
    panels = {
        "Camera": color,
        _depth_title(_floats(answer["depth/image"])): decode_message(answer["depth/preview"]),
        "Point cloud, turned": cloud_view(_floats(answer["depth/points"]), color.shape),
    }
    if mount:
        marking, clearing = (message_points(answer[topic]) for topic in _NAVIGATION)
        panels["From above: obstacles red, clear floor green"] = top_view(
            marking, clearing, mount, color.shape
        )
    return sheet(panels)
