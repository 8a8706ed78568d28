"""Rates over a model's recent past, worked out when somebody looks."""

import json
from collections import Counter
from collections.abc import Sequence
from functools import lru_cache
from operator import itemgetter
from typing import NamedTuple

from stream_gp._events import Label
from stream_gp._pipeline.drift.watch import ROLLING, Mark, Signal, Watch
from stream_gp.theory import confidence_limits

MAX_LANDMARKS = 20

_SYMPTOMS = {
    "false_match": "false matches rose",
    "missed_match": "missed matches rose",
    "wrong_landmark": "wrongly named landmarks rose",
    "unrecognised_bags": "some places no longer look like their stored views",
    "contested_bags": "more bags are claimed by two landmarks",
    "unfamiliar_bags": "the bags look unfamiliar",
}
_limits = lru_cache(4096)(confidence_limits)


class Rate(NamedTuple):
    """A share, with its 95% confidence limits."""

    value: float
    low: float
    high: float


class Landmark(NamedTuple):
    label: Label
    mistakes: int
    match_rate: float | None
    precision: float | None
    recall: float | None
    novelty: float | None


class Rolling:
    """Make it under the pipeline's lock; it may be read afterwards. No data gives None."""

    def __init__(self, watch: Watch) -> None:
        self.marks = watch.marks
        self._predictions = watch.predictions[-ROLLING:]
        self._outcomes = watch.outcomes[-ROLLING:]
        self._novelties = watch.novelties[:]

    def error(self) -> Rate | None:
        return limited_rate([said != true for said, true, _ in self._outcomes])

    def precision(self) -> Rate | None:
        return _right([said != true for said, true, _ in self._outcomes if said is not False])

    def recall(self) -> Rate | None:
        return _right([said != true for said, true, _ in self._outcomes if true is not False])

    def last_label_error(self) -> float | None:
        return _mean([changed for _, _, changed in self._outcomes])

    def match_rate(self) -> float | None:
        return _mean([said is not False for said, _ in self._predictions])

    def violation_rate(self) -> float | None:
        return _mean([incoherent for _, incoherent in self._predictions])

    def novelty(self) -> float | None:
        return _mean([novelty for novelty, _ in self._novelties])

    def last_alarm(self, signal: Signal) -> Mark | None:
        return next((mark for mark in reversed(self.marks) if mark.signal == signal), None)

    def landmarks(self) -> list[Landmark]:
        """Those with most mistakes come first, so that the cap never hides one that has changed."""
        matches = Counter(map(itemgetter(0), self._predictions))
        claimed, actual, right = Counter[Label](), Counter[Label](), Counter[Label]()
        for (said, true, _), count in Counter(self._outcomes).items():
            claimed[said] += count
            actual[true] += count
            right[said] += count * (said == true)
        wrong = claimed + actual - right - right
        seen = [name for name in matches | claimed | actual if name is not False]
        seen.sort(key=lambda name: (-wrong[name], -matches[name], display(name)))
        return [
            Landmark(
                name,
                wrong[name],
                share(matches[name], len(self._predictions)),
                share(right[name], claimed[name]),
                share(right[name], actual[name]),
                _mean([novelty for novelty, like in self._novelties if like == name]),
            )
            for name in seen[:MAX_LANDMARKS]
        ]


def display(label: Label) -> str:
    """A label as text. A name is quoted if it could be taken for another label, or for none."""
    if isinstance(label, str) and label not in ("", "true", "false") and label[0] != '"':
        return label
    return json.dumps(label, ensure_ascii=False)


def describe(mark: Mark) -> str:
    where = f", mostly at {mark.landmark!r}" if isinstance(mark.landmark, str) else ""
    return _SYMPTOMS[mark.symptom] + where


def limited_rate(wrong: Sequence[bool]) -> Rate | None:
    """Correlated frames go wrong in runs, and tell less: the trials shrink by the runs' excess."""
    if not wrong:
        return None
    flags = b"\0" + bytes(wrong)
    count, runs = flags.count(1), flags.count(b"\0\1")
    rate = count / len(wrong)
    repeats = max(1.0, count / runs * (1 - rate)) if runs else 1.0
    return Rate(rate, *_limits(count / repeats, len(wrong) / repeats))


def _right(wrong: Sequence[bool]) -> Rate | None:
    rate = limited_rate(wrong)
    return rate and Rate(1 - rate.value, 1 - rate.high, 1 - rate.low)


def _mean(values: Sequence[float]) -> float | None:
    return share(sum(values), len(values))


def share(part: float, whole: int) -> float | None:
    return part / whole if whole else None
