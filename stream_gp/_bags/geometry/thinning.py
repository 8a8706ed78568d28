"""Cuts a bag down to a few well-spread points, so that a stored bag has a bounded size."""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import float32, int32, int64, intp
from numba.core import cgutils

from stream_gp._bags.geometry.frame import HUGE, extent
from stream_gp._bags.lanes import LANES, in_steps, vector_loop
from stream_gp._base.compiled import Floats, Singles, kernel, lean_kernel

KEPT = 64
_FINE = 0.08  # in units of length: a large bag need not be kept in more detail than this
_FAR = 1e6
_WIDEST = 0x7F000000  # gaps are the bits of squared lengths, which sort as the lengths do
_ONE_TIE = 1 << 32


@lean_kernel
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
    kept = np.empty((min(len(points), KEPT), points.shape[1]))
    return kept[: thin_into(points, unit, kept)]


@kernel
def thin_into(points: Floats, unit: Floats, kept: Floats) -> int:
    """Write what `thin` gives, and return how many points that is."""
    size, dimension = points.shape
    ends, reach = extent(points), 1 / HUGE
    for axis in range(dimension):
        if (ends[1, axis] - ends[0, axis]) / unit[axis] > reach:
            reach = (ends[1, axis] - ends[0, axis]) / unit[axis]
    for axis in range(dimension):
        ends[1, axis] = unit[axis] * reach
    padded = -(-size // LANES) * LANES  # with points that have no gap, and so are never chosen
    scaled, gaps = np.zeros((dimension, padded), np.float32), np.empty(padded, np.int32)
    normalise(points, ends[0], ends[1], scaled)
    for i in range(padded):
        gaps[i] = _WIDEST if i < size else 0
    widest = _WIDEST
    fine = np.float32(min(_FINE / reach, 1.0) * min(_FINE / reach, 1.0)).view(np.int32)
    for count in range(len(kept)):
        resolved = count >= KEPT // 2 and count % 16 == 0 and widest < fine
        if widest == 0 or resolved:
            return count
        chosen = _find(gaps, widest) - _ONE_TIE
        if chosen >= _ONE_TIE:
            chosen = _first_with_gap(points, gaps, widest)
        for axis in range(dimension):
            kept[count, axis] = points[chosen, axis]
        widest = _narrow(scaled, chosen, gaps)
    return len(kept)


@vector_loop(int32(float32[:, ::1], intp, int32[::1]))
def _narrow(builder: Any, points: Any, chosen: Any, gaps: Any) -> Any:
    """Lower each point's gap to its distance from the chosen point. Returns the widest gap."""
    axes, size = cgutils.unpack_tuple(builder, points.shape)
    widest = cgutils.alloca_once_value(builder, ir.VectorType(ir.IntType(32), LANES)(None))
    with in_steps(builder, size.type(0), size) as lanes:
        squares = cgutils.alloca_once_value(builder, lanes.constant(ir.FloatType(), 0))
        with cgutils.for_range(builder, axes) as axis:
            row = builder.mul(axis.index, size)
            theirs = builder.load(builder.gep(points.data, [builder.add(row, chosen)]))
            offset = builder.fsub(lanes.load(points, row), lanes.spread(theirs))
            builder.store(
                builder.fadd(builder.load(squares), builder.fmul(offset, offset)), squares
            )
        old = lanes.load(gaps)
        new = builder.bitcast(builder.load(squares), old.type)
        new = builder.select(builder.icmp_signed("<", new, old), new, old)
        lanes.store(new, gaps)
        before = builder.load(widest)
        builder.store(builder.select(builder.icmp_signed(">", new, before), new, before), widest)
    return lanes.reduce("smax", builder.load(widest))


@vector_loop(int64(int32[::1], int32))
def _find(builder: Any, gaps: Any, gap: Any) -> Any:
    """The sum, over the points that have this gap, of _ONE_TIE and the point's index."""
    number = ir.IntType(64)
    total = cgutils.alloca_once_value(builder, ir.VectorType(number, LANES)(None))
    with in_steps(builder, number(0), gaps.nitems) as lanes:
        found = builder.icmp_signed("==", lanes.load(gaps), lanes.spread(gap))
        marks = builder.add(lanes.indices(), lanes.constant(number, _ONE_TIE))
        marks = builder.select(found, marks, lanes.constant(number, 0))
        builder.store(builder.add(builder.load(total), marks), total)
    return lanes.reduce("add", builder.load(total))


@lean_kernel
def _first_with_gap(points: Floats, gaps: np.ndarray, gap: int) -> int:
    """Ties go to the point that sorts first."""
    best = -1
    for i in range(len(points)):
        if gaps[i] != gap:
            continue
        best = i if best < 0 else best
        for axis in range(points.shape[1]):
            if points[i, axis] < points[best, axis]:
                best = i
            if points[i, axis] > points[best, axis]:
                break
    return best
