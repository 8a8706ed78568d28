"""Every behaviour of a cross-polytope or an ellipsoid on a sample in the unit cube.

Both shapes are `sum(w * abs(x - c) ** power) <= 1`, with `w = radius ** -power` on each axis. While
`c` stays in an interval, each term is a mix of a few fixed curves, with amounts that are not
negative and that add up to `w`. So a linear programme can prove that no centre in a box of centres
gives a behaviour. Where it cannot, and its answer is no true component, the box is split.
"""

import itertools
import math
from dataclasses import dataclass, replace

import numpy as np
from scipy import linalg, optimize

from stream_gp._base.compiled import Floats
from stream_gp.regions._limits import Limits

Behaviour = tuple[bool, ...]
Component = tuple[Floats, Floats]  # a centre and radii

_REACH = 100  # the longest radius tried
_TOLERANCE = 1e-6
_GUESSES = 20_000


def curved(points: Floats, power: int, limits: Limits) -> tuple[Floats, Floats]:
    """The centres and radii of components that show every behaviour.

    Guesses find most behaviours. The rest are found a point at a time: each behaviour on the first
    few points is tried with the next point on its other side.
    """
    limits.require_room(_most_behaviours(points, power), "behaviours")
    if limits.min_radius > _REACH / 10:  # the programmes would be lost in rounding
        raise ValueError(f"min_size can be at most {_REACH / 5:g} for this shape")
    search = _Search(points, power, replace(limits, max_radius=min(limits.max_radius, _REACH)))

    found = {(False,) * len(points): None, **search.guesses()}
    for length in range(1, len(points) + 1):
        known = {behaviour[:length] for behaviour in found}
        for *start, last in sorted(known):
            wanted = (*start, not last)
            if wanted not in known and (component := search.solve(wanted)):
                found[search.behaviour(*component)] = component
    centres, radii = np.stack([component for component in found.values() if component], axis=1)
    return centres, radii


def _most_behaviours(points: Floats, power: int) -> int:
    """Sauer's lemma. A cross-polytope obeys it between the coordinates, while its centre stays."""
    count, dimension = points.shape
    linear = sum(math.comb(count, size) for size in range(2 * dimension + 1))
    return int(min(2**count, linear * (1 if power == 2 else (count + 1) ** dimension)))


