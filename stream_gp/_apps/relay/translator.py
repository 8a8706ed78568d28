"""Turns the records of other systems into messages of ours."""

import logging
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any, NamedTuple

import msgspec

from stream_gp._apps.kafka.client import Record
from stream_gp._apps.relay.rigs import RobotRig, Sensor, StoredFrames
from stream_gp._apps.relay.robots import RobotNames
from stream_gp._apps.relay.settings import RelaySettings
from stream_gp._base.events import Bag, Interval, Odometry, RefusedError
from stream_gp._io.json import messages
from stream_gp._io.ros import bridges
from stream_gp._io.ros import messages as ros
from stream_gp._io.ros.avro import Avro
from stream_gp._io.ros.clouds import Band
from stream_gp._io.ros.readings import Mountings

log = logging.getLogger(__name__)

KINDS = "scan", "cloud", "odometry", "transforms", "message"

_ROBOT_FIELDS = {"points", "scan", "signature", "array", "label", "odometry", "initial_pose"}
_SITE_FIELDS = {"rename", "forget", "place", "accept", "dismiss", "dismiss_robot"}
# Poses go this far ahead of the scans in the merge, so that there is one on each side of a scan.
# A laser that is joined to another goes half as far.
_LEAD_SECONDS = 0.1
_MOST_ROBOTS = 4096  # beyond it, the one that has been silent longest is put away


class Parsed(NamedTuple):
    kind: str  # one of KINDS
    time: float  # its place in the merge
    sent: float  # the same, by the record's timestamp
    values: Callable[[], list[bytes]]


class Translator:
    """`parse` each partition's records in order, and `translate` them in the order of the merge."""

    def __init__(self, settings: RelaySettings, mountings: Mountings, avro: Avro | None) -> None:
        self._robots, self._mountings, self._avro = RobotNames(settings), mountings, avro
        self._band = Band.parse(settings.height_band) if settings.height_band else None
        self._doubted: set[str] = set()  # the topics whose mountings the log has spoken of
        self.restart({})

    def restart(self, stored: Mapping[str, StoredFrames]) -> None:
        """Forget all that was read, but for these frames."""
        self._stored, self._changed = dict(stored), dict[str, StoredFrames]()
        self._rigs: dict[str, RobotRig] = {}

    def changed_frames(self) -> dict[str, StoredFrames]:
        """Those of each robot whose frames have changed since the last call."""
        changed, self._changed = self._changed, {}
        return changed

    def parse(self, topic: str, partition: int, record: Record) -> Parsed:
        """Raises `RefusedError` if the record cannot be read."""
        message, ros_topic = bridges.decode(record.value, self._avro)
        sent, sensor = record.timestamp / 1000, (topic, ros_topic)
        if isinstance(message, dict):
            return self._pass_on(message, topic, record.key, sent)
        if isinstance(message, ros.TFMessage):
            by_robot = defaultdict(list)
            for link in message.transforms:
                by_robot[self._robot(record.key, sensor, link.child_frame_id)].append(link)
            is_static = "static" in (ros_topic or topic).lower()
            stamps = [link.header.time for link in message.transforms]
            time = min(stamps, default=0) or (0 if is_static else sent)
            work = partial(self._transforms, by_robot, sent, is_static)
            return Parsed("transforms", time - _LEAD_SECONDS, sent - _LEAD_SECONDS, work)
        robot = self._robot(record.key, sensor, message.header.frame_id)
        if isinstance(message, ros.Odometry):
            kind, lead = "odometry", _LEAD_SECONDS
            work = partial(self._odometry, robot, message, sent)
        else:
            kind = "scan" if isinstance(message, ros.LaserScan) else "cloud"
            lead = 0 if self._rig(robot).leads(sensor, message) else _LEAD_SECONDS / 2
            id_ = f"{topic}:{partition}:{record.offset}"
            work = partial(self._reading, robot, id_, sensor, message, sent)
        return Parsed(kind, (message.header.time or sent) - lead, sent - lead, work)

    def translate(self, parsed: Parsed) -> list[bytes]:
        """The messages that a record becomes. Raises `RefusedError` too."""
        try:
            return parsed.values()
        except ValueError as error:
            raise RefusedError("invalid_points", str(error)) from None

    def _robot(self, key: bytes | None, sensor: Sensor, frame: str) -> str:
        named = self._robots.named(key, *sensor, ros.frame_name(frame))
        return named or self._robots.fallback(sensor[0])

    def _rig(self, robot: str) -> RobotRig:
        rig = self._rigs.pop(robot, None)
        rig = rig or RobotRig(robot, self._mountings, self._band, self._stored.get(robot))
        if len(self._rigs) >= _MOST_ROBOTS:
            del self._rigs[next(iter(self._rigs))]
        return self._rigs.setdefault(robot, rig)

    def _odometry(self, robot: str, message: ros.Odometry, sent: float) -> list[bytes]:
        return _encoded(self._rig(robot).add_odometry(message, sent))

    def _transforms(
        self, by_robot: Mapping[str, list[ros.TransformStamped]], sent: float, is_static: bool
    ) -> list[bytes]:
        events = []
        for robot, links in by_robot.items():
            rig = self._rig(robot)
            events += rig.add_transforms(ros.TFMessage(links), sent, is_static)
            if frames := rig.changed_frames():
                self._changed[robot] = self._stored[robot] = frames
        return _encoded(events)

    def _reading(
        self, robot: str, id_: str, sensor: Sensor, message: ros.Reading, sent: float
    ) -> list[bytes]:
        rig = self._rig(robot)
        bags = rig.read(id_, sensor, message, sent)
        if rig.rig.unmounted and sensor[0] not in self._doubted:
            self._doubted.add(sensor[0])
            for doubt in rig.rig.doubts():
                log.warning("%s", doubt, extra={"robot": robot})
        return _encoded(bags)

    def _pass_on(
        self, fields: dict[str, Any], topic: str, key: bytes | None, sent: float
    ) -> Parsed:
        """A message of our own gains only what the new record would lose: its robot and time."""
        given = {name for name, value in fields.items() if value is not None}
        if not given & (_ROBOT_FIELDS | _SITE_FIELDS):
            names = ", ".join(list(fields)[:8])[:200] or "none"
            detail = (
                "it is no LaserScan, Odometry, PointCloud2 or TFMessage, and no message of ours"
            )
            raise RefusedError("invalid_message", f"{detail}; its fields are {names}")
        is_where_robot_stands = "place" in given and not given & {"at", "outline"}
        if "robot" not in given and (is_where_robot_stands or not given & _SITE_FIELDS):
            robot = self._robots.named(key, topic, "", "")
            if robot or "id" not in given:  # a bag and its label can do without
                fields = fields | {"robot": robot or self._robots.fallback(topic)}
        event = messages.decode(value := _encode(fields))
        time = event.start if isinstance(event, Interval) else None
        if isinstance(event, Bag | Odometry):
            time = event.time
            if time is None and event.robot is not None:
                value = _encode(fields | {"time": sent})
        kind, lead = ("odometry", _LEAD_SECONDS) if isinstance(event, Odometry) else ("message", 0)
        return Parsed(kind, (sent if time is None else time) - lead, sent - lead, lambda: [value])


def _encoded(events: Sequence[Bag | Odometry]) -> list[bytes]:
    return [messages.encode(event) for event in events]


def _encode(fields: dict[str, Any]) -> bytes:
    try:
        return msgspec.json.encode(fields)
    except RecursionError:
        raise RefusedError("invalid_json", "the JSON is nested too deeply") from None
