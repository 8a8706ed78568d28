"""Boxes in many dimensions, of which each box bounds only a few."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from stream_gp._bags.geometry.occupancy import CELLS
from stream_gp._bags.geometry.pools import BoxPool, Encoder
from stream_gp._bags.geometry.shapes import Region
from stream_gp._base.compiled import WORD, Bits, Floats, kernel

_DENSE_AXES = 64  # up to here a BoxPool's table, of 66 kB an axis by default, is worth its speed
_SPARSE = 16  # bounds are listed if at most one in this many of the boxes' axes has one

Indices = NDArray[np.int32]


@dataclass(frozen=True, eq=False)
class SparseBoxPool(Encoder):
    """A list of bounds: `lows[i] <= x[axes[i]] < highs[i]` for every point x of `boxes[i]`."""

    count: int
    grid: Floats  # (2, axis): where the boxes were drawn, to show their open sides by
    boxes: Indices
    axes: Indices
    lows: Floats
    highs: Floats

    def __post_init__(self) -> None:
        # The kernel checks no index, and a pool may come from a file.
        if not (
            self.count > 0
            and self.grid.shape == (2, self.dimension)
            and self.boxes.shape == self.axes.shape == self.lows.shape == self.highs.shape
            and self.boxes.ndim == 1
            and self.boxes.dtype == self.axes.dtype == np.int32
            and ((self.boxes >= 0) & (self.boxes < self.count)).all()
            and ((self.axes >= 0) & (self.axes < self.dimension)).all()
        ):
            raise ValueError("the bounds do not fit their boxes")

    def __len__(self) -> int:
        return self.count

    @property
    def dimension(self) -> int:
        return int(self.grid.shape[1])

    @property
    def nbytes(self) -> int:
        return self.grid.nbytes + 2 * (self.boxes.nbytes + self.lows.nbytes)

    def encode(self, points: Floats) -> Bits:
        return _bits(self.count, self.boxes, self.axes, self.lows, self.highs, points)

    def region(self, index: int) -> Region:
        """An open side is shown a grid's width beyond the grid."""
        own, width = self.boxes == index, self.grid[1] - self.grid[0]
        low, high, axes = self.grid[0] - width, self.grid[1] + width, self.axes[own]
        low[axes] = np.maximum(low[axes], self.lows[own])
        high[axes] = np.minimum(high[axes], self.highs[own])
        radii = np.full(self.dimension, np.inf)
        radii[axes] = (high - low)[axes] / 2
        return Region("box", (low + high) / 2, radii)


def compact(pool: Encoder) -> Encoder:
    """The same regions, as a SparseBoxPool if that is much smaller."""
    if type(pool) is not BoxPool or pool.dimension <= _DENSE_AXES:
        return pool
    bounded = (pool.first > 0) | (pool.last < CELLS - 1)
    if _SPARSE * np.count_nonzero(bounded) > bounded.size:
        return pool
    boxes, axes = (indices.astype(np.int32) for indices in np.nonzero(bounded))
    edges = np.pad(pool.cuts, ((0, 0), (1, 1)), constant_values=(-np.inf, np.inf))
    lows, highs = edges[axes, pool.first[bounded]], edges[axes, pool.last[bounded].astype(int) + 1]
    return SparseBoxPool(len(pool), pool.cuts[:, [0, -1]].T.copy(), boxes, axes, lows, highs)


@kernel
def _bits(
    count: int, boxes: Indices, axes: Indices, lows: Floats, highs: Floats, points: Floats
) -> Bits:
    bits, inside = np.zeros(-(-count // WORD), np.uint32), np.empty(count, np.uint32)
    for point in points:
        inside[:] = 1
        for i in range(len(boxes)):
            value = point[np.uint32(axes[i])]
            inside[np.uint32(boxes[i])] &= (lows[i] <= value) & (value < highs[i])
        for box in range(count):
            bits[box // WORD] |= inside[box] << box % WORD
    return bits
