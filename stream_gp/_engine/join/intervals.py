"""The interval labels that may yet cover a bag."""

import math
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterator, Mapping
from operator import attrgetter

from msgspec.structs import replace

from stream_gp._base.events import Interval, Label, Reason
from stream_gp._engine.checks import text_bytes
from stream_gp._engine.join.early import OnDropped
from stream_gp._engine.join.window import Window
from stream_gp._storage.schemas.pipeline import INTERVALS, Intervals, Span

MAX_INTERVALS = 10_000
REWIND = 10.0  # a robot's time that falls back by this many seconds has been reset

_LINGER = 600.0  # seconds that an interval outlives its end, for bags out of order
_UNHEARD = 1000  # bags for which one that has ended waits for a robot that is not heard
_LONGEST_WAIT = 1_000_000  # bags
_NAME = "intervals"
_SPAN_BYTES = 400  # of memory, beside the characters of its names
_START, _END = attrgetter("start"), attrgetter("end")


class HeldIntervals:
    """Each robot's spans are in order, and do not overlap: where two would, the first stands."""

    def __init__(self, window: Window, on_dropped: OnDropped) -> None:
        self.count = 0
        self.nbytes = 0
        self.by_robot: dict[str, list[Span]] = {}
        self._window, self._on_dropped = window, on_dropped
        self._changed = self._stored = False

    @property
    def unused(self) -> int:
        return sum(not span.used for spans in self.by_robot.values() for span in spans)

    def label_at(self, robot: str, time: float) -> Label | None:
        """The label for a bag that arrives."""
        spans = self.by_robot.get(robot, ())
        index = bisect_left(spans, time, key=_END)
        if index == len(spans) or time < (span := spans[index]).start:
            return None
        if not span.used:
            span.used = self._changed = True
        return span.label

    def overlapping(self, robot: str, start: float, end: float) -> list[Span]:
        return self.by_robot.get(robot, [])[self._where(robot, start, end)]

    def add(self, robot: str, new: Span) -> bool:
        """Hold the parts of a span that no other covers, and say whether there are any."""
        held, start, merged = self.overlapping(robot, new.start, new.end), new.start, []
        for span in held:
            if start < span.start:
                merged.append(replace(new, start=start, end=_before(span.start)))
            merged.append(span)
            start = _after(span.end)
        if start <= new.end:
            merged.append(replace(new, start=start))
        self._splice(robot, self._where(robot, new.start, new.end), merged)
        return len(merged) > len(held)

    def cut_out(self, robot: str, start: float, end: float) -> None:
        if held := self.overlapping(robot, start, end):
            rest = replace(held[0], end=_before(start)), replace(held[-1], start=_after(end))
            kept = [span for span in rest if span.start <= span.end]
            self._splice(robot, self._where(robot, start, end), kept)

    def has_label(self, label: Label) -> bool:
        return any(span.label == label for spans in self.by_robot.values() for span in spans)

    def rename(self, old: Label, new: Label) -> None:
        for robot, spans in self.by_robot.items():
            renamed = [replace(span, label=new) if span.label == old else span for span in spans]
            self._splice(robot, slice(None), renamed)

    # Giving up

    def forget(self, label: Label, now: float, detail: str) -> None:
        for robot in list(self.by_robot):
            for span in self._remove(robot, lambda span: span.label == label):
                self._give_up(robot, span, now, "unknown_landmark", detail)

    def rewind(self, robot: str, time: float, restarted: bool) -> None:
        """If a bag's time has fallen back, the spans that were used are not for the new bags."""
        reached = min(self._window.newest_times(robot))
        if time < reached - REWIND:
            for span in self._remove(robot, lambda s: s.used and (restarted or s.end < reached)):
                self._give_up(
                    robot, span, reached, "ambiguous_label", "its robot's clock was reset"
                )

    def sweep(self, now: float) -> None:
        """Drop the spans that no bag will come for. `now` is the time of the key's newest bag."""
        for robot in list(self.by_robot):
            reached = min(self._window.newest_times(robot))
            while robot in self.by_robot and (cause := self._is_over(robot, reached, now)):
                self._drop_first(robot, math.inf, "unmatched_label", cause)

    def _is_over(self, robot: str, reached: float, now: float) -> str | None:
        span = self.by_robot[robot][0]
        waited = self._window.next - (span.since or 0)
        if span.end < reached - _LINGER:
            return f"the robot {robot!r} had no bag without a label from its start to its end"
        if robot not in self._window.by_robot:
            patience = _UNHEARD // 20 if now > span.end + _LINGER else _UNHEARD
            if now > span.end and waited >= patience:
                return f"no recent bag is from a robot called {robot!r}"
        if waited >= _LONGEST_WAIT and not span.used:
            return f"it covers none of the next {_LONGEST_WAIT:,} bags"
        return None

    def keep_limit(self, now: float) -> None:
        """Those that the bags have passed go first."""
        if self.count > MAX_INTERVALS:
            for robot in list(self.by_robot):
                reached = min(self._window.newest_times(robot))
                while robot in self.by_robot and self.by_robot[robot][0].end < reached:
                    self._drop_first(robot, now, "unmatched_label", "it covers no bag")
        while self.count > MAX_INTERVALS:
            self.drop_one(now, "unmatched_label", f"over {MAX_INTERVALS:,} intervals are held")

    def drop_one(self, now: float, reason: Reason, detail: str) -> None:
        """Drop the earliest span of the robot that has the most."""
        robot = max(self.by_robot, key=lambda name: len(self.by_robot[name]))
        self._drop_first(robot, now, reason, detail)

    def _drop_first(self, robot: str, now: float, reason: Reason, detail: str) -> None:
        span = self.by_robot[robot][0]
        self._splice(robot, slice(1), [])
        self._give_up(robot, span, now, reason, detail)

    def _give_up(self, robot: str, span: Span, now: float, reason: Reason, detail: str) -> None:
        """A span that has been used, and has ended by either clock, is no loss."""
        if not span.used or span.end > max(now, *self._window.newest_times(robot)):
            self._on_dropped(Interval(robot, span.start, span.end, span.label), reason, detail)

    def _where(self, robot: str, start: float, end: float) -> slice:
        spans = self.by_robot.get(robot, ())
        return slice(bisect_left(spans, start, key=_END), bisect_right(spans, end, key=_START))

    def _remove(self, robot: str, condition: Callable[[Span], bool]) -> list[Span]:
        spans = self.by_robot[robot]
        if removed := [span for span in spans if condition(span)]:
            self._splice(robot, slice(None), [span for span in spans if not condition(span)])
        return removed

    def _splice(self, robot: str, where: slice, new: list[Span]) -> None:
        spans = self.by_robot.setdefault(robot, [])
        self.count += len(new) - len(spans[where])
        self.nbytes += _size(robot, new) - _size(robot, spans[where])
        spans[where], self._changed = new, True
        if not spans:
            del self.by_robot[robot]

    # Stored state

    @property
    def unsaved_bytes(self) -> int:
        return self.nbytes // 8 if self._changed else 0

    def changed_parts(self) -> Iterator[tuple[str, bytes | None]]:
        if self._changed and self.count:
            yield _NAME, INTERVALS.dump(Intervals(self.by_robot))
        elif self._changed and self._stored:
            yield _NAME, None
        self._changed, self._stored = False, bool(self.count)

    def restore(self, parts: Mapping[str, bytes]) -> None:
        if _NAME not in parts:
            return
        for robot, spans in INTERVALS.load(parts[_NAME]).by_robot.items():
            self._splice(robot, slice(0), spans)
        self._changed, self._stored = False, True
        for robot, spans in self.by_robot.items():
            reached = max(self._window.newest_times(robot))
            for span in spans:
                if span.since is None:  # stored in version 1
                    span.since, span.used = self._window.next, span.start <= reached
                    self._changed = True


def _before(time: float) -> float:
    return math.nextafter(time, -math.inf)


def _after(time: float) -> float:
    return math.nextafter(time, math.inf)


def _size(robot: str, spans: list[Span]) -> int:
    return sum(_SPAN_BYTES + text_bytes(robot) + text_bytes(str(span.label)) for span in spans)
