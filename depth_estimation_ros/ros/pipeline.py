"""An active node: from each image message to the published outputs."""

import time
from collections.abc import Callable
from typing import Any

from rclpy.node import Node

from ..depth_frame import DepthFrame
from ..errors import explain
from ..estimator import DepthEstimator
from ..geometry.rigid import Rigid
from ..images.encodings import decode_message
from ..inference.runner_cache import NotReadyError
from ..messages.builders import FLOOR_SUFFIX, seconds
from .anchor_input import AnchorInput
from .camera_input import CameraInput
from .diagnostics import Status
from .findings import Findings
from .mount_source import MountSource
from .outputs import Outputs
from .parameters import Parameters
from .rate_limit import RateLimit
from .statistics import FrameStatistics
from .transforms import Transforms
from .worker import NewestOnlyWorker

_LOG_PERIOD_S = 5.0
_SILENCE_S = 2.0


class Pipeline:
    def __init__(
        self,
        node: Node,
        parameters: Parameters,
        estimator: DepthEstimator,
        outputs: Outputs,
        transforms: Transforms,
        is_watched: Callable[[], bool],
    ) -> None:
        self._logger = node.get_logger()
        self._parameters = parameters
        self._estimator = estimator
        self._outputs = outputs
        self._transforms = transforms
        self._is_watched = is_watched
        self._statistics = FrameStatistics()
        self._rate_limit = RateLimit()
        self._findings = Findings(estimator)
        self._last_stamp = 0.0
        self._last_obstacles_arrival = float("-inf")
        self._worker = NewestOnlyWorker(self._work)
        self._mounts = MountSource(transforms)
        self._anchors = AnchorInput(node, transforms)
        self._camera = CameraInput(node, parameters.current.node.image_transport, self._on_image)
        self._subscriptions = [self._camera.info, self._camera.images, *self._anchors.subscriptions]
        self.follow_publishers()

    def _process(self, message: Any) -> DepthFrame:
        configuration = self._parameters.current
        image = decode_message(message)
        camera = self._camera.camera((image.shape[1], image.shape[0]), message.header.stamp, configuration)
        mount, header = self._mounts.locate(message.header, configuration)
        anchors = self._anchors.points(header, configuration.node.fixed_frame)
        self._estimator.settings = configuration.estimator
        frame = self._estimator.estimate(image, camera, mount, anchors, seconds(header.stamp))
        messages = self._outputs.build(frame, header)
        if frame.mount:
            self._transforms.broadcast(
                header, header.frame_id + FLOOR_SUFFIX, Rigid.optical_from_floor(frame.mount)
            )
        self._outputs.publish(messages)
        self._findings.note(frame, mount, message.header.frame_id, header.frame_id, self._anchors.in_use)
        return frame

    def _on_image(self, message: Any) -> None:
        arrival = self._statistics.arrived()
        stamp = seconds(message.header.stamp)
        if stamp < self._last_stamp - 1:
            self._transforms.forget()
        self._last_stamp = stamp
        if self._is_needed() and self._rate_limit.admits(arrival, self._parameters.current.node.max_rate):
            self._statistics.dropped += self._worker.offer((message, arrival))

    def _is_needed(self) -> bool:
        return bool(self._outputs.wanted()) or self._is_watched()

    def _work(self, item: tuple[Any, float]) -> None:
        message, arrival = item
        started = time.monotonic()
        try:
            frame = self._process(message)
        except NotReadyError as error:  # already logged, and no fault
            self._statistics.failure(str(error))
        except Exception as error:  # no frame may end the node
            reason = explain(error)
            self._statistics.failure(reason)
            self._logger.error(f"Frame skipped. {reason}", throttle_duration_sec=_LOG_PERIOD_S)
        else:
            self._statistics.succeeded(arrival, started, frame.network_seconds)
            if frame.mount:  # without one, nothing tells obstacles from floor
                self._last_obstacles_arrival = arrival

    @property
    def image_topic(self) -> str:
        return self._camera.images.topic

    @property
    def sees_obstacles(self) -> bool:
        return time.monotonic() - self._last_obstacles_arrival < self._parameters.current.node.stale_after

    def follow_publishers(self) -> None:
        for subscription in self._subscriptions:
            subscription.follow_publishers()

    def status(self) -> Status:
        statistics = self._statistics
        values = statistics.values() | {
            "backend": self._estimator.network.description,
            "calibration": self._camera.description,
            "mount": self._mounts.description,
            **self._findings.values,
        }
        if statistics.silence > _SILENCE_S:
            reason = f"No images. {self._camera.images.why_silent()}"
            self._logger.warning(reason, throttle_duration_sec=2 * _LOG_PERIOD_S)
            return Status.error(reason, values)
        if statistics.failing:
            return Status.error(statistics.last_error, values)
        if not self._is_needed():
            return Status.ok("Idle: no output has a subscriber.", values)
        warnings = [*self._findings.warnings, *filter(None, [self._anchors.problem])]
        return Status.warning(" ".join(warnings), values) if warnings else Status.ok("Running.", values)

    def stop(self) -> None:
        for subscription in self._subscriptions:
            subscription.destroy()
        self._worker.stop()
