"""The innermost loop of view matching, written with explicit vectors.

numba's vectoriser gives each point a horizontal reduction, which is most of the cost at this size.
Here every lane keeps its own minimum, in a register.
"""

from collections.abc import Callable
from typing import Any, cast

import numba
import numpy as np
from llvmlite import ir
from numba.core import cgutils
from numba.extending import intrinsic
from numpy.typing import NDArray

from stream_gp._bags.geometry.thinning import KEPT
from stream_gp._base.compiled import Singles

LANES = 16
INDEX = KEPT - 1

_FLOATS, _INTS = ir.VectorType(ir.FloatType(), LANES), ir.VectorType(ir.IntType(32), LANES)


def _emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
    ours, theirs, keys = (
        context.make_array(signature.args[i])(context, builder, arguments[i]) for i in (0, 2, 4)
    )
    first, count, place = arguments[1], arguments[3], arguments[5]
    rows = builder.extract_value(ours.shape, 0)

    def address(array: Any, row: Any, column: Any) -> Any:
        return builder.gep(array.data, [builder.add(builder.mul(row, row.type(KEPT)), column)])

    def spread(value: Any, kind: Any) -> Any:
        single = builder.insert_element(kind(None), value, ir.IntType(32)(0))
        return builder.shuffle_vector(single, single, _INTS(None))

    def squared_gap(axis: Any, point: Any) -> Any:
        lanes = builder.load(
            builder.bitcast(address(ours, axis, first), _FLOATS.as_pointer()), align=4
        )
        gap = builder.fsub(lanes, spread(builder.load(address(theirs, axis, point)), _FLOATS))
        return builder.fmul(gap, gap)

    best = cgutils.alloca_once_value(builder, _INTS([0x7FFFFFFF] * LANES))
    with cgutils.for_range(builder, count) as each:
        point = each.index
        # Two axes are always there, so that the plane needs no inner loop.
        plane = builder.fadd(squared_gap(rows.type(0), point), squared_gap(rows.type(1), point))
        total = cgutils.alloca_once_value(builder, plane)
        with cgutils.for_range(builder, rows, start=rows.type(2)) as axis:
            builder.store(builder.fadd(builder.load(total), squared_gap(axis.index, point)), total)
        key = builder.and_(builder.bitcast(builder.load(total), _INTS), _INTS([~INDEX] * LANES))
        key = builder.or_(key, spread(builder.trunc(point, ir.IntType(32)), _INTS))
        so_far = builder.load(best)
        builder.store(builder.select(builder.icmp_signed("<", key, so_far), key, so_far), best)
    target = builder.bitcast(builder.gep(keys.data, [place]), _INTS.as_pointer())
    builder.store(builder.load(best), target, align=4)


def _typed(
    _context: Any, ours: Any, first: Any, theirs: Any, count: Any, keys: Any, place: Any
) -> Any:
    bag = numba.float32[:, ::1]
    return numba.void(bag, numba.intp, bag, numba.intp, numba.int32[::1], numba.intp), _emit


# nearest(ours, first, theirs, count, keys, place): for LANES of our points from `first` on, find
# the nearest of their first `count`, and write keys from `place` on. Both bags are (axis, KEPT),
# with two axes or more. A key is the squared distance's bits with the index in the lowest ones, so
# one integer minimum finds both.
nearest: Callable[[Singles, int, Singles, int, NDArray[np.int32], int], None] = cast(
    Any, intrinsic(_typed)
)
