"""Finds the robot's topics, and passes their messages to the node."""

import math
import threading
import time
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from msgspec import Struct

from stream_gp._apps.ros.graph import Delivery, Graph, message_type
from stream_gp._apps.ros.link import Level, Problem
from stream_gp._apps.ros.node import Node
from stream_gp._base.events import Pose
from stream_gp._base.floor import FREE, OCCUPIED, UNKNOWN, OccupancyMap
from stream_gp._io.ros import messages as ros
from stream_gp._io.ros import poses, topics

POSE, TEXT = "geometry_msgs/msg/PoseWithCovarianceStamped", "std_msgs/msg/String"
_MAP = "nav_msgs/msg/OccupancyGrid"

_SEARCH_SECONDS, _WATCH_SECONDS = 0.1, 2  # between looks at the graph: with a need, and with none
_DISCOVERY_SECONDS = 2  # in which the publishers that are already running show up
_OCCUPIED_PERCENT, _FREE_PERCENT = 65, 25  # as map_saver has them

Handler = Callable[[Any, float], None]  # takes a message, and when it was received


class _Stamped(Struct):
    header: ros.Header
    pose: ros.PoseWithCovariance


class Inputs:
    """`post` hands work to the thread that drives the node, and says whether it is only a pose."""

    def __init__(
        self,
        graph: Graph,
        node: Node,
        post: Callable[[Callable[[], None], bool], None],
        scan_topics: list[str],
        odom_topic: str | None,
        takes_clouds: bool,
    ) -> None:
        self.problems: list[Problem] = []
        self.needs_odometry = True  # the node's thread clears it while /tf has the odometry
        self._graph, self._node, self._post = graph, node, post
        self._asked = list(dict.fromkeys(map(graph.resolve, scan_topics)))
        self._odom_topic = odom_topic and graph.resolve(odom_topic)
        self._takes_clouds = takes_clouds
        self._lasers: list[str] = []
        self._subscribed: dict[str, Callable[[], None]] = {}
        self._started = time.monotonic()
        self._listen(graph.resolve("stream_gp/label"), TEXT, "command", self._label)
        self._listen(graph.resolve("initialpose"), POSE, "command", self._hint)
        self._listen(graph.resolve("amcl_pose"), POSE, "latched", self._report)
        self._follow_transforms([graph.resolve("/tf")], [graph.resolve("/tf_static")])

    def watch(self, stop: threading.Event) -> None:
        """Topics come and go, and a master may be slow, so this has a thread of its own."""
        while not stop.is_set():
            try:
                self._look(self._graph.published())
            except OSError as error:
                self.problems = [Problem(Level.ERROR, f"the ROS master does not answer: {error}")]
            age = time.monotonic() - self._started
            is_searching = self.problems or age < 2 * _DISCOVERY_SECONDS
            stop.wait(_SEARCH_SECONDS if is_searching else _WATCH_SECONDS)

    def _look(self, published: dict[str, str]) -> None:
        graph, node = self._graph, self._node
        names = graph.resolve("map"), "/map"
        found = next((name for name in names if published.get(name) == _MAP), None)
        if found and not self._subscribed.keys() & names:
            self._listen(found, _MAP, "latched", self._map)
        if found or time.monotonic() - self._started > _DISCOVERY_SECONDS:
            node.expects_map = bool(found)
        scan = self._lasers[0] if self._lasers else graph.resolve("scan")
        moving, fixed = (topics.transforms(published, scan, name) for name in ("tf", "tf_static"))
        self._follow_transforms(self._nearby(moving), self._nearby(fixed))
        heard = [
            name for name in topics.of_type(published, ros.TRANSFORMS) if name in self._subscribed
        ]
        node.senses.expects_tf = bool(heard)
        waits = [self._follow_odometry(published, scan), self._follow_lasers(published)]
        self.problems = [Problem(Level.WARN, text) for text in waits if text]

    def _follow_lasers(self, published: dict[str, str]) -> str:
        """Gives what it is waiting for, if anything."""
        usual, sensors = self._graph.resolve("scan"), topics.of_type(published, *topics.SENSORS)
        kinds = topics.SENSORS if self._takes_clouds else (ros.SCAN, ros.ECHOES)
        near = {name: published[name] for name in self._nearby(topics.of_type(published, *kinds))}
        own = {name: kind for name, kind in near.items() if name.startswith(self._prefix)}
        chosen = self._asked or ([usual] if usual in sensors else self._lasers)
        if not chosen and len(found := topics.sensors(own or near)) != 1:
            if found:
                return (
                    f"waiting for --scan-topic, once or repeated, to choose of {', '.join(found)}"
                )
            return f"waiting for scans on {usual}, or on any other LaserScan topic"
        if not self._node.link.is_ready:
            return "waiting for the site"
        chosen = chosen or found
        if chosen != self._lasers:
            self._drop(self._lasers)
            self._lasers = chosen
            self._post(partial(self._node.senses.set_lasers, chosen), False)
        for name in set(chosen) & set(sensors):
            self._listen(
                name, published[name], "sensor", partial(self._scan, name, published[name])
            )
        absent = [name for name in chosen if name not in sensors]
        return f"waiting for a laser to publish {', '.join(absent)}" if absent else ""

    def _follow_odometry(self, published: dict[str, str], scan: str) -> str:
        current = [name for name in self._subscribed if published.get(name) == ros.ODOMETRY]
        if not self.needs_odometry:
            self._drop(current)
            return ""
        usual = self._odom_topic or self._graph.resolve("odom")
        found = [usual] if self._odom_topic or published.get(usual) == ros.ODOMETRY else current
        found = found or self._nearby(topics.odometry(published, scan))
        if len(found) > 1:
            return f"waiting for --odom-topic to choose of {', '.join(found)}"
        self._drop([name for name in current if name not in found])
        for name in found:
            self._listen(name, ros.ODOMETRY, "sensor", self._odometry)
        return ""

    def _follow_transforms(self, moving: list[str], fixed: list[str]) -> None:
        if message_type(ros.TRANSFORMS):
            for name in moving:
                self._listen(name, ros.TRANSFORMS, "sensor", partial(self._transforms, False))
            for name in fixed:
                self._listen(name, ros.TRANSFORMS, "latched", partial(self._transforms, True))

    @property
    def _prefix(self) -> str:
        return self._graph.namespace.rstrip("/") + "/"

    def _nearby(self, names: list[str]) -> list[str]:
        """Not those in another robot's namespace."""
        return [name for name in names if name.startswith(self._prefix) or name.count("/") == 1]

    def _listen(self, topic: str, kind: str, delivery: Delivery, handler: Handler) -> None:
        def handle(message: Any, received: float) -> None:
            try:
                handler(message, received)
            except ValueError as error:  # such as the NaN of a filter that has diverged
                self._node.refuse(f"a message on {topic}: {error}", received)

        def hear(message: Any) -> None:
            self._post(
                partial(handle, message, time.time()), kind in (ros.ODOMETRY, ros.TRANSFORMS)
            )

        if topic not in self._subscribed:
            self._subscribed[topic] = self._graph.subscribe(topic, kind, hear, delivery)

    def _drop(self, names: list[str]) -> None:
        for name in self._subscribed.keys() & names:
            self._subscribed.pop(name)()

    # These run on the node's thread.

    def _scan(self, topic: str, kind: str, message: Any, received: float) -> None:
        reading: Any = ros.convert(message, ros.KINDS[kind])
        self._node.senses.add_scan(topic, reading, received)

    def _odometry(self, message: Any, received: float) -> None:
        self._node.senses.add_odometry(ros.convert(message, ros.Odometry), received)

    def _transforms(self, is_static: bool, message: Any, received: float) -> None:
        self._node.senses.add_transforms(ros.convert(message, ros.TFMessage), received, is_static)

    def _label(self, message: Any, received: float) -> None:
        self._node.add_label(message.data, received)

    def _hint(self, message: Any, received: float) -> None:
        given = ros.convert(message, _Stamped)
        self._node.add_hint(given.header.frame, _planar(given.pose.pose), received)

    def _report(self, message: Any, _: float) -> None:
        given = ros.convert(message, _Stamped)
        self._node.add_report(given.header.frame, given.header.time, _planar(given.pose.pose))

    def _map(self, message: Any, _: float) -> None:
        info, percent = message.info, np.asarray(message.data, np.int8)
        if not (0 < info.resolution < math.inf and 0 < percent.size == info.height * info.width):
            raise ValueError("the map is empty, or its size or resolution is wrong")
        is_free = (percent >= 0) & (percent <= _FREE_PERCENT)
        cells = np.full(percent.shape, UNKNOWN, np.int8)
        cells[is_free], cells[percent >= _OCCUPIED_PERCENT] = FREE, OCCUPIED
        origin = ros.convert(info.origin, ros.Pose)
        if not (origin.orientation.z or origin.orientation.w):  # many leave it unset
            origin.orientation.w = 1
        # The resolution came in single precision.
        grid = OccupancyMap(
            cells.reshape(info.height, -1), float(f"{info.resolution:.6g}"), _planar(origin)
        )
        self._node.add_map(ros.frame_name(message.header.frame_id), grid)


def _planar(pose: ros.Pose) -> Pose:
    return poses.planar(poses.matrix(poses.placement(pose.position, pose.orientation)))
