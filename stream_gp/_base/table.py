"""A dict that knows its size, and which of its entries have changed since they were stored."""

from collections.abc import Iterator, MutableMapping
from typing import Generic, Protocol, Self, TypeVar

from stream_gp._base.copying import twin


class Sized(Protocol):
    @property
    def nbytes(self) -> int: ...


K = TypeVar("K", int, str)
V = TypeVar("V", bound=Sized)

_ENTRY = 300  # bytes that Python spends on an entry and its object


class Table(MutableMapping[K, V], Generic[K, V]):
    """Set a value again after changing it in place. Keys come in order, also after a restore."""

    def __init__(self) -> None:
        self._values: dict[K, V] = {}
        self._sizes: dict[K, int] = {}
        self._changed: dict[K, int] = {}
        self._new: set[K] = set()
        self.nbytes = self.unsaved_bytes = 0

    def __getitem__(self, key: K) -> V:
        return self._values[key]

    def __contains__(self, key: object) -> bool:
        return key in self._values

    def __setitem__(self, key: K, value: V) -> None:
        size, before = value.nbytes + _ENTRY, self._sizes.get(key, 0)
        if not before and key not in self._changed:
            self._new.add(key)
        self._values[key] = value
        if size != before or key not in self._changed:
            self.nbytes, self._sizes[key] = self.nbytes + size - before, size
            self._mark(key, size)

    def __delitem__(self, key: K) -> None:
        del self._values[key]
        self.nbytes -= self._sizes.pop(key)
        self._mark(key, _ENTRY)
        if key in self._new:  # it was never stored, so there is nothing to delete
            self._new.remove(key)
            self.unsaved_bytes -= self._changed.pop(key)

    def __iter__(self) -> Iterator[K]:
        return iter(sorted(self._values))

    def __len__(self) -> int:
        return len(self._values)

    def __copy__(self) -> Self:
        return twin(self)

    def take_changes(self) -> list[K]:
        """The keys that were set since the last call, and those that it saw and are now gone."""
        changed, self._changed, self.unsaved_bytes = sorted(self._changed), {}, 0
        self._new.clear()
        return changed

    def _mark(self, key: K, size: int) -> None:
        self.unsaved_bytes += size - self._changed.get(key, 0)
        self._changed[key] = size
