"""Draws a pool of regions from an unlabelled sample."""

from collections.abc import Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from stream_gp._bags.geometry import occupancy
from stream_gp._bags.geometry.bags import Bag, read_sample
from stream_gp._bags.geometry.frame import enclose, extent, origin_and_width
from stream_gp._bags.geometry.occupancy import CELLS
from stream_gp._bags.geometry.pools import BoxPool, ShapePool
from stream_gp._bags.geometry.shapes import Shape, check_shape
from stream_gp._base.compiled import Floats, Ints, exp, kernel

_MAX_COUNT = 1 << 20
_BATCH = 1 << 18  # random numbers drawn at a time, which bounds the memory of a draw

_QUANTILES = CELLS // 4  # so many of a grid's cuts are quantiles, and the rest are evenly spaced
_ANCHORED_EVERY = 4  # one region in so many sits round a point of the sample
_ANCHORED_AXES = (3, 6)  # it bounds at least this many axes, and this many counts are possible
_FREE_AXES = 3  # any other bounds at most this many

# Widths are shares of the sample's extent: the least one, times e to the power of a random range.
_ANCHORED_WIDTH = 0.06
_ANCHORED_SIZE_RANGE = 2.1  # rolled once for the region
_ANCHORED_STRETCH_RANGE = 1.0  # and again for each axis
_FREE_WIDTH = 0.01  # times the square of the number of axes, or more would leave it ever emptier
_FREE_SIZE_RANGE = 0.7
_FREE_STRETCH_RANGE = 2.5


@dataclass(frozen=True)
class Regions:
    """How a classifier draws its regions.

    A quarter of the regions sit round points of the sample, to find what a pattern requires. The
    rest lie anywhere and bound one to three axes, to find where it allows no point.

    Parameters
    ----------
    shape
        `"box"`, `"cross-polytope"`, `"ellipsoid"`, or a `Shape` of your own. Boxes are the fastest.
    count
        The number of regions.
    min_size, max_size
        Limits on a region's width on each axis, as a share of the sample's extent on that axis.
    max_aspect
        A limit on the ratio of a region's greatest such share to its least. This and `max_size`
        make every region bound every axis, which suits few dimensions only.

    Examples
    --------
    A pool that is drawn beforehand stays fixed; otherwise a classifier draws and redraws its own.

    >>> from stream_gp import PatternClassifier
    >>> from stream_gp.regions import Regions
    >>> pool = Regions("ellipsoid", count=512).draw([{"x": [0.0, 1.0], "y": [2.0, 5.0]}])
    >>> len(pool)
    512
    >>> model = PatternClassifier(regions=pool)
    """

    shape: str | Shape = "box"
    count: int = 2048
    min_size: float | None = None
    max_size: float | None = None
    max_aspect: float | None = None

    def __post_init__(self) -> None:
        check_shape(self.shape)
        if not isinstance(self.count, int) or not 1 <= self.count <= _MAX_COUNT:
            raise ValueError(f"count must be from 1 to {_MAX_COUNT}, not {self.count!r}")
        for name, size in (("min_size", self.min_size), ("max_size", self.max_size)):
            if size is not None and not 0 < size < np.inf:
                raise ValueError(f"{name} must be positive, not {size!r}")
        if (self.min_size or 0) > (self.max_size or np.inf):
            raise ValueError(f"min_size {self.min_size} is above max_size {self.max_size}")
        if self.max_aspect is not None and not self.max_aspect >= 1:
            raise ValueError(f"max_aspect must be at least 1, not {self.max_aspect!r}")

    def draw(
        self, sample: Iterable[Bag], seed: int = 0, features: Sequence[Hashable] | None = None
    ) -> BoxPool | ShapePool:
        """A fixed pool for these bags. Give the `features` that the classifier will have."""
        bags = [bag for bag in read_sample(sample, features) if bag.size]
        if not bags:
            raise ValueError("the sample has no points")
        return draw_from_bags(self, bags, [seed])


def draw_from_bags(spec: Regions, bags: list[Floats], seed: list[int]) -> BoxPool | ShapePool:
    frame = enclose(np.array([extent(bag) for bag in bags]))
    return draw_pool(spec, np.concatenate(bags), frame, seed)


