"""Which landmark a position belongs to, learned from the marks round it.

The regions' weights are not kept. They are trained afresh on the marks that now lie nearby, so the
labels of two passes work together as soon as the passes are matched.
"""

import functools
import math
from dataclasses import dataclass
from itertools import accumulate, permutations
from typing import NamedTuple

import numpy as np

from stream_gp._base.compiled import Floats, Singles
from stream_gp._site.landmarks import majority, marks
from stream_gp._site.landmarks.regions import Family, scaled, unit_table

_BETA = 0.3  # what a demotion multiplies a weight by
_EMPTY = 0.25  # the prior weight of "that positive label was a mistake"
_LIKE_THE_OTHERS = Family(383, prior=2.0, spread=0.08)  # a disc of the site's usual size
_DISCS = Family(256, prior=0.3, spread=0.45)
_BOXES = Family(384, prior=0.7, spread=0.35, aspect=0.6)
_SPOT, _SPOT_RATE = 0.2, 0.3  # sizes within which a mark moves the vote, and how far it moves it
_REACH = 2.2  # sizes from its nearest positive, beyond which a landmark is not considered
_INTRUSIONS = 3  # marks of a new name among an old one's that show a renaming
_CLOSE, _RULED_OUT = (
    0.5,
    3,
)  # skip a landmark this many sizes off if this many labels are far nearer
_JURY = 0.4  # sizes within which later labels can outvote a mark
_WINDOW = 4.0  # sizes within which marks are gathered

# Sizes are measured with a wider choice of regions, and with gentler steps.
_ANY_DISC, _ANY_BOX = Family(639, prior=1.0, spread=0.7), Family(384, 1.0, spread=0.7, aspect=0.6)
_MEASURING_BETA = 0.5
MEASURE_EVERY = 4  # of a landmark's labels, and twice as many negatives
_TIGHTEN, _TIGHTEST = 8, 6  # positives for each division of a weight by its size, and the most
_YOUNG = 12  # labels until which it is measured at each
_SHARP = 0.06  # a measurement whose doubt is larger than this counts for less
_SMALLEST = 0.25  # metres; positions are no more exact than this
_FIRST_SIZE = 11  # cells


class Claim(NamedTuple):
    chance: float
    name: int
    x: float  # the landmark's centre, from the position that was asked about
    y: float
    size: float


@dataclass
class Extent:
    """A landmark's size: the radius of a disc of its area."""

    size: float
    doubt: float = 1.0  # the variance of the size, as a share of its square
    labels: int = 0
    parked: int = 0  # its labels in a row that marked no new spot


