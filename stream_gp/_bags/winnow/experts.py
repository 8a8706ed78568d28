"""Joins two experts, the patterns and the views, by shift-tolerant weights.

Shares are probabilities by label. Label 0 is "no landmark"; label r + 1 has the pattern in row r.
"""

from dataclasses import dataclass

import numpy as np

from stream_gp._bags.lanes import on_stack
from stream_gp._bags.winnow import kernels
from stream_gp._base.compiled import Bits, Floats, Ints, Singles, exp, lean_kernel
from stream_gp._storage.schemas import classifiers as stored

_FLOOR = 1e-4  # on the odds, so that the patterns can come back
_SURE = 200.0  # beyond these odds the other expert is not consulted
_MOST_ODDS = 1e12  # so that the views can come back
_SPOT_CHECKS = 128  # views that are not consulted are still tried on one bag in this many
_LOSS_DECAY = 0.03  # the newest trial's part in their loss
_TURNOVER_DECAY = 0.03  # the newest bag's part in the turnover, and in `interleaving`
_RATE, _MAX_RATE = 60.0, 3.0  # the learning rate is the first times the square of the turnover
_SUSPECT_TURNOVER = 0.15  # one moving source seldom has more
_INTERLEAVED = 0.4  # above this `interleaving`, the feed is taken to have several sources,
_SOURCE_TURNOVER = 0.03  # and each one's label to change at most this often
_CLAIM = 1.5  # scales a share of the views' vote, so that a third of it is a claim


@dataclass(slots=True)
class ExpertMixer:
    """Weighs the patterns against the views.

    While a label repeats, a learner that only repeats the last one looks perfect. So only bags at
    which the label changes count, and they count for little in a feed where it seldom does.

    Where sources take turns, the label changes all the time, though each source's seldom does.
    That shows in bags that continue a recent one: their nearest view is fresh and has their label.
    """

    odds: float = 1 / _SURE  # on the patterns
    turnover: float = 0.1  # how often the label changes
    previous: int = 0
    interleaving: float = 0.25  # how often a bag with a changed label continues a recent one
    views_loss: float = 0.0  # their recent squared error, where the patterns were right
    trust: float = 0.0  # the patterns' part in an answer, which follows from the odds

    def consults_views(self, bags: int) -> bool:
        """Whether to search the views when a label comes, after so many."""
        return self.trust < 1 or bags % _SPOT_CHECKS == 0

    def observe(self, label: int, patterns: float, views: float | None, continues: bool) -> None:
        """Take each expert's probability for the true label.

        Views that were not consulted are taken to be right where the patterns were wrong, and
        elsewhere to do as they have done lately.
        """
        changed, self.previous = label != self.previous, label
        self.turnover += _TURNOVER_DECAY * (changed - self.turnover)
        telling = changed and self.odds < _SURE  # at greater odds few bags are searched
        if telling and (self.turnover > _SUSPECT_TURNOVER or self.interleaving > _INTERLEAVED):
            self.interleaving += _TURNOVER_DECAY * (continues - self.interleaving)
        if self.interleaving > _INTERLEAVED:
            self.turnover, changed = min(self.turnover, _SOURCE_TURNOVER), changed and not continues
        if views is None:
            loss = self.views_loss if patterns > 0.5 else 0.0
        else:
            loss = (1 - views) * (1 - views)
            if patterns > 0.5:
                self.views_loss += _LOSS_DECAY * (loss - self.views_loss)
        gain = loss - (1 - patterns) * (1 - patterns)
        if changed and self.odds != (_MOST_ODDS if gain > 0 else _FLOOR):
            rate = min(_RATE * self.turnover * self.turnover, _MAX_RATE)
            self.set_odds(self.odds * exp(rate * gain))

    def set_odds(self, odds: float) -> None:
        self.odds = min(max(odds, _FLOOR), _MOST_ODDS)
        self.trust = 1.0 if odds >= _SURE else 0.0 if odds <= 1 / _SURE else odds / (1 + odds)

    def dump(self) -> stored.Mixer:
        figures = self.odds, self.turnover, self.previous, self.interleaving, self.views_loss
        return stored.Mixer(*figures)

    def restore(self, state: stored.Mixer) -> None:
        self.set_odds(state.odds)
        self.turnover, self.previous = state.turnover, state.previous
        self.views_loss = state.views_loss
        if state.interleaving is not None:
            self.interleaving = state.interleaving


@lean_kernel
def teach(
    weights: Singles, learners: Ints, bits: Bits, label: int, importance: float
) -> tuple[float, bool]:
    """Returns the share that the bag's label had, and whether the bag is a clear miss."""
    shares = on_stack(len(learners) + 1, np.float64)
    missed = kernels.teach(weights, learners, bits, label, importance, shares[1:])
    _at_most_one(shares)
    return float(shares[label]), missed


@lean_kernel
def answer(weights: Singles, learners: Ints, bits: Bits, threshold: float) -> int:
    """What the patterns alone choose."""
    shares = on_stack(len(learners) + 1, np.float64)
    for row in range(len(learners)):
        shares[row + 1] = kernels.match_probability(weights, learners, row, bits)
    _at_most_one(shares)
    return choose(shares, threshold)[0]


@lean_kernel
def _at_most_one(shares: Floats) -> None:
    """Turn each landmark's own probability into its share, given that no two can both be right."""
    shares[0] = total = 1.0
    for label in range(1, len(shares)):
        shares[label] /= 1 - shares[label]
        total += shares[label]
    for label in range(len(shares)):
        shares[label] /= total


@lean_kernel
def blend(weights: Singles, learners: Ints, bits: Bits, shares: Floats, trust: float) -> int:
    """Mix the patterns' shares into the views'. Returns how many landmarks claim the bag.

    A claim comes before "at most one" is applied. Views claim for a landmark unless the other
    labels outvote it two to one.
    """
    patterns, claims = on_stack(len(shares), np.float64), 0
    for row in range(len(learners)):
        chance = kernels.match_probability(weights, learners, row, bits) if trust > 0 else 0.0
        claims += trust * chance + (1 - trust) * _CLAIM * shares[row + 1] > 0.5
        patterns[row + 1] = chance
    _at_most_one(patterns)
    for label in range(len(shares)):
        shares[label] = trust * patterns[label] + (1 - trust) * shares[label]
    return claims


@lean_kernel
def choose(shares: Floats, threshold: float) -> tuple[int, int, float]:
    """The answer, the likeliest landmark, and its part of its own and its closest rival's shares.

    The answer is that landmark if its part reaches the threshold, and otherwise 0.
    """
    best, rival = 0, shares[0]
    for label in range(1, len(shares)):
        if best == 0 or shares[label] > shares[best]:
            rival, best = max(rival, shares[best]), label
        else:
            rival = max(rival, shares[label])
    both = shares[best] + rival
    return best if shares[best] >= threshold * both else 0, best, shares[best] / both
