"""The readings of the untracked bags that await their labels."""

from collections.abc import Iterator, Mapping
from typing import NamedTuple, TypeAlias

import msgspec
import numpy as np

from stream_gp._base.events import Points, Scan
from stream_gp._engine.join.paging import numbered
from stream_gp._storage.schemas import expect
from stream_gp._storage.schemas.pipeline import READINGS_PAGE, Geometry, Reading, ReadingsPage

Held: TypeAlias = Points | Scan  # a scan's ranges take half the room of its points

READINGS_PREFIX = "waiting-"
_PAGE_BYTES = 1 << 20
_OVERHEAD = 400  # bytes of memory for each reading, beside its numbers
_LEAST_LIVE = 0.25  # a stored page is written again once less than this share of it still waits


class _Page(NamedTuple):
    numbers: list[int]
    nbytes: int


class HeldReadings:
    """They are bulky, so each is stored once: a label does not rewrite its bag's page."""

    def __init__(self) -> None:
        self.value_bytes = 0
        self.unsaved_bytes = 0
        self._readings: dict[int, Held] = {}  # by the bag's number, in order
        self._pages: dict[int, _Page] = {}
        self._page_of: dict[int, int] = {}  # of the readings that are stored
        self._thinned: set[int] = set()  # pages that have lost a reading

    @property
    def nbytes(self) -> int:
        return self.value_bytes + _OVERHEAD * len(self._readings)

    def add(self, number: int, reading: Held) -> None:
        self._readings[number] = reading
        size = reading.nbytes
        self.value_bytes += size
        self.unsaved_bytes += size

    def pop(self, number: int) -> Held:
        reading = self._readings.pop(number)
        size = reading.nbytes
        self.value_bytes -= size
        if number in self._page_of:
            self._thinned.add(self._page_of.pop(number))
        else:
            self.unsaved_bytes -= size
        return reading

    def changed_parts(self) -> Iterator[tuple[str, bytes | None]]:
        for name in sorted(self._thinned):
            page = self._pages[name]
            live = [number for number in page.numbers if number in self._readings]
            if not live:
                del self._pages[name]
                yield f"{READINGS_PREFIX}{name}", None
            elif self._size(live) < _LEAST_LIVE * page.nbytes:
                yield self._write(name, live)
        numbers, size = list[int](), 0
        for number in [number for number in self._readings if number not in self._page_of]:
            numbers.append(number)
            size += self._readings[number].nbytes
            if size >= _PAGE_BYTES:
                yield self._write(numbers[0], numbers)
                numbers, size = [], 0
        if numbers:
            yield self._write(numbers[0], numbers)
        self._thinned, self.unsaved_bytes = set(), 0

    def _write(self, name: int, numbers: list[int]) -> tuple[str, bytes]:
        self._pages[name] = _Page(numbers, self._size(numbers))
        self._page_of.update(dict.fromkeys(numbers, name))
        page = ReadingsPage([_stored(number, self._readings[number]) for number in numbers])
        return f"{READINGS_PREFIX}{name}", READINGS_PAGE.dump(page)

    def _size(self, numbers: list[int]) -> int:
        return sum(self._readings[number].nbytes for number in numbers)

    def restore(
        self, waiting: set[int], parts: Mapping[str, bytes], unsaved: Mapping[int, Points]
    ) -> None:
        """Take in the readings of the bags that wait, from the pages or else from `unsaved`."""
        for name, data in numbered(parts, READINGS_PREFIX):
            stored = READINGS_PAGE.load(data).readings
            size = sum(each.values.nbytes for each in stored)
            self._pages[name] = _Page([each.number for each in stored], size)
            for each in stored:
                if each.number in waiting:
                    self._readings[each.number] = _restored(each)
                    self._page_of[each.number] = name
        self.value_bytes = self._size(list(self._readings))
        for number in sorted(waiting - self._readings.keys()):
            expect(number in unsaved, "its waiting bags")
            self.add(number, _restored(Reading(number, unsaved[number])))


def _stored(number: int, reading: Held) -> Reading:
    if not isinstance(reading, Scan):
        return Reading(number, reading)
    return Reading(number, reading.ranges, msgspec.convert(reading, Geometry, from_attributes=True))


def _restored(stored: Reading) -> Held:
    values, geometry = stored.values, stored.geometry
    expect(values.dtype == np.float64 and values.ndim == (1 if geometry else 2), "its waiting bags")
    return Scan(values, **msgspec.structs.asdict(geometry)) if geometry else values
