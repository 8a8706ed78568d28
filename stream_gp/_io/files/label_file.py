"""Labels by time: a table of intervals, laid over a feed's bags."""

import math
import os
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import islice

import msgspec
import numpy as np

from stream_gp._base.events import Bag, RefusedError
from stream_gp._io.files.dialect import DELIMITERS, split_line, split_rows
from stream_gp._io.files.labels import Labels
from stream_gp._io.files.numbers import Numbers, is_number
from stream_gp._io.files.options import ReadOptions
from stream_gp._io.files.records import Item, Verbatim
from stream_gp._io.files.source import Source, quoted, readable
from stream_gp._io.json.messages import decode
from stream_gp._io.json.times import seconds

_NEEDED = ("start", "end", "label")
_HEAD = 100  # lines in which the header is sought

_Row = tuple[int, dict[str, str]]  # a line's number, and its cells by heading


class LabelFile:
    """Both ends of an interval are inside it. Where intervals overlap, the first row counts."""

    def __init__(self, path: str | os.PathLike[str], options: ReadOptions) -> None:
        with Source(path) as source:
            delimiter, rows = _table(source)
        self._source, labels = source, Labels(source, options.labels)
        for line, row in rows:
            labels.note(line, row["label"])
        meanings = labels.meanings()
        rows = [(line, row) for line, row in rows if meanings[row["label"]] is not None]
        if not rows:
            raise source.error(None, "there is no interval with a label")
        cells = [(line, row[name]) for line, row in rows for name in ("start", "end")]
        if options.decimal:
            numbers = Numbers("." if options.decimal == "point" else ",", certain=True)
        else:
            numbers = Numbers.guess(source, cells, delimiter)
        times = np.array([_seconds(source, numbers, line, cell) for line, cell in cells])
        self._starts, self._ends = times[::2], times[1::2]
        self._lines = [line for line, _ in rows]
        for index in np.flatnonzero(self._ends < self._starts)[:1]:
            raise source.error(self._lines[index], "the interval ends before it starts")
        self._labels = [meanings[row["label"]] for _, row in rows]
        self._robots = np.array([row.get("robot", "") for _, row in rows])
        self._used = np.zeros(len(rows), bool)
        self._seen: dict[str, np.ndarray] = {}  # for each robot of the feed, the rows that apply
        self._first, self._last = math.inf, -math.inf

    def apply(self, items: Iterable[Item], robot: str) -> Iterator[Item]:
        """The items, with their bags labelled. `robot` stands in where a bag names none."""
        for item in items:
            if isinstance(item, Bag):
                self.label(item, robot)
            elif isinstance(item, Verbatim):
                with suppress(RefusedError):  # the pipeline will say why
                    if isinstance(bag := decode(item.value), Bag) and self.label(bag, robot):
                        item.fields["label"] = msgspec.Raw(msgspec.json.encode(bag.label))
                        item.value = msgspec.json.encode(item.fields)
            yield item

    def label(self, bag: Bag, robot: str = "") -> bool:
        """Give the bag the label of its interval, and say whether it is in one."""
        if (time := bag.time) is None:
            return False
        robot = robot if bag.robot is None else str(bag.robot)
        if robot not in self._seen:
            self._seen[robot] = np.isin(self._robots, [robot, ""])
        self._first, self._last = min(self._first, time), max(self._last, time)
        rows = np.flatnonzero(self._seen[robot] & (self._starts <= time) & (time <= self._ends))
        if not len(rows):
            return False
        self._used[rows], bag.label = True, self._labels[rows[0]]
        for row in rows[1:]:
            if self._labels[row] != bag.label and self._starts[row] < time < self._ends[row]:
                remark = f"line {self._lines[row]} overlaps line {self._lines[rows[0]]}"
                self._source.warn_once(None, f"{remark}, whose label counts where it does")
        return True

    def note_unused(self) -> None:
        """Another clock, time zone or robot's name would leave the bags unlabelled in silence."""
        if self._used.all():
            return
        unused = np.flatnonzero(~self._used)
        row, robot = unused[0], str(self._robots[unused[0]])
        if not self._seen:
            cause = "the bags have no times"
        elif robot and robot not in self._seen:
            cause = f"the robots are {', '.join(map(quoted, self._seen))}, not {quoted(robot)}"
        else:
            cause = (
                f"it starts at {self._starts[row]:.3f}, and the bags are stamped "
                f"{self._first:.3f} to {self._last:.3f}"
            )
        others = f", nor in {len(unused) - 1} more" if len(unused) > 1 else ""
        self._source.warn(self._lines[row], f"no bag falls in this interval{others}: {cause}")


def _table(source: Source) -> tuple[str, list[_Row]]:
    """The delimiter is the one that sets the needed headings apart."""
    for top, line in islice(source.peek(), _HEAD):
        for delimiter in DELIMITERS:
            titles = split_line(readable(line).lstrip("# "), delimiter)
            if set(_NEEDED) <= {title.casefold() for title in titles}:
                return delimiter, list(_rows(source, top, titles, delimiter))
    raise source.error(None, "a label file needs a header with the columns start, end and label")


def _rows(source: Source, top: int, titles: list[str], delimiter: str) -> Iterator[_Row]:
    header, columns = [title.casefold() for title in titles], (*_NEEDED, "robot")
    for name in columns:
        if header.count(name) > 1:
            raise source.error(top, f"there are two columns named {name}")
    if "robot" not in header and (near := [name for name in header if "robot" in name]):
        remark = f"the column {quoted(near[0])} is not headed robot, so each row is for every robot"
        source.warn(top, remark)
    width = max(place for place, name in enumerate(header, 1) if name in columns)
    for number, cells in split_rows(source, delimiter, (top, titles), top + 1, []):
        if len(cells) < width or any(cells[len(header) :]):
            cause = f"the header has {len(header)} cells, and this row has {len(cells)}"
            raise source.error(number, cause)
        yield number, dict(zip(header, cells, strict=False))


def _seconds(source: Source, numbers: Numbers, line: int, cell: str) -> float:
    if is_number(cell):
        try:
            return numbers.read(cell)
        except ValueError as error:
            raise source.error(line, str(error)) from None
    if (time := seconds(cell)) is None:
        cause = "is neither seconds since 1970 nor an ISO 8601 time, such as 2024-03-01T14:05:00Z"
        raise source.error(line, f"{quoted(cell)} {cause}")
    return time
