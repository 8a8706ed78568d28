"""What a key has learned: a classifier of bags and, if it is tracked, a map with landmarks."""

from collections.abc import Iterator, Mapping
from typing import Any, Protocol

from stream_gp._bags.learner import Learner
from stream_gp._base.events import GivenLabel, Label, RefusedError
from stream_gp._base.settings import ModelSettings
from stream_gp._engine import checks
from stream_gp._engine.build import new_learner
from stream_gp._engine.context import Context
from stream_gp._site.site import TrackedSite

_PART_PREFIXES = ("classifier", "site-")
_TRUTH_VALUES = {1: True, 0: False, -1: False}


class LandmarkLearner(Protocol):
    """A classifier of bags, or a tracked site, as the engine edits, measures and stores it."""

    threshold: float

    @property
    def landmarks(self) -> tuple[Any, ...]: ...

    @property
    def nbytes(self) -> int: ...

    @property
    def unsaved_bytes(self) -> int: ...

    def rename(self, old: Any, new: Any, /) -> None: ...

    def forget(self, landmark: Any, /) -> None: ...

    def parts(self) -> dict[str, bytes]: ...

    def changed_parts(self) -> dict[str, bytes | None]: ...


class Model:
    """The classifier takes the bags that are not tracked. The site is made when it is needed."""

    def __init__(self, learner: Learner, tracker: TrackedSite | None = None) -> None:
        self.learner = learner
        self.tracker = tracker
        self.members: list[LandmarkLearner] = [learner] if tracker is None else [tracker, learner]
        self.last_landmark: Label = False  # so that a run of its labels needs no look-up
        self._stored: list[LandmarkLearner] = []

    @classmethod
    def untrained(cls, settings: ModelSettings, tracker: TrackedSite | None = None) -> "Model":
        return cls(new_learner(settings), tracker)

    def tracked(self) -> TrackedSite:
        if self.tracker is None:
            self.tracker = TrackedSite(threshold=self.learner.threshold)
            self.members.insert(0, self.tracker)
        return self.tracker

    @property
    def landmarks(self) -> tuple[Label, ...]:
        return tuple(dict.fromkeys(name for member in self.members for name in member.landmarks))

    @property
    def nbytes(self) -> int:
        return sum(member.nbytes for member in self.members)

    def set_threshold(self, threshold: float) -> None:
        for member in self.members:
            member.threshold = threshold

    def read_label(self, given: GivenLabel, context: Context) -> Label:
        """An integer is a name, or a truth value if the classifier takes no names."""
        if isinstance(given, bool):
            return given
        if not self.learner.takes_names:
            if isinstance(given, str) or given not in _TRUTH_VALUES:
                raise RefusedError("invalid_label", "this classifier takes only true or false")
            return _TRUTH_VALUES[given]
        if given == 0:
            context.notes.give("zero", "the label 0 names a landmark: send false for none")
        return checks.text(given, "the label", "invalid_label")

    def check_room(self, label: Label, context: Context) -> None:
        """Refuse a new landmark if there are enough."""
        if label is False or label == self.last_landmark:
            return
        landmarks = self.landmarks
        if label in landmarks or not self.learner.takes_names:
            self.last_landmark = label
            return
        limit = context.settings.max_landmarks
        if len(landmarks) >= limit:
            raise RefusedError("too_many_landmarks", f"--max-landmarks is {limit}")
        if len(landmarks) >= self.learner.max_landmarks:
            detail = f"the seeded model's own max_landmarks is {self.learner.max_landmarks}"
            raise RefusedError("too_many_landmarks", detail)
        context.notes.on_new_landmark(label, landmarks)

    def forget(self, landmark: Label) -> None:
        for member in self.members:
            if landmark in member.landmarks:
                member.forget(landmark)
        self.last_landmark = False

    def rename(self, old: Label, new: Label) -> None:
        for member in self.members:
            if old in member.landmarks:
                member.rename(old, new)
        self.last_landmark = False

    # Stored state

    @staticmethod
    def owns(part: str) -> bool:
        return part.startswith(_PART_PREFIXES)

    @property
    def is_stored(self) -> bool:
        return bool(self._stored)

    @property
    def unsaved_bytes(self) -> int:
        return sum(member.unsaved_bytes for member in self.members)

    def changed_parts(self) -> Iterator[tuple[str, bytes | None]]:
        for member in self.members:
            changed = member.changed_parts()
            yield from (changed if member in self._stored else member.parts()).items()
        self._stored = list(self.members)

    @classmethod
    def restore(cls, parts: Mapping[str, bytes], threshold: float, tracked: bool) -> "Model":
        model = cls(Learner.restore(parts), TrackedSite.restore(parts) if tracked else None)
        model.set_threshold(threshold)
        model._stored = list(model.members)
        return model
