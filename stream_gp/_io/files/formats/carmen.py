"""Laser logs in CARMEN's text format."""

import math
import os
import re
from bisect import bisect
from collections.abc import Iterator
from typing import Any

from river.datasets import base

from stream_gp._base import events
from stream_gp._io.files.beams import LongBeams
from stream_gp._io.files.carmen import MAX_RANGE, Scan, read_scans
from stream_gp._io.files.discs import Discs, Places
from stream_gp._io.files.formats import Format
from stream_gp._io.files.options import ReadOptions
from stream_gp._io.files.source import Source
from stream_gp.encoders import LaserScan

_SAME_TIME = 0.5  # seconds between one scan's time in two logs, which may have been rounded


class LaserLog(base.Dataset):
    """The scans of a CARMEN laser log, as bags of points.

    The front laser's scans are read in the file's order. The file may be compressed.

    Parameters
    ----------
    path
        The log, or `"-"` for standard input.
    landmarks
        Maps a name to `(x, y, radius)`. A scan is labelled with the nearest landmark that its
        logged pose is within, or else `False`. Without landmarks every label is `None`.
    north_up
        Turn the points by the logged heading, as a compass would allow.
    max_range
        A beam at least this long had no return, and gives no point.
    raw
        Give each scan's ranges, as `encoders.LaserScan` takes them, in place of its points.
    field_of_view
        The degrees that a scan spans, where the log does not say or is wrong.
    robot
        Give each scan as `SiteClassifier` takes it: a dict with this `robot`, the `scan`, and
        the wheels' `odometry` if the log holds it. The logged pose is never part of it.

    Examples
    --------
    >>> import pathlib, tempfile
    >>> from stream_gp import datasets
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     path = pathlib.Path(folder, "robot.log")
    ...     _ = path.write_text("FLASER 3 1.0 2.0 81.9 5.0 5.0 0.0")
    ...     list(datasets.LaserLog(path, landmarks={"dock": (5, 4, 2)}))
    [({'x0': [0.0, 2.0], 'x1': [-1.0, 0.0]}, 'dock')]

    """

    def __init__(
        self,
        path: str | os.PathLike[str],
        *,
        landmarks: Places | None = None,
        north_up: bool = False,
        max_range: float = MAX_RANGE,
        raw: bool = False,
        field_of_view: float | None = None,
        robot: str | None = None,
    ) -> None:
        super().__init__(task=base.MULTI_CLF, n_features=2)
        self.path = path
        self.landmarks = landmarks
        self.north_up = north_up
        self.max_range = max_range
        self.raw = raw
        self.field_of_view = field_of_view
        self.robot = robot
        if north_up and robot is not None:
            raise ValueError("a robot's scans are tracked without a heading: leave out north_up")

    def __iter__(self) -> Iterator[tuple[dict[str, Any], str | bool | None]]:
        encoder, discs = LaserScan(), Discs(self.landmarks)
        with Source(self.path) as source:
            long_beams = LongBeams(source, self.max_range)
            for scan in read_scans(source, self.max_range, self.field_of_view):
                long_beams.count(scan.ranges, scan.reach)
                x = scan.reading(self.north_up)
                if self.robot is not None:
                    x = {"robot": self.robot, "scan": x, "odometry": scan.wheels}
                elif not self.raw:
                    x = encoder.transform_one(x)
                yield x, _label(source, scan, discs, self.north_up)
            long_beams.note()


def _read(source: Source, options: ReadOptions) -> Iterator[events.Bag]:
    """A tracked scan gets the wheels' odometry. Its logged pose serves only to label it."""
    tracked = options.tracked
    if not tracked and (options.robot or options.odometry_log):
        raise ValueError("--robot and --odometry-log are for tracked scans, and these are not")
    max_range = MAX_RANGE if options.max_range is None else options.max_range
    discs, long_beams = Discs.parse(options.landmark), LongBeams(source, max_range)
    scans = read_scans(source, max_range, options.field_of_view, options.range_unit)
    if options.odometry_log:
        scans = _with_wheels_of(options.odometry_log, scans, source)
    has_wheels = count = 0
    for count, scan in enumerate(scans, 1):
        long_beams.count(scan.ranges, scan.reach)
        has_wheels += scan.wheels is not None
        bag = scan.bag(f"scan-{count - 1}", options.emit, options.north_up)
        bag.label = _label(source, scan, discs, options.north_up)
        if tracked:
            bag.robot, bag.time, bag.odometry = source.robot, scan.time, scan.wheels
        if options.label_file:
            bag.time = scan.time
        yield bag
    long_beams.note()
    discs.note_unvisited(source)
    if tracked and count > 1 and 2 * has_wheels < count:
        remark = "the log holds no wheel odometry apart from its poses, which may be corrected"
        source.warn(None, f"{remark}, so the scans get none; --odometry-log names a log that does")


def _label(source: Source, scan: Scan, discs: Discs, north_up: bool) -> str | bool | None:
    if scan.pose:
        return discs.label(*scan.pose[:2])
    if discs or north_up:
        raise source.error(None, "a RAWLASER1 scan has no pose: no ODOM line comes before it")
    return None


def _with_wheels_of(
    path: str | os.PathLike[str], scans: Iterator[Scan], source: Source
) -> Iterator[Scan]:
    """Give each scan the odometry of the scan with its time in a log that is known to be raw."""
    with Source(path) as raw:
        raw.quiet = True
        poses = {
            scan.time: scan.odometry_fields or scan.pose
            for scan in read_scans(raw)
            if scan.time is not None
        }
    if not poses:
        raise raw.error(None, "its scans have no times, by which to match them")
    times = sorted(poses)
    for scan in scans:
        time = math.nan if scan.time is None else scan.time
        after = bisect(times, time)
        nearest = min(times[max(after - 1, 0) : after + 1], key=lambda other: abs(other - time))
        if not abs(nearest - time) <= _SAME_TIME:
            cause = f"{raw.name} has no scan at the time {scan.time}: is it of the same drive?"
            raise source.error(None, cause)
        scan.wheels = poses[nearest]
        yield scan


FORMAT = Format(
    name="a laser log",
    read=_read,
    options={
        *("id_prefix", "robot", "label_file", "landmark", "max_range", "range_unit"),
        *("field_of_view", "odometry_log", "untracked", "north_up", "emit"),
    },
    sign=re.compile(
        r"(?i:[FR]LASER|ROBOTLASER\d)\s|(PARAM \w+|ODOM|NEFF|SYNC|TRUEPOS|RAWLASER\d|VERTEX2) +\S"
    ),
    timed=True,
)
