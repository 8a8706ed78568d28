"""Each of the papers' rules keeps to its proved mistake bound."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from stream_gp import theory
from stream_gp._bags.geometry.occupancy import pack_bits
from stream_gp._bags.winnow import kernels
from stream_gp._bags.winnow.bank import Bank
from stream_gp._bags.winnow.kernels import EMPTY, OCCUPIED
from stream_gp._bags.winnow.rules import PATTERN_RULES

REGIONS, STEPS = 96, 900


def at_random(rng, bank, target):
    return rng.random(REGIONS) < 0.7 / target.sum()


def adversarially(rng, bank, target):
    """Alternately the lightest relevant attribute with what fits under the threshold, or just
    enough irrelevant ones to pass it."""
    weights = bank.by_region(0)
    gains, room = weights[OCCUPIED] - weights[EMPTY], 1 - weights[EMPTY].sum()
    occupied, others = np.zeros(REGIONS, bool), np.flatnonzero(~target)
    if rng.random() < 0.5:
        lightest = np.flatnonzero(target)[gains[target].argmin()]
        occupied[lightest], others = True, others[np.argsort(gains[others])]
        occupied[others[np.cumsum(gains[others]) < room - gains[lightest]]] = True
    else:
        others = others[np.argsort(-gains[others])]
        occupied[others[: 1 + np.argmax(np.cumsum(gains[others]) > room)]] = True
    return occupied


def play(name, opponent, seed, size, epochs, noise):
    """The mistakes made, and the labels flipped. The randomised rule's are its expected ones."""
    rng, rule = np.random.default_rng(seed), PATTERN_RULES[name]
    bank, mistakes, flipped = Bank(rule, REGIONS, 1, seed), 0.0, 0
    for step in range(STEPS):
        if step % (STEPS // epochs) == 0:
            target = rng.permutation(REGIONS) < size
        occupied = opponent(rng, bank, target)
        flip, bits = rng.random() < noise, pack_bits(occupied)
        fires, weights = bool(occupied[target].any() != flip), bank.by_region(0)
        total = np.where(occupied, *weights[::-1]).sum() * bank.records["threshold"][0]
        said = kernels.learn(bank.weights, bank.learners, 0, bits, not fires, 1.0) < 0.5
        if name == "randomised":
            said = np.interp(total, [rule.demote_from, rule.promote_to], [0, 1])
        mistakes, flipped = mistakes + abs(fires - said), flipped + flip
    return mistakes, flipped


games = given(seed=st.integers(0, 2**32), size=st.integers(1, 4), noise=st.sampled_from([0, 0.01]))
opponents = pytest.mark.parametrize("opponent", [at_random, adversarially])


@opponents
@settings(max_examples=8)
@games
def test_the_static_rule(opponent, seed, size, noise):
    mistakes, flipped = play("static", opponent, seed, size, 1, noise)
    assert 0 < mistakes <= theory.static_mistake_bound(size, 2 * REGIONS, flipped) < STEPS / 2


@opponents
@pytest.mark.parametrize("name", ["shifting", "randomised"])
@settings(max_examples=8)
@games
def test_the_shift_tolerant_rules(name, opponent, seed, size, noise):
    rule, size = PATTERN_RULES[name], min(size, 2)
    mistakes, flipped = play(name, opponent, seed, size, 2, noise)
    bound = theory.shifting_mistake_bound(
        2 * size, 2 * REGIONS, size, size * flipped,
        alpha=rule.alpha, beta=rule.floor, randomised=name == "randomised",
    )  # fmt: skip
    assert 0 < mistakes <= bound < STEPS


def test_the_randomised_rule_fires_as_often_as_it_should():
    rule = PATTERN_RULES["randomised"]
    bank, bits = Bank(rule, 32, 1, 0), np.zeros(1, np.uint32)
    bank.weights[:] = (0.7 * rule.demote_from + 0.3 * rule.promote_to) / 32
    chances = [kernels.learn(bank.weights, bank.learners, 0, bits, True, 0.0) for _ in range(4000)]
    assert np.mean(np.less(chances, 0.5)) == pytest.approx(0.3, abs=0.02)
