"""Reads what a pattern learner's weights say, in terms of regions and points."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from stream_gp._bags.geometry.pools import Encoder
from stream_gp._bags.geometry.shapes import Region
from stream_gp._bags.winnow.kernels import EMPTY, OCCUPIED
from stream_gp._base.compiled import Floats, Mask

_NOTABLE = 0.5  # a cause that gives less is not named
_CANDIDATES = 256


@dataclass(frozen=True, eq=False)
class Explanation:
    """Why a bag got its prediction. Coordinates are in the order of `features`."""

    prediction: Any
    probability: float
    features: tuple[Any, ...]
    empty: list[Region]  # required regions that hold no point
    strays: Floats  # points that lie where none should
    landmark: Any = None  # the landmark that the rest is about: the one matched, or the likeliest
    view: Floats | None = None  # its stored view that the bag is most like


@dataclass(frozen=True, eq=False)
class Sketch:
    """What was learned of one landmark, for drawing."""

    required: list[Region] = field(default_factory=list)
    forbidden: list[Region] = field(default_factory=list)
    views: list[Floats] = field(default_factory=list)


def faults(pool: Encoder, evidence: Floats, points: Floats) -> tuple[list[Region], Floats]:
    """The required regions that a bag leaves empty, and its stray points.

    `evidence` is how much each attribute counts against a match, where 1 is enough alone.
    """
    inside = pool.contains(points)
    empty = _distinct(pool, evidence[EMPTY] * ~np.any(inside, axis=0))
    return empty, points[inside @ evidence[OCCUPIED] > _NOTABLE]


def sketch(pool: Encoder, evidence: Floats, views: list[Floats]) -> Sketch:
    heavy = _heaviest(pool, evidence[OCCUPIED])
    forbidden = [region for weight, region in heavy if weight > _NOTABLE / 10]
    return Sketch(_distinct(pool, evidence[EMPTY]), forbidden, views)


def _distinct(pool: Encoder, weights: Floats) -> list[Region]:
    """One region for each place where a notable weight gathers.

    Many regions share the weight of one component. The smallest of the heavy ones stands for all
    that hold its centre.
    """
    heavy = _heaviest(pool, weights)
    if not heavy:
        return []
    mass = np.array([weight for weight, _ in heavy])
    centres, radii = (np.array([getattr(r, f) for _, r in heavy]) for f in ("centre", "radii"))
    sizes = np.log(np.clip(radii, 1e-300, 1e300)).sum(axis=1)
    left: Mask = np.ones(len(heavy), bool)
    chosen: list[Region] = []
    while mass[left].sum() > _NOTABLE:
        best = int(np.where(left & (mass >= mass[left].max() / 4), sizes, np.inf).argmin())
        covered = (np.abs(centres - centres[best]) <= np.maximum(radii, radii[best])).all(axis=1)
        if mass[left & covered].sum() > _NOTABLE or not chosen:
            chosen.append(heavy[best][1])
        left &= ~covered
    return chosen


def _heaviest(pool: Encoder, weights: Floats) -> list[tuple[float, Region]]:
    order = np.argsort(-weights, kind="stable")[:_CANDIDATES]
    pairs = ((float(weights[i]), pool.region(int(i))) for i in order if weights[i] > 0)
    return [(weight, region) for weight, region in pairs if region is not None]
