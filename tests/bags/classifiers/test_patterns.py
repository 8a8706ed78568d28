import numpy as np
import pytest

from stream_gp import LandmarkClassifier, PatternClassifier, datasets
from stream_gp.regions import Regions
from tests.support.replay import as_points, mistakes, probabilities

both = pytest.mark.parametrize("kind", [PatternClassifier, LandmarkClassifier])


@both
@pytest.mark.parametrize("dimensions", [1, 2, 6])
@pytest.mark.parametrize("norm", [1, 2, np.inf])
def test_patterns_are_learned(kind, dimensions, norm):
    stream = datasets.Patterns(1500, dimensions=dimensions, norm=norm, seed=dimensions)
    assert mistakes(kind(), stream)[500:].mean() < 0.04


@both
def test_a_moved_pattern_is_learned_again(kind):
    wrong = mistakes(kind(), datasets.Patterns(2000, drift="sudden", period=1000, seed=2))
    assert wrong[1000:1050].mean() > 0.2
    assert wrong[1400:].mean() < 0.05


@both
@pytest.mark.parametrize(("scale", "shift"), [(10, 100), (0.01, 0), (30, 0)])
def test_a_replaced_sensor_needs_no_restart(kind, scale, shift):
    stream = [(as_points(bag), label) for bag, label in datasets.Patterns(4000, noise=0.05, seed=4)]
    far = shift * np.abs(stream[0][0]).max(axis=0)
    wrong = mistakes(kind(), stream[:2000] + [(p * scale + far, y) for p, y in stream[2000:]])
    assert wrong[3000:].sum() <= 1.5 * wrong[1000:2000].sum()


@both
def test_wild_readings_move_nothing(kind):
    stream = [(as_points(bag), label) for bag, label in datasets.Patterns(3000, seed=1)]
    wild = [
        (np.vstack([p, [65535, 65535]]), False) if t % 25 == 0 else (p, y)
        for t, (p, y) in enumerate(stream)
    ]
    assert mistakes(kind(), wild)[1000:].mean() < 0.02


@both
def test_a_covered_sensor_erases_nothing(kind):
    stream, model = list(datasets.Patterns(2000, seed=1)), kind()
    mistakes(model, stream[:1500])
    mistakes(model, [(bag, False) for bag in np.random.default_rng(0).normal(0, 1e-4, (400, 5, 2))])
    assert np.mean([model.predict_one(bag) != label for bag, label in stream[1500:]]) < 0.03


@both
def test_probabilities_are_calibrated_and_informative(kind):
    stream = list(datasets.Patterns(4000, noise=0.02, drift="sudden", seed=5))
    chances = np.array([said.get(True, 0) for said in probabilities(kind(), stream)])
    right, sure = (
        (chances >= 0.5) == [label for _, label in stream],
        np.maximum(chances, 1 - chances),
    )
    assert np.abs(np.bincount((sure * 9.99).astype(int), sure - right)).sum() / len(right) < 0.05
    assert np.mean((sure - right) ** 2) < 0.97 * right.var()


@pytest.mark.parametrize("rule", ["static", "shifting", "randomised"])
def test_the_papers_rules_learn_too(rule):
    assert mistakes(PatternClassifier(rule=rule), datasets.Patterns(3000))[2000:].mean() < 0.1


class Hexagon:
    def contains(self, offsets):
        return (np.abs(offsets) <= 1).all(axis=1) & (np.abs(offsets.sum(axis=1)) <= 1)


@both
@pytest.mark.parametrize("shape", ["cross-polytope", "ellipsoid", Hexagon()])
def test_other_shapes(kind, shape, stream):
    assert mistakes(kind(regions=Regions(shape, count=512)), stream)[300:].mean() < 0.12


@both
def test_a_given_sample_fixes_the_pool(kind, stream):
    pool = Regions().draw(bag for bag, _ in stream[:100])
    model = kind(regions=pool)
    assert mistakes(model, stream)[300:].mean() < 0.08
    assert model._pool is pool
    with pytest.raises(ValueError, match="the pool has 2 dimensions, but the bags have 3"):
        kind(regions=pool).learn_one(np.ones((1, 3)), True)


@pytest.mark.parametrize("dimensions", [2, 6])
def test_a_pattern_model_is_under_a_megabyte(dimensions):
    model = PatternClassifier()
    mistakes(model, datasets.Patterns(600, dimensions=dimensions))
    assert model._raw_memory_usage < 1e6


@both
def test_an_explanation_names_the_hole_and_the_stray(kind):
    rng, centres = np.random.default_rng(0), np.array([[1.0, 1], [5, 8], [9, 2]])
    model = kind()
    for fault in rng.integers(6, size=1500):
        bag = np.repeat(centres, 2, axis=0) + rng.uniform(-0.5, 0.5, (6, 2))
        if fault == 0:
            bag = np.delete(bag, 2 * rng.integers(3) + np.arange(2), axis=0)
        if fault == 1:
            bag = np.vstack([bag, rng.uniform(0, 10, 2)])
        model.learn_one(bag, fault > 1)

    match = model.explain_one(centres)
    assert (match.prediction, match.empty, match.strays.tolist()) == (True, [], [])
    why = model.explain_one(np.array([[1.0, 1], [9, 2], [5, 4]]))
    assert why.prediction is False
    assert why.strays.tolist() == [[5, 4]]
    assert why.empty
    assert all((np.abs(region.centre - [5, 8]) <= region.radii).all() for region in why.empty)
