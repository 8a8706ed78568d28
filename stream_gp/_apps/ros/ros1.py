"""ROS 1, through rospy."""

import logging
from collections.abc import Callable
from typing import Any

import rospy

from stream_gp._apps.ros.graph import Delivery, message_type
from stream_gp._io.ros.messages import type_name

_DEPTH = 100
_BUFFER_BYTES = 1 << 20


class RosGraph:
    def __init__(self, name: str, arguments: list[str]) -> None:
        """Waits for the master."""
        # Noetic's own logger never returns from this method under Python 3.11 and later.
        logging.getLoggerClass().findCaller = logging.Logger.findCaller  # type: ignore[method-assign]
        rospy.init_node(name, argv=[name, *arguments], disable_signals=True, disable_rosout=True)
        self.namespace: str = rospy.get_namespace()

    def resolve(self, topic: str) -> str:
        return str(rospy.resolve_name(topic))

    def published(self) -> dict[str, str]:
        try:
            return {name: type_name(kind) for name, kind in rospy.get_published_topics()}
        except rospy.ROSException as error:
            raise ConnectionError(str(error)) from None

    def subscribe(
        self, topic: str, kind: str, callback: Callable[[Any], None], delivery: Delivery
    ) -> Callable[[], None]:
        subscriber = rospy.Subscriber(
            topic, message_type(kind), callback, buff_size=_BUFFER_BYTES, tcp_nodelay=True
        )
        return subscriber.unregister  # type: ignore[no-any-return]

    def advertise(self, topic: str, kind: str, is_latched: bool = False) -> Callable[[Any], None]:
        publisher = rospy.Publisher(
            topic, message_type(kind), queue_size=_DEPTH, latch=is_latched, tcp_nodelay=True
        )
        return publisher.publish  # type: ignore[no-any-return]

    def stamp(self, seconds: float | None = None) -> Any:
        return rospy.Time.now() if seconds is None else rospy.Time(0, round(seconds * 1e6) * 1000)

    def is_running(self) -> bool:
        return not rospy.is_shutdown()

    def close(self) -> None:
        rospy.signal_shutdown("stopped")
