"""What the classifiers share: reading bags, and keeping the pool where the inputs are."""

import numbers
import warnings
from abc import abstractmethod
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from river import base

from stream_gp._classifiers.explain import Explanation, Sketch
from stream_gp._classifiers.memory import Memory
from stream_gp._compiled import Bits, Floats, Ints
from stream_gp._geometry.bags import Bag, Names, read_bag
from stream_gp._geometry.frame import enclose, has_moved, origin_and_width, within_reach
from stream_gp._geometry.occupancy import words_for
from stream_gp._geometry.pools import Adapter, Encoder, Pool
from stream_gp._geometry.sampling import Regions, draw_pool
from stream_gp._geometry.sparse import compact
from stream_gp._geometry.thinning import KEPT
from stream_gp._state import classifiers as stored
from stream_gp._state import expect, frozen, like, plain, shaped
from stream_gp._winnow.bank import Bank

RECENT = 256  # the bags that a pool is drawn from
_REDRAWS = (1, 8, 64, RECENT)  # as the sample grows; later, only when the inputs move
_SAMPLED = 4096  # points of theirs, at most
_REVIEW_EVERY = 128
_OVERHEAD = 8192  # bytes of a classifier's objects and small arrays


class Verdict(NamedTuple):
    label: Any
    probability: float
    incoherent: bool = False  # two landmarks both claimed the bag
    strangeness: float | None = None  # where views alone decide: 1 is their first radius


