"""What the classifiers share: reading bags and labels, and river's conventions."""

import copy
import numbers
import warnings
from abc import abstractmethod
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import replace
from typing import Any, NamedTuple, Self

import numpy as np

from stream_gp._bags.classifiers.batch import BatchClassifier
from stream_gp._bags.classifiers.explain import Explanation, Sketch
from stream_gp._bags.classifiers.memory import Memory
from stream_gp._bags.classifiers.pooled import PooledModel
from stream_gp._bags.geometry.bags import Bag, read_bag, read_lists
from stream_gp._bags.geometry.occupancy import words_for
from stream_gp._bags.geometry.pools import Encoder, Pool
from stream_gp._bags.geometry.sampling import Regions
from stream_gp._bags.geometry.thinning import KEPT
from stream_gp._base.compiled import Bits, Floats
from stream_gp._storage.schemas import classifiers as stored
from stream_gp._storage.schemas import frozen, shaped

THRESHOLD_BYPASSED = (
    "the likeliest label is not the one that this threshold gives. Whatever picks from the "
    "probabilities bypasses the threshold, as river does in ensembles, in model selection and "
    "when a metric of labels is added to one of probabilities: use predict_one for labels"
)


class ThresholdWarning(RuntimeWarning):
    """The threshold and the probabilities give different labels."""


class Verdict(NamedTuple):
    label: Any
    probability: float
    incoherent: bool = False  # two landmarks both claimed the bag
    # The next two are given where the views alone decide.
    strangeness: float | None = None  # how far the nearest view is; 1 is the views' first radius
    view: int = -1  # that view's stamp: how many bags had been learned before it
    runner_up: tuple[Any, float] | None = None  # the likeliest landmark; the threshold it reaches


class BagClassifier(PooledModel, BatchClassifier):
    """A classifier of bags, over the occupancy of a pool of regions."""

    def __init__(
        self,
        regions: Regions | Pool | None,
        threshold: float,
        features: Sequence[Hashable] | None,
        seed: int,
        memory: Memory,
    ) -> None:
        super().__init__(regions, seed, memory)
        if features is not None and (
            isinstance(features, str) or not 0 < len(features) == len(set(features))
        ):
            raise ValueError(f"features must be a list of distinct names, not {features!r}")
        self.threshold = threshold
        self.features: list[Hashable] | None = None if features is None else list(features)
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
        points = read_lists(x, self._names)
        return self._answer(self._read(x) if points is None else points)

    def predict_proba_one(self, x: Bag, **kwargs: Any) -> dict[Any, float]:
        points = self._read(x)
        chances = self._probabilities(points)
        if self._threshold != 0.5 and self._answer(points) != max(chances, key=chances.__getitem__):
            warnings.warn(THRESHOLD_BYPASSED, ThresholdWarning, stacklevel=2)
        return chances

    def learn_one(self, x: Bag, y: Any, w: float = 1.0) -> None:
        """Learn that the bag `x` has the label `y`. `w` scales the step; 0 skips the bag."""
        if w == 1.0 and (points := read_lists(x, self._names)) is not None:
            self._train(points, y if type(y) is bool else self._check_label(y), 1.0)
            return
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
        bags, labels = list(bags), list(labels)
        if set(map(type, labels)) != {bool}:
            labels = [self._check_label(label) for label in labels]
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

    def clone(
        self, new_params: dict[str, Any] | None = None, include_attributes: bool = False
    ) -> Self:
        """With `include_attributes`, a trained model can take only a new threshold or seed."""
        blank = super().clone(new_params)
        if not (include_attributes and self._memory.seen):
            return blank
        for name, value in (new_params or {}).items():
            if name not in ("threshold", "seed") and value != getattr(self, name):
                raise ValueError(f"what the model has learned does not fit another {name}")
        trained = copy.deepcopy(self)
        trained.threshold, trained.seed = blank.threshold, blank.seed
        return trained

    def __repr__(self) -> str:
        if not (seen := self._memory.seen):
            return super().__repr__()
        bags = f"{seen:,} bag{'s' * (seen != 1)} of {len(self._names)}-dimensional points"
        return f"{super().__repr__()}  # learned from {bags}: {self._summary()}"

    def _read(self, bag: Bag) -> Floats:
        """Keys that the model has not learned from are checked, but say nothing."""
        points, names = read_bag(bag, self._names, closed=self.features is not None)
        if names is self._names:
            return points
        known = points[:, : len(self._names)].copy()
        if known.size and np.isnan(known).all():
            cause = f"the bag has none of the keys that the model knows, such as {names[0]!r}"
            warnings.warn(cause, RuntimeWarning, stacklevel=3)
            return known[:0]  # or its points would pass for ones in the middle of every axis
        return known

    def _chance_of_a_first_match(self, points: Floats) -> float:
        """Laplace's rule of succession. Certainty would stop an active learner from asking."""
        return 1 / (self._memory.seen + 2) if len(points) else 0.0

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

    # Each classifier's own part. Points have a column for each of `_names`.

    @abstractmethod
    def _check_label(self, label: Any) -> Any: ...

    @abstractmethod
    def _answer(self, points: Floats) -> Any:
        """The label of the verdict, at less cost."""

    @abstractmethod
    def _summary(self) -> str:
        """What has been learned, in a few words."""

    @abstractmethod
    def _verdict(self, points: Floats) -> Verdict: ...

    @abstractmethod
    def _reasons(self, pool: Encoder, points: Floats) -> dict[str, Any]:
        """The fields of an Explanation that say why."""

    @abstractmethod
    def _sketch(self, label: Any) -> Sketch: ...

    def _pattern_row(self, label: Any) -> int | None:
        """The row of the bank that learns the label as a pattern."""
        return None

    def _encode(self, pool: Encoder, points: Floats) -> Bits:
        return pool.encode(points)

    @abstractmethod
    def _train(self, points: Floats, label: Any, importance: float) -> None:
        """Learn the bag, put it in memory, and call `_review`."""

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
