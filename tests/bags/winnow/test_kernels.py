import numpy as np
import pytest

from stream_gp._bags.geometry.occupancy import pack_bits
from stream_gp._bags.winnow import experts, kernels
from stream_gp._bags.winnow.bank import Bank
from stream_gp._bags.winnow.rules import MULTI_INSTANCE_RULES, PATTERN_RULES

RULES = PATTERN_RULES | MULTI_INSTANCE_RULES


def plain_step(name, total, threshold, fires, missed):
    rule = RULES[name]
    if name == "threshold":
        step = 0.2 / (1 + np.exp(60 * (1 - total) / (1 + total) * (-1 if fires else 1)))
        return step * (step > 0.004)
    if name in ("margin", "union"):
        total /= threshold
        if fires:
            step = 2 / (1 + (total / 0.7) ** 2)
            return step * (step > 0.17)
        doubt = 1 + total / (0.1 + 40 * missed**3)
        return 36 * total / (total + 0.65) / doubt * (total > 0.17)
    return (rule.alpha - 1) * (total <= rule.promote_to if fires else total > rule.demote_from)


@pytest.mark.parametrize("name", RULES)
@pytest.mark.parametrize("regions", [5, 64, 1000])
def test_learning_agrees_with_plain_winnow(name, regions):
    rng, rule = np.random.default_rng(regions), RULES[name]
    bank, missed, matches = Bank(rule, regions, 1, 0), 0.5, 0
    for _ in range(200):
        occupied = rng.random(regions) < 0.3
        fires, bits = bool(occupied[0] or not occupied[1:4].any()), pack_bits(occupied)
        threshold = bank.records["threshold"][0]
        weights, active = bank.by_region(0) * threshold, np.array([~occupied, occupied])
        total = weights[active].sum()
        assert kernels.misfit(bank.weights, bank.learners, 0, bits) == pytest.approx(
            total / threshold, rel=1e-5
        )
        if name in ("margin", "union"):
            assert threshold == 1 + 350 / (matches + 18)

        chance = kernels.learn(bank.weights, bank.learners, 0, bits, not fires, 1.0)
        assert (chance >= 0.5) == (total <= threshold) or total == pytest.approx(threshold)
        step = plain_step(name, total, threshold, fires, missed)
        scaled = weights * (1 + step) ** (1 if fires else -1)
        expected, limits = weights, (rule.floor / (2 * regions), rule.ceiling * threshold)
        if step:
            expected = np.clip(np.where(active, scaled, weights), *limits) * (weights > 0)
        learned = bank.by_region(0) * bank.records["threshold"][0]
        np.testing.assert_allclose(learned, expected, rtol=1e-4)
        missed += 0.08 * (not fires) * ((chance < 0.5) - missed)
        matches += not fires


def test_many_learners_agree_with_one_at_a_time():
    rng = np.random.default_rng(0)
    bits, labels = rng.integers(2**32, size=(50, 4), dtype=np.uint32), rng.integers(4, size=50)
    together, singly = (Bank(RULES["margin"], 128, 3, 0) for _ in range(2))
    chances = together.learn_bags(bits, labels, np.ones(50))
    for row, label, chance in zip(bits, labels, chances, strict=True):
        # Each label's probability given that at most one learner is right, by enumeration.
        worlds = np.where(np.eye(4, 3, -1), chance, 1 - chance).prod(axis=1)
        views = np.array([0.1, 0.4, 0.35, 0.15])
        shares = views.copy()
        claims = experts.blend(singly.weights, singly.learners, row, shares, 0.25)
        np.testing.assert_allclose(shares, 0.25 * worlds / worlds.sum() + 0.75 * views)
        assert claims == (0.25 * chance + 0.75 * 1.5 * views[1:] > 0.5).sum()
        assert experts.answer(singly.weights, singly.learners, row, 0.5) == worlds.argmax()
        share, missed = experts.teach(singly.weights, singly.learners, row, label, 1.0)
        if missed:
            singly.learn_miss(row, label, 1.0)
        assert share == pytest.approx(worlds[label] / worlds.sum())
    np.testing.assert_equal(singly.weights, together.weights)


@pytest.mark.parametrize("threshold", [0.5, 0.7, 0.2])
def test_the_choice_agrees_with_sorting(threshold):
    for shares in np.random.default_rng(0).dirichlet(np.ones(4), 200):
        best = shares[1:].argmax() + 1
        leads = shares[best] / (shares[best] + np.delete(shares, best).max()) >= threshold
        assert experts.choose(shares, threshold)[0] == best * leads


def test_the_move_after_a_clear_miss_agrees_with_trying_every_shelved_pattern():
    rng, moves = np.random.default_rng(0), set()
    for _ in range(300):
        bank, shelf = Bank(RULES["margin"], 40, 2, 0), Bank(RULES["margin"], 40, 4, 0)
        shelf.weights *= rng.uniform(0, 0.2, (4, 1, 1, 1)).astype(np.float32)
        shelf.records["row"] = rng.integers(2, size=4)
        matches, run_chance = rng.choice([5, 50]), rng.choice([1, 0.001])
        bank.records["matches"], bank.records["run_chance"] = matches, run_chance
        occupied, before = rng.random(40) < 0.3, bank.weights.copy()
        sums = np.array([np.where(occupied, *shelf.by_region(s)[::-1]).sum() for s in range(4)])
        sums[shelf.records["row"] != 1] = np.inf
        expected = kernels.START_ANEW if matches == 50 and run_chance < 1 else kernels.STAY
        expected = sums.argmin() if sums.min() < 1.5 else expected

        arrays = bank.weights, bank.learners, shelf.weights, shelf.learners
        assert kernels.learn_miss(*arrays, 1, pack_bits(occupied), 1.0) == expected
        assert (bank.weights != before).any() == (expected == kernels.STAY)
        moves.add(expected)
    assert moves == set(range(-2, 4))
