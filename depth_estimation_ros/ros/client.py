"""A camera and a subscriber around the real node in its own process, for the demo, benchmarks and tests."""

import signal
import subprocess
import sys
import tempfile
import time
import uuid
from collections import defaultdict, deque
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import rclpy
import yaml
from diagnostic_msgs.msg import DiagnosticArray
from rclpy.executors import SingleThreadedExecutor
from rclpy.signals import SignalHandlerOptions
from sensor_msgs.msg import CompressedImage
from std_msgs.msg import Header

from ..arrays import Array
from ..camera import Camera
from ..errors import InputError
from ..messages import seconds
from ..topics import OUTPUTS
from .dds import stay_on_this_machine
from .messages import MESSAGES

DIAGNOSTICS = "/diagnostics"
NODE_COMMAND = (
    sys.executable,
    "-c",
    "from depth_estimation_ros.ros.main import main; raise SystemExit(main())",
)


@contextmanager
def private_ros() -> Iterator[None]:
    stay_on_this_machine()
    rclpy.init(args=[], signal_handler_options=SignalHandlerOptions.NO)
    try:
        yield
    finally:
        rclpy.try_shutdown()


class Client:
    """Talks to one node, in a namespace of their own. Needs `private_ros`."""

    def __init__(self, history: int = 4) -> None:
        self.namespace = f"/camera_{uuid.uuid4().hex[:8]}"
        self.node = rclpy.create_node("client", namespace=self.namespace)
        self.publishers: dict[str, Any] = {}
        self.received: dict[str, deque[Any]] = defaultdict(lambda: deque(maxlen=history))
        self.arrivals: dict[str, dict[float, float]] = defaultdict(dict)  # by topic, then by stamp
        self.process: subprocess.Popen[bytes] | None = None
        self._subscriptions: dict[str, Any] = {}
        self._executor = SingleThreadedExecutor()
        self._executor.add_node(self.node)
        self._folder = tempfile.TemporaryDirectory()
        self._log = Path(self._folder.name, "log")
        self.subscribe(DIAGNOSTICS, DiagnosticArray)

    def __enter__(self) -> "Client":
        return self

    def __exit__(self, *_: object) -> None:
        self.stop_node()
        self._executor.shutdown()
        self.node.destroy_node()
        self._folder.cleanup()

    def start_node(
        self,
        parameters: Mapping[str, Any] | None = None,
        arguments: Sequence[str] = (),
        command: Sequence[str] = NODE_COMMAND,
    ) -> None:
        file = Path(self._folder.name, "parameters.yaml")
        given = {name: value for name, value in (parameters or {}).items() if value is not None}
        file.write_text(yaml.safe_dump({"/**": {"ros__parameters": {"autostart": True, **given}}}))
        self.start(
            [*command, "--ros-args", "-r", f"__ns:={self.namespace}", "--params-file", str(file), *arguments]
        )

    def start(self, command: Sequence[str]) -> None:
        with self._log.open("wb") as log:
            self.process = subprocess.Popen(command, stdout=log, stderr=log)

    def stop_node(self) -> int | None:
        """Press Ctrl-C, and return the exit status."""
        if self.process is None:
            return None
        self.process.send_signal(signal.SIGINT)
        try:
            return self.process.wait(15)
        except subprocess.TimeoutExpired:
            self.process.kill()
            return self.process.wait()

    @property
    def log(self) -> str:
        return self._log.read_text(errors="replace") if self.process else ""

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
