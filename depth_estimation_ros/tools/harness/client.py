"""A camera and a subscriber around the real node, for the demo, benchmarks and tests."""

import time
from collections import defaultdict, deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import rclpy
from diagnostic_msgs.msg import DiagnosticArray
from rclpy.executors import SingleThreadedExecutor
from rclpy.signals import SignalHandlerOptions
from sensor_msgs.msg import CompressedImage
from std_msgs.msg import Header

from ...arrays import Array
from ...errors import InputError
from ...geometry.camera import Camera
from ...messages.builders import seconds
from ...messages.topics import OUTPUTS
from ...ros.dds import stay_on_this_machine
from ...ros.messages import MESSAGES
from .process import NodeProcess

DIAGNOSTICS = "/diagnostics"


@contextmanager
def private_ros() -> Iterator[None]:
    stay_on_this_machine()
    rclpy.init(args=[], signal_handler_options=SignalHandlerOptions.NO)
    try:
        yield
    finally:
        rclpy.try_shutdown()


class Client(NodeProcess):
    """Needs `private_ros`."""

    def __init__(self, history: int = 4) -> None:
        super().__init__()
        self.node = rclpy.create_node("client", namespace=self.namespace)
        self.publishers: dict[str, Any] = {}
        self.received: dict[str, deque[Any]] = defaultdict(lambda: deque(maxlen=history))
        self.arrivals: dict[str, dict[float, float]] = defaultdict(dict)  # by topic, then by stamp
        self._subscriptions: dict[str, Any] = {}
        self._executor = SingleThreadedExecutor()
        self._executor.add_node(self.node)
        self.subscribe(DIAGNOSTICS, DiagnosticArray)

    def __enter__(self) -> "Client":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
        self._executor.shutdown()
        self.node.destroy_node()

    def subscribe(self, topic: str, kind: Any = None) -> None:
        def keep(message: Any) -> None:
            if hasattr(message, "header"):
                self.arrivals[topic][seconds(message.header.stamp)] = time.perf_counter()
            self.received[topic].append(message)

        if topic not in self._subscriptions:
            kind = kind or MESSAGES.kind(OUTPUTS[topic].kind)
            self._subscriptions[topic] = self.node.create_subscription(kind, topic, keep, 5)

    def unsubscribe(self, *topics: str) -> None:
        for topic in topics:
            self.node.destroy_subscription(self._subscriptions.pop(topic))

    def _reports(self) -> Iterator[dict[str, Any]]:
        """The values, `message` and `level` of each report from our node that has been received."""
        for report in self.received[DIAGNOSTICS]:
            for status in report.status:
                if status.name.startswith(self.namespace[1:]):
                    values = {entry.key: entry.value for entry in status.values}
                    yield values | {"message": status.message, "level": status.level}

    def next_diagnostics(self, send: Callable[[], Any] = lambda: None, text: str = "") -> dict[str, Any]:
        """Of the next report that mentions `text`."""
        self.received[DIAGNOSTICS].clear()

        def found() -> dict[str, Any]:
            return next((values for values in self._reports() if text in str(values)), {})

        self.repeat_until(send, found, 30)
        return found()

    def publish(self, topic: str, message: Any) -> None:
        if topic not in self.publishers:
            self.publishers[topic] = self.node.create_publisher(type(message), topic, 1)
        self.publishers[topic].publish(message)

    def header(self) -> Header:
        return Header(stamp=self.node.get_clock().now().to_msg(), frame_id="camera_optical_frame")

    def send_frame(self, picture: Array, camera: Camera, encoding: str = "rgb8") -> tuple[float, float]:
        """The frame's stamp, and the time of publishing on the clock of `arrivals`."""
        header = self.header()
        if encoding == "jpeg":
            topic = "image/compressed"
            message = CompressedImage(header=header, format=encoding, data=MESSAGES.sequence(picture))
        else:
            topic, message = "image", MESSAGES.image(picture, encoding, header)
        self.publish("camera_info", MESSAGES.camera_info(camera, header))
        sent = time.perf_counter()
        self.publish(topic, message)
        return seconds(header.stamp), sent

    def answered(self, stamp: float, topics: Sequence[str]) -> float | None:
        """When the last of `topics` arrived for a stamp, if all have."""
        times = [self.arrivals[topic].get(stamp) for topic in topics]
        return None if None in times else max(filter(None, times))

    def spin_until(self, done: Callable[[], Any], timeout: float) -> bool:
        deadline = time.perf_counter() + timeout
        while not done():
            remaining = deadline - time.perf_counter()
            if remaining <= 0:
                return False
            self._executor.spin_once(timeout_sec=min(remaining, 0.05))
        return True

    def spin_for(self, duration: float) -> None:
        self.spin_until(lambda: False, duration)

    def repeat_until(self, send: Callable[[], Any], done: Callable[[], Any], timeout: float = 60.0) -> None:
        """Discovery takes a moment, and what is sent before it ends is lost."""
        deadline = time.perf_counter() + timeout
        while time.perf_counter() < deadline and (self.process is None or self.process.poll() is None):
            send()
            if self.spin_until(done, 0.2):
                return
        raise InputError(f"The node did not answer. Its log:\n{self.log}")

    def exchange(self, send: Callable[[], float], topics: Sequence[str]) -> dict[str, Any]:
        """The messages that answer one frame. `send` publishes a frame and returns its stamp."""
        stamps: list[float] = []

        def answer() -> dict[str, Any] | None:
            kept = {topic: {seconds(m.header.stamp): m for m in self.received[topic]} for topic in topics}
            stamp = next(
                (stamp for stamp in stamps if all(stamp in by_stamp for by_stamp in kept.values())), None
            )
            return None if stamp is None else {topic: by_stamp[stamp] for topic, by_stamp in kept.items()}

        self.repeat_until(lambda: stamps.append(send()), answer)
        return answer() or {}
