"""What the classifiers of a single concept share: one Winnow learner."""

from abc import abstractmethod
from collections.abc import Hashable, Sequence
from typing import Any

from stream_gp._bags.classifiers import explain
from stream_gp._bags.classifiers.base import BagClassifier, Verdict
from stream_gp._bags.classifiers.memory import Memory
from stream_gp._bags.classifiers.pooled import RECENT
from stream_gp._bags.geometry.bags import Bag, read_lists
from stream_gp._bags.geometry.pools import Encoder, Pool
from stream_gp._bags.geometry.sampling import Regions
from stream_gp._bags.geometry.thinning import KEPT, thin
from stream_gp._bags.winnow import kernels
from stream_gp._bags.winnow.bank import Bank
from stream_gp._bags.winnow.rules import Rule
from stream_gp._base.compiled import Bits, Floats, Ints
from stream_gp._storage.schemas import classifiers as stored


class BinaryBagClassifier(BagClassifier):
    """True is a match."""

    _complement = True  # Winnow's sum is high for a bag that does not match

    def __init__(
        self,
        rule: Rule,
        regions: Regions | Pool | None,
        threshold: float,
        features: Sequence[Hashable] | None,
        seed: int,
    ) -> None:
        self._rule = rule
        self._bank = Bank(rule, 1, 1, 0)  # replaced as soon as there is a pool
        super().__init__(regions, threshold, features, seed, Memory(RECENT))

    def predict_one(self, x: Bag, **kwargs: Any) -> bool:
        points = read_lists(x, self._names)
        return self._chance(self._read(x) if points is None else points) >= self._threshold

    def _check_label(self, label: Any) -> bool:
        if label is True or label is False:
            return label
        if getattr(label, "ndim", 0) == 0 and label in (-1, 0, 1):
            return bool(label == 1)
        raise ValueError(
            f"the label must be True or False, not {label!r}: LandmarkClassifier takes names"
        )

    def _probabilities(self, points: Floats) -> dict[Any, float]:
        trained = self._memory.seen > 0
        chance = self._chance(points) if trained else self._chance_of_a_first_match(points)
        return {False: 1 - chance, True: chance}

    def _answer(self, points: Floats) -> bool:
        return self._chance(points) >= self._threshold

    def _verdict(self, points: Floats) -> Verdict:
        chance = self._chance(points)
        match = chance >= self._threshold
        return Verdict(match, chance if match else 1 - chance, runner_up=(True, chance))

    def _summary(self) -> str:
        matches = int(self._memory.metadata["label"][: self._memory.held].sum())
        return f"{matches} of the last {self._memory.held} were matches"

    def _chance(self, points: Floats) -> float:
        """The probability of a match."""
        if self._pool is None or not self._memory.seen:
            return 0.0
        bank = self._bank
        quiet = kernels.match_probability(bank.weights, bank.learners, 0, self._pool.encode(points))
        return quiet if self._complement else 1 - quiet

    def _train(self, points: Floats, label: bool, importance: float) -> None:
        bits = None if self._pool is None else self._pool.encode(points)
        self._train_encoded(points, bits, label, importance)

    def _train_encoded(
        self, points: Floats, bits: Bits | None, label: bool, importance: float = 1.0
    ) -> None:
        bank, memory, quiet = self._bank, self._memory, label == self._complement
        if bits is not None:
            bank.learn(bits, int(quiet), importance)
        memory.put(memory.seen % RECENT, points, int(label), importance)
        self._review()

    def _relearn(self, pool: Encoder, slots: Ints) -> None:
        old, self._bank = self._bank, Bank(self._rule, len(pool), 1, self.seed)
        metadata = self._memory.metadata[slots]
        quiet = metadata["label"] == self._complement
        bits = pool.encode_bags(*self._memory.bags(slots))
        self._bank.learn_bags(bits, quiet.astype(int), metadata["importance"])
        self._bank.succeed(old)

    @abstractmethod
    def _evidence(self) -> Floats:
        """How much each attribute counts against a match, where 1 is enough alone."""

    def _reasons(self, pool: Encoder, points: Floats) -> dict[str, Any]:
        empty, strays = explain.faults(pool, self._evidence(), points)
        return {"empty": empty, "strays": strays, "landmark": True}

    def _sketch(self, label: Any) -> explain.Sketch:
        return explain.sketch(self._pool, self._evidence(), []) if self._pool else explain.Sketch()

    def _lesson(self, pool: Encoder, points: Floats, label: bool) -> stored.Lesson:
        if len(points) <= KEPT:
            return stored.Lesson(label, points.copy(), None)
        return stored.Lesson(label, thin(points, self._memory.unit), pool.encode(points))

    def _restore(self, state: stored.Learned, drawn: Encoder | None) -> None:
        self._restore_inputs(state, drawn, labels=2)
        if self._pool is not None:
            self._bank = Bank(self._rule, len(self._pool), 0, self.seed)
            self._bank.restore(state.winnow, rows=1)
