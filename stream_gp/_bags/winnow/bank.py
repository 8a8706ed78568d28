"""A growing set of Winnow learners over one encoding."""

import numpy as np

from stream_gp._bags.winnow.kernels import EMPTY, OCCUPIED, learn_bags
from stream_gp._bags.winnow.rules import LEARNER, Rule, new_learner, rolled_threshold
from stream_gp._base.compiled import WORD, Bits, Floats, Ints, Records
from stream_gp._storage.schemas import classifiers as stored
from stream_gp._storage.schemas import fill, shaped


class Bank:
    """The arrays that the kernels work on, with a row for each learner."""

    def __init__(self, rule: Rule, regions: int, rows: int, seed: int) -> None:
        self._rule, self._regions, self._seed = rule, regions, seed
        self.weights = np.repeat(self._first_weights(), rows, axis=0)
        self.learners = np.repeat(new_learner(rule, 2 * regions, seed), rows, axis=0)

    @property
    def records(self) -> Records:
        return self.learners.view(LEARNER)[:, 0]

    def add(self) -> None:
        self.weights = np.concatenate([self.weights, self._first_weights()])
        learner = new_learner(self._rule, 2 * self._regions, self._seed)
        self.learners = np.concatenate([self.learners, learner])

    def remove(self, row: int) -> None:
        self.weights = np.delete(self.weights, row, axis=0)
        self.learners = np.delete(self.learners, row, axis=0)

    def replace(self, row: int, other: "Bank") -> None:
        """Take the other's only learner in place of this one."""
        self.weights[row], self.learners[row] = other.weights[0], other.learners[0]

    def learn_bags(self, bits: Bits, labels: Ints, importance: Floats) -> Floats:
        labels, importance = np.ascontiguousarray(labels), np.ascontiguousarray(importance)
        return learn_bags(self.weights, self.learners, bits, labels, importance)

    def by_region(self, row: int) -> Floats:
        """One learner's weights as (attribute kind, region), in units of its threshold."""
        flat = self.weights[row].transpose(0, 2, 1).reshape(2, -1)
        return np.asarray(flat[:, : self._regions] / self.records["threshold"][row], np.float64)

    def dump(self) -> stored.Winnow:
        records = self.records
        figures = (records[name] for name in ("dice", "missed", "sharpness", "noise"))
        return stored.Winnow(self.weights, *figures)

    def restore(self, state: stored.Winnow, rows: int) -> None:
        """Nothing is allocated until the stored weights have shown that there are so many rows."""
        shape = (rows, *self.weights.shape[1:])
        self.weights = shaped(state.weights, np.float32, shape, "the weights")
        first = new_learner(self._rule, 2 * self._regions, self._seed)
        self.learners = np.repeat(first, rows, axis=0)
        records, what = self.records, "the learners"
        first_dice = records["dice"].copy()
        fill(records, what, dice=state.dice, missed=state.missed)
        fill(records, what, sharpness=state.sharpness, noise=state.noise)
        for row in np.flatnonzero(records["dice"] != first_dice):
            records["threshold"][row] = rolled_threshold(records[row])

    def _first_weights(self) -> np.ndarray:
        words = -(-self._regions // WORD)
        weights = np.zeros((2, words * WORD), np.float32)
        for kind, total in ((EMPTY, self._rule.empty), (OCCUPIED, self._rule.occupied)):
            weights[kind, : self._regions] = min(total / (2 * self._regions), self._rule.ceiling)
        return weights.reshape(1, 2, words, WORD).transpose(0, 1, 3, 2).copy()