@dataclass(frozen=True)
class _Search:
    points: Floats
    power: int
    limits: Limits

    def behaviour(self, centre: Floats, radii: Floats) -> Behaviour:
        return tuple((self._gauge(centre, radii) <= 1).tolist())

    def guesses(self) -> dict[Behaviour, Component]:
        """For each behaviour of some random components, the one that clears the points best."""
        rng, shape = np.random.default_rng(0), (_GUESSES, self.points.shape[1])
        centres = rng.uniform(-0.1, 1.1, shape)
        radii = self.limits.allowed(np.exp(rng.uniform(-4, 0.5, shape)))
        gauges = self._gauge(centres[:, None], radii[:, None])
        clearance = np.abs(gauges - 1).min(axis=1)
        return {
            tuple((gauges[i] <= 1).tolist()): (centres[i], radii[i])
            for i in np.argsort(clearance)
            if gauges[i].min() <= 1
        }

    def solve(self, wanted: Behaviour) -> Component | None:
        """A component with this behaviour on the first points, if there is one."""
        reach = self.limits.max_radius
        boxes = [np.tile([-reach, 1.0 + reach], (self.points.shape[1], 1))]
        while boxes:
            box = boxes.pop()
            if component := self._relax(wanted, box):
                if self._shows(wanted, *component):
                    return component
                boxes += self._split(box, self.points[: len(wanted)], component[1])
        return None

    def _gauge(self, centres: Floats, radii: Floats) -> Floats:
        gauge: Floats = (np.abs((self.points - centres) / radii) ** self.power).sum(axis=-1)
        return gauge

    def _shows(self, wanted: Behaviour, centre: Floats, radii: Floats) -> bool:
        """Whether the behaviour is as wanted, and by enough to survive rounding."""
        clearance = np.abs(self._gauge(centre, radii) - 1).min()
        return (
            clearance > _TOLERANCE / 10 and self.behaviour(centre, radii)[: len(wanted)] == wanted
        )

    def _relax(self, wanted: Behaviour, box: Floats) -> Component | None:
        """The component nearest to the best mix of curves; None if no mix has the behaviour."""
        points = self.points[: len(wanted)]
        by_axis = [self._curves(column, *ends) for column, ends in zip(points.T, box, strict=True)]
        curves = np.hstack([values for values, _ in by_axis])
        knots = linalg.block_diag(*(knots for _, knots in by_axis))
        totals = linalg.block_diag(*(np.ones(len(knots)) for _, knots in by_axis))
        amounts = self._widest_mix(curves, totals, np.where(wanted, 1.0, -1.0))
        if amounts is None:
            return None
        weights = np.maximum(totals @ amounts, self.limits.max_radius**-self.power)
        centre = knots @ amounts / weights
        # A mix of parabolas is a parabola plus a constant, which only scales the ellipsoid.
        constant = np.mean(curves @ amounts - np.abs(points - centre) ** self.power @ weights)
        radii = (max(1 - constant, _TOLERANCE) / weights) ** (1 / self.power)
        return centre, self.limits.allowed(radii)

    def _curves(self, x: Floats, low: float, high: float) -> tuple[Floats, Floats]:
        """A column of values at `x` for each curve, and the centre that each stands for."""
        if self.power == 2:
            values = [(x - low) ** 2, (x - low) * (x - high), (x - high) ** 2]
            return np.stack(values, axis=1), np.linspace(low, high, 3)
        knots = np.unique(np.clip([low, *x, high], low, high))
        return np.abs(x[:, None] - knots), knots

    def _widest_mix(self, curves: Floats, totals: Floats, sides: Floats) -> Floats | None:
        """Amounts that keep each point on its side of 1, by the widest margin up to a half."""
        limits, power = self.limits, self.power
        at_most = list(zip(sides[:, None] * curves, sides, strict=True))
        at_most += [(-total, -(limits.max_radius**-power)) for total in totals]
        if limits.min_radius > _TOLERANCE:
            at_most += [(total, limits.min_radius**-power) for total in totals]
        if limits.max_aspect < 1 / _TOLERANCE:
            pairs = itertools.permutations(totals, 2)
            at_most += [(one - limits.max_aspect**power * other, 0) for one, other in pairs]
        matrix, bounds = zip(*at_most, strict=True)
        count = curves.shape[1]
        margin = np.arange(len(matrix)) < len(sides)
        result = optimize.milp(  # with no whole-number variables: the quickest way into HiGHS
            c=[0] * count + [-1],
            constraints=(np.column_stack([matrix, margin]), -np.inf, bounds),
            bounds=([0] * count + [-np.inf], [np.inf] * count + [0.5]),
        )
        return result.x[:-1] if result.success and result.x[-1] > _TOLERANCE else None

    def _split(self, box: Floats, points: Floats, radii: Floats) -> list[Floats]:
        """Cut at a coordinate of the sample if one is inside, else across the longest side."""
        between = (box[:, 0] < points) & (points < box[:, 1])
        if between.any():
            axis = between.sum(axis=0).argmax()
            inner = np.sort(points[between[:, axis], axis])
            cut = inner[len(inner) // 2]
        else:
            sides = (box[:, 1] - box[:, 0]) / radii
            if sides.max() < _TOLERANCE:
                return []
            axis = sides.argmax()
            cut = box[axis].mean()
        lower, upper = box.copy(), box.copy()
        lower[axis, 1] = upper[axis, 0] = cut
        return [lower, upper]
