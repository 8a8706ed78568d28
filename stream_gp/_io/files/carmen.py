"""The scans in a CARMEN text log. Field orders and defaults follow CARMEN's own logger."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from typing import Any

import numpy as np

from stream_gp._base import events
from stream_gp._base.events import Pose
from stream_gp._io.files.beams import METRES, signature, spread
from stream_gp._io.files.numbers import is_number
from stream_gp._io.files.source import Source, quoted
from stream_gp._io.files.wheels import Wheels
from stream_gp.encoders._mappings import end_points

MAX_RANGE = 30.0  # below the lengths that scanners write for "no return"

_POSED = ("FLASER", "ROBOTLASER1")
_OTHER_LASERS = ("RLASER", "ROBOTLASER2", "RAWLASER2", "RAWLASER3", "RAWLASER4", "LASER3", "LASER4")
_LOOK_AHEAD = 200  # lines within which a RAWLASER1 scan would be logged again with its pose
_SPANS = {180: 180, 181: 180, 360: 180, 361: 180, 400: 100, 401: 100}  # degrees, by beam count
_FIELD_OF_VIEW, _RESOLUTION = "laser_front_laser_fov", "laser_front_laser_resolution"


@dataclass
class Scan:
    ranges: list[float]
    start: float
    step: float
    max_range: float
    reach: float = math.inf  # the scanner's own limit, where the log states it
    pose: Pose | None = None  # as logged, so perhaps corrected by SLAM
    odometry_fields: Pose | None = None  # in a corrected log they may only repeat the pose
    wheels: Pose | None = None  # the raw odometry, if the log holds it
    time: float | None = None

    def reading(self, north_up: bool) -> dict[str, Any]:
        """The scan as `LaserScan` and the service take it."""
        reading = {name: getattr(self, name) for name in ("ranges", "start", "step", "max_range")}
        return reading | {"heading": self.pose[2]} if north_up and self.pose else reading

    def bag(self, id_: str, form: str, north_up: bool) -> events.Bag:
        """An untracked bag of `points`, a `scan` or a `signature`, placed by the logged pose."""
        if form == "signature":
            return events.Bag(id_, signature(self.ranges, self.max_range))
        reading = self.reading(north_up)
        if form == "scan":
            reading["ranges"] = np.array(self.ranges)
            return events.Bag(id_, events.Scan(**reading), odometry=self.pose)
        frame = (*self.pose[:2], 0.0) if north_up and self.pose else self.pose
        return events.Bag(id_, end_points(**reading), odometry=frame)


def read_scans(
    source: Source,
    max_range: float = MAX_RANGE,
    field_of_view: float | None = None,
    unit: str = "m",
) -> Iterator[Scan]:
    """The front laser's scans, in the file's order. `field_of_view` is in degrees."""
    if not 0 < max_range < math.inf:
        raise ValueError(f"the maximum range must be positive and finite, not {max_range}")
    log = _Log(source, max_range, field_of_view)
    last_kind, last_ranges = None, None
    for number, line in source:
        kind, *fields = line.split()
        try:
            scan = log.read(number, kind := kind.upper(), fields)
        except ValueError as error:
            raise source.error(number, f"in this {kind} line, {error}") from None
        if not scan or (kind != last_kind and scan.ranges == last_ranges):
            continue  # CARMEN's logger can write each scan in several forms
        last_kind, last_ranges = kind, scan.ranges
        scan.wheels = log.wheels.at_scan(scan.pose, scan.odometry_fields)
        if unit != "m":
            scan.ranges = [length * METRES[unit] for length in scan.ranges]
        yield scan
    if last_kind is None:
        raise source.error(None, "the log has no FLASER, ROBOTLASER1 or RAWLASER1 line")


class _Log:
    """Reads one line at a time, and keeps what earlier lines said."""

    def __init__(self, source: Source, max_range: float, field_of_view: float | None) -> None:
        self._source, self._max_range, self._field_of_view = source, max_range, field_of_view
        self._parameters: dict[str, float] = {}
        self._only_raw: bool | None = None
        self.wheels = Wheels()

    def read(self, number: int, kind: str, fields: list[str]) -> Scan | None:
        if kind in _POSED:
            self._only_raw = self._only_raw or False
            read = self._front_laser if kind == "FLASER" else self._robot_laser
            return read(number, fields)
        if kind == "RAWLASER1" and self._has_only_raw_scans():
            scan, rest = self._described(number, fields)
            scan.pose, scan.time = self.wheels.latest, _time(rest)
            return scan
        if kind == "ODOM" and len(fields) >= 3 and all(map(is_number, fields[:3])):
            self.wheels.report(_pose(fields))
        elif kind == "PARAM" and len(fields) > 1 and is_number(fields[1]):
            if (name := fields[0].casefold()) in (_FIELD_OF_VIEW, _RESOLUTION):
                self._parameters[name] = _finite(fields[1:2], name)[0]
        elif kind in _OTHER_LASERS:
            self._source.warn_once(
                number, f"passing over {kind} lines: only the front laser is read"
            )
        elif is_number(kind):
            self._source.warn(number, "passing over a line that has lost its beginning")
        return None

    def _has_only_raw_scans(self) -> bool:
        if self._only_raw is None:
            ahead = islice(self._source.peek(), _LOOK_AHEAD)
            self._only_raw = not any(line.split()[0].upper() in _POSED for _, line in ahead)
        return self._only_raw

    def _front_laser(self, number: int, fields: list[str]) -> Scan:
        ranges, rest = _counted(fields, "ranges")
        # The pose, then perhaps the odometry, then perhaps a time, a host and another time.
        if len(rest) not in (3, 6, 9):
            cause = f"{len(rest)} fields follow the {len(ranges)} ranges, where 9 are usual"
            raise ValueError(cause)
        start, step = spread(len(ranges), self._field_of_view or self._span(number, len(ranges)))
        scan = Scan(ranges, start, step, self._max_range, time=_time(rest[6:]))
        return _placed(scan, rest)

    def _span(self, number: int, beams: int) -> float:
        """The degrees that a FLASER scan spans, which the line itself does not say."""
        stated, resolution = self._parameters.get(_FIELD_OF_VIEW), self._parameters.get(_RESOLUTION)
        resolved = resolution and resolution * (beams - (beams % 10 != 0))
        if stated and 0 < stated <= 360:
            span = stated if stated > 7 else round(math.degrees(stated), 2)  # either unit is met
        elif resolved and 0 < resolved <= 360 and beams not in _SPANS:
            span = resolved
        else:
            span = _SPANS.get(beams, 180)
        # With fewer beams than a SICK has, a scan is most likely a thinned half circle.
        unknown = not (stated or resolved) and beams not in _SPANS and beams > 180
        if unknown or (resolution and resolved and abs(resolved - span) > 1.5 * resolution):
            remark = f"taking the {beams} beams to span {span:g} degrees"
            self._source.warn_once(number, f"{remark}; if they do not, give --field-of-view")
        return span

    def _robot_laser(self, number: int, fields: list[str]) -> Scan:
        scan, rest = self._described(number, fields)
        if not 3 <= len(rest) <= 20:  # the poses come first; versions differ in what follows them
            raise ValueError(f"{len(rest)} fields follow the ranges, where 14 are usual")
        scan.time = _time(rest[6:])
        return _placed(scan, rest)

    def _described(self, number: int, fields: list[str]) -> tuple[Scan, list[str]]:
        """A scan that follows its scanner's description, and the fields that are left."""
        ranges, rest = _counted(fields[7:], "ranges")
        _, rest = _counted(rest, "remissions")
        start, _, step, reach = _finite(fields[1:5], "the scanner's description")
        if self._field_of_view:
            start, step = spread(len(ranges), self._field_of_view)
        elif abs(step) * (len(ranges) - 1) > 1.1 * math.tau:
            cause = "the beams span more than a full turn"
            raise ValueError(f"{cause}; if the angles are degrees, give --field-of-view")
        reach = reach if reach > 0 else math.inf
        return Scan(ranges, start, step, min(self._max_range, reach), reach), rest


