"""Which landmark, if any one, accounts for most of a rise."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from statistics import median

from stream_gp._base.events import Label
from stream_gp._engine.counts import Symptom, kind_of_mistake

_LABELS = 100  # the newest outcomes that are looked at,
_NOVELTIES = 20  # and the newest novelties


def for_errors(outcomes: list[tuple[Label, Label, bool]]) -> tuple[Label, Symptom]:
    """The landmark, and the commonest kind of mistake."""
    wrong = [(said, true) for said, true, _ in outcomes[-_LABELS:] if said != true]
    kinds = Counter(kind_of_mistake(*pair) for pair in wrong)
    landmark = _majority((said if true is False else true, 1.0) for said, true in wrong)
    return landmark, max(kinds, key=kinds.__getitem__, default="missed_match")


def for_novelty(novelties: list[tuple[float, Label]]) -> Label:
    usual = median([novelty for novelty, _ in novelties] or [0.0])
    return _majority((name, max(novelty - usual, 0)) for novelty, name in novelties[-_NOVELTIES:])


def _majority(votes: Iterable[tuple[Label, float]]) -> Label:
    totals: defaultdict[Label, float] = defaultdict(float)
    for name, weight in votes:
        totals[name] += weight
    return next((name for name in totals if totals[name] > sum(totals.values()) / 2), False)
