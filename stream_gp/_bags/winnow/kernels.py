"""Winnow over occupancy bits. Row r of a bank learns to match the label r + 1."""

from typing import Any

from stream_gp._bags.winnow.loops import active_sum, scale_active
from stream_gp._bags.winnow.rules import (
    CLEAR_MISS,
    ELIMINATING,
    factor,
    observe,
    quiet_probability,
    record,
)
from stream_gp._base.compiled import Bits, Floats, Ints, Singles, lean_kernel

EMPTY, OCCUPIED = 0, 1

# What a missed match can call for. A slot of the shelf, from 0 up, calls the pattern there back.
STAY, START_ANEW = -1, -2

PROVEN = 14  # matches that a pattern must have learned before it is worth keeping
_CHANCE_OF_CHANGE = 0.002  # a run of clear misses that is less likely than this is a change


@lean_kernel
def match_probability(weights: Singles, learners: Ints, row: int, bits: Bits) -> float:
    """Winnow learns the complement of a pattern, so a match is a disjunction that stays quiet."""
    return quiet_probability(record(learners, row), active_sum(weights, row, bits))


@lean_kernel
def misfit(weights: Singles, learners: Ints, row: int, bits: Bits) -> float:
    """A bag's sum in units of the threshold, so at most 1 for a match."""
    return float(active_sum(weights, row, bits) / record(learners, row).threshold)


@lean_kernel
def learn(
    weights: Singles, learners: Ints, row: int, bits: Bits, match: bool, weight: float
) -> float:
    """One row learns a bag. Returns the probability of a match that it had before."""
    learner, total = record(learners, row), active_sum(weights, row, bits)
    chance = quiet_probability(learner, total)
    _update(weights, learner, row, bits, total, match, weight)
    return chance


@lean_kernel
def teach(
    weights: Singles, learners: Ints, bits: Bits, label: int, importance: float, chances: Floats
) -> bool:
    """Every row learns a bag, and writes the probability of a match that it had before.

    Returns whether the bag is a clear miss, which its own row then leaves to `learn_miss`.
    """
    missed = False
    for row in range(len(learners)):
        learner, total = record(learners, row), active_sum(weights, row, bits)
        chances[row], match = quiet_probability(learner, total), label == row + 1
        if match and learner.steps == ELIMINATING and total > CLEAR_MISS * learner.threshold:
            missed = True
        else:
            _update(weights, learner, row, bits, total, match, importance)
    return missed


@lean_kernel
def teach_bags(
    weights: Singles,
    learners: Ints,
    bits: Bits,
    labels: Ints,
    importance: Floats,
    chances: Floats,
    first: int,
) -> int:
    """`teach` the bags from `first` on. Returns the place of the clear miss that ends it."""
    for bag in range(first, len(bits)):
        if teach(weights, learners, bits[bag], labels[bag], importance[bag], chances[bag]):
            return bag
    return len(bits)


@lean_kernel
def learn_miss(
    weights: Singles,
    learners: Ints,
    shelf_weights: Singles,
    shelf_learners: Ints,
    row: int,
    bits: Bits,
    importance: float,
) -> int:
    """Returns what a clear miss calls for, and learns it only if that is STAY.

    It calls back the shelved pattern that it fits best. Failing that, it may complete a run of
    misses that is too long to be chance.
    """
    learner, move, least = record(learners, row), STAY, CLEAR_MISS
    if learner.matches > PROVEN and learner.run_chance * learner.usual < _CHANCE_OF_CHANGE:
        move = START_ANEW
    for slot in range(len(shelf_learners)):
        if record(shelf_learners, slot).row == row:
            total = misfit(shelf_weights, shelf_learners, slot, bits)
            if total < least:
                move, least = slot, total
    if move == STAY:
        learn(weights, learners, row, bits, True, importance)
    return move


@lean_kernel
def _update(
    weights: Singles, learner: Any, row: int, bits: Bits, total: float, match: bool, weight: float
) -> None:
    by = factor(learner, total, not match, weight)
    if by != 1:
        scale_active(weights, row, bits, by, learner.floor, learner.ceiling * learner.threshold)
    observe(learner, total, not match)
