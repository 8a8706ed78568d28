"""Scott's section 5: drop the regions that statistical queries show to be of no use."""

from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from stream_gp._bags.geometry.bags import Bag, read_sample
from stream_gp._bags.geometry.pools import Adapter, BoxPool, Pool, ShapePool
from stream_gp._bags.geometry.shapes import Region
from stream_gp._base.compiled import Floats, Ints, Mask
from stream_gp.regions._exhaustive import ExhaustivePool
from stream_gp.theory import _checks

_OUR_POOLS = (BoxPool, ShapePool, ExhaustivePool)


@dataclass(frozen=True, eq=False)
class Subset:
    """Some of the regions of a user's own pool."""

    pool: Pool
    kept: Ints

    def __len__(self) -> int:
        return len(self.kept)

    def contains(self, points: Floats) -> Mask:
        return self.pool.contains(points)[:, self.kept]

    def region(self, index: int) -> Region | None:
        return Adapter(self.pool).region(int(self.kept[index]))


def prune(
    pool: Pool,
    examples: Iterable[tuple[Bag, bool]],
    *,
    noise: float = 0.05,
    min_support: float = 0.01,
    delta: float = 0.05,
    features: Sequence[Hashable] | None = None,
) -> Pool:
    """Keep only the regions that could be part of the pattern that labels these bags.

    A region gives two attributes, "empty" and "occupied". One that belongs to the pattern rules a
    match out, so the bags that have it are labelled as matches only through noise. The queries are
    how often each attribute holds, and how often those bags match. A region stays if one of its
    attributes holds often enough, and its matches are no more than noise explains.

    The result is fitted to this pattern, and may lack regions that a later one needs.

    Parameters
    ----------
    pool
        From `Regions.draw` or `exhaustive`, or any `Pool`.
    examples
        Pairs of a bag and whether it is a match.
    noise
        The highest rate of wrong labels to allow for.
    min_support
        The least share of the bags for which an attribute must hold.
    delta
        The greatest chance that noise makes one of the pattern's attributes look wrong.
    features
        The coordinates, if the classifier will be given `features` too.

    Examples
    --------
    >>> from stream_gp import datasets
    >>> from stream_gp.regions import Regions, prune
    >>> examples = list(datasets.Patterns(500))
    >>> pool = Regions(count=2048).draw(bag for bag, _ in examples)
    >>> len(prune(pool, examples)) < len(pool) / 2
    True
    """
    from scipy import special  # loading a model should not load scipy

    _checks.probability(noise=noise, min_support=min_support)
    _checks.open_probability(delta=delta)
    examples = list(examples)
    if {label for _, label in examples} != {False, True}:
        raise ValueError("the labels must be True and False, with at least one bag of each")

    occupied = np.zeros((2, len(pool)), np.int64)  # by label
    bags = read_sample((bag for bag, _ in examples), features)
    for points, (_, label) in zip(bags, examples, strict=True):
        occupied[int(label)] += pool.contains(points).any(axis=0)
    totals = np.bincount([int(label) for _, label in examples])
    others, matches = np.stack([occupied, totals[:, None] - occupied], axis=1)

    support = others + matches
    explained = special.bdtrc(matches - 1, support, noise) >= delta  # P(noise gives this many)
    useful = explained & (others > 0) & (support >= min_support * len(examples))
    kept = np.flatnonzero(useful.any(axis=0))
    if not len(kept):
        raise ValueError("no region rules out a match: raise noise, or give a larger pool")
    return pool.subset(kept) if isinstance(pool, _OUR_POOLS) else Subset(pool, kept)
