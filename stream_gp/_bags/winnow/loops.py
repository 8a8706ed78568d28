"""The two passes over one row of weights, laid out as [row][attribute kind][bit][word].

A lane takes a word of the bag's bits, and goes through that word's 32 regions.
"""

from typing import Any

from llvmlite import ir
from numba import float32, float64, intp, uint32, void
from numba.core import cgutils

from stream_gp._bags.lanes import Lanes, across, vector_loop
from stream_gp._base.compiled import WORD

_WEIGHTS, _BITS = float32[:, :, :, ::1], uint32[::1]


@vector_loop(float64(_WEIGHTS, intp, _BITS))
def active_sum(builder: Any, weights: Any, row: Any, bits: Any) -> Any:
    """The sum of each region's "occupied" or "empty" weight, whichever holds.

    The order is fixed: each word's in single precision, and then the words' in double.
    """
    words, double = bits.nitems, ir.DoubleType()
    whole = cgutils.alloca_once_value(builder, double(0))

    def body(lanes: Lanes) -> None:
        own = lanes.load(bits)
        total = cgutils.alloca_once_value(builder, lanes.constant(ir.FloatType(), 0))
        with cgutils.for_range(builder, words.type(WORD)) as bit:
            empty, occupied = (
                lanes.load(weights, at) for at in _starts(builder, words, row, bit.index)
            )
            active = builder.select(_is_set(builder, lanes, own, bit.index), occupied, empty)
            builder.store(builder.fadd(builder.load(total), active), total)
        for value in lanes.each(builder.load(total)):
            builder.store(builder.fadd(builder.load(whole), builder.fpext(value, double)), whole)

    across(builder, words, body)
    return builder.load(whole)


@vector_loop(void(_WEIGHTS, intp, _BITS, float32, float32, float32))
def scale_active(
    builder: Any, weights: Any, row: Any, bits: Any, by: Any, floor: Any, ceiling: Any
) -> None:
    """Multiply the active weights, within limits. The zeros that pad the last word stay zero."""
    words = bits.nitems

    def body(lanes: Lanes) -> None:
        own, scale, least, most = lanes.load(bits), *map(lanes.spread, (by, floor, ceiling))
        zero, one = (lanes.constant(ir.FloatType(), value) for value in (0, 1))
        with cgutils.for_range(builder, words.type(WORD)) as bit:
            occupied = _is_set(builder, lanes, own, bit.index)
            factors = builder.select(occupied, one, scale), builder.select(occupied, scale, one)
            for at, factor in zip(_starts(builder, words, row, bit.index), factors, strict=True):
                old = lanes.load(weights, at)
                new = builder.fmul(old, factor)
                new = builder.select(builder.fcmp_ordered(">", new, least), new, least)
                new = builder.select(builder.fcmp_ordered("<", new, most), new, most)
                new = builder.select(builder.fcmp_ordered(">", old, zero), new, zero)
                lanes.store(new, weights, at)

    across(builder, words, body)


def _starts(builder: Any, words: Any, row: Any, bit: Any) -> tuple[Any, Any]:
    """Where a bit's "empty" weights start, and its "occupied" ones."""
    empty = builder.mul(builder.add(builder.mul(row, row.type(2 * WORD)), bit), words)
    return empty, builder.add(empty, builder.mul(words.type(WORD), words))


def _is_set(builder: Any, lanes: Lanes, own: Any, bit: Any) -> Any:
    word = ir.IntType(WORD)
    mask = lanes.spread(builder.shl(word(1), builder.trunc(bit, word)))
    return builder.icmp_unsigned("!=", builder.and_(own, mask), lanes.constant(word, 0))
