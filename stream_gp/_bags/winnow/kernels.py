"""Winnow over occupancy bits.

A learner's weights are laid out as [attribute kind][bit][word], so that the inner loops run along
words and vectorise. Each word keeps its own partial sum, which fixes the order of summation.
"""

import numpy as np

from stream_gp._bags.winnow.rules import LEARNER, factor, observe, quiet_probability
from stream_gp._base.compiled import WORD, Bits, Floats, Ints, Singles, kernel

EMPTY, OCCUPIED = 0, 1


@kernel
def active_sum(weights: Singles, bits: Bits) -> float:
    """The sum of each region's "occupied" or "empty" weight, whichever holds."""
    partial = np.zeros(len(bits), np.float32)
    for bit in range(WORD):
        mask = np.uint32(1 << bit)
        for word in range(len(bits)):
            occupied, empty = weights[OCCUPIED, bit, word], weights[EMPTY, bit, word]
            partial[word] += occupied if np.uint32(bits[word] & mask) else empty
    total = 0.0
    for value in partial:
        total += np.float64(value)
    return total


@kernel
def scale_active(weights: Singles, bits: Bits, by: float, floor: float, ceiling: float) -> None:
    """Multiply the active weights, within limits. The zeros that pad the last word stay zero."""
    scale, least, most = np.float32(by), np.float32(floor), np.float32(ceiling)
    for kind in range(2):
        for bit in range(WORD):
            mask = np.uint32(1 << bit)
            active = np.uint32(mask * kind)
            for word in range(len(bits)):
                # Every weight is written, changed or not: masked stores are three times slower.
                old = weights[kind, bit, word]
                new = old * (scale if np.uint32(bits[word] & mask) == active else np.float32(1))
                new = new if new > least else least
                new = new if new < most else most
                weights[kind, bit, word] = new if old > 0 else np.float32(0)


@kernel
def match_probability(weights: Singles, learners: Ints, row: int, bits: Bits) -> float:
    """Winnow learns the complement of a pattern, so a match is a disjunction that stays quiet."""
    return quiet_probability(learners[row].view(LEARNER)[0], active_sum(weights[row], bits))


@kernel
def learn(
    weights: Singles, learners: Ints, row: int, bits: Bits, match: bool, weight: float
) -> float:
    """Learn one bag, and return the probability of a match that it had before."""
    learner = learners[row].view(LEARNER)[0]
    total = active_sum(weights[row], bits)
    chance = quiet_probability(learner, total)
    by = factor(learner, total, not match, weight)
    if by != 1:
        scale_active(weights[row], bits, by, learner.floor, learner.ceiling)
    observe(learner, total, not match)
    return chance


@kernel
def learn_bags(
    weights: Singles, learners: Ints, bits: Bits, labels: Ints, importance: Floats
) -> Floats:
    """Row r learns to match the label r + 1, and so takes every other label as a negative.

    Returns each bag's probabilities from just before it was learned, as (bag, row).
    """
    chances = np.empty((len(bits), len(learners)))
    for row in range(len(learners)):
        for bag in range(len(bits)):
            match = labels[bag] == row + 1
            chances[bag, row] = learn(weights, learners, row, bits[bag], match, importance[bag])
    return chances
