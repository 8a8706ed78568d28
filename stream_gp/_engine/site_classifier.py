"""A tracked site as a river classifier."""

import math
import numbers
import warnings
from collections.abc import Hashable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, Self

from river import base

from stream_gp._bags.classifiers.base import THRESHOLD_BYPASSED, ThresholdWarning
from stream_gp._bags.classifiers.sorting import let_river_sort_mixed_labels
from stream_gp._base.events import InitialPose, Place, RefusedError
from stream_gp._engine import checks
from stream_gp._engine.placing import outline_for
from stream_gp._engine.recent_scans import RecentScans, robot_of
from stream_gp._io.json.encoding import whereabouts
from stream_gp._io.json.messages import convert
from stream_gp._site.site import TrackedSite

_FIRST_CHANCE = 0.2
_MOST_WEIGHT = 8
_RECENT = "awaiting-labels"  # the name of a stored part


@dataclass(frozen=True)
class SiteExplanation:
    """Where a scan was taken, and how that is known."""

    prediction: Any
    probability: float
    offset: tuple[float, float] | None  # the landmark's centre in the robot's frame, in metres
    entered: Any  # a landmark, on the one scan at which the robot's steady state changes
    left: Any
    placed: bool  # whether the robot's position in the site is confirmed
    matched_robot: str | None  # the earlier pass that the robot was last matched with
    matched_bag: int | None  # how many scans the site had seen when that pass was made
    agreement: float | None  # the share of the two passes' points that agree
    state: str  # "placed", "tentative" or "lost"
    fault: str | None  # what is wrong with the robot, while something is
    pose: tuple[float, float, float] | None  # x, y and heading, in the site's frame
    sigma: tuple[float, float, float] | None  # their standard deviations