class RegionLearner:
    """Landmarks go by number here. `nearby` holds the marks round the position in question, which
    is their origin.
    """

    def __init__(self, floor: int) -> None:
        self.extents: dict[int, Extent] = {}
        self.usual_size = 0.0
        self._floor = floor
        self._sizes: tuple[float, float] | None = None

    @property
    def radius(self) -> float:
        """Within which marks matter."""
        return _WINDOW * self._range()[1]

    def claims(self, nearby: Floats) -> list[Claim]:
        """What each landmark near the position says of it."""
        nearest = self._settle(nearby)
        return [self._claim(nearby, *m) for m in nearest if not self._ruled_out(nearby, *m)]

    def chances(self, nearby: Floats, name: int, spots: Floats) -> Floats:
        """What a landmark says of many spots round one of its marks. It trains once, where `claims`
        would train at the mark nearest to each spot.
        """
        self._settle(nearby)
        trained, size = self._train(nearby, 0.0, 0.0, float(name)), self.extents[name].size
        return np.array([_vote(*trained, u, v, size)[0] for u, v in spots.tolist()])

    def count(self, name: int, cell: float) -> bool:
        """Count one of a landmark's labels. True if its size is due to be measured."""
        self.usual_size = self.usual_size or _FIRST_SIZE * cell
        extent = self.extents.setdefault(name, Extent(self.usual_size))
        extent.labels += 1
        self._sizes = None if extent.labels == 1 else self._sizes
        return extent.labels % MEASURE_EVERY == 0 or 1 < extent.labels < _YOUNG

    def measure(self, nearby: Floats) -> None:
        """Measure the nearest landmark, if the position lies within its size."""
        jury = _JURY * self.usual_size
        for u, v, nearest, square in marks.nearest_of_each(nearby, 1, jury).tolist():
            if (extent := self.extents.get(nearest)) and square < extent.size * extent.size:
                self._measure(nearby, u, v, nearest)

    def drop(self, name: int) -> None:
        self.extents.pop(name, None)
        self._sizes = None

    def _range(self) -> tuple[float, float]:
        """The least and the greatest size, cached so that a scan's time does not grow with them."""
        if self._sizes is None:
            sizes = [extent.size for extent in self.extents.values()]
            self._sizes = min(sizes), max(sizes)
        return self._sizes

    def _settle(self, nearby: Floats) -> list[tuple[float, float, float]]:
        """The nearest mark of each landmark within reach, once renamed places have new names."""
        nearest = self._within_reach(nearby)
        for (_, _, old), (_, _, new) in permutations(nearest, 2):
            if marks.follow_renaming(nearby, old, new, self.extents[int(old)].size, _INTRUSIONS):
                return self._within_reach(nearby)
        return nearest

    def _within_reach(self, nearby: Floats) -> list[tuple[float, float, float]]:
        within = []
        jury = _JURY * self._range()[0]
        for x, y, name, square in marks.nearest_of_each(nearby, 3, jury).tolist():
            extent = self.extents.get(name)
            if extent and math.sqrt(square) < _REACH * max(self.usual_size, extent.size):
                within.append((x, y, name))
        return within

    def _ruled_out(self, nearby: Floats, x: float, y: float, name: float) -> bool:
        """Other labels lie much nearer than the landmark's, so training would be a waste."""
        distance = math.sqrt(x * x + y * y)
        far = distance > _CLOSE * self.extents[int(name)].size
        return far and marks.count_within(nearby, distance / 3) >= _RULED_OUT

    def _claim(self, nearby: Floats, x: float, y: float, name: float) -> Claim:
        """The weighted vote at the origin, among the regions that hold the positive at (x, y)."""
        size = self.extents[int(name)].size
        chance, cx, cy = _vote(*self._train(nearby, x, y, name), -x, -y, size)
        return Claim(chance, int(name), x + cx, y + cy, size)

    def _train(
        self, nearby: Floats, x: float, y: float, name: float
    ) -> tuple[Singles, Floats, Singles]:
        """The regions that hold the positive at (x, y), their weights, and the examples."""
        size = self.extents[int(name)].size
        table = _voting_regions(self.usual_size, size)
        examples = majority.thin(nearby, name, x, y, size)
        return (
            table,
            majority.weigh(table, majority.train(table, examples, self._floor), _BETA, 0),
            examples,
        )

    def _measure(self, nearby: Floats, x: float, y: float, name: float) -> None:
        """Move a landmark's size towards that of the regions that fit it: a Kalman update."""
        extent = self.extents[int(name)]
        table = scaled(unit_table(_EMPTY, _ANY_DISC, _ANY_BOX), 0, extent.size, extent.size)
        examples = majority.thin(nearby, name, x, y, extent.size)
        # Positives alone never rule out a larger region, but many in a small one make it unlikely.
        positives, span = majority.positives(examples)
        tightness = min(max(positives // _TIGHTEN - (len(examples) - positives), 0), _TIGHTEST)
        demotions = majority.train(table, examples, 2 * self._floor)
        weights = majority.weigh(table, demotions, _MEASURING_BETA, int(tightness))
        size, variance = majority.moments(table, weights)
        doubt = variance / size / size + 0.002
        gain = extent.doubt / (extent.doubt + doubt) * min(1, _SHARP / doubt)
        geometric_mean = size / (1 + doubt / 2)
        extent.size += gain * (min(geometric_mean, max(extent.size, span)) - extent.size)
        extent.size = max(extent.size, _SMALLEST)
        extent.doubt = (1 - gain) * extent.doubt + 0.001
        self.usual_size, self._sizes = self._median_size(), None

    def _median_size(self) -> float:
        """The better a size is known, the more it counts."""
        extents = sorted(self.extents.values(), key=lambda extent: extent.size)
        sums = list(accumulate(1 / (extent.doubt + 0.005) for extent in extents))
        return next(e.size for e, total in zip(extents, sums, strict=True) if 2 * total >= sums[-1])


@functools.lru_cache(maxsize=64)
def _voting_regions(usual_size: float, size: float) -> Singles:
    unit = unit_table(_EMPTY, _LIKE_THE_OTHERS, _DISCS, _BOXES)
    return scaled(unit, 1 + _LIKE_THE_OTHERS.regions, usual_size, size)


def _vote(
    table: Singles, weights: Floats, examples: Singles, x: float, y: float, size: float
) -> tuple[float, float, float]:
    """The chance that (x, y) is in the landmark, and the landmark's centre."""
    chance, cx, cy = majority.vote(table, weights, x, y)
    return majority.refine(chance, examples, x, y, _SPOT * size, _SPOT_RATE), cx, cy
