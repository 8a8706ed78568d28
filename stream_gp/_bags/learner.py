"""The one interface through which the service and the command line use a classifier of bags."""

import itertools
import math
from collections.abc import Hashable, Mapping, Sequence
from typing import Any

from stream_gp._bags.classifiers import checkpoints
from stream_gp._bags.classifiers.base import BagClassifier, Verdict
from stream_gp._bags.classifiers.checkpoints import CLASSIFIERS
from stream_gp._bags.classifiers.explain import Explanation, Sketch
from stream_gp._bags.classifiers.journal import Journal
from stream_gp._bags.classifiers.landmark import LandmarkClassifier
from stream_gp._bags.geometry.bags import Names
from stream_gp._bags.winnow.bank import Pattern
from stream_gp._base.compiled import Floats
from stream_gp._storage.schemas import DamagedError, expect
from stream_gp._storage.schemas.classifiers import JOURNAL_PAGE, JournalPage
from stream_gp._storage.schemas.model_file import CLASSIFIER

__all__ = ["CLASSIFIERS", "LEARNER_VERSION", "Learner", "Pattern", "Verdict"]

# Raised whenever the same stream would give other predictions, so that a replay can notice.
LEARNER_VERSION = 3


class Learner:
    """Points must be finite float64 in C order, with a column for each of `features`.

    Once a classifier is wrapped it must learn only through here, or its changes go unrecorded.
    """

    def __init__(self, estimator: BagClassifier) -> None:
        self.estimator = estimator
        self._named = estimator if isinstance(estimator, LandmarkClassifier) else None
        self._journal = Journal()

    def judge(self, points: Floats) -> Verdict:
        model = self.estimator
        return model._verdict(
            points if points.shape[1] == len(model._names) else model._read(points)
        )

    def learn(self, points: Floats, label: Any) -> None:
        model, journal = self.estimator, self._journal
        pool = model._pool
        if points.shape[1] != len(model._names) or pool is None:
            journal.close()
            model.learn_one(points, label)
            return
        label = model._check_label(label)
        if journal.is_open:
            journal.add(model._lesson(pool, points, label))
        model._train(points, label, 1.0)
        if model._pool is not pool:
            journal.close()

    def forget(self, landmark: Any) -> None:
        """Raises KeyError if there is no such landmark."""
        self._owner_of(landmark).forget(landmark)
        self._journal.close()

    def rename(self, old: Any, new: Any) -> None:
        """Merges the two if `new` exists. Raises KeyError if `old` does not."""
        self._owner_of(old).rename(old, new)
        self._journal.close()

    def name_features(self, names: Sequence[Hashable]) -> None:
        """Name the columns that it has learned from, so that it takes dicts as well as arrays."""
        if len(set(names)) != len(names) or len(names) != len(self.features):
            raise ValueError(f"{len(self.features)} distinct names are needed, not {list(names)}")
        self.estimator.features, self.estimator._names = list(names), tuple(names)
        self._journal.close()

    def explain(self, points: Floats) -> Explanation:
        return self.estimator.explain_one(dict(zip(self.features, points.T, strict=False)))

    def sketch(self, label: Any) -> Sketch:
        """What was learned of a landmark, for drawing."""
        return self.estimator._sketch(label)

    def landmark_near(self, view: int, reach: int) -> tuple[Any, Floats] | None:
        """The first landmark learned within `reach` bags of a verdict's view, and its view then.

        A negative reach looks back.
        """
        return self._named._landmark_near(view, reach) if self._named else None

    def pattern(self, label: Any) -> Pattern | None:
        """The pattern that it follows for a label, if it has one."""
        row = self.estimator._pattern_row(label)
        return None if row is None else self.estimator._bank.pattern(row)

    def misses(self, label: Any, number: int, points: Floats) -> bool | None:
        """Whether the label's pattern of that number is far from a bag. None if it is not kept."""
        model = self.estimator
        row, pool = model._pattern_row(label), model._pool
        if row is None or pool is None or points.shape[1] != len(model._names):
            return None
        return model._bank.misses(row, number, model._encode(pool, points))

    @property
    def takes_names(self) -> bool:
        """If not, the only labels are True and False."""
        return self._named is not None

    @property
    def landmarks(self) -> tuple[Any, ...]:
        return self._named.landmarks if self._named else ()

    @property
    def max_landmarks(self) -> float:
        """One more than this would retire another."""
        return self._named.max_landmarks if self._named else math.inf

    @property
    def background(self) -> Any:
        return self._named.background if self._named else False

    @property
    def features(self) -> Names:
        return self.estimator._names

    @property
    def dimension(self) -> int:
        """0 until it is known."""
        return len(self.features) or getattr(self.estimator.regions, "dimension", 0)

    @property
    def bags_learned(self) -> int:
        return self.estimator._memory.seen

    @property
    def nbytes(self) -> int:
        """About the most memory that it holds. It is cheap, and the same after a restore."""
        model = self.estimator
        return model._nbytes() + model._memory.nbytes  # the second allows for the journal

    @property
    def unsaved_bytes(self) -> int:
        """About the size of what `changed_parts` would give."""
        return self._journal.unsaved_bytes if self._journal.is_open else self.estimator._nbytes()

    @property
    def threshold(self) -> float:
        return self.estimator.threshold

    @threshold.setter
    def threshold(self, value: float) -> None:
        self.estimator.threshold = value

    def parts(self) -> dict[str, bytes]:
        """All of its state. This does not affect `changed_parts`."""
        return {CLASSIFIER: checkpoints.dump(self.estimator)}

    def changed_parts(self) -> dict[str, bytes | None]:
        """What to store since the last call, or since `restore`. None deletes a part."""
        journal = self._journal
        if not journal.is_open:
            checkpoint = checkpoints.dump(self.estimator)
            self._journal = Journal(len(checkpoint))
            return {CLASSIFIER: checkpoint, **dict.fromkeys(map(_page, range(journal.pages)))}
        if not journal.unsaved:
            return {}
        name, lessons = _page(journal.pages), journal.take_page()
        return {name: JOURNAL_PAGE.dump(JournalPage(self.bags_learned - len(lessons), lessons))}

    @classmethod
    def restore(cls, parts: Mapping[str, bytes]) -> "Learner":
        """Carry on from stored parts, among which others are ignored.

        They count as stored. To store them elsewhere, wrap the result's estimator again.
        Raises NewerError or DamagedError.
        """
        if CLASSIFIER not in parts:
            raise DamagedError("its classifier is missing")
        checkpoint = parts[CLASSIFIER]
        learner = cls(checkpoints.load(checkpoint))
        learner._journal = Journal(len(checkpoint))
        names = itertools.takewhile(parts.__contains__, map(_page, itertools.count()))
        pool = learner.estimator._pool
        for name in names:
            with JOURNAL_PAGE.checking():
                learner._replay(JOURNAL_PAGE.load(parts[name]), pool)
        return learner

    def _replay(self, page: JournalPage, pool: object) -> None:
        model, what = self.estimator, "the bags learned since the checkpoint"
        expect(page.after == self.bags_learned, what)
        for lesson in page.lessons:
            assert model._pool is not None
            if model._pool is not pool:  # another release may redraw the pool at another time
                lesson.bits = None
            model._study(model._pool, lesson)
        self._journal.count_page(page.lessons)

    def _owner_of(self, landmark: Any) -> LandmarkClassifier:
        if self._named is None:
            raise KeyError(f"no landmark is called {landmark!r}")
        return self._named


def _page(number: int) -> str:
    return f"{CLASSIFIER}-{number}"
