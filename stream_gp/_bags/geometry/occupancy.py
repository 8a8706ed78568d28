"""Kernels from points to occupancy bits. Region r is bit r % 32 of word r // 32.

Many bags travel as one array of points: bag b is `points[starts[b]:starts[b + 1]]`.
"""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import intp, uint32, void
from numba.core import cgutils
from numpy.typing import NDArray

from stream_gp._bags.lanes import Lanes, across, vector_loop
from stream_gp._base.compiled import WORD, Bits, Floats, Ints, Mask, kernel, lean_kernel

CELLS = 256
MISSING = CELLS  # the table's row for a coordinate that is NaN


def words_for(regions: int) -> int:
    return -(-regions // WORD)


def pack_bits(occupied: Mask) -> Bits:
    padded = np.zeros(words_for(len(occupied)) * WORD, bool)
    padded[: len(occupied)] = occupied
    return np.packbits(padded, bitorder="little").view(np.uint32)


def unpack_bits(bits: Bits, regions: int) -> Mask:
    return np.unpackbits(bits.view(np.uint8), axis=-1, count=regions, bitorder="little").view(bool)


@lean_kernel
def cell_of(cuts: Floats, axis: int, value: float) -> int:
    """How many of the axis's cuts are at or below the value; a search with no branches."""
    cell, step = 0, CELLS // 2
    while step:
        cell += step * (cuts[axis, np.uint64(cell + step - 1)] <= value)
        step //= 2
    return MISSING if np.isnan(value) else cell


@kernel
def cells_of(cuts: Floats, points: Floats) -> NDArray[np.uint8]:
    cells = np.empty(points.shape, np.uint8)
    for i in range(len(points)):
        for axis in range(len(cuts)):
            cells[i, axis] = cell_of(cuts, axis, points[i, axis])
    return cells


@kernel
def span_table(first: NDArray[np.uint8], last: NDArray[np.uint8]) -> Bits:
    """For each axis and cell, the boxes that span it."""
    boxes, dimension = first.shape
    table = np.zeros((dimension, CELLS + 1, -(-boxes // WORD)), np.uint32)
    for axis in range(dimension):
        for box in range(boxes):  # mark where each box starts and stops, then sweep
            table[axis, first[box, axis], box // WORD] ^= 1 << box % WORD
            table[axis, np.int64(last[box, axis]) + 1, box // WORD] ^= 1 << box % WORD
        for cell in range(1, CELLS + 1):
            for word in range(table.shape[2]):
                table[axis, cell, word] ^= table[axis, cell - 1, word]
        for box in range(boxes):
            if first[box, axis] == 0 and last[box, axis] == CELLS - 1:
                table[axis, MISSING, box // WORD] |= 1 << box % WORD
    return table


@kernel
def box_bits(cuts: Floats, table: Bits, points: Floats) -> Bits:
    bits = np.empty(table.shape[2], np.uint32)
    write_box_bits(cuts, table, points, bits)
    return bits


@kernel
def write_box_bits(cuts: Floats, table: Bits, points: Floats, bits: Bits) -> None:
    _occupy(table, _table_rows(cuts, table, points), 0, len(points), bits, 0)


@kernel
def box_bits_of_bags(cuts: Floats, table: Bits, points: Floats, starts: Ints) -> Bits:
    bits, first = np.empty((len(starts) - 1, table.shape[2]), np.uint32), starts[0]
    rows, flat = _table_rows(cuts, table, points[first : starts[-1]]), bits.reshape(-1)
    for bag in range(len(bits)):
        _occupy(table, rows, starts[bag] - first, starts[bag + 1] - first, flat, bag)
    return bits


@kernel
def _table_rows(cuts: Floats, table: Bits, points: Floats) -> Ints:
    """Where in the table each coordinate's row starts."""
    rows = np.empty((len(points), len(cuts)), np.int64)
    for axis in range(len(cuts)):
        for i in range(len(points)):
            row = axis * (CELLS + 1) + cell_of(cuts, axis, points[i, axis])
            rows[i, axis] = row * table.shape[2]
    return rows


@vector_loop(void(uint32[:, :, ::1], intp[:, ::1], intp, intp, uint32[::1], intp))
def _occupy(builder: Any, table: Any, rows: Any, first: Any, stop: Any, out: Any, bag: Any) -> None:
    """A point's boxes are the AND of a row for each axis; a bag's are the OR over its points."""
    axes, _, words = cgutils.unpack_tuple(builder, table.shape)
    word = ir.IntType(WORD)

    def body(lanes: Lanes) -> None:
        bits = cgutils.alloca_once_value(builder, lanes.constant(word, 0))
        with cgutils.for_range(builder, stop, start=first) as point:
            inside = cgutils.alloca_once_value(builder, lanes.constant(word, -1))
            with cgutils.for_range(builder, axes) as axis:
                at = builder.add(builder.mul(point.index, axes), axis.index)
                spans = lanes.load(table, builder.load(builder.gep(rows.data, [at])))
                builder.store(builder.and_(builder.load(inside), spans), inside)
            builder.store(builder.or_(builder.load(bits), builder.load(inside)), bits)
        lanes.store(builder.load(bits), out, builder.mul(bag, words))

    across(builder, words, body)


@kernel
def least_norms(centres: Floats, scales: Floats, squared: bool, points: Floats) -> Floats:
    """Each centre's least L1, or squared L2, distance to a point. Both arrays are (axis, centre).

    An axis with a scale of 0 is left out, even where the point's coordinate is missing.
    """
    dimension, balls = centres.shape
    nearest, norm = np.full(balls, np.inf), np.empty(balls)
    for i in range(len(points)):
        norm[:] = 0.0
        for axis in range(dimension):
            value = points[i, axis]
            for ball in range(balls):
                offset = abs(value - centres[axis, ball]) * scales[axis, ball]
                offset = offset * offset if squared else offset
                norm[ball] += offset if scales[axis, ball] > 0 else 0.0
        for ball in range(balls):
            nearest[ball] = norm[ball] if norm[ball] < nearest[ball] else nearest[ball]
    return nearest
