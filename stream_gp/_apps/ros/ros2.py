"""ROS 2, through rclpy."""

import threading
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Any

import rclpy
from rclpy.event_handler import PublisherEventCallbacks, SubscriptionEventCallbacks
from rclpy.exceptions import InvalidHandle
from rclpy.executors import ExternalShutdownException, SingleThreadedExecutor
from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy
from rclpy.signals import SignalHandlerOptions
from rclpy.time import Time

from stream_gp._apps.ros.graph import Delivery, message_type

_DEPTH = 100
_RELIABLE = QoSProfile(depth=_DEPTH)
_LATCHED = QoSProfile(depth=_DEPTH, durability=DurabilityPolicy.TRANSIENT_LOCAL)
_BEST_EFFORT = QoSProfile(depth=_DEPTH, reliability=ReliabilityPolicy.BEST_EFFORT)


class RosGraph:
    """It has no services and no event handlers, since each would cost time at every message."""

    def __init__(self, name: str, arguments: list[str]) -> None:
        try:
            rclpy.init(args=[name, *arguments], signal_handler_options=SignalHandlerOptions.NO)
            self._node = rclpy.create_node(name, start_parameter_services=False)
        except RuntimeError as error:
            raise ValueError(f"ROS 2 did not start: {error}") from None
        self.namespace: str = self._node.get_namespace()
        self._executor = SingleThreadedExecutor()
        self._executor.add_node(self._node)
        self._is_closing = False
        self._spinning = threading.Thread(target=self._spin, daemon=True)
        self._spinning.start()

    def resolve(self, topic: str) -> str:
        try:
            return str(self._node.resolve_topic_name(topic))
        except RuntimeError:
            raise ValueError(f"{topic!r} cannot name a topic") from None

    def published(self) -> dict[str, str]:
        topics = self._node.get_topic_names_and_types()
        return {name: kinds[0] for name, kinds in topics if self._node.count_publishers(name)}

    def subscribe(
        self, topic: str, kind: str, callback: Callable[[Any], None], delivery: Delivery
    ) -> Callable[[], None]:
        """A subscriber hears only the publishers that offer all that it asks for."""
        profiles = {
            "sensor": [_BEST_EFFORT],
            "command": [_RELIABLE],
            "latched": [_LATCHED, _RELIABLE],
        }[delivery]
        events = SubscriptionEventCallbacks(use_default_callbacks=False)
        create = partial(self._node.create_subscription, event_callbacks=events)
        made = [create(message_type(kind), topic, callback, each) for each in profiles]

        def unsubscribe() -> None:
            for each in made:
                self._node.destroy_subscription(each)

        return unsubscribe

    def advertise(self, topic: str, kind: str, is_latched: bool = False) -> Callable[[Any], None]:
        latched = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
        profile = latched if is_latched else _RELIABLE
        events = PublisherEventCallbacks(use_default_callbacks=False)
        made = self._node.create_publisher(
            message_type(kind), topic, profile, event_callbacks=events
        )
        publish: Callable[[Any], None] = made.publish
        return publish

    def stamp(self, seconds: float | None = None) -> Any:
        if seconds is None:
            return self._node.get_clock().now().to_msg()
        return Time(nanoseconds=round(seconds * 1e6) * 1000).to_msg()

    def is_running(self) -> bool:
        return self._spinning.is_alive()

    def close(self) -> None:
        self._is_closing = True
        self._executor.wake()
        self._spinning.join(5)
        self._executor.shutdown()
        self._node.destroy_node()
        rclpy.try_shutdown()

    def _spin(self) -> None:
        with suppress(ExternalShutdownException):
            while not self._is_closing:
                with suppress(InvalidHandle):  # a subscription was dropped as its message came
                    self._executor.spin_once()
