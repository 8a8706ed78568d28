"""The innermost loop of view matching, written with explicit vectors.

numba's vectoriser gives each point a horizontal reduction, which is most of the cost at this size.
Here every lane keeps its own minimum, in a register.
"""

from typing import Any

from llvmlite import ir
from numba import float32, int32, intp, void
from numba.core import cgutils

from stream_gp._bags.geometry.thinning import KEPT
from stream_gp._bags.lanes import LANES, Lanes, vector_loop

INDEX = KEPT - 1


@vector_loop(void(float32[:, ::1], intp, float32[:, ::1], intp, int32[::1], intp))
def nearest(
    builder: Any, ours: Any, first: Any, theirs: Any, count: Any, keys: Any, place: Any
) -> None:
    """For LANES of our points from `first` on, find the nearest of their first `count`.

    Both bags are (axis, KEPT), with two axes or more. The keys are written from `place` on. A key
    is the squared distance's bits with the index in the lowest, so one integer minimum finds both.
    """
    lanes, word, axes = (
        Lanes(builder, LANES, first),
        ir.IntType(32),
        builder.extract_value(ours.shape, 0),
    )

    def squared_gap(axis: Any, point: Any) -> Any:
        row = builder.mul(axis, axis.type(KEPT))
        value = builder.load(builder.gep(theirs.data, [builder.add(row, point)]))
        gap = builder.fsub(lanes.load(ours, row), lanes.spread(value))
        return builder.fmul(gap, gap)

    best = cgutils.alloca_once_value(builder, lanes.constant(word, 0x7FFFFFFF))
    with cgutils.for_range(builder, count) as each:
        point, so_far = each.index, builder.load(best)
        # Two axes are always there, so that the plane needs no inner loop.
        plane = builder.fadd(squared_gap(axes.type(0), point), squared_gap(axes.type(1), point))
        total = cgutils.alloca_once_value(builder, plane)
        with cgutils.for_range(builder, axes, start=axes.type(2)) as axis:
            builder.store(builder.fadd(builder.load(total), squared_gap(axis.index, point)), total)
        key = builder.bitcast(builder.load(total), so_far.type)
        key = builder.and_(key, lanes.constant(word, ~INDEX))
        key = builder.or_(key, lanes.spread(builder.trunc(point, word)))
        builder.store(builder.select(builder.icmp_signed("<", key, so_far), key, so_far), best)
    Lanes(builder, LANES, place).store(builder.load(best), keys)
