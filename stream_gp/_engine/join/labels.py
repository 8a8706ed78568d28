"""Finds the bags that a label means, and holds the labels whose bags have yet to come."""

import math
from collections.abc import Iterator, Mapping
from itertools import pairwise

from stream_gp._base.events import Label, Reason, RefusedError
from stream_gp._engine.counts import Counts
from stream_gp._engine.join import expired, reuse
from stream_gp._engine.join.early import EarlyLabels, OnDropped
from stream_gp._engine.join.held import Held, HeldReadings
from stream_gp._engine.join.intervals import REWIND, HeldIntervals
from stream_gp._engine.join.renames import Renames
from stream_gp._engine.join.trail import Trail
from stream_gp._engine.join.window import Entry, Window
from stream_gp._storage.schemas import expect
from stream_gp._storage.schemas.pipeline import Head, Progress

_SWEEP = 16  # bags between two looks at the intervals
_EXPIRED_SHARE, _TRAIL_SHARE = 0.125, 0.5  # of the memory, when that is short
_NO_MEMORY = "the worker has no memory for labels that await their bags: see --max-memory-mb"


class LabelJoin:
    """A bag has at most one label, and the first to reach it stands."""

    def __init__(self, counts: Counts, on_dropped: OnDropped) -> None:
        self.window = Window()
        self.trail = Trail()
        self.early = EarlyLabels(on_dropped)
        self.intervals = HeldIntervals(self.window, on_dropped)
        self.expired = expired.ExpiredIds()
        self.renames = Renames()
        self.reuse = reuse.Reuse(self.window)
        self.paused: Progress | None = None
        self._readings = HeldReadings()
        self._counts = counts

    @property
    def nbytes(self) -> int:
        bags = self.window.nbytes + self._readings.nbytes + self.trail.nbytes + self.expired.nbytes
        return bags + self.early.nbytes + self.intervals.nbytes + self.renames.nbytes

    @property
    def time(self) -> float:
        """Of the newest bag, or -inf."""
        time = self.window.entries[-1].time if self.window.entries else None
        return -math.inf if time is None else time

    # Bags

    def check_new(self, entry: Entry, newest: Entry, taken_for: int) -> None:
        """Refuse a bag that was sent again. One with other content is new, whatever its id."""
        for old in newest.namesakes():
            same = old.time == entry.time if old.digest is None else old.digest == entry.digest
            if same and entry.number - old.number <= taken_for:
                detail = f"a recent bag has the id {entry.id!r}, and the same content"
                raise RefusedError("duplicate_id", detail)

    def label_ahead(self, entry: Entry, has_label: bool) -> Label | None:
        """The label that came ahead of a bag, if any. One by id wins over an interval."""
        robot, restarted = entry.robot, self.window.find(entry.id, entry.robot) is not None
        label = self.early.take(entry.id, robot, has_label)
        if restarted:
            self.early.drop_robot(robot)
        if robot in self.intervals.by_robot and entry.time is not None:
            self.intervals.rewind(robot, entry.time, restarted)
            if label is None and not has_label:
                return self.intervals.label_at(robot, entry.time)
        return label

    def add_waiting(self, entry: Entry, reading: Held | None) -> None:
        """Take in a bag that has no label. An untracked one must bring its reading."""
        entry.waiting = True
        self.window.add(entry)
        if reading is not None:
            self._readings.add(entry.number, reading)

    def settle(self, entry: Entry, label: Label) -> Held | None:
        """Give a bag its label, and give up its reading if it is untracked."""
        if entry.number < self.window.oldest:
            self.trail.settle(entry.number)
            return None
        self.window.settle(entry, label)
        return None if entry.packed_fix else self._readings.pop(entry.number)

    # Labels

    def bag_for(self, bag_id: str, robot: str | None, time: float | None) -> Entry | None:
        """The bag in the window that a label means. It may have a label already."""
        window = self.window
        if not window.by_robot:  # the key's bags name no robot, so a label's only sent it
            entry = window.find(bag_id, None)
        elif robot is None:
            entry = _only_waiting(window.with_id(bag_id))
        else:
            entry = window.find(bag_id, robot)
        if entry is None:
            return None
        if entry.namesake:
            entry = self.reuse.choose(entry, time)
        may_be_shed = window.next < self.reuse.shed_until and not reuse.has_time(entry, time)
        if may_be_shed and self.expired.has(bag_id, robot and entry.robot):
            raise reuse.ambiguous(bag_id)
        if entry.waiting and window.next - entry.number > self.reuse.longest_delay:
            self.reuse.longest_delay = window.next - entry.number
        return entry

    def hold(self, bag_id: str, robot: str | None, label: Label) -> None:
        if self.expired.has(bag_id, robot):
            self._counts["late_labels"] += 1
            raise RefusedError(
                "late_label", f"the bag {bag_id!r} has left the window: see --window"
            )
        self.early.hold((robot, bag_id), label, self.window.next)
        self._counts["early_labels"] += 1

    def covered(self, robot: str, start: float, end: float) -> list[Entry]:
        """A robot's bags in a span of time, oldest first: those of the trail, then the window's."""
        entries = self.window.by_robot.get(robot, ())
        recent = [e for e in entries if e.time is not None and start <= e.time <= end]
        return [*self.trail.covered(robot, start, end), *recent]

    def spans_a_reset(self, robot: str, bags: list[Entry]) -> bool:
        """Whether the robot's clock showed these bags' times twice."""
        for first, second in pairwise(bags):
            assert first.time is not None and second.time is not None
            if second.time <= first.time and (
                first.number < self.window.oldest <= second.number
                or any(
                    first.number <= e.number < second.number
                    and (e.time or 0) > second.time + REWIND
                    for e in self.window.by_robot.get(robot, ())
                )
            ):
                return True
        return False

    def has_lost(self, robot: str, start: float) -> bool:
        """Whether a time is before the window's, and the robot's bags have left it unlabelled."""
        oldest = next(iter(self.window.by_robot.get(robot) or self.window.entries), None)
        before = oldest is None or (oldest.time is not None and start < oldest.time)
        return before and self.expired.has_robot(robot)

    def holds(self, landmark: Label) -> bool:
        """Whether a label that awaits its bags names the landmark."""
        named = bool(self.early.naming(landmark)) or self.intervals.has_label(landmark)
        return landmark is not False and named

    def rename(self, old: Label, new: Label) -> None:
        for names in (self.window, self.intervals, self.early):
            names.rename(old, new)
        self.renames.add(self.window.next, old, new)

    def forget(self, landmark: Label) -> None:
        detail = f"the landmark {landmark!r} was forgotten before the label's bags came"
        for key in self.early.naming(landmark):
            self.early.drop(key, "unknown_landmark", detail)
        self.intervals.forget(landmark, self.time, detail)
        self.renames.add(self.window.next, landmark, False)

    # Limits

    def expire(self, max_bags: int, max_bytes: int) -> None:
        """Drop the oldest bags past either limit, and the labels whose bags never came."""
        window, readings = self.window, self._readings
        while window.next - window.oldest > max_bags or readings.value_bytes > max_bytes:
            self._pop_oldest()
        if self.early.held:
            self.early.expire(window.next)
        if not window.next % _SWEEP:
            self._sweep(max_bytes)

    def _sweep(self, max_bytes: int) -> None:
        trail = self.trail
        self.intervals.sweep(self.time)
        trail.robots = max(trail.robots, len(self.window.by_robot))
        while trail.is_full or trail.nbytes > max_bytes:
            trail.drop_page()
        self.renames.drop_before(self.window.oldest if trail.oldest is None else trail.oldest)

    def shed(self, max_bytes: int, max_bags: int) -> None:
        """Fit a limit on memory. Labels go last, as they are small and took effort to make."""
        now = self.time
        while self.nbytes > max_bytes:
            if self.expired.nbytes > max(_EXPIRED_SHARE * max_bytes, expired.LEAST_BYTES):
                self.expired.drop_page()
            elif self.trail.nbytes > _TRAIL_SHARE * max_bytes:
                self.trail.drop_page()
            elif self.window.entries:
                if (entry := self._pop_oldest()).waiting:
                    self._counts["shed_bags"] += 1
                    self.reuse.shed_until = entry.number + max_bags
            elif not self._drop_label(now, "over_budget", _NO_MEMORY):
                break

    def give_up(self, reason: Reason, detail: str) -> None:
        """Drop every label that is held."""
        while self._drop_label(self.time, reason, detail):
            pass

    def _drop_label(self, now: float, reason: Reason, detail: str) -> bool:
        if self.early.held:
            self.early.drop(next(iter(self.early.held)), reason, detail)
        elif self.intervals.count:
            self.intervals.drop_one(now, reason, detail)
        else:
            return False
        return True

    def _pop_oldest(self) -> Entry:
        entry = self.window.pop_oldest()
        if entry.packed_fix:
            self.trail.add(entry)
        elif entry.waiting:
            self._readings.pop(entry.number)
        if entry.waiting:
            self.expired.add(entry.id, entry.robot)
            self._counts["expired_bags"] += 1
        return entry

    # Stored state

    @property
    def unsaved_bytes(self) -> int:
        stores = self.window, self._readings, self.trail, self.intervals
        in_head = (self.early.nbytes + self.renames.nbytes) // 8
        return in_head + sum(store.unsaved_bytes for store in stores)

    def changed_parts(self) -> Iterator[tuple[str, bytes | None]]:
        for store in (self.window, self._readings, self.trail, self.intervals, self.expired):
            yield from store.changed_parts()

    def restore(self, head: Head, parts: Mapping[str, bytes]) -> None:
        unsaved = self.window.restore(*head.window, parts)
        expect(head.tracked or not any(e.packed_fix for e in self.window.entries), "its bags")
        untracked = {e.number for e in self.window.waiting_entries() if not e.packed_fix}
        self._readings.restore(untracked, parts, unsaved)
        self.trail.restore(head.trail, parts)
        self.intervals.restore(parts)
        expect(self.intervals.count == head.intervals, "its intervals")
        self.expired.restore(*head.expired_ids, parts)
        self.renames.restore(head.renames, head.renames_since)
        self.reuse.restore(head.doubts)
        self.paused = head.paused
        expect(
            len({held[:2] for held in head.early_labels}) == len(head.early_labels), "its labels"
        )
        for robot, bag_id, label, since in head.early_labels:
            # Earlier versions held a label that came too late, for the next bag with its id.
            if not self.expired.has(bag_id, robot):
                self.early.hold((robot, bag_id), label, since)


def _only_waiting(entries: list[Entry]) -> Entry | None:
    """Of each robot's newest bag with an id, the one that waits, or any if none does."""
    if len(entries) < 2:
        return entries[0] if entries else None
    waiting = [entry for entry in entries if any(each.waiting for each in entry.namesakes())]
    if len(waiting) > 1:
        robots = " and ".join(sorted(repr(entry.robot) for entry in waiting)[:2])
        detail = f"the robots {robots} each have a bag {waiting[0].id!r} that waits: add `robot`"
        raise RefusedError("ambiguous_label", detail)
    return waiting[0] if waiting else max(entries, key=lambda entry: entry.number)
