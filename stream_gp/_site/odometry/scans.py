"""From a scan's points to oriented points: rows of x, y, a normal, and how often it was seen.

The normal faces the sensor. It tells the two sides of a wall apart, and lets a point slide along
its wall. A post, such as a tree or a table's leg, looks alike from every side: its normal is zero.
"""

import math

import numpy as np

from stream_gp._base.compiled import Floats, Singles, kernel, lean_kernel
from stream_gp._site.odometry.poses import bearing

HITS, COLUMNS = 4, 5

_BEARINGS = 1024  # only the nearest point at each is kept, which bounds the work on a dense scan
_NEAREST, _FARTHEST = 0.05, 200.0  # metres; returns outside these are the robot itself, or noise
_SPACING = 0.75  # cells between the points that are kept
_SUPPORT = 1.3  # cells: the neighbours within this distance give a point its normal
_STRAIGHT = 0.995  # the cosine above which three far-apart points are one wall, seen at a slant
_CLEAR = 2.5  # cells of room round a post


@kernel
def outline(points: Floats) -> Floats:
    """The nearest point at each bearing, anticlockwise, as rows of x, y and range."""
    nearest, ranges = np.empty(_BEARINGS, np.int64), np.empty(_BEARINGS)
    for slot in range(_BEARINGS):
        ranges[slot] = _FARTHEST
    for i in range(len(points)):
        x, y = points[i, 0], points[i, 1]
        distance = math.sqrt(x * x + y * y)
        if _NEAREST < distance < _FARTHEST:
            slot = int(bearing(x, y) * _BEARINGS)
            if distance < ranges[slot]:
                nearest[slot], ranges[slot] = i, distance
    ring, count = np.empty((min(len(points), _BEARINGS), 3)), 0
    for step in range(_BEARINGS):
        slot = (step + _BEARINGS // 2) % _BEARINGS  # from behind, where most scanners are blind
        if ranges[slot] < _FARTHEST:
            ring[count, 0], ring[count, 1] = points[nearest[slot], 0], points[nearest[slot], 1]
            ring[count, 2] = ranges[slot]
            count += 1
    return ring[:count]


@lean_kernel
def typical_range(ring: Floats) -> float:
    """The root of the mean squared range. It sets the scale of the map."""
    total = 0.0
    for i in range(len(ring)):
        total += ring[i, 2] * ring[i, 2]
    return math.sqrt(total / max(len(ring), 1))


@kernel
def orient(ring: Floats, cell: float) -> Singles:
    """Thin an outline to about one point a cell, and give each its normal."""
    oriented, count, last, taken = np.empty((len(ring), COLUMNS), np.float32), 0, -1, -1
    for i in range(len(ring)):
        if i <= taken or (last >= 0 and _apart(ring, i, last) < _SPACING * cell):
            continue
        x, y, last = ring[i, 0], ring[i, 1], i
        first, end = _run(ring, i, _SUPPORT * cell)
        if first == i and _is_post(ring, first, end, cell):
            x, y = (x + ring[end, 0]) / 2, (y + ring[end, 1]) / 2
            nx, ny, taken = 0.0, 0.0, end
        else:
            nx, ny = _normal(ring, i, first, end, _SUPPORT * cell)
        facing = -1.0 if nx * x + ny * y > 0 else 1.0
        oriented[count, 0], oriented[count, 1], oriented[count, HITS] = x, y, 1
        oriented[count, 2], oriented[count, 3] = facing * nx, facing * ny
        count += 1
    return oriented[:count]


@lean_kernel
def _run(ring: Floats, i: int, support: float) -> tuple[int, int]:
    first = last = i
    while first > 0 and _apart(ring, i, first - 1) < support:
        first -= 1
    while last < len(ring) - 1 and _apart(ring, i, last + 1) < support:
        last += 1
    return first, last


@lean_kernel
def _is_post(ring: Floats, first: int, last: int, cell: float) -> bool:
    """A short run with room on both sides. A glimpse of a wall has something nearer beside it."""
    for end, beside in ((first, first - 1), (last, last + 1)):
        if 0 <= beside < len(ring):
            cross = ring[end, 0] * ring[beside, 1] - ring[end, 1] * ring[beside, 0]
            hidden = ring[beside, 2] < ring[end, 2] and abs(cross) < cell * ring[end, 2]
            if hidden or _apart(ring, end, beside) < _CLEAR * cell:
                return False
    return True


@lean_kernel
def _apart(ring: Floats, i: int, j: int) -> float:
    dx, dy = ring[i, 0] - ring[j, 0], ring[i, 1] - ring[j, 1]
    return math.sqrt(dx * dx + dy * dy)


@lean_kernel
def _normal(ring: Floats, i: int, first: int, last: int, support: float) -> tuple[float, float]:
    if _apart(ring, first, last) > support / 3:
        return _across(ring, first, last)
    for middle in (i, i - 1, i + 1):
        if 0 < middle < len(ring) - 1:
            legs = _apart(ring, middle - 1, middle), _apart(ring, middle, middle + 1)
            even = max(legs[0], legs[1]) < 3 * min(legs[0], legs[1])
            if even and _apart(ring, middle - 1, middle + 1) > _STRAIGHT * (legs[0] + legs[1]):
                return _across(ring, middle - 1, middle + 1)
    return ring[i, 0] / ring[i, 2], ring[i, 1] / ring[i, 2]


@lean_kernel
def _across(ring: Floats, first: int, last: int) -> tuple[float, float]:
    """The direction in which a run of points spreads least."""
    sx = sy = xx = xy = yy = 0.0
    for j in range(first, last + 1):
        x, y = ring[j, 0] - ring[first, 0], ring[j, 1] - ring[first, 1]
        sx, sy, xx, xy, yy = sx + x, sy + y, xx + x * x, xy + x * y, yy + y * y
    count = last + 1 - first
    return least_axis(xx - sx * sx / count, xy - sx * sy / count, yy - sy * sy / count)


@lean_kernel
def least_axis(xx: float, xy: float, yy: float) -> tuple[float, float]:
    """The eigenvector of a scatter matrix with the smaller eigenvalue."""
    half = (xx - yy) / 2
    root = math.sqrt(half * half + xy * xy)
    nx, ny = (-xy, half + root) if half > 0 else (half - root, xy)
    length = math.sqrt(nx * nx + ny * ny)
    return (nx / length, ny / length) if length > 0 else (1.0, 0.0)
