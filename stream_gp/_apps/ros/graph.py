"""All that the node asks of ROS. `ros2` and `ros1` each provide it."""

import functools
import importlib
import os
import sys
from collections.abc import Callable
from importlib.util import find_spec
from typing import Any, Literal, Protocol

# A sensor's messages may be lost, a command's may not, and a latched one may predate the node.
Delivery = Literal["sensor", "command", "latched"]


class Graph(Protocol):
    """Types are named as in `sensor_msgs/msg/LaserScan`. Callbacks come on other threads."""

    namespace: str

    def resolve(self, topic: str) -> str:
        """The full name, after remapping."""

    def published(self) -> dict[str, str]:
        """The type of each topic that has a publisher."""

    def subscribe(
        self, topic: str, kind: str, callback: Callable[[Any], None], delivery: Delivery
    ) -> Callable[[], None]:
        """Gives the means to unsubscribe."""

    def advertise(self, topic: str, kind: str, is_latched: bool = False) -> Callable[[Any], None]:
        """Gives the means to publish."""

    def stamp(self, seconds: float | None = None) -> Any:
        """A header's stamp; by default the present, which may be simulated."""

    def is_running(self) -> bool: ...

    def close(self) -> None: ...


def join(name: str, arguments: list[str]) -> Graph:
    """`arguments` are ROS's own, such as remappings."""
    has_ros1 = find_spec("rospy") is not None
    if find_spec("rclpy") and not (has_ros1 and os.environ.get("ROS_VERSION") == "1"):
        module = "ros2"
    elif has_ros1:
        module = "ros1"
    else:
        raise ValueError(
            "neither rclpy nor rospy is here: source ROS's setup.bash, and install stream-gp for "
            "the Python that ROS uses, as docs/ros.md shows"
        )
    try:
        library = importlib.import_module(f"stream_gp._apps.ros.{module}")
    except ImportError as error:
        version = "{}.{}".format(*sys.version_info)
        cause = f"ROS does not load in this Python {version} ({str(error).splitlines()[0]})"
        raise ValueError(f"{cause}: see docs/ros.md") from None
    graph: Graph = library.RosGraph(name, arguments)
    return graph


@functools.cache
def message_type(kind: str) -> Any:
    """None if its package is not installed."""
    package, _, name = kind.split("/")
    return getattr(importlib.import_module(f"{package}.msg"), name) if find_spec(package) else None
