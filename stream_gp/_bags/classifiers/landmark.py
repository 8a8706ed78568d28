"""Many landmarks over one encoding."""

from collections.abc import Hashable, Sequence
from typing import Any

from stream_gp._bags.classifiers import explain
from stream_gp._bags.classifiers.ensemble import Ensemble
from stream_gp._bags.classifiers.memory import Memory
from stream_gp._bags.classifiers.names import LandmarkNames
from stream_gp._bags.classifiers.open_set import OpenSet
from stream_gp._bags.classifiers.sorting import let_river_sort_mixed_labels
from stream_gp._bags.classifiers.views import Views
from stream_gp._bags.geometry.frame import origin_and_width
from stream_gp._bags.geometry.pools import Encoder, Pool
from stream_gp._bags.geometry.sampling import Regions
from stream_gp._bags.winnow import experts
from stream_gp._bags.winnow.bank import Bank
from stream_gp._bags.winnow.rules import PATTERN_RULES
from stream_gp._base.compiled import Floats, Ints
from stream_gp._storage.schemas import classifiers as stored
from stream_gp._storage.schemas import expect, frozen, plain

_SKETCHED = 16  # views that a sketch shows


class LandmarkClassifier(Ensemble):
    """Learns which landmark a bag shows, if any. New landmarks may appear at any time.

    A real place looks different from each approach, so a landmark is a union of stored views,
    weighed by Winnow. Each landmark also has the pattern that `PatternClassifier` would learn.
    Shift-tolerant weights decide how far to trust the views and how far the patterns.

    Parameters
    ----------
    background
        The label that means "no landmark".
    max_views
        How many bags to keep as views, for all landmarks together.
    max_landmarks
        One more landmark than this retires the one that was labelled least recently.
    regions
        A `stream_gp.regions.Regions` that says how to draw the pool, or a fixed pool.
    threshold
        The least share that a landmark needs, of its own probability plus its closest rival's.
        At 0.5 the likeliest label wins.
    features
        The keys that are coordinates, in order. Other keys are then ignored.
    seed
        The same seed and the same stream give the same predictions.

    Examples
    --------
    >>> from stream_gp import LandmarkClassifier
    >>> model = LandmarkClassifier()
    >>> model.learn_one({"x": [0.0, 1.0, 2.0], "y": [0.0, 0.0, 0.0]}, "wall")
    >>> model.learn_one({"x": [0.0, 0.0, 2.0], "y": [2.0, 0.0, 0.0]}, "corner")
    >>> model.predict_one({"x": [0.1, 0.0, 1.9], "y": [2.0, 0.1, 0.0]})
    'corner'
    >>> model.forget("corner")
    >>> model.landmarks
    ('wall',)
    """

    def __init__(
        self,
        *,
        background: Hashable = False,
        max_views: int = 4096,
        max_landmarks: int = 1024,
        regions: Regions | Pool | None = None,
        threshold: float = 0.5,
        features: Sequence[Hashable] | None = None,
        seed: int = 0,
    ) -> None:
        for name, limit in (("max_views", max_views), ("max_landmarks", max_landmarks)):
            if not isinstance(limit, int) or limit < 1:
                raise ValueError(f"{name} must be a whole number, at least 1, not {limit!r}")
        self.background = background
        self.max_views = max_views
        self.max_landmarks = max_landmarks
        self._landmarks = LandmarkNames(background)
        self._mixer = experts.ExpertMixer()
        self._rule = PATTERN_RULES["margin"]
        self._bank = Bank(self._rule, 1, 0, 0)  # replaced as soon as there is a pool
        self._open_set = OpenSet()
        self._views = Views(Memory(max_views))
        super().__init__(regions, threshold, features, seed, self._views.memory)
        let_river_sort_mixed_labels()

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        let_river_sort_mixed_labels()  # unpickling runs no `__init__`

    @property
    def landmarks(self) -> tuple[Any, ...]:
        """The landmarks that the model knows, in order of first appearance."""
        return tuple(self._landmarks.labels[1:])

    def forget(self, landmark: Hashable) -> None:
        """Retire a landmark. Raises KeyError if the model does not know it."""
        self._remove(self._landmarks.number(landmark))
        self._open_set.background_labels += 1  # as its views now are

    def rename(self, old: Hashable, new: Hashable) -> None:
        """Give a landmark another name. If a landmark has that name, the two become one.

        Raises KeyError if the model does not know `old`.
        """
        number, new = self._landmarks.number(old), self._check_label(new)
        if new == self.background:
            raise ValueError(f"{new!r} means no landmark: use forget({old!r})")
        survivor = self._landmarks.numbers.get(new, number)
        if survivor == number:
            self._landmarks.rename(number, new)
            return
        self._views.merge_label(number, survivor)
        if self._pool is not None:
            slots = self._still_valid()
            shown = self._memory.metadata["label"][slots] == survivor
            self._bank.replace(survivor - 1, self._taught(self._pool, slots, shown.astype(int), 1))
        self._remove(number)

    def _remove(self, number: int) -> None:
        self._landmarks.remove(number)
        self._bank.remove(number - 1)
        self._views.remove_label(number)

    @property
    def _multiclass(self) -> bool:
        return True

    def _check_label(self, label: Any) -> Any:
        return label if type(label) is str or type(label) is bool else self._landmarks.check(label)

    def _probabilities(self, points: Floats) -> dict[Any, float]:
        if not self._landmarks.numbers:
            first = self.background != 1  # True, unless taken, stands for a landmark yet to come
            chance = self._chance_of_a_first_match(points)
            return {self.background: 1 - chance, first: chance}
        return dict(zip(self._landmarks.labels, self._shares(points)[0].tolist(), strict=True))

    def _admit(self, label: Any) -> int:
        """The label's number. A new landmark gets one, and may retire the stalest."""
        names = self._landmarks
        if label == self.background:
            names.given_false |= label is False
            return 0
        if label not in names.numbers:
            if len(names.numbers) == self.max_landmarks:
                self.forget(names.stalest())
            names.add(label)
            self._bank.add()
            self._views.add_label()
        return names.touch(label)

    def _reframe(self, slots: Ints) -> None:
        self._views.rescale(slots, *origin_and_width(self._frame))

    def _relearn(self, pool: Encoder, slots: Ints) -> None:
        labels = self._memory.metadata["label"][slots]
        old, self._bank = (
            self._bank,
            self._taught(pool, slots, labels, len(self._landmarks.numbers)),
        )
        self._bank.succeed(old)

    def _taught(self, pool: Encoder, slots: Ints, labels: Ints, count: int) -> Bank:
        """New patterns for so many landmarks, learned from these views."""
        bank, bits = Bank(self._rule, len(pool), count, self.seed), self._views.encode(pool)
        bank.learn_bags(bits[slots], labels, self._memory.metadata["importance"][slots])
        return bank

    def _reasons(self, pool: Encoder, points: Floats) -> dict[str, Any]:
        if not self.landmarks:
            return {}
        index = int(self._shares(points)[0][1:].argmax()) + 1
        reasons: dict[str, Any] = {"landmark": self._landmarks.labels[index]}
        slot = self._views.best(self._views.search(self._views.query(pool, points)), index)
        if slot is not None:
            reasons["view"] = self._memory.bag(slot)
        if self._mixer.trust >= 0.5:
            evidence = self._bank.by_region(index - 1)
            reasons["empty"], reasons["strays"] = explain.faults(pool, evidence, points)
        elif slot is not None:
            reasons["empty"], reasons["strays"] = self._views.faults(points, slot)
        return reasons

    def _sketch(self, label: Any) -> explain.Sketch:
        if self._pool is None or label not in self._landmarks.numbers:
            return explain.Sketch()
        index = self._landmarks.numbers[label]
        views = self._views.newest(index, _SKETCHED)
        if self._mixer.trust < 0.5:
            return explain.Sketch(views=views)
        return explain.sketch(self._pool, self._bank.by_region(index - 1), views)

    def _lesson(self, pool: Encoder, points: Floats, label: Any) -> stored.Lesson:
        return stored.Lesson(label, self._views.query(pool, points).points, None)

    def _landmark_near(self, stamp: int, reach: int) -> tuple[Any, Floats] | None:
        if (slot := self._views.first_landmark(stamp, reach)) is None:
            return None
        return self._landmarks.labels[self._memory.metadata["label"][slot]], self._memory.bag(slot)

    def _summary(self) -> str:
        return str(self._landmarks)

    def _nbytes(self) -> int:
        return super()._nbytes() + self._views.nbytes

    def _learned(self) -> stored.Learned:
        learned, names, mixer = super()._learned(), self._landmarks, self._mixer
        learned.landmarks = stored.Landmarks(
            plain(names.labels)[1:],
            list(names.numbers.values()),
            mixer.dump(),
            self._views.dump(),
            self._open_set.dump(),
        )
        return learned

    def _restore(self, state: stored.Learned, drawn: Encoder | None) -> None:
        if (own := state.landmarks) is None:
            raise KeyError("landmarks")
        count = len(own.names)
        expect(count <= self.max_landmarks, f"its {count:,} landmarks")
        self._landmarks.restore(frozen(own.names), own.stalest_first)
        self._mixer.restore(own.mixer)
        self._open_set.restore(own.open_set)
        if (capacity := state.memory.capacity) is not None:
            expect(0 < capacity <= self.max_views, "the views")
            self._memory.capacity = capacity
        self._restore_inputs(state, drawn, count + 1)
        self._views.restore(own.views, count + 1)
        self._bank = Bank(self._rule, len(self._pool or [0]), 0, self.seed)
        self._bank.restore(state.winnow, count)
        if self._pool is not None:
            self._views.encode(self._pool)