class BagClassifier(base.Classifier):
    """A classifier of bags, over the occupancy of a pool of regions."""

    _bank: Bank

    def __init__(
        self,
        regions: Regions | Pool | None,
        threshold: float,
        features: Sequence[Hashable] | None,
        seed: int,
        memory: Memory,
    ) -> None:
        if not (regions is None or isinstance(regions, Regions | Pool)):
            raise ValueError(f"regions must be a Regions or a pool, not {regions!r}")
        if not isinstance(seed, numbers.Integral) or seed < 0:
            raise ValueError(f"seed must be a whole number, at least 0, not {seed!r}")
        if features is not None and (
            isinstance(features, str) or not 0 < len(features) == len(set(features))
        ):
            raise ValueError(f"features must be a list of distinct names, not {features!r}")
        self.regions: Regions | Pool | None = regions
        self.threshold = threshold
        self.features: list[Hashable] | None = None if features is None else list(features)
        self.seed: int = int(seed)
        self._draws: bool = not isinstance(regions, Pool)
        self._memory: Memory = memory
        self._names: Names = ()
        self._frame: Floats = np.zeros((2, 0))
        self._pool: Encoder | None = None
        if features is not None:
            self._check_fit(len(features))
            self._widen(tuple(features))

    @property
    def threshold(self) -> float:
        """How sure a match must be. Changing it touches nothing that was learned."""
        return self._threshold

    @threshold.setter
    def threshold(self, value: float) -> None:
        if not (isinstance(value, numbers.Real) and 0 < value < 1):
            raise ValueError(f"threshold must be between 0 and 1, not {value!r}")
        self._threshold: float = float(value)

    def predict_one(self, x: Bag, **kwargs: Any) -> Any:
        return self._verdict(self._read(x)).label

    def predict_proba_one(self, x: Bag, **kwargs: Any) -> dict[Any, float]:
        return self._probabilities(self._read(x))

    def learn_one(self, x: Bag, y: Any, w: float = 1.0) -> None:
        """Learn that the bag `x` has the label `y`. `w` scales the step; 0 skips the bag."""
        points, names = read_bag(x, self._names, closed=self.features is not None)
        label = self._check_label(y)
        if w != 1.0 and not (isinstance(w, numbers.Real) and 0 <= w < np.inf):
            raise ValueError(f"the weight must be finite and at least 0, not {w!r}")
        if w == 0:
            return
        if names is not self._names:
            self._check_fit(len(names))
            self._widen(names)
        self._train(points, label, float(w))

    def test_then_train(self, bags: Iterable[Bag], labels: Iterable[Any]) -> list[Any]:
        """Predict each bag and then learn it, with exactly the results of doing so one by one.

        If any bag or label is bad, nothing is learned.
        """
        bags, labels = list(bags), [self._check_label(label) for label in labels]
        if len(bags) != len(labels):
            raise ValueError(f"there are {len(bags)} bags but {len(labels)} labels")
        return self._test_then_train(bags, labels)

    def explain_one(self, x: Bag) -> Explanation:
        """Say which required regions were empty, which points were strays, which view matched."""
        points = self._read(x)
        label, probability, *_ = self._verdict(points)
        blank = Explanation(label, probability, self._names, [], points[:0])
        if self._pool is None or not self._memory.seen:
            return blank
        return replace(blank, **self._reasons(self._pool, points))

    def _test_then_train(self, bags: list[Bag], labels: list[Any]) -> list[Any]:
        names = self._names
        for number, bag in enumerate(bags):
            try:
                _, names = read_bag(bag, names, closed=self.features is not None)
                self._check_fit(len(names))
            except ValueError as error:
                raise ValueError(f"bag {number}: {error}") from None
        predictions = []
        for bag, label in zip(bags, labels, strict=True):
            predictions.append(self.predict_one(bag))
            self.learn_one(bag, label)
        return predictions

    @property
    def _mutable_attributes(self) -> set[str]:
        return {"threshold"}

    # The service's way in. Its points are already checked, finite and in C order.

    @property
    def _dimension(self) -> int | None:
        return len(self._names) or getattr(self.regions, "dimension", None)

    def _judge(self, points: Floats) -> Verdict:
        return self._verdict(points if points.shape[1] == len(self._names) else self._read(points))

    def _learn(self, points: Floats, label: Any) -> None:
        if points.shape[1] == len(self._names):
            self._train(points, self._check_label(label), 1.0)
        else:
            self.learn_one(points, label)

    # Each classifier's own part. Points have a column for each of `_names`.

    @abstractmethod
    def _check_label(self, label: Any) -> Any: ...

    @abstractmethod
    def _probabilities(self, points: Floats) -> dict[Any, float]: ...

    @abstractmethod
    def _verdict(self, points: Floats) -> Verdict: ...

    @abstractmethod
    def _reasons(self, pool: Encoder, points: Floats) -> dict[str, Any]:
        """The fields of an Explanation that say why."""

    @abstractmethod
    def _sketch(self, label: Any) -> Sketch: ...

    @abstractmethod
    def _train(self, points: Floats, label: Any, importance: float) -> None:
        """Learn the bag, put it in memory, and call `_review`."""

    @abstractmethod
    def _relearn(self, pool: Encoder, slots: Ints) -> None:
        """Start afresh on a new pool, from these remembered bags."""

    def _reframe(self, slots: Ints) -> None:
        """Take the units of length from a new frame."""
        self._memory.unit = origin_and_width(self._frame)[1] / 4

    # Following the inputs.

    def _read(self, bag: Bag) -> Floats:
        """Keys that the model has not learned from are checked, but say nothing."""
        points, names = read_bag(bag, self._names, closed=self.features is not None)
        if names is self._names:
            return points
        known = points[:, : len(self._names)].copy()
        if known.size and np.isnan(known).all():
            cause = f"the bag has none of the keys that the model knows, such as {names[0]!r}"
            warnings.warn(cause, RuntimeWarning, stacklevel=3)
        return known

    def _check_fit(self, dimension: int) -> None:
        expected = getattr(self.regions, "dimension", dimension)
        if dimension and dimension != expected:
            raise ValueError(f"the pool has {expected} dimensions, but the bags have {dimension}")

    def _widen(self, names: Names) -> None:
        self._names = names
        self._memory.widen(len(names))
        self._refresh()

    def _until_review(self) -> int:
        """How many more bags the present pool is sure to last."""
        seen = self._memory.seen
        if seen < _REVIEW_EVERY:
            return (1 << seen.bit_length()) - seen
        return _REVIEW_EVERY - seen % _REVIEW_EVERY

    def _review(self) -> None:
        seen = self._memory.seen
        due = seen & (seen - 1) == 0 or seen % _REVIEW_EVERY == 0
        if due and self._names and (seen in _REDRAWS or self._has_moved()):
            self._refresh()

    def _has_moved(self) -> bool:
        """The matches must have moved too. A covered sensor gives none, and must erase nothing."""
        slots = self._memory.newest(RECENT)
        extents = self._memory.extents(slots)
        if not has_moved(self._frame, enclose(extents)):
            return False
        matches = self._memory.notes["label"][slots] != 0
        return has_moved(self._frame, enclose(extents[matches]))

    def _refresh(self) -> None:
        """Frame the recent bags, draw a pool from them, and learn again what still applies."""
        self._frame = enclose(self._memory.extents(self._memory.newest(RECENT)))
        slots = self._still_valid()
        self._reframe(slots)
        if self._draws:
            recent = slots[-RECENT:]
            stride = 1 + self._memory.notes["size"][recent].sum() // _SAMPLED
            sample = self._memory.bags(recent[::stride])
            self._pool = self._draw(*sample, [self.seed, self._memory.seen])
        elif self._pool is None:
            self._pool = self._fixed_pool()
        else:
            return
        self._relearn(self._pool, slots)

    def _still_valid(self) -> Ints:
        """The remembered bags that belong with the present frame, oldest first."""
        slots = self._memory.newest(self._memory.capacity)
        return slots[within_reach(self._frame, self._memory.extents(slots))]

    def _draw(self, points: Floats, starts: Ints, seed: list[int]) -> Encoder:
        recipe = self.regions if isinstance(self.regions, Regions) else Regions()
        return compact(draw_pool(recipe, points, self._frame, seed))

    def _fixed_pool(self) -> Encoder:
        assert isinstance(self.regions, Pool)
        return self.regions if isinstance(self.regions, Encoder) else Adapter(self.regions)

    # Stored state, which each classifier extends.

    def _nbytes(self) -> int:
        pool = 0 if self._pool is None else self._pool.nbytes
        return _OVERHEAD + pool + self._memory.nbytes + self._bank.weights.nbytes

    def _learned(self) -> stored.Learned:
        names, memory = list(plain(self._names)), self._memory.dump()
        return stored.Learned(names, self._frame, memory, self._bank.dump(), None)

    @abstractmethod
    def _restore(self, state: stored.Learned, drawn: Encoder | None) -> None: ...

    def _restore_inputs(self, state: stored.Learned, drawn: Encoder | None, labels: int) -> None:
        self._names = frozen(state.features)
        self._frame = like(state.frame, np.zeros((2, len(self._names))), "the frame's axes")
        self._memory.restore(state.memory, len(self._names), labels)
        if self._names:
            self._pool = drawn and compact(drawn) if self._draws else self._fixed_pool()
            pool = getattr(self._pool, "pool", self._pool)
            expect(getattr(pool, "dimension", None) == len(self._names), "the pool's axes")

    @abstractmethod
    def _lesson(self, pool: Encoder, points: Floats, label: Any) -> stored.Lesson:
        """What `_study` needs, to do just what `_train` is about to do."""

    def _study(self, pool: Encoder, lesson: stored.Lesson) -> None:
        points, bits, what = lesson.points, lesson.bits, "the bags learned since the checkpoint"
        shaped(points, float, (min(len(points), KEPT), len(self._names)), what)
        bits = pool.encode(points) if bits is None else bits
        shaped(bits, np.uint32, (words_for(len(pool)),), what)
        self._train_encoded(points, bits, self._check_label(frozen(lesson.label)))

    @abstractmethod
    def _train_encoded(self, points: Floats, bits: Bits, label: Any) -> None: ...
