"""From bags to the flat features that river's own models take."""

from collections.abc import Hashable, Sequence
from dataclasses import replace
from itertools import zip_longest

import numpy as np
from river import base

from stream_gp._bags.geometry.bags import Bag, Names, read_bag, widen
from stream_gp._bags.geometry.occupancy import unpack_bits
from stream_gp._bags.geometry.pools import BoxPool, ShapePool
from stream_gp._bags.geometry.sampling import Regions, draw_from_bags
from stream_gp._base.compiled import Floats

_DRAWS = (1, 8, 32, 128)  # after so many bags, each time an equal part of the regions is drawn
_SAMPLED = 256  # points of a bag that are kept to draw from


class RegionOccupancy(base.Transformer):
    """Map a bag to a feature for each of some regions: 1 if it holds a point, and otherwise 0.

    Any river model can then learn from bags. The regions are drawn from the first bags, with no
    labels: a quarter after each of 1, 8, 32 and 128 bags. A region's feature is 0 until it is
    drawn, and after that the region never changes.

    Parameters
    ----------
    regions
        A `stream_gp.regions.Regions` that says how to draw them. The default is 512 boxes.
    features
        The keys that are coordinates, in order. Other keys are then ignored.
    seed
        The same seed and the same stream give the same features.

    Examples
    --------
    >>> from river import evaluate, linear_model, metrics
    >>> from stream_gp import datasets, regions
    >>> model = regions.RegionOccupancy() | linear_model.PAClassifier()
    >>> in_a_room = [(bag, bool(room)) for bag, room in datasets.Robot(400)]
    >>> evaluate.progressive_val_score(in_a_room, model, metrics.F1()).get() > 0.7
    True

    """

    def __init__(
        self,
        regions: Regions | None = None,
        features: Sequence[Hashable] | None = None,
        seed: int = 0,
    ) -> None:
        if not (regions is None or isinstance(regions, Regions)):
            raise ValueError(f"regions must be a Regions, not {regions!r}")
        self.regions = regions
        self.features = features
        self.seed = seed
        self._names: Names = tuple(features or ())
        self._sample: list[Floats] = []
        self._pools: list[BoxPool | ShapePool] = []
        self._recipe = regions or Regions(count=512)
        self._keys = [f"region_{number}" for number in range(self._recipe.count)]
        self._drawn = 0

    def learn_one(self, x: Bag) -> None:
        if self._drawn == len(self._keys):
            return
        points, self._names = read_bag(x, self._names, closed=self.features is not None)
        if not points.size:
            return
        self._sample.append(points[:: -(-len(points) // _SAMPLED)].copy())
        if len(self._sample) in _DRAWS:
            self._draw(_DRAWS.index(len(self._sample)))

    def transform_one(self, x: Bag) -> dict[Hashable, int]:
        points, _ = read_bag(x, self._names, closed=self.features is not None)
        occupied: list[int] = []
        for pool in self._pools:
            bits = pool.encode(np.ascontiguousarray(points[:, : pool.dimension]))
            occupied += unpack_bits(bits, len(pool)).view(np.uint8).tolist()
        return dict(zip_longest(self._keys, occupied, fillvalue=0))

    def _draw(self, stage: int) -> None:
        total = -(-len(self._keys) * (stage + 1) // len(_DRAWS))
        if total > self._drawn:
            bags = [widen(bag, len(self._names)) for bag in self._sample]
            part, self._drawn = replace(self._recipe, count=total - self._drawn), total
            self._pools.append(draw_from_bags(part, bags, [self.seed, stage]))
        if total == len(self._keys):
            self._sample = []
