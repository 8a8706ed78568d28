"""A tracked site as a river classifier."""

import hashlib
import numbers
import warnings
from collections.abc import Hashable, Mapping
from dataclasses import dataclass
from typing import Any, Self

import msgspec
import numpy as np
from river import base

from stream_gp._bags.classifiers.base import THRESHOLD_BYPASSED, ThresholdWarning
from stream_gp._bags.classifiers.sorting import let_river_sort_mixed_labels
from stream_gp._base.events import Bag, RefusedError
from stream_gp._base.settings import ModelSettings
from stream_gp._io.json.messages import decode
from stream_gp._io.json.readings import to_points
from stream_gp._site.site import TrackedSite
from stream_gp._site.types import Fix, Sighting
from stream_gp._storage.schemas import sites

_LIMITS = ModelSettings()
_FIELDS = ("id", "robot", "time", "scan", "points", "odometry")
_FIRST_CHANCE = 0.2
_WAITING = "awaiting-labels"  # the name of a stored part


@dataclass(frozen=True)
class SiteExplanation:
    """Where a scan was taken, and how that is known."""

    prediction: Any
    probability: float
    offset: tuple[float, float] | None  # the landmark's centre in the robot's frame, in metres
    entered: Any  # a landmark, on the one scan at which the robot's steady state changes
    left: Any
    placed: bool  # False until the robot's drive is linked with the rest of the site
    matched_robot: str | None  # the earlier pass that the robot was last matched with
    matched_bag: int | None  # how many scans the site had seen when that pass was made
    agreement: float | None  # the share of the two passes' points that agree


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
        How many predicted scans are remembered for their labels. `learn_one` takes any other scan
        for the robot's next one, so keep this above the labels' delay.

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
        self._waiting: dict[bytes, tuple[Fix, int]] = {}  # by digest, with the copies awaited
        self._latest: dict[str, tuple[bytes, Any, Any]] = {}  # a robot's digest, entered and left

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

    def predict_one(self, x: Mapping[Any, Any], **kwargs: Any) -> Any:
        return self._see(*_encoded(x))[1].label

    def predict_proba_one(self, x: Mapping[Any, Any], **kwargs: Any) -> dict[Any, float]:
        sighting = self._see(*_encoded(x))[1]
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
        robot, seen = self._see(*_encoded(x))
        answer = seen.label, seen.probability, seen.offset, *self._latest[robot][1:]
        matched = self._site.matched(robot) or (None, None, None)
        return SiteExplanation(*answer, self._site.robots[robot], *matched)

    def learn_one(self, x: Mapping[Any, Any], y: Any) -> None:
        """Learn the label of a scan. With a label of None the scan is only tracked."""
        if not isinstance(y, Hashable) or y != y:
            raise ValueError(f"a label must be text, a number or the like, not {y!r}")
        digest, message = _encoded(x)
        if digest not in self._waiting:
            self._see(digest, message)
        fix, copies = self._waiting[digest]
        if copies > 1:
            self._waiting[digest] = fix, copies - 1
        else:
            del self._waiting[digest]
        if y is not None or self.background is None:
            self._site.learn(fix, y)

    def rename(self, old: Hashable, new: Hashable) -> None:
        """Rename a landmark, or merge it into `new`. Raises KeyError if `old` is not known."""
        if new == self.background:
            raise ValueError(f"{new!r} means no landmark: use forget")
        self._site.rename(old, new)

    def forget(self, landmark: Hashable) -> None:
        """Retire a landmark. Raises KeyError if the model does not know it."""
        self._site.forget(landmark)

    def clone(
        self, new_params: dict[str, Any] | None = None, include_attributes: bool = False
    ) -> Self:
        blank = super().clone(new_params)
        return self._restore(self._parts(), **blank._get_params()) if include_attributes else blank

    def __repr__(self) -> str:
        if not (scans := self._site.scans):
            return super().__repr__()
        learned = f"tracked {scans:,} scans of {len(self._latest)} robots"
        return f"{super().__repr__()}  # {learned}: landmarks {self.landmarks!r}"

    @property
    def _multiclass(self) -> bool:
        return True

    @property
    def _mutable_attributes(self) -> set[str]:
        return {"threshold"}

    def _parts(self) -> dict[str, bytes]:
        scans = [(digest, *fix, copies) for digest, (fix, copies) in self._waiting.items()]
        waiting = sites.Waiting(scans, {robot: last[0] for robot, last in self._latest.items()})
        return self._site.parts() | {_WAITING: sites.WAITING.dump(waiting)}

    @classmethod
    def _restore(cls, parts: Mapping[str, bytes], **parameters: Any) -> Self:
        model = cls(**parameters)
        model._site = TrackedSite.restore(parts, model.threshold, model.background)
        model._latest = dict.fromkeys(model._site.robots, (b"", None, None))
        if _WAITING in parts:
            waiting = sites.WAITING.load(parts[_WAITING])
            model._waiting = {key: (Fix(n, x, y), copies) for key, n, x, y, copies in waiting.scans}
            model._latest = {r: (waiting.latest.get(r, b""), None, None) for r in model._latest}
        return model

    def _see(self, digest: bytes, message: bytes) -> tuple[str, Sighting]:
        """Track a scan, unless it is its robot's latest."""
        robot = next((robot for robot, last in self._latest.items() if last[0] == digest), None)
        if robot is None:
            robot, sighting = self._track(digest, message)
        else:
            sighting = self._site.recall(robot)
        self._waiting[digest] = sighting.fix, self._waiting.pop(digest, (None, 0))[1] + 1
        if len(self._waiting) > self.max_waiting:
            del self._waiting[next(iter(self._waiting))]
        return robot, sighting

    def _track(self, digest: bytes, message: bytes) -> tuple[str, Sighting]:
        try:
            bag = decode(message, _LIMITS)
            assert isinstance(bag, Bag)
            points = to_points(bag.reading, _LIMITS, north_up=False)
        except RefusedError as error:
            raise ValueError(f"the scan cannot be read: {error}") from None
        if len(points) and points.shape[1] != 2:
            raise ValueError(f"only planar points can be tracked, not {points.shape[1]} dimensions")
        robot = "" if bag.robot is None else str(bag.robot)
        sighting = self._site.observe(robot, points, bag.odometry)
        self._latest.pop(robot, None)
        self._latest[robot] = digest, sighting.entered, sighting.left
        if len(self._latest) > _LIMITS.max_robots:
            del self._latest[silent := next(iter(self._latest))]
            self._site.drop_robot(silent)
        return robot, sighting


_encode = msgspec.json.Encoder(enc_hook=lambda values: np.asarray(values).tolist()).encode


def _encoded(x: Mapping[Any, Any]) -> tuple[bytes, bytes]:
    """A scan's digest, and the scan as a message, so that it is read just as the service would."""
    if not isinstance(x, Mapping) or x.get("scan") is x.get("points") is None:
        raise ValueError("x must be a dict with a `scan` or `points`, and perhaps `robot`")
    message = _encode({"id": 0} | {name: x[name] for name in _FIELDS if x.get(name) is not None})
    return hashlib.sha256(message).digest()[:12], message
