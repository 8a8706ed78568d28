"""Walks through a recording, and gives each scan with its poses."""

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import islice
from pathlib import Path

from stream_gp._io.files.options import ReadOptions
from stream_gp._io.files.source import InputError, Source
from stream_gp._io.ros import topics
from stream_gp._io.ros.messages import ODOMETRY, Odometry, TFMessage, frame_name
from stream_gp._io.ros.readings import Mountings
from stream_gp._io.ros.recording.parts import first_part
from stream_gp._io.ros.recording.storage import BagFile, Entry, open_bag
from stream_gp._io.ros.rig import Rig, is_named
from stream_gp._io.ros.sweeps import Sweep, Sweeper

_PATIENCE_SECONDS = 10  # of the recording, for which a scan waits for its poses and its partners
_SURVEYED_LINKS = 2000  # messages of /tf in which a robot's own links are expected to appear
_SURVEYED_SCANS = 20  # of a topic, in which each of its lasers is expected to appear
_REMARKS = {
    "unplaced": "have no odometry near their stamps",
    "unjoined": "have none near their stamps to join",
    "by_receipt": "are not stamped by the odometry's clock, so the recorder's pairs the two",
}


def read_sweeps(
    source: Source, parts: Sequence[Path], options: ReadOptions, on_map: bool
) -> Iterator[Sweep]:
    with open_bag(source, parts) as bag:
        walk, count, counts = _Walk(source, bag, options, on_map), 0, Counter[str]()
        has_odometry = walk.rig.layout.odometry is not None
        for count, sweep in enumerate(walk, 1):
            source.progress("Reading", count, bag.counts[walk.lasers[0]])
            counts["unplaced"] += has_odometry and sweep.odometry is None
            counts["unjoined"] += len(sweep.views) < len(walk.lasers)
            counts["by_receipt"] += sweep.by_receipt
            for doubt in walk.rig.doubts():
                source.warn_once(None, doubt)
            yield sweep
    if options.tracked and not has_odometry:
        remark = "there is no Odometry topic, and /tf has no link from an odom frame to the robot"
        source.warn(None, f"{remark}, so the scans go without odometry")
    for name, number in (+counts).items():
        source.warn(None, f"{number:,} of {count:,} scans {_REMARKS[name]}")


