"""How a LandmarkClassifier's two experts, the patterns and the views, judge and learn a bag."""

import math
from abc import abstractmethod
from typing import Any

import numpy as np

from stream_gp._bags.classifiers import fused
from stream_gp._bags.classifiers.base import BagClassifier, Verdict
from stream_gp._bags.classifiers.names import LandmarkNames
from stream_gp._bags.classifiers.open_set import OpenSet
from stream_gp._bags.classifiers.views import CachedQuery, Views
from stream_gp._bags.geometry.pools import BoxPool, Encoder
from stream_gp._bags.winnow import experts
from stream_gp._base.compiled import Bits, Floats

_SETTLED_IN = 1024  # lengths are measured again after so many bags, as the first may show one room


class Ensemble(BagClassifier):
    """Each expert works only as far as the mixer listens to it."""

    _landmarks: LandmarkNames
    _mixer: experts.ExpertMixer
    _open_set: OpenSet
    _views: Views

    @abstractmethod
    def _admit(self, label: Any) -> int:
        """The label's number."""

    def _answer(self, points: Floats) -> Any:
        """The two usual cases take short cuts: the patterns alone, and the views alone."""
        pool, labels, trust = self._pool, self._landmarks.labels, self._mixer.trust
        if pool is not None and len(points) > 1 and len(labels) > 1:
            if trust == 1 and type(pool) is BoxPool and points.size <= fused.SMALL:
                bank, unit = self._bank, self._memory.unit
                number = fused.answer_by_patterns(
                    pool.cuts,
                    pool.table,
                    bank.weights,
                    bank.learners,
                    unit,
                    points,
                    self._threshold,
                )
                return labels[number]
            if trust == 0 and self._open_set.limit is None:
                return labels[self._views.answer(pool, points, self._threshold)]
        return labels[experts.choose(self._shares(points)[0], self._threshold)[0]]

    def _verdict(self, points: Floats) -> Verdict:
        (shares, claims, query), labels = self._shares(points, True), self._landmarks.labels
        answer, best, lead = experts.choose(shares, self._threshold)
        said = labels[answer], shares.item(answer), claims > 1
        runner_up = (labels[best], lead) if best else None
        if query is None or self._mixer.trust > 0:
            return Verdict(*said, None, -1, runner_up)
        return Verdict(*said, *self._views.nearest(query), runner_up)

    def _shares(
        self, points: Floats, count_claims: bool = False
    ) -> tuple[Floats, int, CachedQuery | None]:
        """Each label's probability, and if asked, how many landmarks claim the bag."""
        views, bank, trust = self._views, self._bank, self._mixer.trust
        labels = len(self._landmarks.labels)
        if self._pool is None or labels == 1:
            return np.eye(1, labels)[0], 0, None
        query = views.query(self._pool, points)
        shares = views.shares(views.search(query)) if trust < 1 else np.zeros(labels)
        tabular = len(points) == 1 and self._is_tabular()
        if self._open_set.limit is not None and trust < 1 and not tabular:
            shares = self._open_set.discounted(shares, views.search(query))
        claims = 0
        if trust > 0 or count_claims:
            claims = experts.blend(bank.weights, bank.learners, query.bits, shares, trust)
        if tabular:
            shares[0] = 0
            shares /= math.fsum(shares)
        return shares, claims, query

    def _is_tabular(self) -> bool:
        """Single points in several classes, none of them the background, must each get a class."""
        ordinary = self._memory.width == 1 and len(self._landmarks.numbers) > 1
        return ordinary and not self._open_set.background_labels

    def _train(self, points: Floats, label: Any, importance: float) -> None:
        number = self._admit(label)
        if self._pool is None:  # no coordinates yet
            blank = CachedQuery(b"", points, np.zeros(0, np.uint32))
            self._views.store(None, blank, number, importance)
        elif not self._learn_without_search(points, number, importance):
            self._learn_query(self._views.query(self._pool, points), number, importance)

    def _learn_without_search(self, points: Floats, label: int, importance: float) -> bool:
        """Do what `_learn_query` would in one kernel, if the views only need to keep the bag."""
        pool, bank, views, memory = self._pool, self._bank, self._views, self._memory
        if self._mixer.consults_views(memory.seen) or type(pool) is not BoxPool:
            return False
        if points.size > fused.SMALL or views.is_rationed:
            return False
        outcome, share = fused.learn_and_keep_view(
            pool.cuts, pool.table, bank.weights, bank.learners,
            memory.points, memory.metadata, memory.unit, views.weights, views.signatures,
            memory.capacity, memory.seen, points, label, importance,
        )  # fmt: skip
        if outcome == fused.STORE_FULL:
            return False
        if outcome == fused.MISSED:
            bank.learn_miss(self._encode(pool, points), label, importance)
        self._mixer.observe(label, share, None, False)
        self._open_set.observe(label, None, memory)
        views.cached, memory.seen = None, memory.seen + 1
        self._review()
        return True

    def _train_encoded(self, points: Floats, bits: Bits, label: Any) -> None:
        self._learn_query(CachedQuery(b"", points, bits), self._admit(label), 1.0)

    def _learn_query(self, query: CachedQuery, label: int, importance: float) -> None:
        bank, views, mixer = self._bank, self._views, self._mixer
        by_patterns, missed = experts.teach(
            bank.weights, bank.learners, query.bits, label, importance
        )
        if missed:
            bank.learn_miss(query.bits, label, importance)
        by_views, continues = None, False
        if mixer.consults_views(self._memory.seen):
            by_views, continues = views.learn(views.search(query), label, importance)
        else:
            query.candidates = None  # an explanation's search must leave no trace
        mixer.observe(label, by_patterns, by_views, continues)
        self._open_set.observe(label, query.candidates, self._memory)
        views.store(self._pool, query, label, importance)
        self._review()

    def _reconsider(self) -> None:
        super()._reconsider()
        if self._memory.seen == _SETTLED_IN:
            self._reframe(self._still_valid())

    def _pattern_row(self, label: Any) -> int | None:
        number = self._landmarks.numbers.get(label)
        return number - 1 if number else None

    def _encode(self, pool: Encoder, points: Floats) -> Bits:
        return self._views.query(pool, points).bits
