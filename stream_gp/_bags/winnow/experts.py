"""Joins two experts, the patterns and the views, by shift-tolerant weights.

Shares are probabilities by label. Label 0 is "no landmark"; label r + 1 has the pattern in row r.
"""

from dataclasses import dataclass

import numpy as np

from stream_gp._bags.winnow import kernels
from stream_gp._base.compiled import Bits, Floats, Ints, Singles, exp, kernel
from stream_gp._storage.schemas import classifiers as stored

_FLOOR = 1e-4  # on the odds, so that the patterns can come back
_SURE = 200.0  # beyond these odds the other expert is not consulted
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

    @property
    def trust(self) -> float:
        """The patterns' part in an answer."""
        odds = self.odds
        return 1.0 if odds >= _SURE else 0.0 if odds <= 1 / _SURE else odds / (1 + odds)

    def observe(self, label: int, patterns: float, views: float, continues: bool) -> None:
        """Take each expert's probability for the true label."""
        changed, self.previous = label != self.previous, label
        self.turnover += _TURNOVER_DECAY * (changed - self.turnover)
        suspected = self.turnover > _SUSPECT_TURNOVER or self.interleaving > _INTERLEAVED
        if changed and suspected and self.odds < _SURE:  # at greater odds few bags are searched
            self.interleaving += _TURNOVER_DECAY * (continues - self.interleaving)
        if self.interleaving > _INTERLEAVED:
            self.turnover, changed = min(self.turnover, _SOURCE_TURNOVER), changed and not continues
        if changed and patterns != views:
            gain = (1 - views) * (1 - views) - (1 - patterns) * (1 - patterns)
            rate = min(_RATE * self.turnover * self.turnover, _MAX_RATE)
            self.odds = max(self.odds * exp(rate * gain), _FLOOR)

    def dump(self) -> stored.Mixer:
        return stored.Mixer(self.odds, self.turnover, self.previous, self.interleaving)

    def restore(self, state: stored.Mixer) -> None:
        self.odds, self.turnover, self.previous = state.odds, state.turnover, state.previous
        if state.interleaving is not None:
            self.interleaving = state.interleaving


@kernel
def teach(weights: Singles, learners: Ints, bits: Bits, label: int, importance: float) -> float:
    """A bag of one landmark is a negative for every other. Returns the share that its label had."""
    chances = np.empty(len(learners))
    for row in range(len(learners)):
        chances[row] = kernels.learn(weights, learners, row, bits, label == row + 1, importance)
    return float(at_most_one(chances)[label])


@kernel
def at_most_one(chances: Floats) -> Floats:
    """Shares from each landmark's own probability, given that no two can both be right."""
    shares = np.ones(len(chances) + 1)
    total = 1.0
    for row, chance in enumerate(chances):
        shares[row + 1] = chance / (1 - chance)
        total += shares[row + 1]
    return shares / total


@kernel
def blend(weights: Singles, learners: Ints, bits: Bits, shares: Floats, trust: float) -> int:
    """Mix the patterns' shares into the views'. Returns how many landmarks claim the bag.

    A claim comes before "at most one" is applied. Views claim for a landmark unless the other
    labels outvote it two to one.
    """
    chances, claims = np.zeros(len(learners)), 0
    for row in range(len(learners)):
        if trust > 0:
            chances[row] = kernels.match_probability(weights, learners, row, bits)
        claims += trust * chances[row] + (1 - trust) * _CLAIM * shares[row + 1] > 0.5
    for label, share in enumerate(at_most_one(chances)):
        shares[label] = trust * share + (1 - trust) * shares[label]
    return claims


@kernel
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
