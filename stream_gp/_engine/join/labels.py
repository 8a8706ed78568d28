"""Finds the bags that a label means, and holds the labels whose bags have yet to come."""

from collections.abc import Iterator, Mapping

from stream_gp._base.events import Label, RefusedError
from stream_gp._engine.checks import text_bytes
from stream_gp._engine.counts import Counts
from stream_gp._engine.join.expired import ExpiredIds
from stream_gp._engine.join.held import Held, HeldReadings
from stream_gp._engine.join.intervals import HeldIntervals, Span
from stream_gp._engine.join.window import Entry, Window
from stream_gp._storage.schemas import expect
from stream_gp._storage.schemas.pipeline import Head

EARLY_LABELS = 1000  # the most that are held, and the number of bags for which each is held
MAX_INTERVALS = 10_000

_INTERVAL_LINGER = 600.0  # seconds that an interval outlives its end, for bags out of order
_LABEL_BYTES = 400  # of memory for an early label, beside the characters of its names
_EXPIRED_SHARE = 0.125  # of a ration of memory, for the ids of expired bags


class LabelJoin:
    """A bag has at most one label, and the first to reach it stands."""

    def __init__(self, counts: Counts) -> None:
        self.window = Window()
        self.intervals = HeldIntervals()
        self.early: dict[tuple[str | None, str], tuple[Label, int]] = {}  # by robot and id
        self.expired = ExpiredIds()
        self._readings = HeldReadings()
        self._early_bytes = 0
        self._counts = counts

    @property
    def nbytes(self) -> int:
        bags = self.window.nbytes + self._readings.nbytes + self.expired.nbytes
        return bags + self._early_bytes + self.intervals.nbytes

    # Bags

    def check_unused(self, bag_id: str, robot: str | None, taken_for: int) -> None:
        """An id is taken for so many of the key's bags, though a fleet's window holds more."""
        entry = self.window.find(bag_id, robot)
        if entry and self.window.next - entry.number <= taken_for:
            raise RefusedError("duplicate_id", f"a recent bag already has the id {bag_id!r}")

    def claim(self, bag_id: str, robot: str | None, time: float | None) -> Label | None:
        """The label that came ahead of a bag, if any. One by id wins over an interval."""
        if self.early:
            for key in ((robot, bag_id), (None, bag_id)):
                if key in self.early:
                    return self._release(key)
        if robot is None or time is None or not self.intervals.count:
            return None
        return self.intervals.label_at(robot, time)

    def add_waiting(self, entry: Entry, reading: Held | None) -> None:
        """Take in a bag that has no label. An untracked one must bring its reading."""
        entry.waiting = True
        self.window.add(entry)
        if reading is not None:
            self._readings.add(entry.number, reading)

    def settle(self, entry: Entry) -> Held | None:
        """End a bag's wait, and give up its reading if it is untracked."""
        self.window.settle(entry)
        return None if entry.packed_fix else self._readings.pop(entry.number)

    # Labels

    def waiting_for(self, bag_id: str, robot: str | None, taken_for: int) -> Entry | None:
        """The bag that a label is for, or None if that is not in the window."""
        window = self.window
        if robot is not None:
            entry = window.find(bag_id, robot if robot in window.by_robot else None)
        elif (entry := window.by_id.get(bag_id)) and entry.namesake:
            entry = _only_waiting(window.with_id(bag_id))
        if entry is None or entry.waiting:
            return entry
        if window.next - entry.number <= taken_for:
            raise _duplicate(bag_id)
        return None

    def hold(self, bag_id: str, robot: str | None, label: Label) -> None:
        """A label that seems late is held too, in case its id is used again."""
        if (robot, bag_id) in self.early:
            raise _duplicate(bag_id)
        self._hold((robot, bag_id), label, self.window.next)
        self._counts["late_labels" if self.expired.has(bag_id, robot) else "early_labels"] += 1

    def disown_early(self) -> None:
        """Let the labels that are held join bags that name no robot."""
        for key in [key for key in self.early if key[0] is not None]:
            label = self._release(key)
            if (None, key[1]) in self.early:
                self._counts["expired_labels"] += 1
            else:
                self._hold((None, key[1]), label, self.window.next)

    def waiting_in(self, robot: str, span: Span) -> list[Entry]:
        start, end, _ = span
        entries = self.window.by_robot.get(robot, ())
        return [e for e in entries if e.waiting and e.time is not None and start <= e.time <= end]

    def hold_interval(self, robot: str, span: Span) -> None:
        intervals, times = self.intervals, self.window.newest_times
        if self._has_missed_bags(robot, span):
            self._counts["late_labels"] += 1
        elif max(times(robot)) < span.start:
            self._counts["early_labels"] += 1
        intervals.add(robot, span)
        intervals.drop_before(robot, min(times(robot)) - _INTERVAL_LINGER)
        if intervals.count > MAX_INTERVALS:  # those that have been passed go first, and are no loss
            for name in list(intervals.by_robot):
                intervals.drop_before(name, min(times(name)))
        while intervals.count > MAX_INTERVALS:
            intervals.drop_one()
            self._counts["expired_labels"] += 1

    def _has_missed_bags(self, robot: str, span: Span) -> bool:
        """Whether it starts before the window does, and the robot's bags have left unlabelled."""
        oldest = next(iter(self.window.by_robot.get(robot) or self.window.entries), None)
        before = oldest is not None and oldest.time is not None and span.start < oldest.time
        return before and self.expired.has_robot(robot)

    def holds(self, landmark: Label) -> bool:
        """Whether a label that awaits its bags names the landmark."""
        named = any(label == landmark for label, _ in self.early.values())
        return landmark is not False and (named or self.intervals.has_label(landmark))

    def rename(self, old: Label, new: Label) -> None:
        self.window.rename(old, new)
        self.intervals.rename(old, new)
        for key, (label, since) in self.early.items():
            if label == old:
                self._early_bytes += _label_size(key, new) - _label_size(key, old)
                self.early[key] = new, since

    def _hold(self, key: tuple[str | None, str], label: Label, since: int) -> None:
        self.early[key] = label, since
        self._early_bytes += _label_size(key, label)

    def _release(self, key: tuple[str | None, str]) -> Label:
        label, _ = self.early.pop(key)
        self._early_bytes -= _label_size(key, label)
        return label

    # Limits

    def expire(self, max_bags: int, max_bytes: int) -> None:
        """Drop the oldest bags past either limit, and the early labels whose bags never came."""
        window, readings = self.window, self._readings
        while window.next - window.oldest > max_bags or readings.value_bytes > max_bytes:
            if (entry := window.pop_oldest()).waiting:
                self._give_up_on(entry)
        while self.early:
            key, (_, since) = next(iter(self.early.items()))
            if len(self.early) <= EARLY_LABELS and window.next - since < EARLY_LABELS:
                break
            self._release(key)
            self._counts["expired_labels"] += 1

    def shed(self, max_bytes: int) -> None:
        """Fit a ration of memory. Labels go last, as they are small and took effort to make."""
        while self.nbytes > max_bytes:
            if self.expired.nbytes > _EXPIRED_SHARE * max_bytes:
                self.expired.drop_page()
            elif self.window.next > self.window.oldest:
                if (entry := self.window.pop_oldest()).waiting:
                    self._give_up_on(entry)
                    self._counts["shed_bags"] += 1
            elif self.early:
                self._release(next(iter(self.early)))
                self._counts["expired_labels"] += 1
            else:
                self.intervals.drop_one()
                self._counts["expired_labels"] += 1

    def _give_up_on(self, entry: Entry) -> None:
        if not entry.packed_fix:
            self._readings.pop(entry.number)
        self.expired.add(entry.id, entry.robot)
        self._counts["expired_bags"] += 1

    # Stored state

    @property
    def unsaved_bytes(self) -> int:
        held = self._readings.unsaved_bytes + self.intervals.unsaved_bytes + self._early_bytes // 8
        return self.window.unsaved_bytes + held

    def changed_parts(self) -> Iterator[tuple[str, bytes | None]]:
        for store in (self.window, self._readings, self.intervals, self.expired):
            yield from store.changed_parts()

    def restore(self, head: Head, parts: Mapping[str, bytes]) -> None:
        unsaved = self.window.restore(*head.window, parts)
        waiting = list(self.window.waiting_entries())
        expect(head.tracked or not any(entry.packed_fix for entry in waiting), "its waiting bags")
        self._readings.restore({e.number for e in waiting if not e.packed_fix}, parts, unsaved)
        self.intervals.restore(parts)
        expect(self.intervals.count == head.intervals, "its intervals")
        self.expired.restore(*head.expired_ids, parts)
        for robot, bag_id, label, since in head.early_labels:
            self._hold((robot, bag_id), label, since)


def _only_waiting(entries: list[Entry]) -> Entry:
    """The one bag that waits among several robots', or any of them if none does."""
    waiting = [entry for entry in entries if entry.waiting]
    if len(waiting) > 1:
        robots = " and ".join(repr(entry.robot) for entry in waiting[1::-1])
        detail = f"the robots {robots} each have a bag {waiting[0].id!r} that waits: add `robot`"
        raise RefusedError("ambiguous_label", detail)
    return (waiting or entries)[0]


def _duplicate(bag_id: str) -> RefusedError:
    return RefusedError("duplicate_label", f"the bag {bag_id!r} already has a label")


def _label_size(key: tuple[str | None, str], label: Label) -> int:
    return _LABEL_BYTES + text_bytes(f"{key[0]}{key[1]}{label}")
