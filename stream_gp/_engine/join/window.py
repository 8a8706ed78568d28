"""A key's recent bags: their ids, and what the labels of those that wait will need."""

import math
import struct
import sys
from collections import deque
from collections.abc import Iterator, Mapping
from itertools import islice

import msgspec

from stream_gp._bags.learner import Verdict
from stream_gp._base.events import Label, Points
from stream_gp._engine.checks import text_bytes
from stream_gp._engine.join.paging import numbered, pages_of
from stream_gp._site.types import Fix, Sighting
from stream_gp._storage.schemas import expect
from stream_gp._storage.schemas.pipeline import WINDOW_PAGE, Waiting, WindowPage

_PAGE = 256  # bags
_NEWEST = 3  # bags that show how far a robot's time has come
_ENTRY_BYTES = 380  # of memory for an entry with its fix, beside the characters of its id
_ROBOT_BYTES = 800  # for each robot that has an entry, beside the characters of its name
_STORED_BYTES = 64  # about what an entry takes in a page
_FIX = struct.Struct("<qdd")


class Entry(msgspec.Struct, gc=False):
    """A bag that has been predicted."""

    number: int
    id: str
    robot: str | None
    time: float | None
    prediction: Label = False
    last_label: Label = False  # what repeating the last label would have predicted
    packed_fix: bytes | None = None
    verdict: Verdict | Sighting | None = None  # kept only for `Context.on_scored`
    waiting: bool = False
    namesake: "Entry | None" = None  # the next older bag with this id

    @property
    def fix(self) -> Fix:
        """Where a tracked bag was taken."""
        assert self.packed_fix
        return Fix(*_FIX.unpack(self.packed_fix))

    def set_fix(self, fix: Fix) -> None:
        self.packed_fix = _FIX.pack(*fix)


