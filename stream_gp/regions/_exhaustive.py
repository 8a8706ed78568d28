"""Scott's section 4.2 in full: every region that a small sample gives."""

from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from stream_gp._bags.geometry import shapes
from stream_gp._bags.geometry.bags import Bag, read_sample
from stream_gp._bags.geometry.frame import HUGE
from stream_gp._bags.geometry.sampling import Regions
from stream_gp._base.compiled import Floats, Ints, Mask
from stream_gp.regions._boxes import box_probes, boxes
from stream_gp.regions._limits import Limits
from stream_gp.theory import _checks

Sets = NDArray[np.uint8]  # a set in each row, as bits

_PROBES = 4096
_CHUNK = 1 << 20  # coordinates compared at a time


@dataclass(frozen=True, eq=False)
class ExhaustivePool:
    """What `exhaustive` makes. Its regions are the components, the cells, then the remainder.

    Attributes
    ----------
    shape
        The components' shape.
    centres, radii
        A row for each component.
    cells
        A point of each cell. The cell is every point that lies in just the same components.
    kept
        The numbers of the regions in use: all of them, until the pool is pruned.
    """

    shape: str
    centres: Floats
    radii: Floats
    cells: Floats
    kept: Ints

    def __post_init__(self) -> None:
        if not (  # a pool may come from a file
            self.shape in shapes.NORMS
            and self.centres.shape == self.radii.shape
            and self.cells.shape[1:] == (self.dimension,)
            and self.kept.dtype.kind == "i"
            and ((self.kept >= 0) & (self.kept <= len(self.centres) + len(self.cells))).all()
        ):
            raise ValueError("the pool's components, cells and region numbers do not fit together")

    def __len__(self) -> int:
        return len(self.kept)

    @property
    def dimension(self) -> int:
        return int(self.centres.shape[1])

    def contains(self, points: Floats) -> Mask:
        """Which regions hold each row of an (n, d) array, as (n, regions)."""
        points = np.asarray(points, np.float64)
        if points.shape[1:] != (self.dimension,):
            raise ValueError(f"this pool takes (n, {self.dimension}) points, not {points.shape}")
        components = shapes.contains(self.shape, self.centres, self.radii, points)
        cells = np.zeros((len(points), len(self.cells) + 1), bool)
        for row, held_by in enumerate(_packed(components)):
            differences = np.bitwise_count(self._cell_sets ^ held_by).sum(axis=1)
            cells[row, differences.argmin() if held_by.any() else -1] = True
        return np.hstack([components, cells])[:, self.kept]

    def region(self, index: int) -> shapes.Region | None:
        """A component's geometry. The cells and the remainder have no simple one."""
        number = self.kept[index]
        if number >= len(self.centres):
            return None
        return shapes.Region(self.shape, self.centres[number].copy(), self.radii[number].copy())

    def subset(self, kept: Ints) -> "ExhaustivePool":
        return replace(self, kept=self.kept[kept])

    @cached_property
    def _cell_sets(self) -> Sets:
        return _by_point(self.shape, self.centres, self.radii, self.cells)


