"""Many landmarks over one encoding."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from stream_gp._classifiers import explain
from stream_gp._classifiers.base import BagClassifier, Verdict
from stream_gp._classifiers.memory import Memory
from stream_gp._classifiers.names import LandmarkNames
from stream_gp._classifiers.views import Views
from stream_gp._compiled import Bits, Floats, Ints, Records
from stream_gp._geometry.frame import origin_and_width
from stream_gp._geometry.pools import Encoder, Pool
from stream_gp._geometry.sampling import Regions
from stream_gp._geometry.thinning import thin
from stream_gp._state import classifiers as stored
from stream_gp._state import expect, frozen, plain
from stream_gp._winnow import experts, votes
from stream_gp._winnow.bank import Bank
from stream_gp._winnow.rules import PATTERN_RULES

_SETTLED_IN = 1024  # bags, when lengths are measured again: a robot's first ones show one room
_SKETCHED = 16  # views


@dataclass(slots=True)
class CachedQuery:
    """What was worked out about the last bag, kept so that learning it need not repeat that."""

    key: bytes
    points: Floats
    bits: Bits
    near: Records | None = None


class LandmarkClassifier(BagClassifier):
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
        self._query: CachedQuery | None = None
        self._views = Views(Memory(max_views))
        super().__init__(regions, threshold, features, seed, self._views.memory)

    @property
    def landmarks(self) -> tuple[Any, ...]:
        """The landmarks that the model knows, in order of first appearance."""
        return tuple(self._landmarks.labels[1:])

    def forget(self, landmark: Hashable) -> None:
        """Retire a landmark. Raises KeyError if the model does not know it."""
        number = self._landmarks.number(landmark)
        self._landmarks.remove(number)
        self._bank.remove(number - 1)
        self._views.remove_label(number)
        self._query = None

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
            slots, joint = self._still_valid(), Bank(self._rule, len(self._pool), 1, self.seed)
            notes, bits = self._memory.notes[slots], self._views.encode(self._pool)[slots]
            joint.learn_bags(bits, (notes["label"] == survivor).astype(int), notes["importance"])
            self._bank.replace(survivor - 1, joint)
        self.forget(old)

    @property
    def _multiclass(self) -> bool:
        return True

    def __getstate__(self) -> Any:
        return super().__getstate__() | {"_query": None}

    def _check_label(self, label: Any) -> Any:
        if type(label) is str or type(label) is bool:
            return label
        label = label.item() if isinstance(label, np.generic) else label
        missing = label != label if isinstance(label, float) else label is None
        if not isinstance(label, Hashable) or (missing and label is not self.background):
            raise ValueError(f"a label is a landmark's name or {self.background!r}, not {label!r}")
        return label

    def _probabilities(self, points: Floats) -> dict[Any, float]:
        return dict(zip(self._landmarks.labels, self._decide(points)[0].tolist(), strict=True))

    def _judge(self, points: Floats) -> Verdict:
        verdict, query = super()._judge(points), self._query
        if query is None or query.near is None or self._mixer.trust > 0:
            return verdict
        return Verdict(*verdict[:3], votes.strangeness(query.near))

    def _verdict(self, points: Floats) -> Verdict:
        shares, index, claims = self._decide(points)
        return Verdict(self._landmarks.labels[index], shares.item(index), claims > 1)

    def _decide(self, points: Floats) -> tuple[Floats, int, int]:
        """Each label's probability, the answer, and how many landmarks claim the bag."""
        if self._pool is None or not self._landmarks:
            return np.eye(1, len(self._landmarks.labels))[0], 0, 0
        query, bank, trust = self._query_for(self._pool, points), self._bank, self._mixer.trust
        shares = (
            self._views.shares(self._near(query))
            if trust < 1
            else np.zeros(len(self._landmarks.labels))
        )
        claims = experts.blend(bank.weights, bank.learners, query.bits, shares, trust)
        return shares, experts.choose(shares, self._threshold), claims

    def _train(self, points: Floats, label: Any, importance: float) -> None:
        number = self._admit(label)
        if self._pool is None:  # no coordinates yet
            self._views.store(points, np.zeros(0, np.uint32), number, importance, None)
        else:
            self._learn_query(self._query_for(self._pool, points), number, importance)

    def _train_encoded(self, points: Floats, bits: Bits, label: Any) -> None:
        self._learn_query(CachedQuery(b"", points, bits), self._admit(label), 1.0)

    def _learn_query(self, query: CachedQuery, label: int, importance: float) -> None:
        """Teach each expert, weigh them by how they did, then keep the bag as a view."""
        bank, mixer = self._bank, self._mixer
        patterns = experts.teach_patterns(
            bank.weights, bank.learners, query.bits, label, importance
        )
        near, views = None, patterns
        if mixer.trust < 1 or patterns <= 0.5:  # otherwise the views are not worth a search
            near = self._near(query)
            views = self._views.learn(near, label, importance)
        mixer.observe(label, patterns, views)
        self._views.store(query.points, query.bits, label, importance, near)
        self._query = None
        self._review()
        if self._memory.seen == _SETTLED_IN:
            self._reframe(self._still_valid())

    def _admit(self, label: Any) -> int:
        """The label's number. A new landmark gets one, and may retire the stalest."""
        if label == self.background:
            return 0
        names = self._landmarks
        if label not in names.numbers:
            if len(names) == self.max_landmarks:
                self.forget(names.stalest())
            names.add(label)
            self._bank.add()
            self._views.add_label()
        return names.touch(label)

    def _query_for(self, pool: Encoder, points: Floats) -> CachedQuery:
        query, key = self._query, points.tobytes()
        if query is None or query.key != key:
            thinned = thin(points, self._memory.unit)
            query = self._query = CachedQuery(key, thinned, pool.encode(thinned))
        return query

    def _near(self, query: CachedQuery) -> Records:
        if query.near is None:
            query.near = self._views.near(query.points, query.bits)
        return query.near

    def _reframe(self, slots: Ints) -> None:
        self._views.rescale(slots, *origin_and_width(self._frame))
        self._query = None

    def _relearn(self, pool: Encoder, slots: Ints) -> None:
        self._bank = Bank(self._rule, len(pool), len(self._landmarks), self.seed)
        notes = self._memory.notes[slots]
        self._bank.learn_bags(self._views.encode(pool)[slots], notes["label"], notes["importance"])

    def _reasons(self, pool: Encoder, points: Floats) -> dict[str, Any]:
        if not self.landmarks:
            return {}
        index = int(self._decide(points)[0][1:].argmax()) + 1
        reasons: dict[str, Any] = {"landmark": self._landmarks.labels[index]}
        slot = self._views.best(self._near(self._query_for(pool, points)), index)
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
        index, slots = self._landmarks.numbers[label], self._memory.newest(self.max_views)
        slots = slots[self._memory.notes["label"][slots] == index][::-1]
        views = [self._memory.bag(slot) for slot in slots[:_SKETCHED]]
        if self._mixer.trust < 0.5:
            return explain.Sketch(views=views)
        return explain.sketch(self._pool, self._bank.by_region(index - 1), views)

    def _lesson(self, pool: Encoder, points: Floats, label: Any) -> stored.Lesson:
        return stored.Lesson(label, self._query_for(pool, points).points, None)

    def _nbytes(self) -> int:
        return super()._nbytes() + self._views.nbytes

    def _learned(self) -> stored.Learned:
        learned, names, mixer = super()._learned(), self._landmarks, self._mixer
        learned.landmarks = stored.Landmarks(
            plain(names.labels)[1:],
            list(names.numbers.values()),
            stored.Mixer(mixer.odds, mixer.turnover, mixer.previous),
            self._views.dump(),
        )
        return learned

    def _restore(self, state: stored.Learned, drawn: Encoder | None) -> None:
        if (own := state.landmarks) is None:
            raise KeyError("landmarks")
        count = len(own.names)
        expect(count <= self.max_landmarks, f"its {count:,} landmarks")
        self._landmarks.restore(frozen(own.names), own.stalest_first)
        self._mixer = experts.ExpertMixer(own.mixer.odds, own.mixer.turnover, own.mixer.previous)
        if (capacity := state.memory.capacity) is not None:
            expect(0 < capacity <= self.max_views, "the views")
            self._memory.capacity = capacity
        self._restore_inputs(state, drawn, count + 1)
        self._views.restore(own.views, count + 1)
        self._bank = Bank(self._rule, len(self._pool or [0]), 0, self.seed)
        self._bank.restore(state.winnow, count)
        if self._pool is not None:
            self._views.encode(self._pool)
