"""Joins two experts, the patterns and the views, by shift-tolerant weights.

Shares are probabilities by label. Label 0 is "no landmark"; label r + 1 has the pattern in row r.
"""

from dataclasses import dataclass

import numpy as np

from stream_gp._compiled import Bits, Floats, Ints, Singles, exp, kernel
from stream_gp._winnow import kernels

_FLOOR = 1e-4  # on the odds, so that the patterns can come back
_SURE = 200.0  # beyond these odds the other expert is not worth its time


@dataclass(slots=True)
class ExpertMixer:
    """Weighs the patterns against the views.

    While a label repeats, a learner that only echoes the last one looks perfect. So only bags at
    which the label changes count, and they count for little in a feed where it seldom does.
    """

    odds: float = 1 / _SURE  # on the patterns
    turnover: float = 0.1  # how often the label changes
    previous: int = 0

    @property
    def trust(self) -> float:
        """The patterns' part in an answer."""
        odds = self.odds
        return 1.0 if odds >= _SURE else 0.0 if odds <= 1 / _SURE else odds / (1 + odds)

    def observe(self, label: int, patterns: float, views: float) -> None:
        """Take each expert's probability for the true label."""
        changed, self.previous = label != self.previous, label
        self.turnover += 0.03 * (changed - self.turnover)
        if changed and patterns != views:
            gain = (1 - views) * (1 - views) - (1 - patterns) * (1 - patterns)
            rate = min(60 * self.turnover * self.turnover, 3.0)
            self.odds = max(self.odds * exp(rate * gain), _FLOOR)


@kernel
def teach_patterns(
    weights: Singles, learners: Ints, bits: Bits, label: int, importance: float
) -> float:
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
        claims += trust * chances[row] + (1 - trust) * 1.5 * shares[row + 1] > 0.5
    for label, share in enumerate(at_most_one(chances)):
        shares[label] = trust * share + (1 - trust) * shares[label]
    return claims


@kernel
def choose(shares: Floats, threshold: float) -> int:
    """The likeliest landmark, if it leads its closest rival by enough; otherwise 0."""
    best, rival = 0, shares[0]
    for label in range(1, len(shares)):
        if best == 0 or shares[label] > shares[best]:
            rival, best = max(rival, shares[best]), label
        else:
            rival = max(rival, shares[label])
    return best if shares[best] >= threshold * (shares[best] + rival) else 0
