"""Which landmark a position belongs to, learned from the marks round it.

Winnow's weights are not kept. They are trained afresh on the marks that the links now place nearby,
so labels join when two passes are linked, and part again when a false link is taken back.
"""

import math
from dataclasses import dataclass
from itertools import accumulate, permutations
from typing import NamedTuple

import numpy as np

from stream_gp._base.compiled import Floats, Singles
from stream_gp._site.landmarks import marks, winnow
from stream_gp._site.landmarks.marks import BACKGROUND, NAME, PER_SUBMAP, STAMP
from stream_gp._site.landmarks.regions import Family, regions
from stream_gp._site.map.atlas import Removal
from stream_gp._site.map.graph import Walk
from stream_gp._site.odometry.poses import transform

_BETA = 0.3  # what a demotion multiplies a weight by
_FLOOR = 8  # demotions that are held against a region, at most
_EMPTY = 0.25  # the prior weight of "that positive label was a mistake"
_LIKE_THE_OTHERS = Family(383, prior=2.0, spread=0.08)  # a disc of the site's usual size
_DISCS = Family(256, prior=0.3, spread=0.45)
_BOXES = Family(384, prior=0.7, spread=0.35, aspect=0.6)
_SPOT, _SPOT_RATE = 0.2, 0.3  # sizes within which a mark moves the vote, and how far it moves it
_REACH = 2.2  # sizes from its nearest positive, beyond which a landmark is not considered
_INTRUSIONS = 3  # marks of a new name among an old one's that show a renaming
_CLOSE, _RULED_OUT = 0.5, 3  # nor beyond this many, with this many other marks far nearer
_MOST_UNSEEN = 0.2  # the chance that a strange place is a landmark's, however many labels say so
_JURY = 0.4  # sizes within which later labels can outvote a mark
_WINDOW = 4.0  # sizes within which marks are gathered

# Sizes are measured with a wider choice of regions, and with gentler steps.
_ANY_DISC, _ANY_BOX = Family(639, prior=1.0, spread=0.7), Family(384, 1.0, spread=0.7, aspect=0.6)
_MEASURING_BETA = 0.5
_MEASURE_EVERY = 4  # of a landmark's labels, and twice as many negatives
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


