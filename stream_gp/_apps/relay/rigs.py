"""What the relay knows of one robot: its frames, its clocks and its lasers."""

import math

import msgspec

from stream_gp._base.events import Bag, Odometry
from stream_gp._io.ros import messages as ros
from stream_gp._io.ros import poses
from stream_gp._io.ros.clocks import Sample
from stream_gp._io.ros.clouds import Band
from stream_gp._io.ros.frames import Link
from stream_gp._io.ros.readings import Mountings, reading_of
from stream_gp._io.ros.rig import Rig
from stream_gp._io.ros.sweeps import Sweeper

_HISTORY_SECONDS = 3  # the merge keeps poses and scans in step, and the worker interpolates
_RESUME_SECONDS = 5  # in which `/tf`'s odometry should be heard again after a restart
_MOST_LASERS = 8

Sensor = tuple[str, str]  # a Kafka topic, and the ROS topic if the bridge tells it


class StoredFrames(msgspec.Struct):
    links: list[Link]  # not those of the robot's own pose, which soon go stale
    uses_tf: bool  # for its odometry


class RobotRig:
    """No scan waits here, since the offsets that are committed must tell what has been sent."""

    def __init__(
        self, name: str, mountings: Mountings, band: Band | None, stored: StoredFrames | None
    ) -> None:
        self._name, self._mountings, self._band = name, mountings, band
        self.rig = Rig(self._given, _HISTORY_SECONDS)
        self._lasers = Sweeper(self.rig, [], patience=0)
        self._alone: dict[str, Sweeper] = {}  # for clouds that stay 3-D, which cannot be joined
        for link in stored.links if stored else ():
            self.rig.frames.add(link, 0, 0, 0)
        self._awaits_tf, self._resumed = bool(stored and stored.uses_tf), math.inf
        self._stored_version = self.rig.frames.version

    def leads(self, sensor: Sensor, message: ros.Reading) -> bool:
        """Whether the other lasers are joined to this one, which is the first by name."""
        topic, topics = _topic(sensor), self._lasers.topics
        if isinstance(message, ros.PointCloud2) and not self._band:
            return True
        if topic not in topics and len(topics) < _MOST_LASERS:
            topics[:] = sorted([*topics, topic])
        return topic not in topics[1:]

    def read(self, id_: str, sensor: Sensor, message: ros.Reading, sent: float) -> list[Bag]:
        """Raises ValueError if the reading is malformed."""
        topic, sweeper = _topic(sensor), self._lasers
        if topic not in sweeper.topics:
            if len(self._alone) >= _MOST_LASERS and topic not in self._alone:
                self._alone.clear()
            sweeper = self._alone.setdefault(topic, Sweeper(self.rig, [topic], patience=0))
        elif len(sweeper.topics) > 1:
            # Or a fault in it would be laid on the scan that it is joined to.
            reading_of([(message, poses.IDENTITY)], self._band)
        sweeper.add(topic, message, sent)
        bags = []
        for sweep in sweeper.sweeps(math.inf):
            bag = Bag(id_, reading_of(sweep.views, self._band), None, self._name, sweep.time)
            if sweep.by_receipt and sweep.odometry is not None:  # the worker goes by stamps
                bag.odometry = poses.planar(sweep.odometry)
            bags.append(bag)
        return bags

    def add_odometry(self, message: ros.Odometry, sent: float) -> list[Odometry]:
        """Raises ValueError if the pose is no rotation."""
        sample = self.rig.add_odometry(message, sent)
        self._resumed = min(self._resumed, time := sample.stamp or sent)
        self._awaits_tf &= time - self._resumed < _RESUME_SECONDS
        return [] if self.rig.uses_tf or self._awaits_tf else [self._odometry(sample)]

    def add_transforms(
        self, message: ros.TFMessage, sent: float, is_static: bool
    ) -> list[Odometry]:
        self.rig.add_transforms(message, sent, is_static)
        base, _, course = self.rig.layout
        moved = any(ros.frame_name(each.child_frame_id) == base for each in message.transforms)
        return [self._odometry(course.newest)] if course and moved and self.rig.uses_tf else []

    def changed_frames(self) -> StoredFrames | None:
        """The frames, if they have changed since the last call."""
        frames, layout = self.rig.frames, self.rig.layout
        if self._stored_version == frames.version:
            return None
        self._stored_version = frames.version
        above = frames.lineage(layout.base)
        links = [link for link in frames.current() if link.is_static or link.child not in above]
        return StoredFrames(links, self.rig.uses_tf or self._awaits_tf)

    def _odometry(self, sample: Sample[poses.Placement]) -> Odometry:
        pose = poses.planar(poses.matrix(sample.value))
        return Odometry(self._name, sample.stamp or sample.received, pose)

    def _given(self, topic: str, frame: str) -> poses.Matrix | None:
        robot = self._name
        return self._mountings.of(f"{robot}/{frame}", robot, *topic.split(" ", 1), frame)


def _topic(sensor: Sensor) -> str:
    return " ".join(filter(None, sensor))  # a Kafka topic's name has no space
