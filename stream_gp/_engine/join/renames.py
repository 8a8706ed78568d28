"""The renames and forgets that a late label has yet to hear of."""

from typing import Any

from stream_gp._base.events import RefusedError
from stream_gp._engine.checks import text_bytes

_MOST = 1000
_EDIT_BYTES = 250  # of memory, beside the characters of its names


class Renames:
    """A label uses the names of its bag's time. To forget is to rename as the background."""

    def __init__(self, background: Any = False) -> None:
        self.edits: list[tuple[int, Any, Any]] = []  # the next bag's number, the old and new name
        self.since = 0  # the edits since this bag are all known
        self.nbytes = 0
        self._background = background

    def add(self, number: int, old: Any, new: Any) -> None:
        self.edits.append((number, old, new))
        self.nbytes += _size(old, new)
        if len(self.edits) > _MOST:
            self.drop_before(self.edits[0][0])

    def drop_before(self, number: int) -> None:
        """No label will come for a bag before this one."""
        while self.edits and self.edits[0][0] <= number:
            self.since, old, new = self.edits.pop(0)
            self.nbytes -= _size(old, new)

    def follow(self, label: Any, number: int, strict: bool = True) -> Any:
        """Today's name for the label of a bag. If `strict`, raises RefusedError if it has none."""
        if strict and number < self.since:
            raise RefusedError("late_label", f"over {_MOST} edits have been made since its bag")
        if not self.edits or number >= self.edits[-1][0]:
            return label
        for at, old, new in self.edits:
            if at > number and old == label:
                if strict and new == self._background:
                    detail = f"the landmark {label!r} has been forgotten since the label's bag"
                    raise RefusedError("unknown_landmark", detail)
                label = new
        return label

    def restore(self, edits: list[tuple[int, Any, Any]], since: int) -> None:
        self.since = since
        for edit in edits:
            self.add(*edit)


def _size(old: Any, new: Any) -> int:
    return _EDIT_BYTES + text_bytes(f"{old}{new}")