class Landmarks:
    """Landmarks go by number here. Positions are in the frame of the walk's first submap."""

    def __init__(self) -> None:
        self.marks: Floats = np.zeros((0, PER_SUBMAP, 4))  # by slot
        self.extents: dict[int, Extent] = {}
        self.usual_size = 0.0
        self.labels = self.negatives = 0
        self.changed: set[int] = set()
        self._sizes: tuple[float, float] | None = None

    def reserve(self, slots: int) -> None:
        if slots > len(self.marks):
            self.marks = np.pad(self.marks, ((0, slots - len(self.marks)), (0, 0), (0, 0)))

    def claims(self, walk: Walk, x: float, y: float) -> tuple[list[Claim], float]:
        """What each landmark near a position says of it, the likeliest first; and the chance that
        it is a landmark's all the same, because no label was given near it.
        """
        if not self.extents:
            return [], 0.0
        nearby, nearest = self._surroundings(walk, x, y)
        claims = (self._claim(nearby, *m) for m in nearest if not self._ruled_out(nearby, *m))
        positives = min(1 - self.negatives / max(self.labels, 1), _MOST_UNSEEN)
        return sorted(claims, reverse=True), positives * marks.strangeness(nearby, self.usual_size)

    def chances(self, walk: Walk, x: float, y: float, name: int, spots: Floats) -> list[float]:
        """What a landmark says of many spots, given as offsets from its mark at (x, y).

        For drawing. It trains once, where `claims` would train at the mark nearest to each spot.
        """
        nearby, size = self._surroundings(walk, x, y)[0], self.extents[name].size
        trained = self._train(nearby, 0.0, 0.0, float(name))
        return [_vote(*trained, u, v, size)[0] for u, v in spots.tolist()]

    def learn(self, walk: Walk, x: float, y: float, name: int, cell: float) -> None:
        self.labels += 1
        self._put(int(walk.slots[0]), x, y, float(name), float(self.labels), cell)
        if name == BACKGROUND:
            self.negatives += 1
            due = self.negatives % (2 * _MEASURE_EVERY) == 0
            size = self.usual_size
        else:
            self.usual_size = self.usual_size or _FIRST_SIZE * cell
            extent = self.extents.setdefault(name, Extent(self.usual_size))
            extent.labels += 1
            self._sizes = None if extent.labels == 1 else self._sizes
            due = extent.labels % _MEASURE_EVERY == 0 or 1 < extent.labels < _YOUNG
            size = extent.size
        if due:
            nearby = marks.gather(self.marks, walk.slots, walk.paths, x, y, _WINDOW * size)
            for u, v, nearest, square in marks.nearest_of_each(nearby, 1, _JURY * size).tolist():
                if square < self.extents[nearest].size * self.extents[nearest].size:
                    self._measure(nearby, u, v, nearest)

    def rename(self, old: int, new: int | None) -> None:
        """Give a landmark's marks to another, or drop them."""
        held = (self.marks[:, :, NAME] == old) & (self.marks[:, :, STAMP] > 0)
        self.changed.update(np.flatnonzero(held.any(axis=1)).tolist())
        self.marks[held, STAMP if new is None else NAME] = new or 0
        del self.extents[old]
        self._sizes = None

    def follow(self, removal: Removal) -> None:
        """Move the marks of a submap that is gone to the one that took it in, if any did."""
        held, cell = self.marks[removal.slot], removal.cell
        if removal.into is not None:
            for x, y, name, stamp in held[held[:, STAMP].argsort(kind="stable")].tolist():
                if stamp:
                    self._put(removal.into, *transform(removal.pose, x, y), name, stamp, cell)
        held[:] = 0
        self.changed.add(removal.slot)

    def _range(self) -> tuple[float, float]:
        """The least and the greatest size, cached so that a scan's time does not grow with them."""
        if self._sizes is None:
            sizes = [extent.size for extent in self.extents.values()]
            self._sizes = min(sizes), max(sizes)
        return self._sizes

    def _put(self, slot: int, x: float, y: float, name: float, stamp: float, cell: float) -> None:
        marks.put(self.marks[slot], x, y, name, stamp, cell)
        self.changed.add(slot)

    def _surroundings(
        self, walk: Walk, x: float, y: float
    ) -> tuple[Floats, list[tuple[float, float, float]]]:
        """The marks round a position, and the nearest of each landmark that is within reach."""
        radius = _WINDOW * self._range()[1]
        nearby = marks.gather(self.marks, walk.slots, walk.paths, x, y, radius)
        nearest = self._within_reach(nearby)
        for (_, _, old), (_, _, new) in permutations(nearest, 2):
            if marks.follow_renaming(nearby, old, new, self.extents[int(old)].size, _INTRUSIONS):
                return nearby, self._within_reach(nearby)
        return nearby, nearest

    def _within_reach(self, nearby: Floats) -> list[tuple[float, float, float]]:
        within = []
        jury = _JURY * self._range()[0]
        for x, y, name, square in marks.nearest_of_each(nearby, 3, jury).tolist():
            if math.sqrt(square) < _REACH * max(self.usual_size, self.extents[name].size):
                within.append((x, y, name))
        return within

    def _ruled_out(self, nearby: Floats, x: float, y: float, name: float) -> bool:
        """Other labels lie much nearer than the landmark's, so training would be a waste."""
        distance = math.sqrt(x * x + y * y)
        far = distance > _CLOSE * self.extents[int(name)].size
        return far and marks.count_within(nearby, distance / 3) >= _RULED_OUT

    def _claim(self, nearby: Floats, x: float, y: float, name: float) -> Claim:
        """Winnow's vote at the origin, among the regions that hold the positive at (x, y)."""
        size = self.extents[int(name)].size
        chance, cx, cy = _vote(*self._train(nearby, x, y, name), -x, -y, size)
        return Claim(chance, int(name), x + cx, y + cy, size)

    def _train(
        self, nearby: Floats, x: float, y: float, name: float
    ) -> tuple[Singles, Floats, Singles]:
        """The regions that hold the positive at (x, y), their weights, and the examples."""
        size = self.extents[int(name)].size
        table = regions(_EMPTY, (_LIKE_THE_OTHERS, self.usual_size), (_DISCS, size), (_BOXES, size))
        examples = winnow.thin(nearby, name, x, y, size)
        return table, winnow.weigh(table, winnow.train(table, examples, _FLOOR), _BETA, 0), examples

    def _measure(self, nearby: Floats, x: float, y: float, name: float) -> None:
        """Move a landmark's size towards that of the regions that fit it: a Kalman update."""
        extent = self.extents[int(name)]
        table = regions(_EMPTY, (_ANY_DISC, extent.size), (_ANY_BOX, extent.size))
        examples = winnow.thin(nearby, name, x, y, extent.size)
        # Positives alone never rule out a larger region, but many in a small one make it unlikely.
        spots = examples[examples[:, 2] > 0, :2]
        positives, span = len(spots), math.sqrt(np.square(spots).sum(axis=1).max())
        tightness = min(max(positives // _TIGHTEN - (len(examples) - positives), 0), _TIGHTEST)
        demotions = winnow.train(table, examples, 2 * _FLOOR)
        weights = winnow.weigh(table, demotions, _MEASURING_BETA, int(tightness))
        size, variance = winnow.moments(table, weights)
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


def _vote(
    table: Singles, weights: Floats, examples: Singles, x: float, y: float, size: float
) -> tuple[float, float, float]:
    """The chance that (x, y) is in the landmark, and the landmark's centre."""
    chance, cx, cy = winnow.vote(table, weights, x, y)
    return winnow.refine(chance, examples, x, y, _SPOT * size, _SPOT_RATE), cx, cy