def exhaustive(
    sample: Iterable[Bag],
    shape: str = "box",
    *,
    min_size: float | None = None,
    max_size: float | None = None,
    max_aspect: float | None = None,
    features: Sequence[Hashable] | None = None,
    limit: int = 100_000,
) -> ExhaustivePool:
    """Build the paper's full pool of regions, for a classifier's `regions=`.

    It has a component for each set of the sample's points that the shape can hold alone, the cells
    into which the components cut space, and the remainder that none of them covers.

    For boxes, and in one dimension, it is exact. Otherwise it may miss a set that needs a radius
    above 100 times the sample's extent, or that clears a point by under a millionth of the radius.
    The cells of those shapes are approximate too: it has every cell that holds a point of the
    sample, and those that random probes hit. Any other is merged with the one that
    differs from it in the fewest components.

    Parameters
    ----------
    sample
        Unlabelled bags, with a few dozen points in all.
    shape
        `"box"`, `"cross-polytope"` or `"ellipsoid"`.
    min_size, max_size, max_aspect
        As for `Regions`: limits on the widths, as shares of the sample's extent on each axis.
    features
        The coordinates, if the classifier will be given `features` too.
    limit
        The most components, and the most cells, to look through. A sample that might need more is
        refused with a `ValueError` that gives the count.

    Examples
    --------
    Three points on a line have six runs, which cut it into three cells.

    >>> from stream_gp.regions import exhaustive
    >>> pool = exhaustive([{"x": [1.0, 2.0]}, {"x": [4.0]}])
    >>> len(pool.centres), len(pool.cells), len(pool)
    (6, 3, 10)
    """
    if not isinstance(shape, str):
        raise ValueError("a shape of your own cannot be enumerated: draw a pool with Regions")
    Regions(shape, min_size=min_size, max_size=max_size, max_aspect=max_aspect)  # checks them
    _checks.whole(1, limit=limit)
    limits = Limits((min_size or 0) / 2, (max_size or np.inf) / 2, max_aspect or np.inf, limit)
    points = _distinct_points(sample, features)
    origin, extent = points.min(axis=0), np.ptp(points, axis=0)
    extent[extent == 0] = 1
    unit_points = (points - origin) / extent

    flat_sided = shape == "box" or len(extent) == 1  # on a line, every shape is an interval
    if flat_sided:
        centres, radii = boxes(unit_points, limits)
    else:
        from stream_gp.regions._curved import curved  # loading a model should not load scipy

        centres, radii = curved(unit_points, int(shapes.NORMS[shape]), limits)
    kept = _first_of_each(_by_component(shape, origin + extent * centres, extent * radii, points))
    centres, radii = centres[kept], radii[kept]

    if flat_sided:
        probes = box_probes(centres, radii, limits)
    else:
        probes = np.random.default_rng(0).uniform(-0.1, 1.1, (min(_PROBES, limit), len(extent)))
    centres, radii = origin + extent * centres, extent * radii
    probes = np.concatenate([points, origin + extent * probes])
    cells = probes[_first_of_each(_by_point(shape, centres, radii, probes))]
    return ExhaustivePool(shape, centres, radii, cells, np.arange(len(centres) + len(cells) + 1))


def _distinct_points(sample: Iterable[Bag], features: Sequence[Hashable] | None) -> Floats:
    bags = [bag for bag in read_sample(sample, features) if bag.size]
    if not bags:
        raise ValueError("the sample has no points")
    points = np.unique(np.concatenate(bags), axis=0)
    if np.isnan(points).any():
        raise ValueError("every bag of the sample must have every coordinate")
    if np.abs(points).max() > HUGE:
        raise ValueError(f"the sample has a coordinate beyond {HUGE:g}")
    return points


def _by_point(shape: str, centres: Floats, radii: Floats, points: Floats) -> Sets:
    """For each point, the components that hold it."""
    parts = np.array_split(points, 1 + len(points) * centres.size // _CHUNK)
    return np.concatenate([_packed(shapes.contains(shape, centres, radii, part)) for part in parts])


def _by_component(shape: str, centres: Floats, radii: Floats, points: Floats) -> Sets:
    """For each component, the points that it holds."""
    parts = np.array_split(np.arange(len(centres)), 1 + len(points) * centres.size // _CHUNK)
    inside = (shapes.contains(shape, centres[part], radii[part], points) for part in parts)
    return np.concatenate([_packed(columns.T) for columns in inside])


def _packed(rows: Mask) -> Sets:
    return np.packbits(rows, axis=1)


def _first_of_each(sets: Sets) -> Ints:
    """The first row with each set, but for the empty one."""
    first: Ints = np.sort(np.unique(sets, axis=0, return_index=True)[1])
    return first[sets[first].any(axis=1)]
