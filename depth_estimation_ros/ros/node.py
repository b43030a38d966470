"""The lifecycle node. It only wires the parts together."""

import gc
import math
from typing import Any

from diagnostic_msgs.msg import DiagnosticArray
from rclpy.clock import Clock, ClockType
from rclpy.lifecycle import LifecycleNode, TransitionCallbackReturn
from std_msgs.msg import Bool, Float32

from ..errors import explain
from ..estimator import DepthEstimator
from ..messages.topics import offered_topics
from .diagnostics import Status
from .outputs import Outputs, create_publisher
from .parameters import Parameters
from .pipeline import Pipeline
from .transforms import Tf2Transforms

SUCCESS = TransitionCallbackReturn.SUCCESS


class MonoDepthNode(LifecycleNode):
    def __init__(self, **options: Any) -> None:
        super().__init__("mono_depth", **options)
        self._configured: tuple[DepthEstimator, Outputs] | None = None
        self._pipeline: Pipeline | None = None
        self._settings = Parameters(self, lambda: self._configured is not None)
        self._transforms = Tf2Transforms(self)
        self._diagnostics = create_publisher(self, DiagnosticArray, "/diagnostics", 10)
        self._stop_signal = create_publisher(self, Bool, "depth/stop", 1)
        self._blind_range = create_publisher(self, Float32, "depth/blind_range", 1)
        # These must go on while simulated time stands still.
        steady = Clock(clock_type=ClockType.STEADY_TIME)
        self.create_timer(0.1, self._watch, clock=steady)
        self.create_timer(1.0, self._report, clock=steady)

    def autostart(self) -> bool:
        """False if the node was to start itself, and could not."""
        if not self._settings.current.node.autostart:
            return True
        return bool(self.trigger_configure() == SUCCESS and self.trigger_activate() == SUCCESS)

    def on_configure(self, state: Any) -> TransitionCallbackReturn:
        try:
            estimator = DepthEstimator(**vars(self._settings.current.estimator))
        except Exception as error:  # the lifecycle would swallow it without a word
            self.get_logger().error(explain(error))
            return TransitionCallbackReturn.FAILURE
        estimator.never_wait(lambda text: self.get_logger().warning(text))
        self._configured = (estimator, Outputs(self, offered_topics(estimator.network.model.outputs)))
        return SUCCESS

    def on_activate(self, state: Any) -> TransitionCallbackReturn:
        assert self._configured
        self._pipeline = Pipeline(
            self,
            self._settings,
            *self._configured,
            self._transforms,
            self._is_watched,
        )
        self.get_logger().info(f"Waiting for images on {self._pipeline.image_topic}.")
        return SUCCESS

    def on_deactivate(self, state: Any) -> TransitionCallbackReturn:
        if self._pipeline:
            self._pipeline.stop()
            self._pipeline = None
        return SUCCESS

    def on_cleanup(self, state: Any) -> TransitionCallbackReturn:
        self.on_deactivate(state)
        if self._configured:
            self._configured[1].destroy()
            self._configured = None
            # The pipeline and its callbacks refer to each other, which would keep the network in memory.
            gc.collect()
        return SUCCESS

    on_shutdown = on_error = on_cleanup

    def destroy_node(self) -> None:
        self.on_cleanup(None)
        super().destroy_node()

    def _is_watched(self) -> bool:
        return any(signal.get_subscription_count() for signal in (self._stop_signal, self._blind_range))

    def _watch(self) -> None:
        if self._pipeline:
            self._pipeline.follow_publishers()
        if self._is_watched():  # judging a frame takes its scan
            self._stop_signal.publish(Bool(data=not self._pipeline or self._pipeline.must_stop))
            self._blind_range.publish(
                Float32(data=self._pipeline.blind_range if self._pipeline else math.nan)
            )

    def _report(self) -> None:
        inactive = Status.warning("Not active. Configure and activate the node, or set autostart.", {})
        self._diagnostics.publish((self._pipeline.status() if self._pipeline else inactive).to_message(self))
