"""What the node has to say, as ROS messages."""

import math
from collections.abc import Mapping
from typing import Any

from stream_gp._apps.ros import markers
from stream_gp._apps.ros.graph import Graph, message_type
from stream_gp._apps.ros.inputs import POSE, TEXT
from stream_gp._apps.ros.link import Level, Plan
from stream_gp._apps.ros.node import Estimate
from stream_gp._base.events import Pose

_DIAGNOSTICS, _MARKERS = "diagnostic_msgs/msg/DiagnosticArray", "visualization_msgs/msg/MarkerArray"
_RESCUE_SIGMA = 0.1, 0.1, 0.05  # the least: a particle filter needs some spread


class Outputs:
    def __init__(self, graph: Graph, rescues: bool) -> None:
        for kind in (
            POSE,
            TEXT,
            _DIAGNOSTICS,
            _MARKERS,
            "nav_msgs/msg/Odometry",
            "sensor_msgs/msg/LaserScan",
        ):
            if not message_type(kind):
                raise ValueError(f"ROS's package {kind.split('/')[0]} is not installed")
        self._graph = graph
        self._landmark = graph.advertise("stream_gp/landmark", TEXT, is_latched=True)
        self._pose = graph.advertise("stream_gp/pose", POSE)
        self._events = graph.advertise("stream_gp/events", TEXT)
        self._markers = graph.advertise("stream_gp/markers", _MARKERS, is_latched=True)
        self._diagnostics = graph.advertise("/diagnostics", _DIAGNOSTICS)
        self._initial_pose = graph.advertise("initialpose", POSE) if rescues else None

    def landmark(self, name: str) -> None:
        self._landmark(message_type(TEXT)(data=name))

    def event(self, text: str) -> None:
        self._events(message_type(TEXT)(data=text))

    def pose(self, estimate: Estimate) -> None:
        self._pose(self._stamped(estimate))

    def rescue(self, estimate: Estimate) -> None:
        assert self._initial_pose
        x, y, heading = map(max, estimate.sigma, _RESCUE_SIGMA)
        self._initial_pose(self._stamped(estimate._replace(sigma=(x, y, heading))))

    def markers(self, frame: str, plan: Plan, landmark: str, pose: Pose | None) -> None:
        self._markers(message_type(_MARKERS)(markers=markers.drawn(frame, plan, landmark, pose)))

    def diagnostics(self, robot: str, level: Level, text: str, facts: Mapping[str, object]) -> None:
        status, pair = (
            message_type(f"diagnostic_msgs/msg/{name}") for name in ("DiagnosticStatus", "KeyValue")
        )
        values = [pair(key=name, value=str(value)) for name, value in facts.items()]
        message = message_type(_DIAGNOSTICS)()
        message.header.stamp = self._graph.stamp()
        name = f"{self._graph.namespace.strip('/')}/stream_gp".lstrip("/")
        level = getattr(status, level.name)
        message.status = [
            status(level=level, name=name, message=text, hardware_id=robot, values=values)
        ]
        self._diagnostics(message)

    def _stamped(self, estimate: Estimate) -> Any:
        message = message_type(POSE)()
        message.header.stamp = self._graph.stamp(estimate.stamp)
        message.header.frame_id = estimate.frame
        pose, (x, y, heading) = message.pose.pose, map(float, estimate.pose)
        pose.position.x, pose.position.y = x, y
        pose.orientation.z, pose.orientation.w = math.sin(heading / 2), math.cos(heading / 2)
        for index, sigma in zip((0, 7, 35), estimate.sigma, strict=True):  # x, y and yaw
            message.pose.covariance[index] = sigma**2
        return message
