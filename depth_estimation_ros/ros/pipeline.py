"""An active node: from each image message to the published outputs."""

import time
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

from rclpy.node import Node

from ..depth_frame import DepthFrame
from ..errors import BlindFrameError, explain
from ..estimator import DepthEstimator, Finish
from ..inference.runner_cache import NotReadyError
from ..messages.builders import seconds
from ..messages.observing import Locator, MountLostError, Placement, Rig, observe
from ..messages.topics import OUTPUTS, build_transforms
from ..navigation.health import Health, Sighting
from ..navigation.scan import beams_of
from .anchor_input import AnchorInput
from .camera_input import CameraInput
from .diagnostics import Status
from .frame_report import FrameReport
from .messages import MESSAGES
from .outputs import Outputs
from .parameters import Configuration, Parameters
from .pose_input import PoseInput
from .rate_limit import RateLimit
from .statistics import FrameStatistics
from .transforms import Tf2Transforms
from .worker import NewestOnlyWorker

_LOG_PERIOD_S = 5.0
_SILENCE_S = 2.0


class _Begun(NamedTuple):
    finish: Callable[[], DepthFrame]
    stamp: float
    arrival: float
    started: float


class Pipeline:
    def __init__(
        self,
        node: Node,
        parameters: Parameters,
        estimator: DepthEstimator,
        outputs: Outputs,
        transforms: Tf2Transforms,
        is_watched: Callable[[], bool],
    ) -> None:
        self._logger = node.get_logger()
        self._clock: Any = node.get_clock()
        self._parameters = parameters
        self._estimator = estimator
        self._outputs = outputs
        self._transforms = transforms
        self._is_watched = is_watched
        self._statistics = FrameStatistics()
        self._rate_limit = RateLimit()
        self._report = FrameReport(estimator.network.model, transforms.installed)
        self._last_stamp = 0.0
        self._health = Health(lambda: self._clock.now().nanoseconds * 1e-9, time.monotonic)
        # The network takes the next frame while this one is corrected and published.
        self._predicting = NewestOnlyWorker(self._predict, "network")
        self._publishing = NewestOnlyWorker(self._publish, "outputs")
        self._locator = Locator(transforms)
        self._anchors = AnchorInput(node)
        self._poses = PoseInput(node)
        self._camera = CameraInput(node, parameters.current.node.image_transport, self._on_image)
        self._subscriptions = [
            self._camera.info,
            self._camera.images,
            self._poses.subscription,
            *self._anchors.subscriptions,
        ]
        self.follow_publishers()

    def _begin(self, message: Any, configuration: Configuration) -> Callable[[], DepthFrame]:
        """Runs the network, and returns the rest of the frame's work."""
        header, rig, estimator = message.header, configuration.rig, self._estimator
        info = self._camera.latest_info
        placement = self._locator.place(
            header, rig, self._anchors.recent(), info=info, poses=self._poses.recent()
        )
        observation = observe(message, placement, partial(self._camera.camera, stamp=header.stamp, rig=rig))
        if info is None and self._camera.latest_info:
            # The image waited for the first calibration, which may also say where the camera is.
            return self._begin(message, configuration)
        estimator.settings = configuration.estimator
        return partial(self._finish, estimator.begin(observation), placement, rig)

    def _finish(self, finish: Finish, placement: Placement, rig: Rig) -> DepthFrame:
        frame = finish(remember=self._needs_obstacles())
        messages = self._outputs.build(frame, placement)
        self._transforms.broadcast(build_transforms(MESSAGES, frame, placement))
        self._outputs.publish(messages)
        plane, pose = frame.surfaces.plane, placement.pose
        blind_range = beams_of(plane).blind_zone if plane and pose is None else 0.0
        stamp = seconds(placement.header.stamp)
        sighting = Sighting(frame.color, stamp, pose, partial(_why_blind, frame), blind_range)
        self._health.record(sighting, self._clock.ros_time_is_active)
        self._report.note(frame, placement, rig, self._estimator.state.mount_refiner.measured)
        return frame

    def _on_image(self, message: Any) -> None:
        arrival = self._statistics.arrived()
        stamp = seconds(message.header.stamp)
        if stamp < self._last_stamp - 1:
            self._transforms.forget()
            self._poses.forget()
        self._last_stamp = stamp
        configuration = self._parameters.current
        if self._is_needed() and self._rate_limit.admits(arrival, configuration.node.max_rate):
            self._statistics.offered(self._predicting.offer((message, configuration, arrival)))

    def _is_needed(self) -> bool:
        return bool(self._outputs.wanted()) or self._is_watched()

    def _needs_obstacles(self) -> bool:
        return self._is_watched() or any(OUTPUTS[topic].needs_mount for topic in self._outputs.wanted())

    def _predict(self, item: tuple[Any, Configuration, float]) -> None:
        message, configuration, arrival = item
        started = time.monotonic()
        try:
            finish = self._begin(message, configuration)
        except Exception as error:  # handed on, so that frames are reported in their order
            finish = partial(_raise, error)
        begun = _Begun(finish, seconds(message.header.stamp), arrival, started)
        if configuration.estimator.threads:  # whoever limits the threads has other work for the cores
            self._publish(begun)
        else:
            self._statistics.offered(self._publishing.offer(begun))

    def _publish(self, begun: _Begun) -> None:
        try:
            frame = begun.finish()
        except NotReadyError as error:  # already logged, and no fault
            self._statistics.failure(str(error))
        except Exception as error:  # no frame may end the node
            if isinstance(error, MountLostError):
                self._report.values["mount"] = "lost"
            if isinstance(error, BlindFrameError):
                self._health.record_picture(begun.stamp)
            reason = explain(error)
            self._statistics.failure(reason)
            self._logger.error(f"Frame skipped. {reason}", throttle_duration_sec=_LOG_PERIOD_S)
        else:
            self._statistics.succeeded(begun.arrival, begun.started, frame.network_seconds)

    @property
    def image_topic(self) -> str:
        return self._camera.images.topic

    @property
    def must_stop(self) -> bool:
        return self._health.must_stop(self._parameters.current.node.stale_after)

    @property
    def blind_range(self) -> float:
        return self._health.blind_range(self._parameters.current.node.stale_after)

    def follow_publishers(self) -> None:
        for subscription in self._subscriptions:
            subscription.follow_publishers()

    def status(self) -> Status:
        statistics, age = self._statistics, self._health.image_age
        values = statistics.values() | {
            "backend": self._estimator.network.description,
            "calibration": self._camera.description,
            "image_age_ms": "" if age is None else f"{1000 * age:.0f}",
            **self._report.values,
        }
        if statistics.silence > _SILENCE_S:
            reason = f"No images. {self._camera.images.why_silent()}"
            self._logger.warning(reason, throttle_duration_sec=2 * _LOG_PERIOD_S)
            return Status.error(reason, values)
        if statistics.failing:
            return Status.error(statistics.last_error, values)
        if not self._is_needed():
            return Status.ok("Idle: no output has a subscriber.", values)
        configuration = self._parameters.current
        problem = self._health.problem(configuration.node.stale_after)
        doubts = [problem, configuration.warning, *self._report.warnings]
        warnings = " ".join(dict.fromkeys(filter(None, doubts)))
        # Without a mount the node is only a depth camera, and depth/stop is always true.
        if problem and self._report.has_mount and self.must_stop:
            self._logger.warning(f"depth/stop is true. {problem}", throttle_duration_sec=2 * _LOG_PERIOD_S)
            return Status.error(warnings, values)
        return Status.warning(warnings, values) if warnings else Status.ok("Running.", values)

    def stop(self) -> None:
        for subscription in self._subscriptions:
            subscription.destroy()
        self._predicting.stop()
        self._publishing.stop()


def _raise(error: Exception) -> DepthFrame:
    raise error


def _why_blind(frame: DepthFrame) -> str:
    try:
        return frame.why_blind
    except Exception as error:  # this runs on the executor, where a failure would end the node
        return explain(error)