def _placed(scan: Scan, fields: list[str]) -> Scan:
    scan.pose = _pose(fields)
    if len(fields) >= 6 and all(map(is_number, fields[3:6])):
        scan.odometry_fields = _pose(fields[3:])
    return scan


def _pose(fields: list[str]) -> Pose:
    x, y, heading = _finite(fields[:3], "the pose")
    return x, y, heading


def _time(fields: list[str]) -> float | None:
    """A line ends with the time of its reading, a host's name, and the time of logging."""
    stamped = len(fields) >= 3 and is_number(fields[-3]) and not is_number(fields[-2])
    return _finite(fields[-3:-2], "the time")[0] if stamped else None


def _counted(fields: list[str], what: str) -> tuple[list[float], list[str]]:
    """Split off a count, and that many numbers."""
    if not fields or not fields[0].isdecimal():
        found = quoted(fields[0]) if fields else "missing"
        raise ValueError(f"the number of {what} is {found}, not a whole number")
    count = int(fields[0])
    if count >= len(fields):
        raise ValueError(f"{count} {what} are announced but fewer follow: is it cut short?")
    return _numbers(fields[1 : count + 1]), fields[count + 1 :]


def _finite(fields: list[str], what: str) -> list[float]:
    numbers = _numbers(fields)
    if not all(map(math.isfinite, numbers)):
        raise ValueError(f"{what} is not finite")
    return numbers


def _numbers(fields: list[str]) -> list[float]:
    numbers = []
    for field in fields:
        try:
            numbers.append(float(field.replace(",", ".")))  # a logger's locale may show
        except ValueError:
            raise ValueError(f"{quoted(field)} is not a number") from None
    return numbers
