"""A subscription whose QoS follows its publishers'."""

from collections.abc import Callable
from typing import Any

from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy
from rclpy.subscription import SubscriptionEventCallbacks


class MatchedSubscription:
    """Best effort loses most large images even from a reliable publisher, and a reliable subscriber gets
    nothing from a best-effort one. So this asks for the most that all publishers offer.
    """

    def __init__(
        self, node: Node, kind: Any, topic: str, callback: Callable[[Any], None], depth: int = 1
    ) -> None:
        self._node = node
        self._kind = kind
        self._callback = callback
        self._depth = depth
        self._name = topic
        self.topic: str = node.resolve_topic_name(topic)
        self._subscription: Any = None
        self.is_open = True
        self._subscribe(ReliabilityPolicy.RELIABLE, DurabilityPolicy.VOLATILE)

    @property
    def has_publisher(self) -> bool:
        return any(map(self._has_our_type, self._publishers()))

    def follow_publishers(self) -> None:
        offers = [info.qos_profile for info in self._publishers() if self._has_our_type(info)]
        if offers:
            reliable = all(offer.reliability == ReliabilityPolicy.RELIABLE for offer in offers)
            latched = all(offer.durability == DurabilityPolicy.TRANSIENT_LOCAL for offer in offers)
            wanted = (
                ReliabilityPolicy.RELIABLE if reliable else ReliabilityPolicy.BEST_EFFORT,
                DurabilityPolicy.TRANSIENT_LOCAL if latched else DurabilityPolicy.VOLATILE,
            )
            if wanted != self._policies:
                self._subscribe(*wanted)

    def why_silent(self, last_resort: str = "Start the camera driver.") -> str:
        publishers = self._publishers()
        if any(map(self._has_our_type, publishers)):
            lossy = self._policies[0] == ReliabilityPolicy.BEST_EFFORT
            hint = " It is best effort, which loses large messages: give it config/fastdds_shm.xml."
            silent = f"{self.topic} has a publisher, but nothing arrives. Is the camera running?"
            return silent + hint if lossy else silent
        if publishers:
            return (
                f"{self.topic} carries {publishers[0].topic_type}, not {self._kind.__name__}. "
                "Check the topic and image_transport."
            )
        candidates = [
            name
            for name, types in self._node.get_topic_names_and_types()
            if any(kind.endswith(self._kind.__name__.removeprefix("Compressed")) for kind in types)
            and self._node.count_publishers(name)
            and not name.startswith(self._node.resolve_topic_name("depth") + "/")
        ]
        remedy = f"Remap to one of: {', '.join(sorted(candidates)[:8])}." if candidates else last_resort
        return f"No publisher on {self.topic}. {remedy}".strip()

    def destroy(self) -> None:
        self.is_open = False
        self._unsubscribe()

    def _unsubscribe(self) -> None:
        if self._subscription is not None:
            self._node.destroy_subscription(self._subscription)
            self._subscription = None

    def _deliver(self, message: Any) -> None:
        self._callback(message)  # rclpy inspects a callback's signature, which a built-in does not have

    def _publishers(self) -> list[Any]:
        return list(self._node.get_publishers_info_by_topic(self.topic))

    def _has_our_type(self, publisher: Any) -> bool:
        return bool(publisher.topic_type.endswith(f"/{self._kind.__name__}"))

    def _subscribe(self, reliability: ReliabilityPolicy, durability: DurabilityPolicy) -> None:
        self._unsubscribe()
        self._policies = (reliability, durability)
        qos = QoSProfile(depth=self._depth, reliability=reliability, durability=durability)
        no_events = SubscriptionEventCallbacks(use_default_callbacks=False)  # a mismatch mends itself
        self._subscription = self._node.create_subscription(
            self._kind, self._name, self._deliver, qos, event_callbacks=no_events
        )
