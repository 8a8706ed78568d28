"""Scott's learner of one geometric pattern."""

from collections.abc import Hashable, Sequence
from typing import Any

import numpy as np

from stream_gp._bags.classifiers import fused
from stream_gp._bags.classifiers.binary import BinaryBagClassifier
from stream_gp._bags.geometry.bags import Bag, positional, stack
from stream_gp._bags.geometry.frame import has_moved
from stream_gp._bags.geometry.pools import BoxPool, Pool
from stream_gp._bags.geometry.sampling import Regions
from stream_gp._bags.winnow.rules import named_rule
from stream_gp._base.compiled import Floats


class PatternClassifier(BinaryBagClassifier):
    """Learns one geometric pattern: some components, each with a point, and no point elsewhere.

    Each region of a pool has an "occupied" and an "empty" attribute. A bag fails to match when a
    required region is empty or a forbidden one is occupied. That is a disjunction, and
    shift-tolerant Winnow learns it. The default rule also shelves a pattern that has changed, and
    knows it again when it comes back.

    Parameters
    ----------
    rule
        `"margin"` makes the fewest mistakes. The rules with proved bounds are `"static"` (the
        paper's), `"shifting"` and `"randomised"`.
    regions
        A `stream_gp.regions.Regions` that says how to draw the pool, or a fixed pool.
    threshold
        The least probability that counts as a match.
    features
        The keys that are coordinates, in order. Other keys are then ignored.
    seed
        The same seed and the same stream give the same predictions.

    Examples
    --------
    >>> from river import evaluate, metrics
    >>> from stream_gp import PatternClassifier, datasets
    >>> stream = datasets.Patterns(2000, seed=1)
    >>> evaluate.progressive_val_score(stream, PatternClassifier(), metrics.Accuracy()).get() > 0.97
    True

    References
    ----------
    [^1]: Scott, S. D. Agnostic Learning of General Geometric Patterns and Multi-Instance Learning
        in R^d.
    """

    def __init__(
        self,
        *,
        rule: str = "margin",
        regions: Regions | Pool | None = None,
        threshold: float = 0.5,
        features: Sequence[Hashable] | None = None,
        seed: int = 0,
    ) -> None:
        self.rule = rule
        super().__init__(named_rule(rule), regions, threshold, features, seed)

    def _chance(self, points: Floats) -> float:
        pool, bank = self._pool, self._bank
        if type(pool) is not BoxPool or not self._memory.seen:
            return super()._chance(points)
        return fused.chance(pool.cuts, pool.table, bank.weights, bank.learners, points)

    def _train(self, points: Floats, label: bool, importance: float) -> None:
        pool, bank, memory = self._pool, self._bank, self._memory
        if type(pool) is BoxPool:
            outcome = fused.learn_and_remember(
                pool.cuts, pool.table, bank.weights, bank.learners,
                memory.points, memory.metadata, memory.unit, memory.seen,
                points, label, importance,
            )  # fmt: skip
            if outcome == fused.MISSED:
                bank.learn_miss(pool.encode(points), 1, importance)
            if outcome != fused.STORE_FULL:
                memory.seen += 1
                self._review()
                return
        super()._train(points, label, importance)

    def _new_frame(self) -> Floats:
        """A new pool empties the shelf, so patterns that take turns need a frame round them all."""
        old, new = self._frame, super()._new_frame()
        if not len(self._bank.shelf_weights) or old.shape != new.shape:
            return new
        both = np.array([np.fmin(old[0], new[0]), np.fmax(old[1], new[1])])
        return new if has_moved(both, new) else both

    def _pattern_row(self, label: Any) -> int | None:
        return 0 if label else None

    def _evidence(self) -> Floats:
        return self._bank.by_region(0)

    def _test_then_train(self, bags: list[Bag], labels: list[Any]) -> list[Any]:
        """Arrays of one width go through the kernels in runs, from one review to the next."""
        stacked = stack(bags)
        if stacked is None or not self._takes_arrays(stacked[0].shape[1]):
            return super()._test_then_train(bags, labels)
        predictions = super()._test_then_train(bags[:1], labels[:1])  # settles the columns
        (points, starts), truths = stacked, np.frombuffer(bytes(labels), np.uint8).astype(np.int64)
        chances, ones, done = np.empty(len(bags)), np.ones(len(bags)), 1
        while done < len(bags):
            assert self._pool is not None
            stop = min(done + self._until_review(), len(bags))
            run, run_truths = starts[done : stop + 1], truths[done:stop]
            bits = self._pool.encode_bags(points, run)
            chances[done:stop] = self._bank.learn_bags(bits, run_truths, ones[done:stop])[:, 0]
            self._memory.put_in_turn(points, run, run_truths)
            self._review()
            done = stop
        return [*predictions, *(chances[1:] >= self._threshold).tolist()]

    def _takes_arrays(self, dimension: int) -> bool:
        """Whether column j of such an array is the model's own column j."""
        if self.features is not None:
            return dimension == len(self.features)
        return self._names in ((), positional(dimension))
