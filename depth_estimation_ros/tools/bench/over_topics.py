"""The benchmark's parts that time the real node over DDS. Each needs a process of its own."""

import contextlib
import os
import statistics
import time
from collections.abc import Iterator, Sequence
from dataclasses import asdict, replace

from ...geometry.calibration import FISHEYE
from ...inference.model_file import ModelFile
from ...messages.topics import OUTPUTS, offered_topics
from ...ros.dds import PROFILE_VARIABLES, profile_environment
from ...settings import Settings
from ..harness.client import Client, private_ros
from ..harness.timing import at_rate, cpu_seconds, one_at_a_time, resident_mb
from .footage import Footage, encode
from .stopwatch import Figures

_TOPICS = ("depth/image", "depth/points")
_NAVIGATION = tuple(topic for topic, output in OUTPUTS.items() if output.needs_mount)
_WARM_UP_FRAMES, _FRAMES_PER_TURN = 10, 10
_MAX_PACED_FRAMES = 1000


def topic_figures(part: str, footage: Footage, settings: Settings) -> Figures:
    for name in PROFILE_VARIABLES:
        os.environ.pop(name, None)
    if part == "profile":
        os.environ.update(profile_environment())
    parts = {
        "topics": _default_dds,
        "profile": _shared_memory_dds,
        "1080p": _full_hd,
        "outputs": _outputs,
        "encodings": _encodings,
    }
    with private_ros():
        yield from parts[part](footage, settings)


@contextlib.contextmanager
def _node(
    footage: Footage,
    settings: Settings,
    topics: Sequence[str] = _TOPICS,
    encoding: str = "rgb8",
    mounted: bool = False,
) -> Iterator[Client]:
    """A client whose node has answered its first frame."""
    with Client() as client:
        mount = footage.mount.as_settings() if mounted else {}
        transport = "compressed" if encoding == "jpeg" else "raw"
        client.start_node(vars(settings) | mount | {"image_transport": transport})
        for topic in topics:
            client.subscribe(topic)
        picture = encode(footage.images[0], encoding)
        client.exchange(lambda: client.send_frame(picture, footage.camera, encoding)[0], topics)
        yield client


def _latency_ms(client: Client, footage: Footage, topics: Sequence[str] = _TOPICS) -> float:
    one_at_a_time(client, footage.play(_WARM_UP_FRAMES), footage.camera, topics)
    return one_at_a_time(client, footage.play(), footage.camera, topics).median_ms


def _paced(
    client: Client, footage: Footage, hz: int, prefix: str, topics: Sequence[str] = _TOPICS
) -> Figures:
    """Send frames at a fixed rate, as a camera does, whether or not the node keeps up."""
    frames = footage.play(min(footage.length * hz // 30, _MAX_PACED_FRAMES))
    stream = at_rate(client, frames, footage.camera, topics, hz)
    yield from ((f"{prefix}_{hz}hz_{name}", value) for name, value in asdict(stream).items())


def _default_dds(footage: Footage, settings: Settings) -> Figures:
    started = time.perf_counter()
    with _node(footage, settings) as client:
        yield "first_depth_s", time.perf_counter() - started
        one_at_a_time(client, footage.play(_WARM_UP_FRAMES), footage.camera, _TOPICS)
        yield "resident_mb_at_start", resident_mb(client)
        yield "topics_ms", _latency_ms(client, footage)
        yield from _paced(client, footage, 30, "camera")
        yield "resident_mb_at_end", resident_mb(client)
        client.unsubscribe(*_TOPICS)
        client.spin_for(0.3)
        used, started = cpu_seconds(client), time.perf_counter()
        for image in footage.play(min(footage.length, 150)):
            client.send_frame(image, footage.camera)
            client.spin_for(1 / 30)
        yield "idle_percent_of_a_core", 100 * (cpu_seconds(client) - used) / (time.perf_counter() - started)


def _shared_memory_dds(footage: Footage, settings: Settings) -> Figures:
    with _node(footage, settings) as client:
        yield "profile_topics_ms", _latency_ms(client, footage)
        yield from _paced(client, footage, 30, "profile")
    with _node(footage, settings.changed(quality="fast")) as client:
        one_at_a_time(client, footage.play(_WARM_UP_FRAMES), footage.camera, _TOPICS)
        yield from _paced(client, footage, 60, "profile_fast")


def _full_hd(footage: Footage, settings: Settings) -> Figures:
    with _node(footage, settings) as client:
        yield "1080p_topics_ms", _latency_ms(client, footage)


def _outputs(footage: Footage, settings: Settings) -> Figures:
    outputs = ModelFile.open(settings.model).outputs
    # A model with no floor output gives obstacles only for some pictures, so do not wait for them.
    navigation = _NAVIGATION if "floor" in outputs else ()
    everything = [topic for topic in offered_topics(outputs) if navigation or topic not in _NAVIGATION]
    with _node(footage, settings, mounted=True) as client:
        _latency_ms(client, footage)
        yield "around_network_ms", float(client.next_diagnostics()["around_network_ms"])
        for name, topics in (("navigation", (*_TOPICS, *navigation)), ("all_outputs", everything)):
            for topic in topics:
                client.subscribe(topic)
            client.exchange(lambda: client.send_frame(footage.images[0], footage.camera)[0], topics)
            yield f"topics_with_{name}_ms", _latency_ms(client, footage, topics)
        yield "around_network_with_all_outputs_ms", float(client.next_diagnostics()["around_network_ms"])
        yield from _paced(client, footage, 30, "all_outputs", everything)


def _encodings(footage: Footage, settings: Settings) -> Figures:
    footage = footage.at_size(1280, 720)
    pinhole = footage.camera
    cases = {
        **{encoding: (encoding, pinhole) for encoding in ("rgb8", "yuyv", "bayer_rggb8", "jpeg")},
        "distorted": ("rgb8", replace(pinhole, distortion=(0.15, -0.05, 0.001, 0.001, 0.0))),
        "fisheye": ("rgb8", replace(pinhole, distortion=(0.05, 0.01, 0.0, 0.0), distortion_model=FISHEYE)),
    }
    pictures = {
        name: [encode(image, encoding) for image in footage.play(_FRAMES_PER_TURN)]
        for name, (encoding, _) in cases.items()
    }
    times: dict[str, list[float]] = {name: [] for name in cases}
    with _node(footage, settings) as raw, _node(footage, settings, encoding="jpeg") as compressed:
        # The cases take turns, so that a drift in the machine's speed affects them all equally.
        for _ in range(max(1, footage.length // (3 * _FRAMES_PER_TURN))):
            for name, (encoding, camera) in cases.items():
                client = compressed if encoding == "jpeg" else raw
                times[name].append(one_at_a_time(client, pictures[name], camera, _TOPICS, encoding).median_ms)
    plain_ms = statistics.median(times.pop("rgb8"))
    yield "720p_rgb8_ms", plain_ms
    yield from ((f"720p_{name}_over_rgb8", statistics.median(ms) / plain_ms) for name, ms in times.items())
