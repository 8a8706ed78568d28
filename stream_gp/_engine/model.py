"""What a key has learned: a classifier of bags and, if it is tracked, a map with landmarks."""

from collections.abc import Iterator, Mapping

from stream_gp._bags.learner import Learner
from stream_gp._base.events import GivenLabel, Label, RefusedError
from stream_gp._base.settings import ModelSettings
from stream_gp._engine import checks
from stream_gp._engine.build import new_learner
from stream_gp._engine.context import Context
from stream_gp._site.site import TrackedSite

_PART_PREFIXES = ("classifier", "site-")
_TRUTH_VALUES = {1: True, 0: False, -1: False}


class Model:
    """A tracked key keeps its classifier too, for any bags that name no robot."""

    def __init__(
        self, learner: Learner, tracker: TrackedSite | None = None, may_track: bool = False
    ) -> None:
        self.learner = learner
        self.tracker = tracker
        self.may_track = may_track or tracker is not None  # until the learner has been taught
        self.is_stored = self._tracker_is_stored = False
        self.last_landmark: Label = False  # so that a run of its labels needs no look-up

    @classmethod
    def untrained(cls, settings: ModelSettings) -> "Model":
        return cls(new_learner(settings), may_track=settings.allows_tracking)

    def start_tracking(self, threshold: float) -> TrackedSite:
        self.tracker = TrackedSite(threshold=threshold)
        return self.tracker

    @property
    def landmarks(self) -> tuple[Label, ...]:
        if self.tracker is None:
            return self.learner.landmarks
        return tuple(dict.fromkeys((*self.tracker.landmarks, *self.learner.landmarks)))

    @property
    def nbytes(self) -> int:
        return self.learner.nbytes + (0 if self.tracker is None else self.tracker.nbytes)

    def set_threshold(self, threshold: float) -> None:
        self.learner.threshold = threshold
        if self.tracker is not None:
            self.tracker.threshold = threshold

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
        if label is False:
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
        for owner in self._owners_of(landmark):
            owner.forget(landmark)
        self.last_landmark = False

    def rename(self, old: Label, new: Label) -> None:
        for owner in self._owners_of(old):
            owner.rename(old, new)
        self.last_landmark = False

    def _owners_of(self, landmark: Label) -> list[Learner | TrackedSite]:
        both = (self.learner, self.tracker)
        if owners := [each for each in both if each is not None and landmark in each.landmarks]:
            return owners
        raise RefusedError("unknown_landmark", f"the model has no landmark {landmark!r}")

    @staticmethod
    def owns(part: str) -> bool:
        return part.startswith(_PART_PREFIXES)

    def changed_parts(self) -> Iterator[tuple[str, bytes | None]]:
        yield from self.learner.changed_parts().items()
        if self.tracker is not None:
            changed = self.tracker.changed_parts()
            yield from (changed if self._tracker_is_stored else self.tracker.parts()).items()
        self.is_stored, self._tracker_is_stored = True, self.tracker is not None

    @classmethod
    def restore(
        cls, parts: Mapping[str, bytes], threshold: float, tracked: bool, may_track: bool
    ) -> "Model":
        model = cls(Learner.restore(parts), may_track=may_track)
        if tracked:
            model.tracker = TrackedSite.restore(parts)
        model.set_threshold(threshold)
        model.is_stored, model._tracker_is_stored = True, tracked
        return model
