"""The square grid that every map lies on, and the search for a point's neighbour on it."""

import math
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from stream_gp._base.compiled import Singles, kernel, lean_kernel

Bytes: TypeAlias = NDArray[np.uint8]
Starts: TypeAlias = NDArray[np.uint16]
Point: TypeAlias = tuple[float, float, float, float]  # x, y and the normal

SIDE = 144  # cells; the map's origin is at the centre
MAX_POINTS = 1500  # in one map

_BUCKET = 3  # cells across a bucket of the index
_BUCKETS = SIDE // _BUCKET
_ALIKE = 0.7  # the cosine above which two normals can belong to one surface
_FINEST, _COARSEST = 0.2, 1.0  # metres in a cell


def cell_for(typical_range: float) -> float:
    """Cells grow with the scans' range, so that a hall or a street fits on the grid."""
    cell = max(0.1 * math.sqrt(typical_range), typical_range / 32)
    return min(max(round(cell * 20) / 20, _FINEST), _COARSEST)


@lean_kernel
def cell_of(x: float, y: float, cell: float) -> int:
    """The index of a position in a flattened grid, or -1 beyond its edge."""
    column, row = x / cell + SIDE / 2, y / cell + SIDE / 2
    return int(row) * SIDE + int(column) if 0 <= column < SIDE and 0 <= row < SIDE else -1


@lean_kernel
def is_free(free: Bytes, x: float, y: float, cell: float) -> bool:
    """`free` has a bit for each cell, as `np.packbits` lays them out."""
    at = cell_of(x, y, cell)
    return at >= 0 and bool(free[at >> 3] & (128 >> (at & 7)))


@lean_kernel
def _bucket_of(x: float, y: float, cell: float) -> int:
    scale = 1 / (_BUCKET * cell)
    column, row = x * scale + _BUCKETS / 2, y * scale + _BUCKETS / 2
    inside = 0 <= column < _BUCKETS and 0 <= row < _BUCKETS
    return int(row) * _BUCKETS + int(column) if inside else -1


@kernel
def index(points: Singles, cell: float) -> tuple[Singles, Starts]:
    """The points on the grid, in a stable order by bucket; and where each bucket starts."""
    starts, buckets = np.zeros(_BUCKETS * _BUCKETS + 2, np.uint16), np.empty(len(points), np.int64)
    for i in range(len(points)):
        buckets[i] = _bucket_of(np.float64(points[i, 0]), np.float64(points[i, 1]), cell)
        if buckets[i] >= 0:
            starts[buckets[i] + 2] += 1
    total = 0
    for bucket in range(len(starts)):
        total += starts[bucket]
        starts[bucket] = total
    ordered = np.empty((total, points.shape[1]), np.float32)
    for i in range(len(points)):
        if buckets[i] >= 0:
            row = starts[buckets[i] + 1]
            for column in range(points.shape[1]):
                ordered[row, column] = points[i, column]
            starts[buckets[i] + 1] = row + 1
    return ordered, starts


@lean_kernel
def nearest(
    points: Singles, starts: Starts, cell: float, query: Point, reach: float
) -> tuple[int, float, float]:
    """The nearest point within `reach` that faces as the query does, or -1; its squared distance;
    and the squared distance of the nearest point that faces any way. A post faces every way.
    """
    x, y = np.float32(query[0]), np.float32(query[1])
    nx, ny = np.float32(query[2]), np.float32(query[3])
    best, scale, last = -1, 1 / (_BUCKET * cell), _BUCKETS - 1
    alike = anyhow = np.float32(reach * reach)
    u, v, span = query[0] * scale + _BUCKETS / 2, query[1] * scale + _BUCKETS / 2, reach * scale
    if 0 <= u <= _BUCKETS and 0 <= v <= _BUCKETS:
        left, right = max(int(u - span), 0), min(int(u + span), last)
        for row in range(max(int(v - span), 0), min(int(v + span), last) + 1):
            for k in range(starts[row * _BUCKETS + left], starts[row * _BUCKETS + right + 1]):
                j = np.uint32(k)  # an unsigned index spares numba its check for a negative one
                dx, dy = points[j, 0] - x, points[j, 1] - y
                square, cosine = dx * dx + dy * dy, points[j, 2] * nx + points[j, 3] * ny
                anyhow = min(anyhow, square)
                post = ((points[j, 2] == 0) & (points[j, 3] == 0)) | ((nx == 0) & (ny == 0))
                closer = (square < alike) & ((cosine > _ALIKE) | post)
                best, alike = (int(np.int64(k)), square) if closer else (best, alike)
    return best, np.float64(alike), np.float64(anyhow)
