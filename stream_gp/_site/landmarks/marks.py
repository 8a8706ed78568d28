"""Labelled positions. Each is kept with its submap, so it follows as the map is straightened."""

import numpy as np

from stream_gp._base.compiled import Floats, Ints, kernel, lean_kernel
from stream_gp._base.table import Table
from stream_gp._site.map.graph import Walk
from stream_gp._site.odometry.poses import Pose, compose, transform

X, Y, NAME, STAMP = range(4)  # a mark's columns; stamps count labels from 1
BACKGROUND = 0  # the name of no landmark

NONE = np.empty((0, 4))


class Marks:
    """`held` is the truth, by slot. One pool repeats it, so that a kernel can gather from many."""

    def __init__(self) -> None:
        self.held = Table[int, Floats]()
        self._pool, self._used = np.empty((0, 4)), 0
        self._spans = np.zeros((0, 3), np.int64)  # the start, the marks, and the room

    def of(self, slot: int) -> Floats:
        return self.held.get(slot, NONE)

    def set(self, slot: int, marks: Floats) -> None:
        if len(marks):
            self.held[slot] = marks
        elif slot in self.held:
            del self.held[slot]
        self._pool_up(slot, marks)

    def gather(self, walk: Walk, frame: Pose, radius: float) -> Floats:
        """The marks within `radius` of the origin, given the pose of the walk's first submap."""
        return gather(self._pool, self._spans, walk.slots, walk.paths, frame, radius)

    def _pool_up(self, slot: int, marks: Floats) -> None:
        if slot >= len(self._spans):
            self._spans = np.pad(self._spans, ((0, 2 * slot + 16 - len(self._spans)), (0, 0)))
        start, _, room = self._spans[slot].tolist()
        if len(marks) > room:
            start, room = self._used, 2 * len(marks)
            if start + room > len(self._pool):
                self._pool, self._used = np.empty((4 * sum(map(len, self.held.values())), 4)), 0
                self._spans[:] = 0
                for each, held in self.held.items():
                    self._pool_up(each, held)
                return
            self._used += room
        self._spans[slot] = start, len(marks), room
        self._pool[start : start + len(marks)] = marks


@kernel
def with_mark(
    held: Floats, x: float, y: float, name: float, stamp: float, spacing: float
) -> Floats:
    """One submap's marks, and one more. Within `spacing` of a like one it renews that one instead,
    and, being confirmed, removes the older marks there that say otherwise.
    """
    like = -1
    for k in range(len(held)):
        dx, dy = held[k, X] - x, held[k, Y] - y
        if held[k, NAME] == name and dx * dx + dy * dy < spacing * spacing:
            like = k
    marks, count = np.empty((len(held) + 1, 4)), 0
    for k in range(len(held)):
        dx, dy = held[k, X] - x, held[k, Y] - y
        close = like >= 0 and dx * dx + dy * dy < spacing * spacing
        if not (close and held[k, NAME] != name and held[k, STAMP] < stamp):
            marks[count, X], marks[count, Y] = held[k, X], held[k, Y]
            marks[count, NAME] = held[k, NAME]
            marks[count, STAMP] = max(held[k, STAMP], stamp) if k == like else held[k, STAMP]
            count += 1
    marks[count, X], marks[count, Y], marks[count, NAME], marks[count, STAMP] = x, y, name, stamp
    return marks[: count + (like < 0)]


@kernel
def gather(
    pool: Floats, spans: Ints, slots: Ints, paths: Floats, frame: Pose, radius: float
) -> Floats:
    total = count = 0
    for slot in slots:
        total += spans[slot, 1] if slot < len(spans) else 0
    found = np.empty((total, 4))
    for row, slot in enumerate(slots):
        if slot < len(spans):
            pose = compose(frame, (paths[row, 0], paths[row, 1], paths[row, 2], paths[row, 3]))
            for k in range(spans[slot, 0], spans[slot, 0] + spans[slot, 1]):
                u, v = transform(pose, pool[k, X], pool[k, Y])
                if u * u + v * v < radius * radius:
                    found[count, X], found[count, Y] = u, v
                    found[count, NAME], found[count, STAMP] = pool[k, NAME], pool[k, STAMP]
                    count += 1
    return found[:count]


@lean_kernel
def count_within(marks: Floats, radius: float) -> int:
    count = 0
    for k in range(len(marks)):
        count += marks[k, X] * marks[k, X] + marks[k, Y] * marks[k, Y] < radius * radius
    return count


