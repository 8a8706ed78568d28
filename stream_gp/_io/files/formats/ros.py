"""ROS recordings: a ROS 1 `.bag`, or a rosbag2 as a folder, a `.db3` or an `.mcap`."""

import math
from collections.abc import Iterator, Sequence
from importlib.util import find_spec
from pathlib import Path

import numpy as np
from msgspec.structs import replace

from stream_gp._base.events import Bag, Reading, Scan, Signature
from stream_gp._io.files.discs import Discs
from stream_gp._io.files.formats import Format
from stream_gp._io.files.options import ReadOptions
from stream_gp._io.files.source import Source
from stream_gp._io.ros import poses
from stream_gp._io.ros.clouds import Band
from stream_gp._io.ros.messages import LaserScan
from stream_gp._io.ros.messages import Reading as RosReading
from stream_gp._io.ros.readings import joined, reading_of
from stream_gp._io.ros.recording.parts import recordings, stored_in
from stream_gp._io.ros.sweeps import Sweep

_MAGIC = {".bag": b"#ROSBAG", ".mcap": b"\x89MCAP", ".db3": b"SQLite format 3\0"}


def _claims(source: Source) -> bool:
    if source.path and source.is_folder:
        metadata = source.path / "metadata.yaml"
        return metadata.is_file() and b"rosbag2_bagfile_information" in metadata.read_bytes()
    return source.start.startswith(tuple(_MAGIC.values())) or (
        source.suffix in _MAGIC and source.is_binary
    )


def read(
    source: Source, options: ReadOptions, discs: Discs | None = None, parts: Sequence[Path] = ()
) -> Iterator[Bag]:
    """A bag for each scan, in the robot's frame. The pose on the map serves only to label it."""
    parts = parts or _parts(source)
    from stream_gp._io.ros.recording.reader import read_sweeps

    discs = discs or Discs.parse(options.landmark)
    band = Band.parse(options.height_band) if options.height_band else None
    for number, sweep in enumerate(read_sweeps(source, parts, options, on_map=bool(discs))):
        try:
            reading = _reading(sweep, options, band)
        except ValueError as error:
            raise source.error(None, f"in scan {number + 1:,}, {error}") from None
        bag = Bag(f"scan-{number}", reading, time=sweep.time)
        if sweep.odometry is not None:
            bag.odometry = poses.planar(sweep.odometry)
        if sweep.position is not None:
            bag.label = discs.label(*poses.planar(sweep.position)[:2])
        if options.tracked:
            bag.robot = source.robot
            if isinstance(reading, np.ndarray) and reading.shape[1] == 3:
                remark = "the clouds are thinned and judged one by one; --height-band tracks them"
                source.warn_once(None, remark)
        elif options.north_up:
            _turn_north_up(source, bag, sweep)
        yield bag
    discs.note_unvisited(source)


def _parts(source: Source) -> list[Path]:
    if not find_spec("rosbags"):
        raise source.error(
            None, "a ROS recording needs the ros extra: pip install 'stream-gp[ros]'"
        )
    if source.path and source.is_folder:
        if not (parts := stored_in(source.path)):
            raise source.error(None, "the folder holds no .bag, .db3 or .mcap file")
        if not _claims(source) and len(recordings(parts)) > 1:
            raise source.error(None, "the folder holds several recordings: name one of them")
        return parts
    if not (source.path and source.can_reopen) or source.path.suffix in (".gz", ".bz2", ".xz"):
        cause = "a ROS recording is read in place: unpack it to a file named .bag, .db3 or .mcap"
        raise source.error(None, cause)
    return [source.path]


def _reading(sweep: Sweep, options: ReadOptions, band: Band | None) -> Reading:
    views = sweep.views
    if limit := options.max_range:
        views = [(_within(message, limit), mounting) for message, mounting in views]
    if options.emit == "signature":
        return _signature([message for message, _ in views])
    return reading_of(views, band) if options.emit == "scan" else joined(views, band)


def _within(message: RosReading, limit: float) -> RosReading:
    if not isinstance(message, LaserScan):
        raise ValueError("--max-range applies to laser scans, and this is a cloud")
    ranges = message.returns()
    ranges[ranges >= np.float32(limit)] = math.nan
    return replace(message, ranges=ranges, range_max=min(message.range_max or math.inf, limit))


def _signature(messages: list[RosReading]) -> Signature:
    """A beam with no return counts as the longest that the scanner could measure."""
    values: list[float] = []
    for scan in messages:
        if not (isinstance(scan, LaserScan) and 0 < (scan.range_max or 0) < math.inf):
            raise ValueError("--emit signature needs laser scans, with a range_max or --max-range")
        values += np.nan_to_num(scan.returns(), nan=scan.range_max or 0).round(5).tolist()
    return Signature(values)


def _turn_north_up(source: Source, bag: Bag, sweep: Sweep) -> None:
    pose = sweep.odometry if sweep.position is None else sweep.position
    if pose is None:
        raise source.error(None, f"--north-up needs a heading, and {bag.id} has no odometry")
    x, y, heading = poses.planar(pose)
    if isinstance(bag.reading, Scan):
        bag.reading.heading, bag.odometry = heading, (x, y, heading)
    elif isinstance(bag.reading, np.ndarray):
        axes = bag.reading.shape[1]
        turn = poses.from_angles(0, 0, 0, 0, 0, heading)[:axes, :axes]
        bag.reading, bag.odometry = np.round(bag.reading @ turn.T, 6), (x, y, 0.0)


FORMAT = Format(
    name="a ROS recording",
    read=read,
    options={
        *("id_prefix", "robot", "label_file", "landmark", "map_frame", "max_range"),
        *("untracked", "north_up", "emit", "scan_topic", "odom_topic", "mounting", "height_band"),
    },
    claims=_claims,
    timed=True,
)
