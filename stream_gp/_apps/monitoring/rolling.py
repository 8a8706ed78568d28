"""Rates over a model's recent past, worked out when somebody looks."""

from collections import Counter
from collections.abc import Iterable, Sequence
from functools import lru_cache
from operator import itemgetter
from typing import NamedTuple

from stream_gp._apps.monitoring.labels import display
from stream_gp._base.events import Label
from stream_gp._engine.drift.monitor import ROLLING, DriftMonitor
from stream_gp.theory import confidence_limits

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

    def __init__(self, drift: DriftMonitor) -> None:
        self._predictions = drift.predictions[-ROLLING:]
        self._outcomes = drift.outcomes[-ROLLING:]
        self._novelties = drift.novelties[:]
        self.bags, self.labels = len(self._predictions), len(self._outcomes)

    def plain_error(self) -> float | None:
        """Without the limits, which cost far more."""
        return _mean([said != true for said, true, _ in self._outcomes])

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

    def landmarks(self, known: Iterable[Label]) -> list[Landmark]:
        """Those that are known or were seen lately. Those with most mistakes come first."""
        matches = Counter(map(itemgetter(0), self._predictions))
        claimed, actual, right = Counter[Label](), Counter[Label](), Counter[Label]()
        for (said, true, _), count in Counter(self._outcomes).items():
            claimed[said] += count
            actual[true] += count
            right[said] += count * (said == true)
        wrong = claimed + actual - right - right
        seen = list({*known, *matches, *claimed, *actual} - {False})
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
            for name in seen
        ]


def limited_rate(wrong: Sequence[bool]) -> Rate | None:
    """Correlated frames go wrong in runs, so the trials are divided by the runs' excess length."""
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