class _Walk:
    """A recording can be read ahead, so its frames are known before its first scan."""

    def __init__(self, source: Source, bag: BagFile, options: ReadOptions, on_map: bool) -> None:
        self._source, self._bag = source, bag
        self.lasers = self._choose_lasers(options.scan_topic or [])
        mountings = Mountings(options.mounting)
        self.rig = Rig(mountings.of, 2 * _PATIENCE_SECONDS, bool(options.odom_topic), base="")
        self._find_sensors(mountings.names)
        self._static = topics.transforms(bag.types, self.lasers[0], "tf_static")
        self._poses = topics.transforms(bag.types, self.lasers[0], "tf")
        if first := first_part(bag.parts[0]):
            self._add_mountings(first)
        map_name = frame_name(options.map_frame) if on_map else ""
        self._survey(map_name)
        if not self.rig.uses_tf:
            self._use_odometry_topic(options.odom_topic)
        if map_name:
            self.rig.map = self._find_map(map_name)

    def __iter__(self) -> Iterator[Sweep]:
        sweeper = Sweeper(self.rig, self.lasers, _PATIENCE_SECONDS)
        for entry in self._bag.read([*self.lasers, *self._poses, *self._static]):
            if entry.topic in self.lasers:
                sweeper.add(entry.topic, entry.message, entry.recorded)
            else:
                self._add(entry)
            yield from sweeper.sweeps(entry.recorded)
        yield from sweeper.sweeps(math.inf)

    def _add(self, entry: Entry) -> None:
        if isinstance(entry.message, Odometry):
            with suppress(ValueError):  # no rotation: the poses round it stand in
                self.rig.add_odometry(entry.message, entry.recorded)
        else:
            self.rig.add_transforms(entry.message, entry.recorded, entry.topic in self._static)

    def _choose_lasers(self, asked: list[str]) -> list[str]:
        types = self._bag.types
        if not (sensors := topics.of_type(types, *topics.SENSORS)):
            cause = "no topic has LaserScan or PointCloud2 messages"
            raise self._source.error(None, f"{cause}; {self._listed([*types])}")
        if asked:
            return self._find("--scan-topic", asked, sensors)
        if len(best := topics.sensors(types)) > 1:
            cause = "choose a topic with --scan-topic, or repeat it to join several"
            raise self._source.error(None, f"{cause}; {self._listed(sensors)}")
        return best

    def _find_sensors(self, mounted: set[str]) -> None:
        for topic in self.lasers:
            entries = islice(self._bag.read([topic]), _SURVEYED_SCANS)
            if (first := next(entries, None)) is None:
                raise self._source.error(None, f"no message on {topic} can be read")
            frames = [first.message.header.frame]
            with suppress(InputError):  # damage is told of when the walk reaches it
                frames.extend(entry.message.header.frame for entry in entries)
            for frame in frames:
                self.rig.add_sensor(topic, frame)
            mounted = mounted - {frame_name(topic), *frames}
        if mounted:
            cause = f"--mounting names {min(mounted)}, which is no scan topic in use, nor its frame"
            raise self._source.error(None, cause)

    def _add_mountings(self, part: Path) -> None:
        with suppress(InputError), open_bag(Source(part), [part]) as bag:
            for entry in bag.read(topics.transforms(bag.types, self.lasers[0], "tf_static")):
                self.rig.add_transforms(entry.message, entry.recorded, is_static=True)

    def _survey(self, map_name: str) -> None:
        """Learn the tree's shape, and each link's first pose."""
        parents = self.rig.frames.parents
        for names in (self._static, self._poses):
            for number, entry in enumerate(self._bag.read(names)):
                links = entry.message.transforms
                new = [link for link in links if frame_name(link.child_frame_id) not in parents]
                self._add(entry._replace(message=TFMessage(new)))
                # Odometry may start late, and localisation often does.
                if number >= _SURVEYED_LINKS and _has_world_frames([*parents.values()], map_name):
                    break

    def _use_odometry_topic(self, asked: str | None) -> None:
        if asked:
            choices = self._find("--odom-topic", [asked], topics.of_type(self._bag.types, ODOMETRY))
        else:
            choices = topics.odometry(self._bag.types, self.lasers[0])
        if len(choices) > 1:
            cause = f"choose the odometry with --odom-topic; there are {', '.join(choices)}"
            raise self._source.error(None, cause)
        self._poses += choices
        for entry in self._bag.read(choices):
            self._add(entry)
            if self.rig.layout.odometry:
                break

    def _find_map(self, name: str) -> str:
        ancestry = self.rig.ancestry()
        if found := next((frame for frame in ancestry if is_named(frame, name)), None):
            return found
        raise self._source.error(
            None,
            f"--landmark needs the robot's position in the frame {name!r}, but the recording "
            f"places it only in {', '.join(ancestry)}; name one of those with --map-frame, or "
            "label by time with --label-file",
        )

    def _find(self, flag: str, asked: list[str], choices: list[str]) -> list[str]:
        """Some may be absent, since several recordings need not name their topics alike."""
        names = {topic.lstrip("/"): topic for topic in choices}
        absent = ", ".join(name for name in asked if name.lstrip("/") not in names)
        found = [names[name.lstrip("/")] for name in asked if name.lstrip("/") in names]
        if not found:
            raise self._source.error(None, f"{flag} cannot be {absent}; {self._listed(choices)}")
        if absent:
            self._source.warn(None, f"it has no {absent}, so only {', '.join(found)} is read")
        return list(dict.fromkeys(found))

    def _listed(self, names: list[str]) -> str:
        entries = [f"{name} ({self._bag.counts[name]:,} messages)" for name in names]
        return f"there {'are' if len(entries) > 1 else 'is'} {', '.join(entries) or 'none'}"


def _has_world_frames(parents: list[str], map_name: str) -> bool:
    has_map = not map_name or any(is_named(name, map_name) for name in parents)
    return has_map and any("odom" in name.lower() for name in parents)
