"""Where the robots were before the window begins, thinned, so that a late interval can teach."""

import math
import struct
from bisect import bisect_left
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field

import numpy as np

from stream_gp._engine.checks import text_bytes
from stream_gp._engine.join.paging import numbered
from stream_gp._engine.join.window import FIX, Entry
from stream_gp._storage.schemas import expect
from stream_gp._storage.schemas.pipeline import TRAIL_PAGE, TrailPage

STOPS = 100_000  # for each robot: over a day, at one a second

_STEP = 1.0  # seconds between the stops of a robot that moves
_STILL = 0.2  # metres within which it stands, and its stop grows longer
_LONGEST_STOP = 60.0  # seconds
_PAGE = 2048  # stops
_PREFIX = "trail-"
_NAME_BYTES = 200  # of memory for each robot of a page, beside its characters

_ROW = struct.Struct("<qHdd?24s")
_COLUMNS = np.dtype(
    {
        "names": ["number", "robot", "start", "end", "labelled", "fix"],
        "formats": ["<i8", "<u2", "<f8", "<f8", "?", "V24"],
    }
)


@dataclass
class _Page:
    robots: dict[str, int] = field(default_factory=dict)
    rows: bytearray = field(default_factory=bytearray)

    @property
    def stops(self) -> np.ndarray:
        """A view, which must be gone before a row is added."""
        return np.frombuffer(self.rows, _COLUMNS)

    @property
    def first(self) -> int:
        return int.from_bytes(self.rows[:8], "little")

    @property
    def nbytes(self) -> int:
        return len(self.rows) + sum(_NAME_BYTES + text_bytes(name) for name in self.robots)


class Trail:
    """A stop is one bag's fix, with the span of time for which the robot stayed there."""

    def __init__(self) -> None:
        self.nbytes = 0
        self.robots = 0  # the most that the window has had at once
        self._pages: list[_Page] = []
        self._dropped = 0  # pages
        self._last: dict[str, int] = {}  # where each robot's newest row begins in the last page
        self._stored, self._changed = range(0), set[int]()

    @property
    def oldest(self) -> int | None:
        """The number of the first bag that it holds."""
        return self._pages[0].first if self._pages else None

    @property
    def is_full(self) -> bool:
        return (len(self._pages) - 2) * _PAGE >= STOPS * max(self.robots, 1)

    def add(self, entry: Entry) -> None:
        """Take a tracked bag that leaves the window."""
        robot, time, fix, labelled = entry.robot, entry.time, entry.packed_fix, not entry.waiting
        if robot is None or time is None or fix is None:
            return
        if robot in self._last:
            rows, at = self._pages[-1].rows, self._last[robot]
            number, index, start, end, was_labelled, stop = _ROW.unpack_from(rows, at)
            if labelled == was_labelled and start <= time <= start + _LONGEST_STOP:
                if _is_near(fix, stop):
                    _ROW.pack_into(rows, at, number, index, start, max(end, time), labelled, stop)
                    self._changed.add(self._dropped + len(self._pages) - 1)
                    return
                if time < start + _STEP:
                    return
        if not self._pages or len(self._pages[-1].rows) == _PAGE * _ROW.size:
            self._pages.append(_Page())
            self._last = {}
        page = self._pages[-1]
        self.nbytes += _ROW.size + (0 if robot in page.robots else _NAME_BYTES + text_bytes(robot))
        index, self._last[robot] = page.robots.setdefault(robot, len(page.robots)), len(page.rows)
        page.rows += _ROW.pack(entry.number, index, time, time, labelled, fix)
        self._changed.add(self._dropped + len(self._pages) - 1)

    def has_robot(self, robot: str) -> bool:
        return any(robot in page.robots for page in self._pages)

    def covered(self, robot: str, start: float, end: float) -> Iterator[Entry]:
        """The stops that overlap a span of time, as bags with no id."""
        for page in self._pages:
            if robot in page.robots:
                stops = page.stops
                inside = (stops["start"] <= end) & (stops["end"] >= start)
                found = stops[inside & (stops["robot"] == page.robots[robot])].tolist()
                for number, _, time, _, labelled, fix in found:
                    yield Entry(number, "", robot, time, packed_fix=fix, waiting=not labelled)

    def settle(self, number: int) -> None:
        index = bisect_left(self._pages, number + 1, key=lambda page: page.first) - 1
        stops = self._pages[index].stops
        stops["labelled"][np.searchsorted(stops["number"], number)] = True
        self._changed.add(self._dropped + index)

    def drop_page(self) -> None:
        self.nbytes -= self._pages.pop(0).nbytes
        self._changed.discard(self._dropped)
        self._dropped += 1
        if not self._pages:
            self._last = {}

    @property
    def unsaved_bytes(self) -> int:
        return sum(len(self._pages[number - self._dropped].rows) for number in self._changed)

    def state(self) -> tuple[int, int, int]:
        return self._dropped, len(self._pages), self.robots

    def changed_parts(self) -> Iterator[tuple[str, bytes | None]]:
        live = range(self._dropped, self._dropped + len(self._pages))
        yield from ((f"{_PREFIX}{number}", None) for number in self._stored if number not in live)
        for number in sorted(self._changed):
            page = self._pages[number - self._dropped]
            yield f"{_PREFIX}{number}", TRAIL_PAGE.dump(TrailPage([*page.robots], bytes(page.rows)))
        self._stored, self._changed = live, set()

    def restore(self, state: tuple[int, int, int], parts: Mapping[str, bytes]) -> None:
        self._dropped, count, self.robots = state
        for _, data in numbered(parts, _PREFIX):
            stored = TRAIL_PAGE.load(data)
            page = _Page({name: n for n, name in enumerate(stored.robots)}, bytearray(stored.rows))
            indices = page.stops["robot"].tolist()
            self._last = {stored.robots[n]: row * _ROW.size for row, n in enumerate(indices)}
            self._pages.append(page)
            self.nbytes += page.nbytes
        expect(len(self._pages) == count, "its trail")
        self._stored = range(self._dropped, self._dropped + count)


def _is_near(fix: bytes, other: bytes) -> bool:
    (submap, x, y), (other_submap, other_x, other_y) = FIX.unpack(fix), FIX.unpack(other)
    return bool(submap == other_submap and math.hypot(x - other_x, y - other_y) <= _STILL)
