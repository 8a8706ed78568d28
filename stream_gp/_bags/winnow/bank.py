"""A growing set of Winnow learners over one encoding, with a shelf of their earlier patterns."""

from typing import NamedTuple

import numpy as np

from stream_gp._bags.winnow import kernels
from stream_gp._bags.winnow.kernels import EMPTY, OCCUPIED, PROVEN, START_ANEW, STAY
from stream_gp._bags.winnow.rules import CLEAR_MISS, LEARNER, Rule, new_learner, next_threshold
from stream_gp._base.compiled import WORD, Bits, Floats, Ints, Records, Singles
from stream_gp._storage.schemas import classifiers as stored
from stream_gp._storage.schemas import expect, fill, shaped

_SHELF, _SHELF_PER_ROW = 10, 2  # the shelf holds this many patterns, and more for each row
_REOPENED = {EMPTY: 0.8, OCCUPIED: 0.33}  # shares of the first weights that a new pattern gets back
_FAR = 3.3  # repeats of a wrong label can push the sums of true matches nearly this high
_PATTERN, _RETURNED, _THRESHOLD = map(
    list(LEARNER.names or ()).index, ("pattern", "returned", "threshold")
)
_LEARNED = stored.Winnow.__struct_fields__[1:]  # the fields of a learner that are not constants


class Pattern(NamedTuple):
    """The pattern that a learner follows at present."""

    number: int
    returned: bool  # it came back from the shelf


