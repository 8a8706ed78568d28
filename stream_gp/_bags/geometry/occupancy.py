"""Kernels from points to occupancy bits. Region r is bit r % 32 of word r // 32.

Many bags travel as one array of points: bag b is `points[starts[b]:starts[b + 1]]`.
"""

import numpy as np
from numpy.typing import NDArray

from stream_gp._base.compiled import WORD, Bits, Floats, Mask, kernel

CELLS = 128
MISSING = CELLS  # the table's row for a coordinate that is NaN


def words_for(regions: int) -> int:
    return -(-regions // WORD)


def pack_bits(occupied: Mask) -> Bits:
    padded = np.zeros(words_for(len(occupied)) * WORD, bool)
    padded[: len(occupied)] = occupied
    return np.packbits(padded, bitorder="little").view(np.uint32)


def unpack_bits(bits: Bits, regions: int) -> Mask:
    return np.unpackbits(bits.view(np.uint8), axis=-1, count=regions, bitorder="little").view(bool)


@kernel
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
            table[axis, last[box, axis] + 1, box // WORD] ^= 1 << box % WORD
        for cell in range(1, CELLS + 1):
            for word in range(table.shape[2]):
                table[axis, cell, word] ^= table[axis, cell - 1, word]
        for box in range(boxes):
            if first[box, axis] == 0 and last[box, axis] == CELLS - 1:
                table[axis, MISSING, box // WORD] |= 1 << box % WORD
    return table


@kernel
def box_bits(cuts: Floats, table: Bits, points: Floats) -> Bits:
    """A point's boxes are the AND of a row for each axis; a bag's are the OR over its points."""
    words = table.shape[2]
    bits, inside = np.zeros(words, np.uint32), np.empty(words, np.uint32)
    for i in range(len(points)):
        for word in range(words):
            inside[word] = 0xFFFFFFFF
        for axis in range(len(cuts)):
            cell = cell_of(cuts, axis, points[i, axis])
            for word in range(words):
                inside[word] &= table[axis, cell, word]
        for word in range(words):
            bits[word] |= inside[word]
    return bits


@kernel
def box_bits_of_bags(cuts: Floats, table: Bits, points: Floats, starts: NDArray[np.int64]) -> Bits:
    bits = np.empty((len(starts) - 1, table.shape[2]), np.uint32)
    for bag in range(len(bits)):
        row = box_bits(cuts, table, points[starts[bag] : starts[bag + 1]])
        for word in range(len(row)):
            bits[bag, word] = row[word]
    return bits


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
