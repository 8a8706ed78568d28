"""The square grid that every map lies on, and the search for a point's neighbour on it."""

from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from stream_gp._base.compiled import Singles, kernel

Bytes: TypeAlias = NDArray[np.uint8]
Starts: TypeAlias = NDArray[np.int32]

SIDE = 144  # cells; the map's origin is at the centre
REACH = 3  # cells within which a neighbour is always found

_BUCKETS = SIDE // REACH + 2  # with a border, so that each bucket has eight neighbours
_ALIKE = 0.7  # the cosine above which two normals can belong to one surface


@kernel
def cell_of(x: float, y: float, cell: float) -> int:
    """The index of a position in a flattened grid, or -1 beyond its edge."""
    column, row = x / cell + SIDE / 2, y / cell + SIDE / 2
    return int(row) * SIDE + int(column) if 0 <= column < SIDE and 0 <= row < SIDE else -1


@kernel
def _bucket_of(x: float, y: float, cell: float) -> int:
    scale = 1 / (REACH * cell)
    column, row = x * scale + _BUCKETS / 2, y * scale + _BUCKETS / 2
    inside = 1 <= column < _BUCKETS - 1 and 1 <= row < _BUCKETS - 1
    return int(row) * _BUCKETS + int(column) if inside else -1


@kernel
def index(points: Singles, cell: float) -> tuple[Starts, Starts]:
    """A counting sort by bucket: where each bucket starts, and the points' rows in that order."""
    starts = np.zeros(_BUCKETS * _BUCKETS + 2, np.int32)
    buckets, rows = np.empty(len(points), np.int32), np.empty(len(points), np.int32)
    for i in range(len(points)):
        buckets[i] = _bucket_of(np.float64(points[i, 0]), np.float64(points[i, 1]), cell)
        if buckets[i] >= 0:
            starts[buckets[i] + 2] += 1
    total = 0
    for bucket in range(len(starts)):
        total += starts[bucket]
        starts[bucket] = total
    for i in range(len(points)):
        if buckets[i] >= 0:
            rows[starts[buckets[i] + 1]] = i
            starts[buckets[i] + 1] += 1
    return starts, rows


@kernel
def nearest(
    points: Singles,
    starts: Starts,
    rows: Starts,
    cell: float,
    query: tuple[float, float, float, float],
) -> tuple[int, float, float]:
    """The nearest point within reach that faces as the query does, or -1; its squared distance;
    and the squared distance of the nearest point that faces any way.
    """
    x, y, nx, ny = query
    best = -1
    alike = anyhow = (REACH * cell) * (REACH * cell)
    bucket = _bucket_of(x, y, cell)
    if bucket >= 0:
        for middle in range(bucket - _BUCKETS, bucket + _BUCKETS + 1, _BUCKETS):
            # Unsigned indices spare numba its check for negative ones.
            for k in range(np.uint32(starts[middle - 1]), np.uint32(starts[middle + 2])):
                j = np.uint32(rows[k])
                dx, dy = points[j, 0] - x, points[j, 1] - y
                square = dx * dx + dy * dy
                anyhow = min(anyhow, square)
                closer = (square < alike) & (points[j, 2] * nx + points[j, 3] * ny > _ALIKE)
                best, alike = (rows[k], square) if closer else (best, alike)
    return best, alike, anyhow
