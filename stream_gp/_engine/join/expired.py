"""Remembers which bags left the window with no label, to tell a late label from an early one."""

import zlib
from array import array
from collections.abc import Iterator, Mapping

import numpy as np

from stream_gp._engine.join.paging import numbered, pages_of
from stream_gp._storage.schemas import expect
from stream_gp._storage.schemas.pipeline import EXPIRED_PAGE, ExpiredPage

REMEMBERED = 100_000  # bags

_PAGE = 1024
LEAST_BYTES = 2 * 8 * _PAGE  # kept however short memory is
_PREFIX = "expired-"


class ExpiredIds:
    """Keeps a 32-bit hash of each id and of each robot. A collision refuses a label as late."""

    def __init__(self) -> None:
        self.oldest = self.next = 0
        self._ids, self._robots = array("I"), array("I")
        self._stored, self._saved_next = range(0), 0

    @property
    def nbytes(self) -> int:
        return 8 * len(self._ids)

    def add(self, bag_id: str, robot: str | None) -> None:
        self._ids.append(_hash(bag_id))
        self._robots.append(_hash(robot))
        self.next += 1
        if len(self._ids) >= REMEMBERED + _PAGE:
            self.drop_page()

    def drop_page(self) -> None:
        count = min(_PAGE - self.oldest % _PAGE, len(self._ids))
        del self._ids[:count], self._robots[:count]
        self.oldest += count

    def has(self, bag_id: str, robot: str | None) -> bool:
        """With no robot, any robot's bag counts."""
        if not self._ids:
            return False
        found = np.flatnonzero(np.frombuffer(self._ids, np.uint32) == _hash(bag_id)).tolist()
        return any(robot is None or self._robots[index] == _hash(robot) for index in found)

    def has_robot(self, robot: str) -> bool:
        return bool(self._robots) and _hash(robot) in np.frombuffer(self._robots, np.uint32)

    def changed_parts(self) -> Iterator[tuple[str, bytes | None]]:
        live = pages_of(self.oldest, self.next, _PAGE)
        yield from ((f"{_PREFIX}{number}", None) for number in self._stored if number not in live)
        for number in pages_of(max(self._saved_next, self.oldest), self.next, _PAGE):
            span = slice(max(number * _PAGE - self.oldest, 0), (number + 1) * _PAGE - self.oldest)
            hashes = np.array([self._ids[span], self._robots[span]], np.uint32)
            yield f"{_PREFIX}{number}", EXPIRED_PAGE.dump(ExpiredPage(hashes))
        self._stored, self._saved_next = live, self.next

    def restore(self, oldest: int, stop: int, parts: Mapping[str, bytes]) -> None:
        for _, data in numbered(parts, _PREFIX):
            ids, robots = EXPIRED_PAGE.load(data).hashes.tolist()
            self._ids.extend(ids)
            self._robots.extend(robots)
        expect(len(self._ids) == stop - oldest, "the ids of its expired bags")
        self.oldest, self.next = oldest, stop
        self._stored, self._saved_next = pages_of(oldest, stop, _PAGE), stop


def _hash(name: str | None) -> int:
    return 0 if name is None else zlib.crc32(name.encode())
