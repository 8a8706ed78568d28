"""Holds each scan until its poses have come, and joins to it the scans of the other lasers."""

from collections import deque
from collections.abc import Iterable, Iterator
from operator import length_hint
from typing import NamedTuple

from stream_gp._io.ros import poses
from stream_gp._io.ros.clocks import Moment, Sample, Stream, is_punctual
from stream_gp._io.ros.messages import LaserScan, Reading
from stream_gp._io.ros.poses import Matrix
from stream_gp._io.ros.rig import Rig

_JOIN_SECONDS = 0.25  # the most by which the times of joined scans differ
_SILENCE_SECONDS = 2  # after which the next laser leads, unless the first is always so slow
_MOST_BYTES = 32 << 20  # of readings, for which a scan waits
_MOST_SOURCES = 32


class Sweep(NamedTuple):
    """What the robot's sensors saw at one time."""

    time: float
    moment: Moment
    views: list[tuple[Reading, Matrix]]  # each with its sensor's pose in the robot's frame
    odometry: Matrix | None
    position: Matrix | None  # on the map
    by_receipt: bool  # the scan's stamp could not be matched with the odometry's


class _Scan(NamedTuple):
    topic: str
    message: Reading
    moment: Moment
    time: float  # it moves on even if the stamps do not
    read_bytes: int  # of all readings, up to this one


class Sweeper:
    """Gives a sweep for each scan of the first of `topics` that has not fallen silent.

    A scan waits at most `patience` seconds. `topics` may grow.
    """

    def __init__(self, rig: Rig, topics: Iterable[str], patience: float) -> None:
        self.rig, self.topics, self._patience = rig, list(topics), patience
        self._waiting: deque[_Scan] = deque()
        self._recent: dict[str, Stream[_Scan]] = {}  # by topic
        self._periods: dict[str, float] = {}
        self._stamps: dict[str, tuple[float, float]] = {}  # each source's last, and when it came
        self._started: float | None = None
        self._read_bytes = 0

    def add(self, topic: str, message: Reading, received: float) -> None:
        self.rig.add_sensor(topic, message.header.frame)
        self._read_bytes += (size := _size(message))
        moment, time = self._moment(topic, message, received)
        self._started = time if self._started is None else self._started
        scan = _Scan(topic, message, moment, time, self._read_bytes)
        sample = Sample(moment.stamp, received, scan)
        if stream := self._recent.get(topic):
            self._periods[topic] = min(time - stream.newest.value.time, 10 * _SILENCE_SECONDS)
            history = self._patience + _SILENCE_SECONDS if len(self.topics) > 1 else 0
            stream.add(sample, history, most=2 + _MOST_BYTES // size)
        else:
            self._recent[topic] = Stream(sample)
        if all(self._is_silent(other, scan) for other in self.topics[: self.topics.index(topic)]):
            self._waiting.append(scan)

    @property
    def is_waiting(self) -> bool:
        return bool(self._waiting)

    def sweeps(self, now: float) -> Iterator[Sweep]:
        """Those that are complete or overdue, by the receiver's clock. Infinity gives them all."""
        while self._waiting and not self._must_wait(self._waiting[0], now):
            yield self._sweep(self._waiting.popleft())

    def _moment(self, topic: str, message: Reading, received: float) -> tuple[Moment, float]:
        source, stamp = f"{topic} {message.header.frame}", message.header.time
        last, since = self._stamps.get(source, (None, received))
        if stamp and stamp == last:
            return Moment(source, 0.0, received), stamp + received - since
        if source not in self._stamps and len(self._stamps) >= _MOST_SOURCES:
            source = topic  # every scan may name a frame of its own
        self._stamps[source] = stamp, received
        return Moment(source, stamp, received), stamp or received

    def _is_silent(self, topic: str, scan: _Scan) -> bool:
        seconds = max(_SILENCE_SECONDS, 3 * self._periods.get(topic, 0))
        if stream := self._recent.get(topic):
            return stream.is_silent(scan.moment, seconds)
        return abs(scan.time - (self._started or 0)) > seconds

    def _must_wait(self, scan: _Scan, now: float) -> bool:
        since = now - self._patience
        if abs(now - scan.moment.received) >= self._patience:  # a clock can be set back
            return False
        if self._read_bytes - scan.read_bytes > _MOST_BYTES:
            return False
        for topic in self.topics:
            if topic != scan.topic and not self._is_silent(topic, scan):
                stream = self._recent.get(topic)
                if not (stream and stream.at(scan.moment).is_reached):
                    return True
        return any(
            course.newest.received > since
            for each in (scan, *self._partners(scan))
            for course in self.rig.awaited(each.message.header.frame, each.moment)
        )

    def _partners(self, scan: _Scan) -> Iterator[_Scan]:
        for topic in self.topics:
            if topic != scan.topic and (stream := self._recent.get(topic)):
                sample, seconds = stream.at(scan.moment).nearest()
                if seconds <= _JOIN_SECONDS:
                    yield sample.value

    def _sweep(self, scan: _Scan) -> Sweep:
        rig, moment = self.rig, scan.moment
        odometry, views = rig.odometry(moment), []
        for each in (scan, *self._partners(scan)):
            mounting = rig.mounting(each.topic, each.message.header.frame, each.moment)
            moved = None if each is scan else rig.odometry(each.moment)
            if odometry is not None and moved is not None:
                mounting = poses.relative(moved, odometry) @ mounting
            views.append((each.message, mounting))
        time, course = scan.time, rig.layout.odometry
        by_receipt = course is not None and not course.at(moment).by_stamp
        if course and by_receipt and not is_punctual(time, moment.received):
            # It is the laser's clock that is wrong, if the odometry's is right or says nothing.
            stamp, received, _ = course.newest
            time = moment.received if is_punctual(stamp or received, received) else time
        return Sweep(round(time, 6), moment, views, odometry, rig.position(moment), by_receipt)


def _size(message: Reading) -> int:
    if isinstance(message, LaserScan):
        return 1000 + 8 * length_hint(message.ranges)
    return 1000 + message.height * message.width * message.point_step
