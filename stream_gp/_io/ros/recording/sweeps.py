"""Walks through a recording once, and gives each scan when its poses have been read."""

from collections import deque
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from stream_gp._io.files.options import ReadOptions
from stream_gp._io.files.source import Source
from stream_gp._io.ros.messages import Reading
from stream_gp._io.ros.poses import Matrix
from stream_gp._io.ros.recording.rig import Rig
from stream_gp._io.ros.recording.storage import BagFile, Entry, open_bag
from stream_gp._io.ros.recording.topics import scan_topics

_PATIENCE_SECONDS = 10  # of the recording, for which a scan waits for its poses and its partners
_MOST_WAITING_BYTES = 32 << 20  # of one topic's messages
_JOIN_SECONDS = 0.25  # the most by which the stamps of joined scans differ
_HISTORY_SECONDS = 10  # of poses before the last scan, since stamps can come out of order


class Sweep(NamedTuple):
    """What the robot's sensors saw at one time."""

    time: float
    views: list[tuple[Reading, Matrix]]  # each with its sensor's pose in the robot's frame
    odometry: Matrix | None
    position: Matrix | None  # on the map


class _Queue(deque[Entry]):
    """One topic's messages, which wait to be used."""

    size = 0

    def push(self, entry: Entry) -> None:
        self.append(entry)
        self.size += entry.size

    def pull(self) -> Entry:
        self.size -= self[0].size
        return self.popleft()

    def is_overdue(self, now: float, patience: float) -> bool:
        return bool(self) and (now - self[0].recorded > patience or self.size > _MOST_WAITING_BYTES)


def read_sweeps(source: Source, options: ReadOptions, on_map: bool) -> Iterator[Sweep]:
    """A sweep for each message of the first scan topic, joined by the nearest of each other."""
    with open_bag(source) as bag:
        names = scan_topics(source, bag, options.scan_topic or [])
        rig = Rig(source, bag, {name: _frame(source, bag, name) for name in names}, options, on_map)
        count = unplaced = unjoined = 0
        for count, sweep in enumerate(_walk(bag, rig, names), 1):
            source.progress("Reading", count, bag.topics[names[0]].messages)
            unplaced += rig.has_odometry and sweep.odometry is None
            unjoined += len(sweep.views) < len(names)
            yield sweep
    if options.tracked and not rig.has_odometry:
        remark = "there is no Odometry topic, and /tf has no link from an odom frame to the robot"
        source.warn(None, f"{remark}, so the scans go without odometry")
    if unplaced:
        source.warn(None, f"{unplaced:,} of {count:,} scans have no odometry near their stamps")
    if unjoined:
        source.warn(None, f"{unjoined:,} of {count:,} scans have none near their stamps to join")


def _frame(source: Source, bag: BagFile, topic: str) -> str:
    for entry in bag.read([topic]):
        return str(entry.message.header.frame)
    raise source.error(None, f"no message on {topic} can be read")


def _walk(bag: BagFile, rig: Rig, names: list[str]) -> Iterator[Sweep]:
    queues = {name: _Queue() for name in names}
    leading, *others = queues.values()

    def is_ready(time: float) -> bool:
        has_partners = all(queue and _time(queue[-1]) >= time for queue in others)
        return has_partners and rig.knows(time + _JOIN_SECONDS if others else time)

    for entry in bag.read([*names, *rig.topics]):
        if entry.topic in queues:
            queues[entry.topic].push(entry)
        else:
            rig.add(entry)
        now = entry.recorded
        while leading and (
            leading.is_overdue(now, _PATIENCE_SECONDS)
            or any(queue.size > _MOST_WAITING_BYTES for queue in others)
            or is_ready(_time(leading[0]))
        ):
            yield _sweep(rig, leading.pull(), others)
        for queue in others:
            while queue.is_overdue(now, 2 * _PATIENCE_SECONDS):
                queue.pull()
    while leading:
        yield _sweep(rig, leading.pull(), others)


def _sweep(rig: Rig, entry: Entry, others: list[_Queue]) -> Sweep:
    time = _time(entry)
    odometry = rig.odometry(time)
    views = [(entry.message, rig.mounting(entry.topic, time))]
    for queue in others:
        while len(queue) > 1 and abs(_time(queue[1]) - time) <= abs(_time(queue[0]) - time):
            queue.pull()
        if queue and abs((then := _time(queue[0])) - time) <= _JOIN_SECONDS:
            mounting = rig.mounting(queue[0].topic, then)
            if odometry is not None and (moved := rig.odometry(then)) is not None:
                mounting = np.linalg.solve(odometry, moved) @ mounting
            views.append((queue[0].message, mounting))
    sweep = Sweep(time, views, odometry, rig.position(time))
    rig.forget_before(time - _HISTORY_SECONDS)
    return sweep


def _time(entry: Entry) -> float:
    """The header's stamp. Only a message that has none goes by the recorder's clock."""
    return float(entry.message.header.time or round(entry.recorded, 6))
