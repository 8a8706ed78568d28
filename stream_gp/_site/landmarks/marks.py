"""Labelled positions. Each is kept with its submap, so it follows links as they come and go."""

import numpy as np

from stream_gp._base.compiled import Floats, Ints, kernel
from stream_gp._site.odometry.poses import Pose, transform

X, Y, NAME, STAMP = range(4)  # a mark's columns; stamps count labels from 1, and 0 is no mark
BACKGROUND = 0  # the name of no landmark
PER_SUBMAP = 64  # past this a submap's oldest mark gives way


@kernel
def put(held: Floats, x: float, y: float, name: float, stamp: float, spacing: float) -> None:
    """Add a mark to one submap's. Within `spacing` of a like one it renews that one instead,
    and, being confirmed, removes the older marks there that say otherwise.
    """
    oldest, like = 0, -1
    for k in range(len(held)):
        dx, dy = held[k, X] - x, held[k, Y] - y
        if held[k, STAMP] and held[k, NAME] == name and dx * dx + dy * dy < spacing * spacing:
            like = k
        if held[k, STAMP] < held[oldest, STAMP]:
            oldest = k
    if like < 0:
        if held[oldest, STAMP] < stamp:
            held[oldest, X], held[oldest, Y] = x, y
            held[oldest, NAME], held[oldest, STAMP] = name, stamp
        return
    held[like, STAMP] = max(held[like, STAMP], stamp)
    for k in range(len(held)):
        dx, dy = held[k, X] - x, held[k, Y] - y
        close = dx * dx + dy * dy < spacing * spacing
        if close and held[k, NAME] != name and held[k, STAMP] < stamp:
            held[k, STAMP] = 0


@kernel
def gather(marks: Floats, slots: Ints, paths: Floats, x: float, y: float, radius: float) -> Floats:
    """The marks within `radius` of (x, y), in the frame of a walk, with (x, y) as the origin."""
    found, count = np.empty((len(slots) * PER_SUBMAP, 4)), 0
    for row in range(len(slots)):
        pose: Pose = (paths[row, 0] - x, paths[row, 1] - y, paths[row, 2], paths[row, 3])
        held = marks[slots[row]]
        for k in range(PER_SUBMAP):
            if held[k, STAMP]:
                u, v = transform(pose, held[k, X], held[k, Y])
                if u * u + v * v < radius * radius:
                    found[count, X], found[count, Y] = u, v
                    found[count, NAME], found[count, STAMP] = held[k, NAME], held[k, STAMP]
                    count += 1
    return found[:count]


@kernel
def count_within(marks: Floats, radius: float) -> int:
    count = 0
    for k in range(len(marks)):
        count += marks[k, X] * marks[k, X] + marks[k, Y] * marks[k, Y] < radius * radius
    return count


@kernel
def strangeness(marks: Floats, size: float) -> float:
    """0 with a mark at the origin, a half with the nearest `size` off, and 1 with none."""
    familiar = 0.0
    for k in range(len(marks)):
        square = marks[k, X] * marks[k, X] + marks[k, Y] * marks[k, Y]
        familiar = max(familiar, size * size / (size * size + square))
    return 1 - familiar


@kernel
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


@kernel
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
    intrusions = 0
    for k in range(len(marks)):
        if marks[k, NAME] != new or marks[k, STAMP] < last:
            continue
        dx, dy = marks[k, X] - sx, marks[k, Y] - sy
        if dx * dx * yy - 2 * dx * dy * xy + dy * dy * xx > 3 * (xx * yy - xy * xy):
            continue  # outside the ellipse that the old marks fill
        before, least = -1.0, reach * reach
        for j in range(len(marks)):
            dx, dy = marks[j, X] - marks[k, X], marks[j, Y] - marks[k, Y]
            if marks[j, STAMP] <= last and dx * dx + dy * dy < least:
                before, least = marks[j, NAME], dx * dx + dy * dy
        intrusions += before == old
        if intrusions == enough:
            for j in range(len(marks)):
                if marks[j, NAME] == old:
                    marks[j, NAME] = new
            return True
    return False