class Window:
    """Bags are numbered as they come, and leave oldest first."""

    def __init__(self) -> None:
        self.oldest = self.next = 0
        self.waiting = 0
        self.nbytes = 0
        self.by_robot: dict[str, deque[Entry]] = {}
        self.entries: deque[Entry] = deque()
        self.by_id: dict[str, Entry] = {}  # the newest bag that has each
        self._stored = range(0)  # pages
        self._changed: set[int] = set()  # of those
        self._saved_next = 0

    def find(self, bag_id: str, robot: str | None) -> Entry | None:
        entry = self.by_id.get(bag_id)
        while entry is not None and entry.robot != robot:
            entry = entry.namesake
        return entry

    def with_id(self, bag_id: str) -> list[Entry]:
        """Each robot's newest bag that has this id."""
        entries, entry = dict[str | None, Entry](), self.by_id.get(bag_id)
        while entry is not None:
            entries.setdefault(entry.robot, entry)
            entry = entry.namesake
        return list(entries.values())

    def newest_times(self, robot: str) -> list[float]:
        """Of a robot's last few bags, as one alone may be stamped wrongly. [-inf] if none."""
        newest = islice(reversed(self.by_robot.get(robot, ())), _NEWEST)
        return [entry.time for entry in newest if entry.time is not None] or [-math.inf]

    def add(self, entry: Entry) -> None:
        entry.namesake = self.by_id.get(entry.id)
        self.by_id[entry.id] = entry
        self.entries.append(entry)
        if entry.robot is not None:
            if entry.robot not in self.by_robot:
                self.by_robot[entry.robot] = deque()
                self.nbytes += _ROBOT_BYTES + text_bytes(entry.robot)
            self.by_robot[entry.robot].append(entry)
        self.next += 1
        self.waiting += entry.waiting
        self.nbytes += _ENTRY_BYTES + text_bytes(entry.id)

    def settle(self, entry: Entry) -> None:
        """A waiting bag has had its label. Its id stays taken."""
        entry.waiting = False
        self.waiting -= 1
        if entry.number < self._saved_next:
            self._changed.add(entry.number // _PAGE)

    def pop_oldest(self) -> Entry:
        entry = self.entries.popleft()
        newer = self.by_id[entry.id]
        if newer is entry:
            del self.by_id[entry.id]
        else:
            while newer.namesake is not entry and newer.namesake is not None:
                newer = newer.namesake
            newer.namesake = None
        if entry.robot is not None:
            self.by_robot[entry.robot].popleft()
            if not self.by_robot[entry.robot]:
                del self.by_robot[entry.robot]
                self.nbytes -= _ROBOT_BYTES + text_bytes(entry.robot)
        self.oldest += 1
        self.waiting -= entry.waiting
        self.nbytes -= _ENTRY_BYTES + text_bytes(entry.id)
        return entry

    def waiting_entries(self) -> Iterator[Entry]:
        return (entry for entry in self.entries if entry.waiting)

    def rename(self, old: Label, new: Label) -> None:
        for entry in self.waiting_entries():
            entry.verdict = entry.verdict and _renamed(entry.verdict, old, new)
            if old in (entry.prediction, entry.last_label):
                entry.prediction = new if entry.prediction == old else entry.prediction
                entry.last_label = new if entry.last_label == old else entry.last_label
                self._changed.add(entry.number // _PAGE)

    @property
    def unsaved_bytes(self) -> int:
        grown = self.next - max(self._saved_next // _PAGE * _PAGE, self.oldest)
        return (grown + len(self._changed) * _PAGE) * _STORED_BYTES

    def changed_parts(self) -> Iterator[tuple[str, bytes | None]]:
        live = pages_of(self.oldest, self.next, _PAGE)
        grown = pages_of(self._saved_next, self.next, _PAGE)
        yield from ((str(number), None) for number in self._stored if number not in live)
        for number in live:
            if number in grown or number in self._changed:
                yield str(number), WINDOW_PAGE.dump(self._page(number))
        self._stored, self._saved_next, self._changed = live, self.next, set()

    def _page(self, number: int) -> WindowPage:
        first = max(number * _PAGE, self.oldest)
        stop = (number + 1) * _PAGE
        entries = list(islice(self.entries, first - self.oldest, stop - self.oldest))
        return WindowPage(
            first,
            [entry.id for entry in entries],
            [entry.robot for entry in entries],
            [entry.time for entry in entries],
            [
                Waiting(e.prediction, e.last_label, e.packed_fix) if e.waiting else None
                for e in entries
            ],
        )

    def restore(self, oldest: int, stop: int, parts: Mapping[str, bytes]) -> dict[int, Points]:
        """Fill an empty window. Returns the points that pages of version 1 held, by bag."""
        self.oldest = self.next = oldest
        points: dict[int, Points] = {}
        for page_number, data in numbered(parts, ""):
            page = WINDOW_PAGE.load(data)
            if page.points:
                points.update(page.points)
                self._changed.add(page_number)
            rows = zip(page.ids, page.robots, page.times, page.waiting, strict=True)
            for number, (bag_id, robot, time, waiting) in enumerate(rows, page.first):
                if number == self.next:
                    self.add(_entry(number, bag_id, robot and sys.intern(robot), time, waiting))
        expect(self.next == stop, "its recent bags")
        self._stored, self._saved_next = pages_of(oldest, stop, _PAGE), stop
        return points


def _renamed(verdict: Verdict | Sighting, old: Label, new: Label) -> Verdict | Sighting:
    if verdict.runner_up and verdict.runner_up[0] == old:
        verdict = verdict._replace(runner_up=(new, verdict.runner_up[1]))
    return verdict._replace(label=new) if verdict.label == old else verdict


def _entry(
    number: int, bag_id: str, robot: str | None, time: float | None, waiting: Waiting | None
) -> Entry:
    if waiting is None:
        return Entry(number, bag_id, robot, time)
    labels = (waiting.prediction, waiting.last_label)
    said, last = (sys.intern(label) if isinstance(label, str) else label for label in labels)
    return Entry(number, bag_id, robot, time, said, last, waiting.fix, waiting=True)
