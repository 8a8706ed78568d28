"""Scott's concept class, as a stream that drifts."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import count, islice
from typing import Literal

import numpy as np
from river.datasets import base

from stream_gp.encoders._mappings import Points
from stream_gp.encoders._transformers import Bag, as_bag

_DRIFTS = (None, "sudden", "gradual", "recurring")
_TRIES = 50  # places to try for a component before letting it overlap another


@dataclass(frozen=True)
class Concept:
    """Components in the unit cube, each a ball of one norm that is scaled along every axis."""

    centres: Points
    radii: Points
    norm: float

    def matches(self, points: Points) -> bool:
        offsets = (points[:, None] - self.centres) / self.radii
        inside = np.linalg.norm(offsets, self.norm, axis=2) <= 1
        return bool(inside.any(axis=0).all() and inside.any(axis=1).all())

    def moved(self, which: list[int], rng: np.random.Generator) -> "Concept":
        centres = self.centres.copy()
        for i in which:
            for _ in range(_TRIES):
                centres[i] = rng.uniform(0.12, 0.88, centres.shape[1])
                touching = (np.abs(centres - centres[i]) <= self.radii + self.radii[i]).all(axis=1)
                if touching.sum() == 1:  # only itself
                    break
        return Concept(centres, self.radii, self.norm)

    def draw(self, most: int, rng: np.random.Generator) -> Points:
        """A match half the time. The rest have a hole or a stray point, or are clutter."""
        k, d = self.centres.shape
        size, kind = int(rng.integers(k, most + 1)), rng.random()
        if kind >= 0.9:
            return rng.random((size, d))
        hole = k > 1 and 0.5 <= kind < 0.7
        used = rng.permutation(k)[int(hole) :]
        owners = np.concatenate([used, used[rng.integers(len(used), size=size - len(used))]])
        points: Points = self.centres[owners] + self.radii[owners] * _in_ball(
            size, d, self.norm, rng
        )
        if kind >= 0.5 and not hole:
            points[-1] = rng.random(d)
        return rng.permutation(points)


def _in_ball(n: int, d: int, norm: float, rng: np.random.Generator) -> Points:
    """Uniform in the unit ball. Rejection would never end in high dimensions."""
    if norm == math.inf:
        return rng.uniform(-1, 1, (n, d))
    spokes = rng.laplace(size=(n, d)) if norm == 1 else rng.normal(size=(n, d))
    lengths = np.linalg.norm(spokes, norm, axis=1, keepdims=True)
    points: Points = spokes / lengths * rng.random((n, 1)) ** (1 / d)
    return points


class Patterns(base.SyntheticDataset):
    """Bags that match a hidden geometric pattern, or narrowly miss it.

    The pattern is a set of components. A bag matches if each component holds a point, and each
    point lies in a component: that is, if it is near the centres in the Hausdorff sense. About
    half the bags match. Most of the others leave one component empty or have one stray point.
    Each axis has a unit and an origin of its own.

    Parameters
    ----------
    n_samples
        The number of bags. By default there is no end.
    dimensions
        The number of coordinates.
    components
        The number of components.
    max_points
        A bag has from `components` to this many points.
    norm
        1 for cross-polytopes, 2 for ellipsoids, or `math.inf` for boxes.
    noise
        The chance that a label is flipped.
    drift
        How the pattern changes every `period` bags. `"sudden"` replaces it. `"gradual"` brings the
        new one in over half a period, in a growing share of the bags. `"recurring"` brings in
        `layouts` patterns one by one, which then take turns in a random order.
    period
        The number of bags between changes.
    moved
        How many components move at a change. By default all of them do.
    layouts
        How many patterns take turns, if they recur.
    seed
        Fixes the patterns and the bags.

    Examples
    --------
    >>> from stream_gp import datasets
    >>> stream = datasets.Patterns(1000, dimensions=3, norm=2, drift="sudden", period=500)
    >>> bag, label = next(iter(stream))
    >>> list(bag)
    ['x0', 'x1', 'x2']
    >>> 450 < sum(label for _, label in stream) < 550
    True

    References
    ----------
    [^1]: Scott, S. Agnostic learning of general geometric patterns and multi-instance learning
    in R^d, section 3.

    """

    def __init__(
        self,
        n_samples: int | None = None,
        *,
        dimensions: int = 2,
        components: int = 4,
        max_points: int = 10,
        norm: float = math.inf,
        noise: float = 0.0,
        drift: Literal["sudden", "gradual", "recurring"] | None = None,
        period: int = 1000,
        moved: int | None = None,
        layouts: int = 2,
        seed: int = 0,
    ) -> None:
        for holds, rule in (
            (dimensions >= 1 and period >= 1, "dimensions and period must be at least 1"),
            (1 <= components <= max_points, "components must be from 1 to max_points"),
            (norm in (1, 2, math.inf), "norm must be 1, 2 or math.inf"),
            (0 <= noise <= 1, "noise must be from 0 to 1"),
            (drift in _DRIFTS, f"drift must be one of {_DRIFTS}"),
            (moved is None or 1 <= moved <= components, "moved must be from 1 to components"),
            (layouts >= 2, "layouts must be at least 2"),
            (layouts == 2 or drift == "recurring", 'layouts needs drift="recurring"'),
        ):
            if not holds:
                raise ValueError(rule)
        super().__init__(base.BINARY_CLF, dimensions, n_samples=n_samples, n_classes=2)
        self.dimensions = dimensions
        self.components = components
        self.max_points = max_points
        self.norm = norm
        self.noise = noise
        self.drift = drift
        self.period = period
        self.moved = moved
        self.layouts = layouts
        self.seed = seed

    def __iter__(self) -> Iterator[tuple[Bag, bool]]:
        rng = np.random.default_rng([self.seed, 0])
        unit = 10 ** rng.uniform(-2, 3, self.dimensions)
        origin = rng.uniform(-5, 5, self.dimensions)
        for concept in islice(self._concepts(), self.n_samples):
            points = concept.draw(self.max_points, rng)
            flipped = bool(rng.random() < self.noise)
            yield as_bag((points + origin) * unit), concept.matches(points) != flipped

    def _concepts(self) -> Iterator[Concept]:
        """The concept behind each bag."""
        rng = np.random.default_rng([self.seed, 1])
        k, d = self.components, self.dimensions
        # On a line the components must be smaller, to leave room between them.
        radii = rng.uniform(0.04, 0.1, (k, d)) * (min(1, 2 / k) if d == 1 else 1)
        old = new = Concept(np.full((k, d), -1.0), radii, self.norm).moved(list(range(k)), rng)
        resting: list[Concept] = []
        for t in count():
            changes, age = divmod(t, self.period)
            if self.drift and changes and not age:
                old = new
                if len(resting) == self.layouts - 1:
                    new = resting.pop(rng.integers(len(resting)))
                else:
                    new = new.moved(rng.permutation(k)[: self.moved].tolist(), rng)
                resting += [old] * (self.drift == "recurring")
            lingers = self.drift == "gradual" and rng.random() > 2 * age / self.period
            yield old if lingers else new
