"""Patterns that come back, and the short cuts that must not change what is learned."""

import copy

import numpy as np
import pytest

from stream_gp import LandmarkClassifier, PatternClassifier, datasets
from stream_gp._bags.classifiers import fused
from stream_gp._bags.learner import Learner
from stream_gp._storage.model_files import dumps
from tests.support.replay import as_points, mistakes

both = pytest.mark.parametrize("kind", [PatternClassifier, LandmarkClassifier])


def shifts(length, layouts, **shape):
    return list(datasets.Patterns(length, drift="recurring", period=200, layouts=layouts, **shape))


def in_unit_square(stream):
    points = np.concatenate([as_points(bag) for bag, _ in stream])
    low, width = points.min(axis=0), np.ptp(points, axis=0)
    return [((as_points(bag) - low) / width, label) for bag, label in stream]


@both
@pytest.mark.parametrize(("layouts", "moved"), [(2, None), (5, None), (3, 1)])
def test_a_pattern_that_comes_back_is_known_within_a_few_labels(kind, layouts, moved):
    turns = mistakes(kind(), shifts(3600, layouts, moved=moved, seed=11)).reshape(-1, 200)
    assert turns[1:layouts, :50].sum(axis=1).min() >= 4
    assert turns[layouts:, :50].sum(axis=1).mean() < 3


@both
def test_layouts_that_lie_apart_are_remembered_though_the_pool_is_redrawn(kind):
    random, wrong, model = np.random.default_rng(0), [], kind()
    layouts = random.random((3, 3, 2)) + np.eye(3, 2)[:, None]
    for turn in range(18):
        bags = layouts[turn % 3] + random.uniform(-0.08, 0.08, (300, 3, 2))
        matches = random.random(300) < 0.5
        bags[~matches, 0] = bags[~matches, 1] + 0.01
        wrong.append(mistakes(model, list(zip(bags, matches, strict=True)))[:50].sum())
    assert np.mean(wrong[9:]) < 2


def test_each_landmark_gets_its_own_patterns_back_even_after_another_is_forgotten():
    sources = [in_unit_square(shifts(1400, 2, seed=seed)) for seed in range(3)]
    stream = [
        (points, label and f"L{number}")
        for turn in zip(*sources, strict=True)
        for number, (points, label) in enumerate(turn)
    ]
    learner = Learner(LandmarkClassifier())
    for points, label in stream[:3000]:
        learner.learn(points, label)
    learner.forget("L0")
    before = {name: learner.pattern(name).number for name in ("L1", "L2")}
    for first, back in ((3000, False), (3600, True)):
        for points, label in stream[first : first + 600]:
            learner.learn(points, label != "L0" and label)
        for name, number in before.items():
            pattern = learner.pattern(name)
            assert (pattern.number == number, pattern.returned) == (back, True)


@both
def test_the_shelf_is_bounded_and_keeps_the_newest(kind):
    learner = Learner(kind())
    for bag, label in datasets.Patterns(3000, drift="sudden", period=150):
        learner.learn(as_points(bag), label)
    kept = [n for n in range(40) if learner.misses(True, n, as_points(bag)) is not None]
    newest = learner.pattern(True).number
    assert kept == list(range(newest - 12, newest + 1))


def test_a_slight_move_is_not_learned_over_and_over():
    stream = [(as_points(bag), label) for bag, label in datasets.Patterns(3000, seed=1)]
    step = 0.04 * np.ptp(np.concatenate([points for points, _ in stream]), axis=0)
    moved = stream[:2000] + [(points + step, label) for points, label in stream[2000:]]
    assert mistakes(PatternClassifier(), moved)[2000:].sum() < 50


@pytest.mark.parametrize("rule", ["static", "shifting", "randomised"])
def test_the_papers_rules_shelve_nothing(rule):
    model = PatternClassifier(rule=rule)
    mistakes(model, shifts(1000, 2))
    assert len(model._bank.shelf_weights) == 0


def test_batches_change_patterns_at_the_same_bags_as_the_loop():
    stream = shifts(2000, 3, noise=0.05)
    looped, batched = PatternClassifier(), PatternClassifier()
    wrong = mistakes(batched, [(as_points(bag), label) for bag, label in stream])
    np.testing.assert_equal(mistakes(looped, stream), wrong)
    assert dumps(looped) == dumps(batched)


@pytest.mark.parametrize("max_views", [300, 4096])
def test_the_short_cuts_learn_and_answer_as_the_long_way_does(max_views, monkeypatch):
    stream, quick = shifts(1500, 2, noise=0.02), LandmarkClassifier(max_views=max_views)
    slow, wrong = copy.deepcopy(quick), mistakes(quick, stream)
    assert quick._mixer.trust == 1
    monkeypatch.setattr(fused, "SMALL", 0)
    for t, ((bag, label), erred) in enumerate(zip(stream, wrong, strict=True)):
        if t % 25 == 0:
            slow.explain_one(bag)  # which searches the views
        assert (slow._verdict(as_points(bag)).label != label) == erred
        slow.learn_one(bag, label)
    assert dumps(slow) == dumps(quick)


def test_views_that_have_been_ignored_take_over_when_the_patterns_fail(scans):
    model = LandmarkClassifier()
    for bag, label in datasets.Patterns(1500):
        model.learn_one(bag, label)
    assert model._mixer.trust == 1
    assert mistakes(model, scans)[900:].mean() < 0.1
    assert model._mixer.trust == 0