class SiteClassifier(base.Classifier):
    """Learns a site's landmarks from robots' laser scans, with no compass and no map.

    `x` is a dict like the service's message: a `scan` or planar `points` in metres, and perhaps
    `robot` and `odometry`. Give each robot's scans in the order in which they were taken. The first
    call that shows a scan tracks it, so unlike most classifiers this one changes when it predicts.
    Its label may follow much later.

    Parameters
    ----------
    background
        The label that means "no landmark".
    threshold
        The least share that a landmark needs, of its own probability plus its closest rival's.
    max_waiting
        How many scans are remembered for their labels. A label that comes later gives a warning,
        and is not learned.

    Examples
    --------
    >>> from river import evaluate, metrics
    >>> from stream_gp import SiteClassifier, datasets
    >>> model = SiteClassifier()
    >>> fleet = datasets.Fleet(1500, robots=1, rate=1, beams=90)
    >>> evaluate.progressive_val_score(fleet, model, metrics.Accuracy(), delay=5).get() > 0.85
    True
    >>> len(model.landmarks)
    8
    """

    def __init__(
        self, *, background: Hashable = False, threshold: float = 0.5, max_waiting: int = 10_000
    ) -> None:
        if not isinstance(max_waiting, numbers.Integral) or max_waiting < 1:
            raise ValueError(f"max_waiting must be a whole number, at least 1, not {max_waiting!r}")
        let_river_sort_mixed_labels()
        self._site: TrackedSite = TrackedSite(background=background)
        self.background: Hashable = background
        self.threshold = threshold
        self.max_waiting: int = max_waiting
        self._scans: RecentScans = RecentScans(self._site, max_waiting)

    def __setstate__(self, state: dict[str, Any]) -> None:
        let_river_sort_mixed_labels()
        vars(self).update(state)

    @property
    def threshold(self) -> float:
        """How sure a match must be. Changing it touches nothing that was learned."""
        return self._site.threshold

    @threshold.setter
    def threshold(self, value: float) -> None:
        if not (isinstance(value, numbers.Real) and 0 < value < 1):
            raise ValueError(f"threshold must be between 0 and 1, not {value!r}")
        self._site.threshold = float(value)

    @property
    def landmarks(self) -> tuple[Any, ...]:
        """The landmarks that the model knows, in order of first appearance."""
        return self._site.landmarks

    @property
    def outlines(self) -> dict[Any, dict[str, Any]]:
        """Each landmark's outline, as arguments for `place`. That of a learned one is traced."""
        found = self._site.outlines.items()
        return {name: whereabouts(Place(True, outline)) for name, outline in found}

    def predict_one(self, x: Mapping[Any, Any], **kwargs: Any) -> Any:
        return self._scans.see(x).label

    def predict_proba_one(self, x: Mapping[Any, Any], **kwargs: Any) -> dict[Any, float]:
        sighting = self._scans.see(x)
        if not self.landmarks:
            # True stands for a landmark yet to come. Certainty would stop an active learner asking.
            return {self.background: 1 - _FIRST_CHANCE, self.background != 1: _FIRST_CHANCE}
        chances = sighting.chances
        others = [landmark for landmark in self.landmarks if landmark not in chances]
        if self.threshold != 0.5 and sighting.label != max(chances, key=chances.__getitem__):
            warnings.warn(THRESHOLD_BYPASSED, ThresholdWarning, stacklevel=2)
        rest = max(1 - sum(chances.values()), 0.0)
        return chances | {landmark: rest / len(others) for landmark in others}

    def explain_one(self, x: Mapping[Any, Any]) -> SiteExplanation:
        """The prediction, with what a robot can act on, and the earlier pass that it rests on."""
        seen, robot = self._scans.see(x), robot_of(x)
        answer = seen.label, seen.probability, seen.offset, seen.entered, seen.left
        known = robot in self._scans.robots.named
        other, bag, agreement = (known and self._site.matched(robot)) or (None, None, None)
        status = seen.state, seen.fault, seen.pose, seen.sigma
        return SiteExplanation(*answer, seen.state == "placed", other, bag, agreement, *status)

    def learn_one(self, x: Mapping[Any, Any], y: Any, w: float = 1.0) -> None:
        """Learn the label of a scan. With a label of None, or `w` of 0, the scan is only tracked.

        The label counts `w` times, rounded up, and at most 8.
        """
        _check_label(y)
        if not (isinstance(w, numbers.Real) and 0 <= w < math.inf):
            raise ValueError(f"the weight must be finite and at least 0, not {w!r}")
        is_label = y is not None or self.background is None
        self._scans.learn(x, y, min(math.ceil(w), _MOST_WEIGHT) if is_label else 0)

    def replace(self, x: Mapping[Any, Any], y: Any) -> None:
        """Correct the labels that were learned where a recent scan was taken."""
        _check_label(y)
        if y is None and self.background is not None:
            raise ValueError(f"a label is a landmark's name or {self.background!r}, not None")
        self._scans.correct(x, y)

    def place(
        self,
        landmark: Hashable,
        *,
        at: Sequence[float] | None = None,
        outline: Sequence[Any] | None = None,
        robot: str | int | None = None,
        radius: float | None = None,
    ) -> None:
        """Make or move a landmark: at a point, within an outline, or where a robot now stands.

        Positions are metres in the site's frame, and `radius` defaults to 1. Scans that name no
        robot are those of the robot "". It overrides the labels that came before it.
        """
        _check_label(landmark)
        if landmark is None or landmark == self.background:
            raise ValueError(f"{landmark!r} is no name for a landmark")
        with _as_value_error():
            fields = {"at": at, "outline": outline, "robot": robot, "radius": radius}
            edit = convert({"place": True, **fields})
            assert isinstance(edit, Place)
            self._site.place(landmark, outline_for(edit, self._site))
        self._scans.forget_answers()

    def initial_pose(self, pose: Sequence[float], robot: str | int = "") -> None:
        """Hint at a robot's x, y and heading in the site's frame. Its scans must bear that out."""
        with _as_value_error():
            edit = convert({"robot": robot, "initial_pose": pose})
            assert isinstance(edit, InitialPose)
            name = checks.text(edit.robot, "the robot's name")
        self._scans.robot(name)
        self._site.hint(name, edit.pose)

    def rename(self, old: Hashable, new: Hashable) -> None:
        """Rename a landmark, or merge it into `new`. Raises KeyError if `old` is not known."""
        if new == self.background:
            raise ValueError(f"{new!r} means no landmark: use forget")
        self._site.rename(old, new)
        self._scans.rename(old, new)

    def forget(self, landmark: Hashable) -> None:
        """Retire a landmark. Raises KeyError if the model does not know it."""
        self._site.forget(landmark)
        self._scans.rename(landmark, self.background)

    def clone(
        self, new_params: dict[str, Any] | None = None, include_attributes: bool = False
    ) -> Self:
        blank = super().clone(new_params)
        return self._restore(self._parts(), **blank._get_params()) if include_attributes else blank

    def __repr__(self) -> str:
        if not (scans := self._site.scans):
            return super().__repr__()
        learned = f"tracked {scans:,} scans of {len(self._scans.robots.named)} robots"
        return f"{super().__repr__()}  # {learned}: landmarks {self.landmarks!r}"

    @property
    def _multiclass(self) -> bool:
        return True

    @property
    def _mutable_attributes(self) -> set[str]:
        return {"threshold"}

    def _parts(self) -> dict[str, bytes]:
        return self._site.parts() | {_RECENT: self._scans.dump()}

    @classmethod
    def _restore(cls, parts: Mapping[str, bytes], **parameters: Any) -> Self:
        model = cls(**parameters)
        model._site = TrackedSite.restore(parts, model.threshold, model.background)
        model._scans = RecentScans(model._site, model.max_waiting)
        model._scans.restore(parts.get(_RECENT))
        return model


@contextmanager
def _as_value_error() -> Iterator[None]:
    try:
        yield
    except RefusedError as error:
        raise ValueError(error.detail) from None


def _check_label(label: Any) -> None:
    if not isinstance(label, Hashable) or label != label:
        raise ValueError(f"a label must be text, a number or the like, not {label!r}")