@lean_kernel
def strangeness(marks: Floats, size: float) -> float:
    """0 with a mark at the origin, a half with the nearest `size` off, and 1 with none."""
    familiar = 0.0
    for k in range(len(marks)):
        square = marks[k, X] * marks[k, X] + marks[k, Y] * marks[k, Y]
        familiar = max(familiar, size * size / (size * size + square))
    return 1 - familiar


@lean_kernel
def _outvoted(marks: Floats, k: int, radius: float) -> bool:
    """Whether later labels round a mark say otherwise: it was noise, or the landmark has moved."""
    balance = 0
    for j in range(len(marks)):
        dx, dy = marks[j, X] - marks[k, X], marks[j, Y] - marks[k, Y]
        if dx * dx + dy * dy < radius * radius and marks[j, STAMP] >= marks[k, STAMP]:
            balance += 1 if marks[j, NAME] == marks[k, NAME] else -1
    return balance < 0


@kernel
def nearest_of_each(marks: Floats, most: int, radius: float) -> Floats:
    """The nearest mark of each of the nearest landmarks, with its squared distance for a stamp.

    A mark that is outvoted within `radius` is passed over.
    """
    nearest, count, squares = np.empty((most, 4)), 0, np.empty(len(marks))
    for k in range(len(marks)):
        square = marks[k, X] * marks[k, X] + marks[k, Y] * marks[k, Y]
        squares[k] = np.inf if marks[k, NAME] == BACKGROUND else square
    while count < most:
        best, least = -1, np.inf
        for k in range(len(marks)):
            if squares[k] < least:
                best, least = k, squares[k]
        if best < 0:
            break
        squares[best] = np.inf
        if not _outvoted(marks, best, radius):
            nearest[count, X], nearest[count, Y] = marks[best, X], marks[best, Y]
            nearest[count, NAME], nearest[count, STAMP] = marks[best, NAME], least
            count += 1
            for k in range(len(marks)):
                squares[k] = np.inf if marks[k, NAME] == marks[best, NAME] else squares[k]
    return nearest[:count]


_NEIGHBOUR = 0.3  # sizes within which one mark speaks of another's place


@lean_kernel
def follow_renaming(marks: Floats, old: float, new: float, size: float, enough: int) -> bool:
    """Two landmarks do not share a place. So if the newest labels amid the marks of `old` all say
    `new`, those marks take the new name. A neighbour's labels lie beside them, not amid them.
    """
    count = last = sx = sy = xx = xy = yy = 0.0
    for k in range(len(marks)):
        if marks[k, NAME] == old:
            x, y, last = marks[k, X], marks[k, Y], max(last, marks[k, STAMP])
            count, sx, sy = count + 1, sx + x, sy + y
            xx, xy, yy = xx + x * x, xy + x * y, yy + y * y
    if count < enough:
        return False
    sx, sy, reach = sx / count, sy / count, _NEIGHBOUR * size
    blur = reach * reach / 4
    xx, xy, yy = xx / count - sx * sx + blur, xy / count - sx * sy, yy / count - sy * sy + blur
    intrusions = beside = 0
    for k in range(len(marks)):
        if marks[k, NAME] != new:
            continue
        dx, dy = marks[k, X] - sx, marks[k, Y] - sy
        if dx * dx * yy - 2 * dx * dy * xy + dy * dy * xx > 3 * (xx * yy - xy * xy):
            square = (dx * dx + dy * dy) / (size * size)  # outside the ellipse of the old marks
            beside += 1.2 < square < 6
            continue
        if marks[k, STAMP] < last:
            continue
        before, least = -1.0, reach * reach
        for j in range(len(marks)):
            dx, dy = marks[j, X] - marks[k, X], marks[j, Y] - marks[k, Y]
            if marks[j, STAMP] <= last and dx * dx + dy * dy < least:
                before, least = marks[j, NAME], dx * dx + dy * dy
            if (
                marks[j, STAMP] <= last
                and marks[j, NAME] == new
                and dx * dx + dy * dy < 4 * reach**2
            ):
                before = new  # it lies on the border between the two
                break
        intrusions += before == old
    if intrusions < max(enough, beside):
        return False
    for j in range(len(marks)):
        if marks[j, NAME] == old:
            marks[j, NAME] = new
    return True
