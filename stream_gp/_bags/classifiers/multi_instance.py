"""The multi-instance rules of Scott's introduction."""

from collections.abc import Hashable, Sequence
from typing import Any

import numpy as np

from stream_gp._bags.classifiers.binary import BinaryBagClassifier
from stream_gp._bags.geometry.neighbourhoods import draw_neighbourhoods
from stream_gp._bags.geometry.pools import Encoder, Pool
from stream_gp._bags.geometry.sampling import Regions
from stream_gp._bags.winnow.kernels import OCCUPIED
from stream_gp._bags.winnow.rules import MULTI_INSTANCE_RULES, named_rule
from stream_gp._base.compiled import Floats, Ints


class MultiInstanceClassifier(BinaryBagClassifier):
    """Learns which regions a matching bag should touch, and which it should avoid.

    Unlike a pattern, such a concept allows any number of other points. It works in any dimension.

    Parameters
    ----------
    rule
        `"threshold"`: a bag matches when enough of k attraction regions are occupied and of k'
        repulsion regions are empty, the r-of-(k + k') rule. `"union"`: when any point lies in any
        attraction region. The first can express the second, but needs more bags to learn it.
    regions
        A `stream_gp.regions.Regions` that says how to draw the pool, or a fixed pool. The default
        is nested ellipsoids round sample points, sized by how many bags they reach.
    threshold
        The least probability that counts as a match.
    features
        The keys that are coordinates, in order. Other keys are then ignored.
    seed
        The same seed and the same stream give the same predictions.

    Examples
    --------
    >>> import numpy as np
    >>> from stream_gp import MultiInstanceClassifier
    >>> bags = list(np.random.default_rng(0).random((1000, 8, 2)))
    >>> labels = [bool((np.linalg.norm(bag - 0.5, axis=1) < 0.15).any()) for bag in bags]
    >>> model = MultiInstanceClassifier(rule="union")
    >>> _ = model.test_then_train(bags, labels)
    >>> model.predict_one({"x0": [0.1, 0.5], "x1": [0.9, 0.5]})
    True
    """

    def __init__(
        self,
        *,
        rule: str = "threshold",
        regions: Regions | Pool | None = None,
        threshold: float = 0.5,
        features: Sequence[Hashable] | None = None,
        seed: int = 0,
    ) -> None:
        self.rule = rule
        self._complement = rule != "union"
        super().__init__(named_rule(rule, MULTI_INSTANCE_RULES), regions, threshold, features, seed)

    def _draw(self, points: Floats, starts: Ints, seed: list[int]) -> Encoder:
        if self.regions is None:
            return draw_neighbourhoods(points, starts, self._frame, seed)
        return super()._draw(points, starts, seed)

    def _reasons(self, pool: Encoder, points: Floats) -> dict[str, Any]:
        """No one region is needed, so a match has no fault, whatever it leaves empty."""
        return {"landmark": True} if self._verdict(points).label else super()._reasons(pool, points)

    def _evidence(self) -> Floats:
        weights = self._bank.by_region(0)
        if self.rule == "union":
            return np.array([weights[OCCUPIED], np.zeros(weights.shape[1])])
        # Only the gap between a region's two weights matters, and a tenth of the sum decides much.
        return np.asarray(10 * (weights - weights.min(axis=0)))
