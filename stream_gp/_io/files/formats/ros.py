"""ROS recordings: a ROS 1 `.bag`, or a rosbag2 as a folder, a `.db3` or an `.mcap`."""

import math
from collections.abc import Iterator
from importlib.util import find_spec
from typing import TYPE_CHECKING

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
from stream_gp._io.ros.readings import in_robot_frame, points_in_robot_frame

if TYPE_CHECKING:
    from stream_gp._io.ros.recording.sweeps import Sweep

_MAGIC = {".bag": b"#ROSBAG", ".mcap": b"\x89MCAP", ".db3": b"SQLite format 3\0"}


def _claims(source: Source) -> bool:
    if source.path and source.is_folder:
        metadata = source.path / "metadata.yaml"
        return metadata.is_file() and b"rosbag2_bagfile_information" in metadata.read_bytes()
    return source.start.startswith(tuple(_MAGIC.values())) or (
        source.suffix in _MAGIC and source.is_binary
    )


def read(source: Source, options: ReadOptions, discs: Discs | None = None) -> Iterator[Bag]:
    """A bag for each scan, in the robot's frame. The pose on the map serves only to label it."""
    _check(source, options)
    from stream_gp._io.ros.recording.sweeps import read_sweeps

    discs = discs or Discs.parse(options.landmark)
    band = Band.parse(options.height_band) if options.height_band else None
    for number, sweep in enumerate(read_sweeps(source, options, on_map=bool(discs))):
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


def _check(source: Source, options: ReadOptions) -> None:
    if not find_spec("rosbags"):
        raise source.error(
            None, "a ROS recording needs the ros extra: pip install 'stream-gp[ros]'"
        )
    is_plain = source.path and source.can_reopen and source.path.suffix in _MAGIC
    if not (source.is_folder or is_plain):
        cause = "a ROS recording is read in place: unpack it to a file named .bag, .db3 or .mcap"
        raise source.error(None, cause)


def _reading(sweep: "Sweep", options: ReadOptions, band: Band | None) -> Reading:
    views = sweep.views
    if limit := options.max_range:
        views = [(_within(message, limit), mounting) for message, mounting in views]
    if options.emit == "signature":
        return _signature([message for message, _ in views])
    if options.emit == "scan" and len(views) == 1:
        return in_robot_frame(*views[0], band)
    parts = [points_in_robot_frame(message, mounting, band) for message, mounting in views]
    if len({part.shape[1] for part in parts}) > 1:
        raise ValueError("a 3-D cloud cannot be joined to a planar scan: give --height-band")
    return np.vstack(parts)


def _within(message: RosReading, limit: float) -> RosReading:
    if not isinstance(message, LaserScan):
        raise ValueError("--max-range applies to laser scans, and this is a cloud")
    below = float(np.nextafter(np.float32(limit), np.float32(0)))
    return replace(message, range_max=min(message.range_max or math.inf, below))


def _signature(messages: list[RosReading]) -> Signature:
    """A beam with no return counts as the longest that the scanner could measure."""
    values: list[float] = []
    for scan in messages:
        if not (isinstance(scan, LaserScan) and 0 < (scan.range_max or 0) < math.inf):
            raise ValueError("--emit signature needs laser scans, with a range_max or --max-range")
        values += np.nan_to_num(scan.returns(), nan=scan.range_max or 0).round(5).tolist()
    return Signature(values)


def _turn_north_up(source: Source, bag: Bag, sweep: "Sweep") -> None:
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