class Bank:
    """The arrays that the kernels work on, with a row for each learner.

    When the pattern changes, a learner's weights go on the shelf. They come back at the first
    match that they fit and their successor misses.
    """

    def __init__(self, rule: Rule, regions: int, rows: int, seed: int) -> None:
        self._rule, self._regions = rule, regions
        self._first_learner = new_learner(rule, 2 * regions, seed)
        self.weights = np.repeat(self._first_weights(), rows, axis=0)
        self.learners = np.repeat(self._first_learner, rows, axis=0)
        # The pattern that was shelved longest ago comes first.
        self.shelf_weights, self.shelf_learners = self.weights[:0].copy(), self.learners[:0].copy()
        self._changes = 0  # which numbers the patterns

    @property
    def records(self) -> Records:
        return _records(self.learners)

    @property
    def nbytes(self) -> int:
        return self.weights.nbytes + self.shelf_weights.nbytes

    def pattern(self, row: int) -> Pattern:
        return Pattern(self.learners.item(row, _PATTERN), self.learners.item(row, _RETURNED) != 0)

    def misses(self, row: int, number: int, bits: Bits) -> bool | None:
        """Whether a row's pattern of that number is far from a bag. None if it is not kept."""
        weights, learners = self.weights, self.learners
        if learners.item(row, _PATTERN) != number:
            weights, learners = self.shelf_weights, self.shelf_learners
            shelved = _records(learners)
            slots = np.flatnonzero((shelved["row"] == row) & (shelved["pattern"] == number))
            if not len(slots):
                return None
            row = int(slots[0])
        far = max(CLEAR_MISS, _FAR / learners.view(np.float64).item(row, _THRESHOLD))
        return kernels.misfit(weights, learners, row, bits) > far

    def add(self) -> None:
        self.weights = np.concatenate([self.weights, self._first_weights()])
        self.learners = np.concatenate([self.learners, self._first_learner])

    def remove(self, row: int) -> None:
        self.weights = np.delete(self.weights, row, axis=0)
        self.learners = np.delete(self.learners, row, axis=0)
        self._keep_on_shelf(np.flatnonzero(_records(self.shelf_learners)["row"] != row))
        rows = _records(self.shelf_learners)["row"]
        rows[rows > row] -= 1

    def replace(self, row: int, other: "Bank") -> None:
        """Take the other's only learner in place of this one, and drop this one's past."""
        number = self.records["pattern"][row]
        self.weights[row], self.learners[row] = other.weights[0], other.learners[0]
        self.records["pattern"][row] = number
        self._keep_on_shelf(np.flatnonzero(_records(self.shelf_learners)["row"] != row))

    def succeed(self, old: "Bank") -> None:
        """Number the patterns as the bank before this one did, so that a new pool is no change."""
        _records(self.shelf_learners)["pattern"] += old._changes + 1
        self._changes += old._changes + 1
        for field in ("pattern", "returned"):
            self.records[field] = old.records[field]

    def learn(self, bits: Bits, label: int, importance: float) -> None:
        chances = np.empty(len(self.learners))
        if kernels.teach(self.weights, self.learners, bits, label, importance, chances):
            self.learn_miss(bits, label, importance)

    def learn_bags(self, bits: Bits, labels: Ints, importance: Floats) -> Floats:
        """Returns each bag's probabilities from just before it was learned, as (bag, row)."""
        lessons = bits, np.ascontiguousarray(labels), np.ascontiguousarray(importance)
        chances, bag = np.empty((len(bits), len(self.learners))), 0
        while True:
            bag = kernels.teach_bags(self.weights, self.learners, *lessons, chances, bag)
            if bag == len(bits):
                return chances
            self.learn_miss(bits[bag], labels.item(bag), importance.item(bag))
            bag += 1

    def learn_miss(self, bits: Bits, label: int, importance: float) -> None:
        """Learn a clear miss, which may show that the pattern has changed."""
        move = kernels.learn_miss(*self._arrays(), label - 1, bits, importance)
        if move != STAY:
            self._switch(label - 1, move)
            kernels.learn(self.weights, self.learners, label - 1, bits, True, importance)

    def by_region(self, row: int) -> Floats:
        """One learner's weights as (attribute kind, region), in units of its threshold."""
        flat = self.weights[row].transpose(0, 2, 1).reshape(2, -1)
        return np.asarray(flat[:, : self._regions] / self.records["threshold"][row], np.float64)

    def dump(self) -> stored.Bank:
        current, shelf = (
            stored.Winnow(weights, *(_records(learners)[name] for name in _LEARNED))
            for weights, learners in (self._arrays()[:2], self._arrays()[2:])
        )
        return stored.Bank(current, shelf, self._changes)

    def restore(self, state: stored.Bank, rows: int) -> None:
        self.weights, self.learners = self._restored(state.current, rows)
        shelved = len(state.shelf.weights)
        self.shelf_weights, self.shelf_learners = self._restored(state.shelf, shelved)
        expect(np.isin(state.shelf.row, range(rows)).all(), "the shelved patterns")
        expect(0 <= state.changes < 2**62, "the changes of pattern")
        self._changes = state.changes

    def _restored(self, state: stored.Winnow, rows: int) -> tuple[Singles, Ints]:
        """Nothing is allocated until the stored weights have shown that there are so many rows."""
        weights = shaped(state.weights, np.float32, (rows, *self.weights.shape[1:]), "the weights")
        learners = np.repeat(self._first_learner, rows, axis=0)
        records = _records(learners)
        fill(records, "the learners", **{name: getattr(state, name) for name in _LEARNED})
        expect((records["matches"] >= 0).all(), "the learners")
        rolled = records["dice"] != _records(self._first_learner)["dice"]
        for row in np.flatnonzero(rolled | (records["matches"] > 0)):
            records["threshold"][row] = next_threshold(records[row])
        return weights, learners

    def _arrays(self) -> tuple[Singles, Ints, Singles, Ints]:
        return self.weights, self.learners, self.shelf_weights, self.shelf_learners

    def _switch(self, row: int, move: int) -> None:
        slots = np.arange(len(self.shelf_learners))
        record = self.records[row]
        if record["matches"] > PROVEN:
            record["row"], slots = row, np.append(slots, len(slots))
            self.shelf_weights = np.concatenate([self.shelf_weights, self.weights[row][None]])
            self.shelf_learners = np.concatenate([self.shelf_learners, self.learners[row][None]])
        if move == START_ANEW:
            self._start_anew(row)
        else:
            self.weights[row] = self.shelf_weights[move]
            self.learners[row] = self.shelf_learners[move]
            record["returned"], record["missed"], record["run_chance"] = True, 0.0, 1.0
        self._keep_on_shelf(slots[slots != move])

    def _start_anew(self, row: int) -> None:
        """Put every attribute back in question. What was learned stays, as part may still hold."""
        first, record = self._first_weights()[0], self.records[row]
        for kind, share in _REOPENED.items():
            self.weights[row, kind] += np.float32(share) * first[kind]
        noise, sharpness = record["noise"], record["sharpness"]
        self.learners[row] = self._first_learner[0]
        self._changes += 1
        record["noise"], record["sharpness"], record["pattern"] = noise, sharpness, self._changes

    def _keep_on_shelf(self, slots: Ints) -> None:
        slots = slots[-(_SHELF + _SHELF_PER_ROW * len(self.learners)) :]
        if len(slots) < len(self.shelf_learners):
            self.shelf_weights = self.shelf_weights[slots]
            self.shelf_learners = self.shelf_learners[slots]

    def _first_weights(self) -> Singles:
        words = -(-self._regions // WORD)
        weights = np.zeros((2, words * WORD), np.float32)
        ceiling = self._rule.ceiling * _records(self._first_learner)["threshold"][0]
        for kind, total in ((EMPTY, self._rule.empty), (OCCUPIED, self._rule.occupied)):
            weights[kind, : self._regions] = min(total / (2 * self._regions), ceiling)
        return weights.reshape(1, 2, words, WORD).transpose(0, 1, 3, 2).copy()


def _records(learners: Ints) -> Records:
    return learners.view(LEARNER)[:, 0]
