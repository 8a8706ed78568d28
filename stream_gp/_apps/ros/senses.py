"""A live robot's scans and poses, as sweeps. Those that the node is too slow for are skipped."""

import math
from collections import deque
from contextlib import suppress

from stream_gp._apps.ros.link import Level, Problem
from stream_gp._base.events import Pose
from stream_gp._io.ros import poses
from stream_gp._io.ros.messages import Odometry, Reading, TFMessage
from stream_gp._io.ros.readings import Mountings
from stream_gp._io.ros.rig import Rig
from stream_gp._io.ros.sweeps import Sweep, Sweeper

_PATIENCE_SECONDS = 1  # for which a scan waits for its odometry and its partners
_SETTLING_SECONDS = 3  # for which the first scans wait for the robot's frames
_HISTORY_SECONDS = 10
_BEHIND_SECONDS = 0.5  # a sweep that has been ready for so long gives way to a newer one
_SILENCE_SECONDS = 2
_TOLD_SECONDS = 5  # for which the diagnostics tell of a skipped scan


class Senses:
    """Times are by the wall clock, as a recorder's are. So simulated time needs no special care."""

    def __init__(self, mountings: Mountings, prefers_topic: bool) -> None:
        self.rig = Rig(mountings.of, _HISTORY_SECONDS, prefers_topic)
        self.expects_tf = False  # whether anyone publishes it
        self.skipped = 0
        self._sweeper = Sweeper(self.rig, [], _PATIENCE_SECONDS)
        self._ready: deque[tuple[float, Sweep]] = deque()  # each with when it became so
        self._heard: dict[str, float] = {}  # when each laser last was
        self._first_scan: float | None = None
        self._is_settled = False
        self._last: Sweep | None = None
        self._skipped_at = -math.inf

    def set_lasers(self, topics: list[str]) -> None:
        self._sweeper = Sweeper(self.rig, topics, _PATIENCE_SECONDS)

    def add_scan(self, topic: str, message: Reading, received: float) -> None:
        if topic in self._sweeper.topics:
            self._first_scan, self._heard[topic] = self._first_scan or received, received
            self._sweeper.add(topic, message, received)
            self.advance(received)

    def add_odometry(self, message: Odometry, received: float) -> None:
        with suppress(ValueError):  # no rotation: the poses round it stand in
            self.rig.add_odometry(message, received)
        self.advance(received)

    def add_transforms(self, message: TFMessage, received: float, is_static: bool) -> None:
        self.rig.add_transforms(message, received, is_static)
        self.advance(received)

    def advance(self, now: float) -> None:
        if not self._is_settled and self._first_scan:
            has_odometry = self.rig.layout.odometry is not None
            is_whole = has_odometry and (self.rig.is_mounted or not self.expects_tf)
            self._is_settled = is_whole or abs(now - self._first_scan) > _SETTLING_SECONDS
        if self._is_settled:
            self._ready.extend((now, sweep) for sweep in self._sweeper.sweeps(now))

    @property
    def is_waiting(self) -> bool:
        return self._sweeper.is_waiting

    def peek(self) -> Sweep | None:
        return self._ready[0][1] if self._ready else None

    def take(self, now: float, is_needed: bool) -> Sweep | None:
        """The sweep that `peek` gives, or None if it is skipped."""
        since, sweep = self._ready.popleft()
        if self._ready and now - since > _BEHIND_SECONDS and not is_needed:
            self.skipped, self._skipped_at = self.skipped + 1, now
            return None
        self._last = sweep
        return sweep

    def odometry(self) -> Pose | None:
        """The newest that has been heard."""
        course = self.rig.layout.odometry
        return poses.planar(poses.matrix(course.newest.value)) if course else None

    def has_odometry_in_tf(self, now: float) -> bool:
        course = self.rig.layout.odometry
        return bool(self.rig.uses_tf and course and now - course.newest.received < _SILENCE_SECONDS)

    def problems(self, now: float) -> list[Problem]:
        topics, found = self._sweeper.topics, []
        for topic in topics:
            if now - self._heard.get(topic, -math.inf) > _SILENCE_SECONDS:
                level = Level.ERROR if topic in self._heard else Level.WARN
                found.append(Problem(level, f"waiting for scans on {topic}"))
        texts = self.rig.doubts()
        if self._first_scan and not self._is_settled and not self.rig.is_mounted:
            texts.append("waiting for the laser's mounting in /tf")
        if self._first_scan and (self._last is None or self._last.odometry is None):
            texts.append("waiting for odometry, in /tf or on a topic; the scans go without it")
        elif self._last and self._last.by_receipt:
            texts.append("the scans are not stamped by the odometry's clock, so ours pairs the two")
        if now - self._skipped_at < _TOLD_SECONDS:
            texts.append("falling behind, so scans are skipped")
        return found + [Problem(Level.WARN, text) for text in texts]
