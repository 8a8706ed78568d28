"""Pools of regions, which turn a bag into occupancy bits."""

import itertools
from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Protocol, runtime_checkable

import numpy as np
from numpy.typing import NDArray

from stream_gp._bags.geometry import occupancy, shapes
from stream_gp._bags.geometry.occupancy import CELLS
from stream_gp._bags.geometry.shapes import Region, Shape
from stream_gp._base.compiled import Bits, Floats, Ints, Mask


@runtime_checkable
class Pool(Protocol):
    """A fixed set of regions, which a classifier takes as `regions=`."""

    def __len__(self) -> int: ...

    def contains(self, points: Floats) -> Mask:
        """Which regions hold each row of an (n, d) array, as (n, regions)."""


class Encoder(ABC):
    """A pool as the classifiers use it."""

    @abstractmethod
    def __len__(self) -> int: ...

    @abstractmethod
    def encode(self, points: Floats) -> Bits:
        """The regions that hold at least one of the points."""

    def encode_bags(self, points: Floats, starts: Ints) -> Bits:
        rows = [self.encode(points[start:stop]) for start, stop in itertools.pairwise(starts)]
        return np.array(rows, np.uint32).reshape(len(rows), occupancy.words_for(len(self)))

    def contains(self, points: Floats) -> Mask:
        """Which regions hold each row of an (n, d) array, as (n, regions)."""
        points = np.ascontiguousarray(points, np.float64)
        bits = self.encode_bags(points, np.arange(len(points) + 1))
        return occupancy.unpack_bits(bits, len(self))

    @abstractmethod
    def region(self, index: int) -> Region | None:
        """The region's geometry, if it has a simple one."""

    @property
    def nbytes(self) -> int:
        """The memory that it takes once it is in use, unless it is the user's own."""
        return 0


@dataclass(frozen=True, eq=False)
class BoxPool(Encoder):
    """Boxes on a grid. On each axis a box spans the cells `first` to `last`, both included.

    The outer cells are unbounded, so any real coordinate has a cell.
    """

    cuts: Floats  # (axis, CELLS - 1)
    first: NDArray[np.uint8]  # (box, axis)
    last: NDArray[np.uint8]

    def __post_init__(self) -> None:
        # The kernels check no index, and a pool may come from a file.
        if not (
            self.first.shape == self.last.shape
            and self.cuts.shape == (self.first.shape[1], CELLS - 1)
            and self.first.dtype == self.last.dtype == np.uint8
            and (self.first <= self.last).all()
        ):
            raise ValueError("the boxes do not fit their grid")

    def __len__(self) -> int:
        return len(self.first)

    @property
    def dimension(self) -> int:
        return len(self.cuts)

    @property
    def nbytes(self) -> int:
        table = self.dimension * (CELLS + 1) * occupancy.words_for(len(self)) * 4
        return table + self.cuts.nbytes + 2 * self.first.nbytes

    @cached_property
    def table(self) -> Bits:
        return occupancy.span_table(self.first, self.last)

    def encode(self, points: Floats) -> Bits:
        return occupancy.box_bits(self.cuts, self.table, points)

    def encode_bags(self, points: Floats, starts: Ints) -> Bits:
        return occupancy.box_bits_of_bags(self.cuts, self.table, points, starts)

    def region(self, index: int) -> Region:
        """An open side is shown a grid's width beyond the grid."""
        first, last = self.first[index].astype(int), self.last[index].astype(int)
        width = self.cuts[:, -1] - self.cuts[:, 0]
        edges = np.column_stack([self.cuts[:, 0] - width, self.cuts, self.cuts[:, -1] + width])
        axes = np.arange(self.dimension)
        low, high = edges[axes, first], edges[axes, last + 1]
        radii = np.where((first == 0) & (last == CELLS - 1), np.inf, (high - low) / 2)
        return Region("box", (low + high) / 2, radii)

    def subset(self, kept: NDArray[Any]) -> "BoxPool":
        return BoxPool(self.cuts, self.first[kept], self.last[kept])


@dataclass(frozen=True, eq=False)
class ShapePool(Encoder):
    """Copies of one shape, each with its own centre and radii."""

    shape: str | Shape
    centres: Floats  # (region, axis)
    radii: Floats

    def __post_init__(self) -> None:
        shapes.check_shape(self.shape)
        if self.centres.ndim != 2 or self.centres.shape != self.radii.shape:
            raise ValueError("the centres and the radii must both be (regions, d) arrays")

    def __len__(self) -> int:
        return len(self.centres)

    @property
    def dimension(self) -> int:
        return int(self.centres.shape[1])

    @property
    def nbytes(self) -> int:
        return 4 * self.centres.nbytes  # the centres and the radii, each in two layouts

    @cached_property
    def _by_axis(self) -> tuple[Floats, Floats]:
        return self.centres.T.copy(), (1 / self.radii).T.copy()

    def encode(self, points: Floats) -> Bits:
        if self.shape in ("cross-polytope", "ellipsoid"):
            norms = occupancy.least_norms(*self._by_axis, self.shape == "ellipsoid", points)
            return occupancy.pack_bits(norms <= 1)
        inside = shapes.contains(self.shape, self.centres, self.radii, points)
        return occupancy.pack_bits(np.any(inside, axis=0))

    def region(self, index: int) -> Region:
        return Region(self.shape, self.centres[index].copy(), self.radii[index].copy())

    def subset(self, kept: NDArray[Any]) -> "ShapePool":
        return ShapePool(self.shape, self.centres[kept], self.radii[kept])


@dataclass(frozen=True, eq=False)
class Adapter(Encoder):
    """Any other pool."""

    pool: Pool

    def __len__(self) -> int:
        return len(self.pool)

    def encode(self, points: Floats) -> Bits:
        return occupancy.pack_bits(np.any(self.pool.contains(points), axis=0))

    def region(self, index: int) -> Region | None:
        describe = getattr(self.pool, "region", None)
        return describe(index) if describe else None
