"""Labels by time: a table of intervals, laid over a feed's bags."""

import math
import os
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress

import msgspec
import numpy as np

from stream_gp._base.events import Bag, RefusedError
from stream_gp._io.files.headed import HeadedTable
from stream_gp._io.files.labels import Labels
from stream_gp._io.files.numbers import is_number, plain_name
from stream_gp._io.files.options import ReadOptions
from stream_gp._io.files.records import Item, Verbatim
from stream_gp._io.files.source import Source, quoted
from stream_gp._io.json.messages import decode
from stream_gp._io.json.times import seconds


class LabelFile:
    """Both ends of an interval are inside it. Where intervals overlap, the first row counts."""

    def __init__(self, path: str | os.PathLike[str], options: ReadOptions) -> None:
        with Source(path) as source:
            table = HeadedTable(source, "a label file", ("start", "end", "label"), ("robot",))
            rows = list(table)
        self._source, labels = source, Labels(source, options.labels)
        for line, row in rows:
            labels.note(line, row["label"])
        meanings = labels.meanings()
        rows = [(line, row) for line, row in rows if meanings[row["label"]] is not None]
        if not rows:
            raise source.error(None, "there is no interval with a label")
        cells = [(line, row[name]) for line, row in rows for name in ("start", "end")]
        number = table.numbers(rows, ("start", "end"), options.decimal)
        times = np.array([_seconds(source, number, line, cell) for line, cell in cells])
        self._starts, self._ends = times[::2], times[1::2]
        self._lines = [line for line, _ in rows]
        for index in np.flatnonzero(self._ends < self._starts)[:1]:
            raise source.error(self._lines[index], "the interval ends before it starts")
        self._labels = [meanings[row["label"]] for _, row in rows]
        self._robots = np.array([plain_name(row.get("robot", "")) for _, row in rows])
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


def _seconds(source: Source, number: Callable[[int, str], float], line: int, cell: str) -> float:
    if is_number(cell):
        return number(line, cell)
    if (time := seconds(cell)) is None:
        cause = "is neither seconds since 1970 nor an ISO 8601 time, such as 2024-03-01T14:05:00Z"
        raise source.error(line, f"{quoted(cell)} {cause}")
    return time
