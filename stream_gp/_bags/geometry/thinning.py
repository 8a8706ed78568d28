"""Cuts a bag down to a few well-spread points, so that a stored bag has a bounded size."""

import numpy as np

from stream_gp._bags.geometry.frame import HUGE, extent
from stream_gp._base.compiled import Floats, Singles, kernel

KEPT = 64
_FINE = 0.08  # in units of length: a large bag need not be kept in more detail than this
_FAR = 1e6


@kernel
def normalise(points: Floats, origin: Floats, unit: Floats, out: Singles) -> None:
    """Write the points in the given units, a row an axis. A missing coordinate is the origin's."""
    for axis in range(points.shape[1]):
        start, scale = origin[axis], 1 / unit[axis]
        for i in range(len(points)):
            value = (points[i, axis] - start) * scale
            out[axis, i] = 0.0 if np.isnan(value) else min(max(value, -_FAR), _FAR)


@kernel
def thin(points: Floats, unit: Floats) -> Floats:
    """At most KEPT distinct points, each the farthest from those before it.

    Strays and small clusters survive, dense walls do not outvote sparse ones, every prefix is a
    coarser sketch of the bag, and the order that the points came in leaves no trace.
    """
    size, dimension = points.shape
    scaled = np.empty((dimension, size), np.float32)
    low, high = extent(points)
    reach = 1 / HUGE
    for axis in range(dimension):
        if (high[axis] - low[axis]) / unit[axis] > reach:
            reach = (high[axis] - low[axis]) / unit[axis]
    normalise(points, low, unit * reach, scaled)
    kept = np.empty((min(size, KEPT), dimension))
    # Non-negative floats sort as their bits do, and an integer maximum vectorises.
    gaps, squares = np.full(size, 0x7F000000, np.int32), np.empty(size, np.float32)
    square_bits = squares.view(np.int32)
    widest = np.int32(0x7F000000)
    fine = np.float32(min(_FINE / reach, 1.0) * min(_FINE / reach, 1.0)).view(np.int32)
    for count in range(len(kept)):
        resolved = count >= KEPT // 2 and count % 16 == 0 and widest < fine
        if widest == 0 or resolved:
            return kept[:count]
        chosen = _first_with_gap(points, gaps, widest)
        for axis in range(dimension):
            kept[count, axis] = points[chosen, axis]
        for i in range(size):
            squares[i] = 0
        for axis in range(dimension):
            value = scaled[axis, chosen]
            for i in range(size):
                squares[i] += (scaled[axis, i] - value) * (scaled[axis, i] - value)
        widest = np.int32(0)
        for i in range(size):
            gaps[i] = min(gaps[i], square_bits[i])
            widest = max(widest, gaps[i])
    return kept


@kernel
def _first_with_gap(points: Floats, gaps: np.ndarray, gap: np.int32) -> int:
    """Ties go to the point that sorts first."""
    first, last = np.int32(len(gaps)), np.int32(0)
    for i in range(len(gaps)):
        first = min(first, np.int32(i if gaps[i] == gap else len(gaps)))
        last = max(last, np.int32(i if gaps[i] == gap else 0))
    best = int(first)
    for i in range(first + 1, last + 1):
        if gaps[i] != gap:
            continue
        for axis in range(points.shape[1]):
            if points[i, axis] < points[best, axis]:
                best = i
            if points[i, axis] > points[best, axis]:
                break
    return best
