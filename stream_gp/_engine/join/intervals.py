"""The interval labels that may yet cover a bag."""

import math
from bisect import bisect_left
from collections.abc import Iterator, Mapping
from operator import attrgetter
from typing import NamedTuple

from stream_gp._base.events import Label
from stream_gp._engine.checks import text_bytes
from stream_gp._storage.schemas.pipeline import INTERVALS, Intervals

_NAME = "intervals"
_SPAN_BYTES = 400  # of memory, beside the characters of its names
_END = attrgetter("end")


class Span(NamedTuple):
    start: float
    end: float
    label: Label


class HeldIntervals:
    """Each robot's spans are in order, and do not overlap: where two would, the first stands."""

    def __init__(self) -> None:
        self.count = 0
        self.nbytes = 0
        self.by_robot: dict[str, list[Span]] = {}
        self._changed = self._stored = False

    def label_at(self, robot: str, time: float) -> Label | None:
        spans = self.by_robot.get(robot, ())
        index = bisect_left(spans, time, key=_END)
        return spans[index].label if index < len(spans) and spans[index].start <= time else None

    def add(self, robot: str, new: Span) -> None:
        """Hold the parts of a span that no other covers."""
        spans = self.by_robot.get(robot, [])
        first = last = bisect_left(spans, new.start, key=_END)
        start, merged = new.start, []
        while last < len(spans) and spans[last].start <= new.end:
            held = spans[last]
            if start < held.start:
                merged.append(Span(start, math.nextafter(held.start, -math.inf), new.label))
            merged.append(held)
            start, last = math.nextafter(held.end, math.inf), last + 1
        if start <= new.end:
            merged.append(Span(start, new.end, new.label))
        self._replace(robot, slice(first, last), merged)

    def drop_before(self, robot: str, time: float) -> None:
        if count := bisect_left(self.by_robot.get(robot, ()), time, key=_END):
            self._replace(robot, slice(count), [])

    def drop_one(self) -> None:
        """Drop the earliest span of the robot that has the most."""
        robot = max(self.by_robot, key=lambda name: len(self.by_robot[name]))
        self._replace(robot, slice(1), [])

    def has_label(self, label: Label) -> bool:
        return any(span.label == label for spans in self.by_robot.values() for span in spans)

    def rename(self, old: Label, new: Label) -> None:
        for robot, spans in self.by_robot.items():
            renamed = [span._replace(label=new) if span.label == old else span for span in spans]
            self._replace(robot, slice(None), renamed)

    def _replace(self, robot: str, where: slice, new: list[Span]) -> None:
        spans = self.by_robot.setdefault(robot, [])
        self.count += len(new) - len(spans[where])
        self.nbytes += _size(robot, new) - _size(robot, spans[where])
        spans[where], self._changed = new, True
        if not spans:
            del self.by_robot[robot]

    @property
    def unsaved_bytes(self) -> int:
        return self.nbytes // 8 if self._changed else 0

    def changed_parts(self) -> Iterator[tuple[str, bytes | None]]:
        if self._changed and self.count:
            yield _NAME, INTERVALS.dump(Intervals({r: [*s] for r, s in self.by_robot.items()}))
        elif self._changed and self._stored:
            yield _NAME, None
        self._changed, self._stored = False, bool(self.count)

    def restore(self, parts: Mapping[str, bytes]) -> None:
        if _NAME in parts:
            for robot, spans in INTERVALS.load(parts[_NAME]).by_robot.items():
                self._replace(robot, slice(0), [Span(*span) for span in spans])
            self._changed, self._stored = False, True


def _size(robot: str, spans: list[Span]) -> int:
    return sum(_SPAN_BYTES + text_bytes(robot) + text_bytes(str(span.label)) for span in spans)
