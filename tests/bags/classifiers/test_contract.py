"""What holds for every classifier."""

import pickle

import numpy as np
import pytest

from stream_gp import PatternClassifier
from stream_gp._storage.model_files import dumps
from stream_gp.regions import Regions
from tests.support.replay import as_points, mistakes, probabilities


def test_an_untrained_model_predicts_no_match(kind):
    for model in (kind(), kind(features=["x"])):
        assert model.predict_one({"x": [1.0]}) is False
        assert model.predict_proba_one({})[False] == 1
        assert model.explain_one({"x": [1.0]}).prediction is False


@pytest.mark.parametrize("size", [1, 12])
def test_order_and_form_never_matter(kind, stream, size):
    rng = np.random.default_rng(0)
    arrays = [
        (np.concatenate([as_points(x) * (1 + k / 999) for k in range(size)]), y)
        for x, y in stream[:300]
    ]
    shuffled = [(rng.permutation(points), label) for points, label in arrays]
    named = [({"x1": p[:, 1].tolist(), "x0": p[:, 0].tolist()}, label) for p, label in shuffled]
    assert probabilities(kind(), arrays) == probabilities(kind(), named)


def test_a_bag_of_only_unknown_keys_draws_a_warning(kind):
    model = kind()
    model.learn_one(np.ones((3, 2)), True)
    with pytest.warns(RuntimeWarning, match="none of the keys that the model knows, such as 'x0'"):
        model.predict_one({"x": [1.0], "y": [1.0]})


def test_the_seed_matters(kind, stream):
    assert probabilities(kind(seed=1), stream) != probabilities(kind(seed=2), stream)


def test_predicting_changes_nothing(kind, stream):
    options = {"rule": "randomised"} if kind is PatternClassifier else {}
    quiet, asked = kind(**options), kind(**options)
    for (bag, label), (other, _) in zip(stream[:150], stream[150:], strict=False):
        asked.predict_one(bag)
        quiet.learn_one(bag, label)
        asked.learn_one(bag, label)
        asked.predict_one(other | {"new": other["x0"]})
        asked.explain_one(bag)
    assert dumps(asked) == dumps(quiet)
    before = pickle.dumps(quiet)
    quiet.predict_proba_one(stream[0][0])
    assert pickle.dumps(quiet) == before


@pytest.mark.parametrize("regions", [None, Regions("ellipsoid", count=100)])
@pytest.mark.parametrize("split", [0, 1, 130])
def test_a_batch_equals_the_loop(kind, stream, regions, split):
    bags, labels = [as_points(bag) for bag, _ in stream], [label for _, label in stream]
    bags[7], bags[200] = bags[7][:0], np.concatenate(bags[:20])
    bags[400:] = [10 * bag + 1e4 for bag in bags[400:]]
    looped, batched, expected = kind(regions=regions), kind(regions=regions), []
    for bag, label in zip(bags, labels, strict=True):
        expected.append(looped.predict_one(bag))
        looped.learn_one(bag, label)
    said = batched.test_then_train(bags[:split], labels[:split])
    assert said + batched.test_then_train(bags[split:], np.array(labels[split:])) == expected
    assert dumps(batched) == dumps(looped)


@pytest.mark.parametrize(
    ("lesson", "cause"),
    [
        (lambda m: m.learn_one({"x0": [1], "z": [np.nan]}, True), "NaN"),
        (lambda m: m.learn_one({"x0": [1], "x1": [1, 2]}, True), "ragged"),
        (lambda m: m.learn_one({"z": [1]}, None), "label"),
        (lambda m: m.learn_one({"z": [1]}, [True]), "label"),
        (lambda m: m.learn_one({"z": [1]}, True, w=-1), "weight"),
        (lambda m: m.test_then_train([np.ones((1, 2)), np.full((1, 2), np.inf)], [1, 1]), "bag 1"),
        (lambda m: m.test_then_train([np.ones((1, 2))], [True, True]), "1 bags but 2 labels"),
    ],
)
def test_a_bad_lesson_leaves_the_model_as_it_was(kind, stream, lesson, cause):
    model = kind()
    mistakes(model, stream[:20])
    before = dumps(model)
    with pytest.raises(ValueError, match=cause):
        lesson(model)
    assert dumps(model) == before


@pytest.mark.parametrize(
    "bad", [{"threshold": 1}, {"seed": -1}, {"features": "xy"}, {"features": []}, {"regions": 9}]
)
def test_a_bad_parameter_is_named(kind, bad):
    with pytest.raises(ValueError, match=next(iter(bad))):
        kind(**bad)


@pytest.mark.filterwarnings("error")
def test_odd_bags_do_no_lasting_harm(kind, stream):
    odd = [{}, {"x0": [], "x1": []}, {"x0": [1e308, -1e308], "x1": [5e-324, 0]}, {"x0": [0.0] * 99}]
    model, clean = kind(), mistakes(kind(), stream * 2)
    for said in probabilities(model, [(bag, t % 3 == 0) for t, bag in enumerate(odd * 3)]):
        assert sum(said.values()) == pytest.approx(1)
    assert mistakes(model, stream * 2)[-300:].mean() < 0.05 + clean[-300:].mean()


def test_a_higher_threshold_trades_false_matches_for_missed_ones(kind, stream):
    model = kind()
    mistakes(model, stream[:40])
    matches = []
    for model.threshold in (0.1, 0.5, 0.9):
        matches.append({t for t, (bag, _) in enumerate(stream) if model.predict_one(bag)})
    assert matches[0] > matches[1] > matches[2]


def test_memory_is_bounded(kind, stream):
    model = kind(max_views=300) if hasattr(kind, "forget") else kind()
    mistakes(model, stream)
    size = model._raw_memory_usage
    mistakes(model, stream * 3)
    assert model._raw_memory_usage < 1.05 * size
