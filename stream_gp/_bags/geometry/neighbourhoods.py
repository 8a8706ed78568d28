"""Nested ellipsoids round sample points: the pool that holds up in hundreds of dimensions.

A region of a fixed size is always empty or always occupied there. These are sized by how many of
the sample's bags they reach.
"""

import itertools
from dataclasses import dataclass

import numpy as np

from stream_gp._bags.geometry import occupancy
from stream_gp._bags.geometry.frame import deviations, origin_and_width
from stream_gp._bags.geometry.pools import Encoder
from stream_gp._bags.geometry.shapes import Region
from stream_gp._base.compiled import Bits, Floats, Ints

_CENTRES = 1024
_GROWTH = 2.4
_SHARES = 0.02 * np.cumprod([1] + 3 * [_GROWTH])  # of the bags, reached by a centre's ellipsoids


@dataclass(frozen=True, eq=False)
class NestedPool(Encoder):
    """Each centre has several ellipsoids of one form, which cost one distance between them."""

    centres: Floats  # (axis, centre)
    scales: Floats  # (axis, centre): reciprocal radii, and 0 where the axis is unbounded
    reaches: Floats  # (centre, level): the greatest squared scaled distance that is inside

    def __post_init__(self) -> None:
        if not (
            self.centres.shape == self.scales.shape
            and self.centres.ndim == self.reaches.ndim == 2
            and self.centres.shape[1] == len(self.reaches)
        ):
            raise ValueError("the centres, scales and reaches do not fit each other")

    def __len__(self) -> int:
        return self.reaches.size

    @property
    def dimension(self) -> int:
        return len(self.centres)

    @property
    def nbytes(self) -> int:
        return 2 * self.centres.nbytes + self.reaches.nbytes

    def encode(self, points: Floats) -> Bits:
        norms = occupancy.least_norms(self.centres, self.scales, True, points)
        return occupancy.pack_bits((norms[:, None] <= self.reaches).ravel())

    def region(self, index: int) -> Region:
        centre, scales = index // self.reaches.shape[1], self.scales.T
        radii = np.full(self.dimension, np.inf)
        np.divide(
            np.sqrt(self.reaches.flat[index]), scales[centre], radii, where=scales[centre] > 0
        )
        return Region("ellipsoid", self.centres[:, centre].copy(), radii)


def draw_neighbourhoods(points: Floats, starts: Ints, frame: Floats, seed: list[int]) -> NestedPool:
    origin, width = origin_and_width(frame)
    bags = [bag[np.lexsort(bag.T)] for bag in np.split(points, starts[1:-1]) if len(bag)]
    bags = bags or [origin[None]]
    random = np.random.Generator(np.random.PCG64(seed)).random
    # Bags take turns, so that a large one does not crowd out the rest.
    anchors = [
        bag[int(at * len(bag))] for bag, at in zip(itertools.cycle(bags[::-1]), random(_CENTRES))
    ]
    centres = np.where(np.isnan(anchors), origin, anchors).T.copy()
    # Each centre bounds its own share of the axes, one at least, and stretches them a little.
    draws = random(centres.shape)
    bounded = draws <= np.maximum(0.2 + random(_CENTRES), draws.min(axis=0))
    unit = width * deviations(np.concatenate(bags), origin, width)
    scales = bounded * (1 + 0.5 * random(centres.shape)) / unit[:, None]
    norms = np.sort([occupancy.least_norms(centres, scales, True, bag) for bag in bags], axis=0)
    shares = _SHARES * (1 + (_GROWTH - 1) * random((_CENTRES, len(_SHARES))))
    reaches = np.take_along_axis(norms.T, (shares * len(bags)).astype(int), axis=1)
    return NestedPool(centres, scales, np.ascontiguousarray(reaches))
