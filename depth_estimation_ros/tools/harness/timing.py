"""Times the real node over DDS."""

import itertools
import os
import statistics
import time
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from ...arrays import Pixels
from ...errors import InputError
from ...geometry.camera import Camera
from .client import Client


@dataclass(frozen=True)
class Stream:
    rate_hz: float
    answered_share: float
    median_ms: float
    p99_ms: float


def one_at_a_time(
    client: Client, images: Iterable[Pixels], camera: Camera, topics: Sequence[str], encoding: str = "rgb8"
) -> Stream:
    """Each frame is sent when the last is answered, so that none waits in a queue."""
    sent = []
    for image in images:
        sent.append(client.send_frame(image, camera, encoding))
        client.spin_until(partial(client.answered, sent[-1][0], topics), 2.0)
    return _summary(client, sent, topics, time.perf_counter())


def at_rate(
    client: Client, images: Iterable[Pixels], camera: Camera, topics: Sequence[str], hz: float
) -> Stream:
    sent = []
    for image, due in zip(images, itertools.count(time.perf_counter() + 1 / hz, 1 / hz), strict=False):
        sent.append(client.send_frame(image, camera))
        client.spin_for(max(due - time.perf_counter(), 0.002))
    ended = time.perf_counter()
    client.spin_for(0.3)
    return _summary(client, sent, topics, ended)


def _summary(client: Client, sent: list[tuple[float, float]], topics: Sequence[str], ended: float) -> Stream:
    latencies = sorted(
        1000 * (end - start) for stamp, start in sent if (end := client.answered(stamp, topics))
    )
    if not latencies:
        raise InputError(f"The node answered no frame. Its log:\n{client.log}")
    rate = len(latencies) / (ended - sent[0][1])
    return Stream(
        rate, len(latencies) / len(sent), statistics.median(latencies), latencies[len(latencies) * 99 // 100]
    )


def resident_mb(client: Client) -> float:
    assert client.process
    status = Path(f"/proc/{client.process.pid}/status").read_text()
    return int(status.split("VmRSS:")[1].split()[0]) * 1024 / 1e6


def cpu_seconds(client: Client) -> float:
    assert client.process
    user, system = Path(f"/proc/{client.process.pid}/stat").read_text().rpartition(")")[2].split()[11:13]
    return (int(user) + int(system)) / os.sysconf("SC_CLK_TCK")