def draw_pool(spec: Regions, points: Floats, frame: Floats, seed: list[int]) -> BoxPool | ShapePool:
    origin, width = origin_and_width(frame)
    sample = (np.clip(points, origin, origin + width) - origin) / width
    sample[np.isnan(sample)] = 0.5
    # Sorted, so that the order of points within a bag leaves no trace.
    sample = sample[np.lexsort(sample.T)] if len(sample) else np.full((1, len(width)), 0.5)
    cuts = _cuts(sample)
    placed = _placements(spec, sample, cuts, seed)
    if spec.shape != "box":
        centres, radii = map(np.concatenate, zip(*placed, strict=True))
        return ShapePool(spec.shape, origin + width * centres, width * radii)
    spans = [[occupancy.cells_of(cuts, edge) for edge in (c - r, c + r)] for c, r in placed]
    first, last = map(np.concatenate, zip(*spans, strict=True))
    return BoxPool(origin[:, None] + width[:, None] * cuts, first, last)


def _placements(
    spec: Regions, sample: Floats, cuts: Floats, seed: list[int]
) -> Iterator[tuple[Floats, Floats]]:
    """The regions' centres and radii, a batch at a time."""
    limits = (spec.min_size or 0.0, spec.max_size or np.inf, spec.max_aspect or np.inf)
    random, axes = np.random.Generator(np.random.PCG64(seed)).random, np.arange(sample.shape[1])
    rolls = 3 + 3 * len(axes)
    batch = _ANCHORED_EVERY * max(_BATCH // (rolls * _ANCHORED_EVERY), 1)
    for done in range(0, spec.count, batch):
        chance = random((min(batch, spec.count - done), rolls))
        yield _place(sample, cuts, chance, axes, *map(float, limits))


def _cuts(sample: Floats) -> Floats:
    """Quantiles and equal steps together: the gaps where strays fall need cells too."""
    ranks = (2 * np.arange(_QUANTILES) + 1) * len(sample) // (2 * _QUANTILES)
    steps = CELLS - 1 - _QUANTILES
    cuts = np.empty((sample.shape[1], CELLS - 1))
    cuts[:, :steps] = np.arange(-1, steps - 1) / (steps - 3)  # one beyond the sample at each end
    cuts[:, steps:] = np.sort(sample, axis=0)[ranks].T
    return np.sort(cuts)


@kernel
def _place(
    sample: Floats,
    cuts: Floats,
    chance: Floats,
    axes: Ints,
    least: float,
    most: float,
    aspect: float,
) -> tuple[Floats, Floats]:
    """Centres and radii in the unit cube, from a row of uniform numbers for each region.

    `axes` is shuffled as each region picks those that it bounds.
    """
    count, dimension = len(chance), sample.shape[1]
    centres, radii = np.full((count, dimension), 0.5), np.full((count, dimension), np.inf)
    for region in range(count):
        anchor, size, rank = chance[region, 0], chance[region, 1], chance[region, 2]
        anchored = region % _ANCHORED_EVERY == 0
        bounded = 1 + int(min(dimension, _FREE_AXES) * np.sqrt(rank))
        free_width = _FREE_WIDTH * bounded * bounded
        if anchored:
            bounded = _ANCHORED_AXES[0] + int(_ANCHORED_AXES[1] * rank)
        if most < np.inf or aspect < np.inf:
            bounded = dimension
        narrowest = np.inf
        for k in range(min(bounded, dimension)):
            pick, place, stretch = chance[region, 3 + 3 * k : 6 + 3 * k]
            other = k + int(pick * (dimension - k))
            axes[k], axes[other] = axes[other], axes[k]
            axis = axes[k]
            if anchored:
                centres[region, axis] = sample[int(anchor * len(sample)), axis]
                growth = _ANCHORED_SIZE_RANGE * size + _ANCHORED_STRETCH_RANGE * stretch
                width = _ANCHORED_WIDTH * exp(growth)
            else:
                centres[region, axis] = cuts[axis, int(place * cuts.shape[1])]
                width = free_width * exp(_FREE_SIZE_RANGE * size + _FREE_STRETCH_RANGE * stretch)
            radii[region, axis] = min(max(width, least), most) / 2
            narrowest = min(narrowest, radii[region, axis])
        for axis in range(dimension):
            radii[region, axis] = min(radii[region, axis], narrowest * aspect)
    return centres, radii
