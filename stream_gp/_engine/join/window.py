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
from stream_gp._storage.schemas.pipeline import WINDOW_PAGE, Labelled, Waiting, WindowPage

_PAGE = 256  # bags
_NEWEST = 3  # bags that show how far a robot's time has come
_NAMESAKES = 16  # older bags of one id that are looked at
_ENTRY_BYTES = 430  # of memory for an entry with its fix, beside the characters of its id
_ROBOT_BYTES = 1100  # for each robot that has an entry, beside the characters of its name
_STORED_BYTES = 72  # about what an entry takes in a page
FIX = struct.Struct("<qdd")


class Entry(msgspec.Struct, gc=False):
    """A bag that has been predicted."""

    number: int
    id: str
    robot: str | None
    time: float | None
    digest: int | None = None  # of its content
    prediction: Label = False
    last_label: Label = False  # what repeating the last label would have predicted
    packed_fix: bytes | None = None
    verdict: Verdict | Sighting | None = None  # kept only for `Context.on_scored`
    waiting: bool = False
    label: Label | None = None
    namesake: "Entry | None" = None  # the robot's next older bag with this id
    reused_by: int = 0  # the number of its next newer one

    def namesakes(self) -> Iterator["Entry"]:
        """This bag, and then the robot's older ones with its id."""
        entry, left = self, _NAMESAKES
        yield entry
        while entry.namesake is not None and left:
            entry, left = entry.namesake, left - 1
            yield entry

    @property
    def fix(self) -> Fix:
        """Where a tracked bag was taken."""
        assert self.packed_fix
        return Fix(*FIX.unpack(self.packed_fix))

    def set_fix(self, fix: Fix) -> None:
        self.packed_fix = FIX.pack(*fix)


class Window:
    """Bags are numbered as they come, and leave oldest first."""

    def __init__(self) -> None:
        self.oldest = self.next = 0
        self.waiting = 0
        self.nbytes = 0
        self.by_robot: dict[str, deque[Entry]] = {}
        self.entries: deque[Entry] = deque()
        self._by_id: dict[str | None, dict[str, Entry]] = {}  # each robot's newest with each id
        self._stored = range(0)  # pages
        self._changed: set[int] = set()  # of those
        self._saved_next = 0

    def find(self, bag_id: str, robot: str | None) -> Entry | None:
        ids = self._by_id.get(robot)
        return ids.get(bag_id) if ids else None

    def with_id(self, bag_id: str) -> list[Entry]:
        """Each robot's newest bag that has this id."""
        return [ids[bag_id] for ids in self._by_id.values() if bag_id in ids]

    def newest_times(self, robot: str) -> list[float]:
        """Of a robot's last few bags, as one alone may be stamped wrongly. [-inf] if none."""
        newest = islice(reversed(self.by_robot.get(robot, ())), _NEWEST)
        return [entry.time for entry in newest if entry.time is not None] or [-math.inf]

    def add(self, entry: Entry) -> None:
        if (ids := self._by_id.get(entry.robot)) is None:
            ids = self._by_id[entry.robot] = {}
        if entry.id in ids:
            entry.namesake = ids[entry.id]
            entry.namesake.reused_by = entry.number
        ids[entry.id] = entry
        self.entries.append(entry)
        if entry.robot is not None:
            if entry.robot not in self.by_robot:
                self.by_robot[entry.robot] = deque()
                self.nbytes += _ROBOT_BYTES + text_bytes(entry.robot)
            self.by_robot[entry.robot].append(entry)
        self.next += 1
        self.waiting += entry.waiting
        self.nbytes += _ENTRY_BYTES + text_bytes(entry.id)

    def settle(self, entry: Entry, label: Label) -> None:
        self.waiting -= entry.waiting
        entry.waiting, entry.label = False, label
        if entry.number < self._saved_next:
            self._changed.add(entry.number // _PAGE)

    def pop_oldest(self) -> Entry:
        entry = self.entries[0]
        if entry.reused_by:
            self.entries[entry.reused_by - self.oldest].namesake = None
        elif len(ids := self._by_id[entry.robot]) > 1:
            del ids[entry.id]
        else:
            del self._by_id[entry.robot]
        self.entries.popleft()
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
            digests=[entry.digest for entry in entries],
            labelled=[
                None if e.label is None else Labelled(e.label, e.packed_fix) for e in entries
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
            for entry in _entries(page):
                if entry.number == self.next:
                    self.add(entry)
        expect(self.next == stop, "its recent bags")
        self._stored, self._saved_next = pages_of(oldest, stop, _PAGE), stop
        return points


def _renamed(verdict: Verdict | Sighting, old: Label, new: Label) -> Verdict | Sighting:
    if verdict.runner_up and verdict.runner_up[0] == old:
        verdict = verdict._replace(runner_up=(new, verdict.runner_up[1]))
    return verdict._replace(label=new) if verdict.label == old else verdict


def _entries(page: WindowPage) -> Iterator[Entry]:
    blank = [None] * len(page.ids)
    digests, labels = page.digests or blank, page.labelled or blank
    rows = zip(page.ids, page.robots, page.times, digests, page.waiting, labels, strict=True)
    for number, (bag_id, robot, time, digest, waiting, labelled) in enumerate(rows, page.first):
        entry = Entry(number, bag_id, robot and sys.intern(robot), time, digest)
        if waiting is not None:
            entry.prediction, entry.last_label = map(
                _shared, (waiting.prediction, waiting.last_label)
            )
            entry.packed_fix, entry.waiting = waiting.fix, True
        elif labelled is not None:
            entry.packed_fix, entry.label = labelled.fix, _shared(labelled.label)
        yield entry


def _shared(label: Label) -> Label:
    return sys.intern(label) if isinstance(label, str) else label
