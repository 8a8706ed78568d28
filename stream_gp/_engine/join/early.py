"""The labels that came, by id, ahead of their bags."""

from collections.abc import Callable
from typing import TypeAlias

from stream_gp._base.events import BagLabel, Interval, Label, Reason, RefusedError
from stream_gp._engine.checks import text_bytes

EARLY_LABELS = 1000  # the most that are held, and the number of bags for which each is held

_LABEL_BYTES = 400  # of memory, beside the characters of its names

# Told of each label that was accepted, and will teach nothing after all.
OnDropped: TypeAlias = Callable[[BagLabel | Interval, Reason, str], None]
Key: TypeAlias = tuple[str | None, str]  # robot and id


class EarlyLabels:
    def __init__(self, on_dropped: OnDropped) -> None:
        self.held: dict[Key, tuple[Label, int]] = {}  # each with the number of the next bag
        self.nbytes = 0
        self._on_dropped = on_dropped

    def hold(self, key: Key, label: Label, since: int) -> None:
        if key in self.held:
            raise duplicate(key[1])
        self.held[key] = label, since
        self.nbytes += _size(key, label)

    def take(self, bag_id: str, robot: str | None, has_label: bool) -> Label | None:
        """The label for a bag that arrives. Any other that names the bag is dropped."""
        label = None
        for key in ((robot, bag_id), (None, bag_id)):
            if key in self.held and (has_label or label is not None):
                self.drop(key, "duplicate_label", duplicate(bag_id).detail)
            elif key in self.held:
                label = self._release(key)
        return label

    def expire(self, now: int) -> None:
        while self.held:
            key, (_, since) = next(iter(self.held.items()))
            if len(self.held) > EARLY_LABELS:
                self.drop(key, "unmatched_label", f"over {EARLY_LABELS} labels await their bags")
            elif now - since >= EARLY_LABELS:
                self.drop(key, "unmatched_label", f"its bag was not among the next {EARLY_LABELS}")
            else:
                break

    def disown(self, now: int) -> None:
        """Let them all join bags that name no robot."""
        for key in [key for key in self.held if key[0] is not None]:
            if (None, key[1]) in self.held:
                self.drop(key, "duplicate_label", duplicate(key[1]).detail)
            else:
                self.hold((None, key[1]), self._release(key), now)

    def drop_robot(self, robot: str | None) -> None:
        """Its ids have started again, so a label that is held may be for a bag that was lost."""
        for key in [key for key in self.held if key[0] in (robot, None)]:
            self.drop(key, "ambiguous_label", "the ids started again before its bag came")

    def naming(self, landmark: Label) -> list[Key]:
        return [key for key, (label, _) in self.held.items() if label == landmark]

    def rename(self, old: Label, new: Label) -> None:
        for key in self.naming(old):
            self.nbytes += _size(key, new) - _size(key, old)
            self.held[key] = new, self.held[key][1]

    def drop(self, key: Key, reason: Reason, detail: str) -> None:
        self._on_dropped(BagLabel(key[1], self._release(key), key[0]), reason, detail)

    def _release(self, key: Key) -> Label:
        label, _ = self.held.pop(key)
        self.nbytes -= _size(key, label)
        return label


def duplicate(bag_id: str) -> RefusedError:
    return RefusedError("duplicate_label", f"the bag {bag_id!r} already has a label")


def _size(key: Key, label: Label) -> int:
    return _LABEL_BYTES + text_bytes(f"{key[0]}{key[1]}{label}")
