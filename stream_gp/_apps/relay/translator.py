"""Turns one record of another system into one message of ours."""

import logging
from typing import Any, NamedTuple

import msgspec

from stream_gp._apps.kafka.client import Record
from stream_gp._apps.relay.robots import RobotNames
from stream_gp._apps.relay.settings import RelaySettings
from stream_gp._base.events import Bag, Event, Interval, Odometry, RefusedError
from stream_gp._io.json import messages
from stream_gp._io.ros import bridges, poses
from stream_gp._io.ros import messages as ros
from stream_gp._io.ros.avro import Avro
from stream_gp._io.ros.clouds import Band
from stream_gp._io.ros.readings import Mountings, in_robot_frame

log = logging.getLogger(__name__)

_OUR_FIELDS = {"points", "scan", "signature", "array", "label", "odometry", "rename", "forget"}


class Translation(NamedTuple):
    value: bytes
    kind: str  # one of KINDS
    time: float  # of what the message tells of


KINDS = "scan", "cloud", "odometry", "message"


class Translator:
    def __init__(self, settings: RelaySettings, mountings: Mountings, avro: Avro | None) -> None:
        self._robots, self._mountings, self._avro = RobotNames(settings), mountings, avro
        self._band = Band.parse(settings.height_band) if settings.height_band else None
        self._unmounted: set[str] = set()  # the topics of which the log has said so

    def translate(self, topic: str, partition: int, record: Record) -> Translation:
        """Raises `RefusedError` if the record cannot be read."""
        message, ros_topic = bridges.decode(record.value, self._avro)
        recorded = record.timestamp / 1000
        if isinstance(message, dict):
            return self._pass_on(message, topic, record.key, recorded)
        frame, time = message.header.frame, message.header.time or recorded
        robot = self._robots.named(record.key, topic, ros_topic, frame)
        robot = robot or self._robots.fallback(topic)
        event: Event
        try:
            if isinstance(message, ros.Odometry):
                pose = poses.matrix(message.pose.pose.position, message.pose.pose.orientation)
                kind, event = "odometry", Odometry(robot, time, poses.planar(pose))
            else:
                mounting = self._mounting(robot, topic, ros_topic, frame)
                reading = in_robot_frame(message, mounting, self._band)
                kind = "scan" if isinstance(message, ros.LaserScan) else "cloud"
                event = Bag(f"{topic}:{partition}:{record.offset}", reading, None, robot, time)
        except ValueError as error:
            raise RefusedError("invalid_points", str(error)) from None
        return Translation(messages.encode(event), kind, time)

    def _mounting(self, robot: str, topic: str, ros_topic: str, frame: str) -> poses.Matrix:
        mounting = self._mountings.of(f"{robot}/{frame}", robot, topic, ros_topic, frame)
        if mounting is None and topic not in self._unmounted:
            self._unmounted.add(topic)
            log.warning(
                "the sensor of %s is taken to sit at its robot's origin and face forward; "
                "if it does not, give --mounting",
                topic,
                extra={"robot": robot, "frame": frame},
            )
        return poses.IDENTITY if mounting is None else mounting

    def _pass_on(
        self, fields: dict[str, Any], topic: str, key: bytes | None, recorded: float
    ) -> Translation:
        """A message of our own gains only what the new record would lose: its robot and time."""
        given = {name for name, value in fields.items() if value is not None}
        if not given & _OUR_FIELDS:
            names = ", ".join(list(fields)[:8])[:200] or "none"
            detail = "it is no LaserScan, Odometry or PointCloud2, and no message of ours"
            raise RefusedError("invalid_message", f"{detail}; its fields are {names}")
        if not given & {"robot", "rename", "forget"}:
            robot = self._robots.named(key, topic, "", "")
            if robot or "id" not in given:  # a bag and its label can do without
                fields = fields | {"robot": robot or self._robots.fallback(topic)}
        event = messages.decode(value := _encode(fields))
        time = event.start if isinstance(event, Interval) else None
        if isinstance(event, Bag | Odometry):
            time = event.time
            if time is None and event.robot is not None:
                value = _encode(fields | {"time": recorded})
        kind = "odometry" if isinstance(event, Odometry) else "message"
        return Translation(value, kind, recorded if time is None else time)


def _encode(fields: dict[str, Any]) -> bytes:
    try:
        return msgspec.json.encode(fields)
    except RecursionError:
        raise RefusedError("invalid_json", "the JSON is nested too deeply") from None
