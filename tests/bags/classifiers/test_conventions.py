"""What users of river and NumPy expect."""

import pickle
import subprocess
import sys

import numpy as np
import pytest
from river import active, compat, evaluate, forest, linear_model, metrics
from river import checks as river_checks

from stream_gp import LandmarkClassifier, MultiInstanceClassifier, PatternClassifier, datasets
from stream_gp._storage.model_files import dumps
from stream_gp.encoders import LaserScan
from stream_gp.regions import RegionOccupancy
from tests.support.replay import mistakes, probabilities

score = evaluate.progressive_val_score


def test_a_bypassed_threshold_draws_a_warning(kind, stream):
    with pytest.warns(RuntimeWarning, match="bypasses the threshold"):
        score(stream, kind(threshold=0.99), metrics.Accuracy() + metrics.ROCAUC())


@pytest.mark.filterwarnings("error")
def test_a_threshold_that_is_not_bypassed_draws_none(kind, stream):
    alone = score(stream, kind(), metrics.Accuracy()).get()
    together = score(stream, kind(), metrics.Accuracy() + metrics.ROCAUC())[0].get()
    assert together == pytest.approx(alone, abs=0.002)  # river breaks a tie the other way
    assert score(stream, kind(threshold=0.99), metrics.Accuracy()).get() < alone


def test_a_clone_with_attributes_takes_new_parameters_and_learns_on(kind, stream):
    model = kind()
    mistakes(model, stream[:100])
    assert model.clone({"threshold": 0.9}, include_attributes=True).threshold == 0.9
    assert model.threshold == 0.5
    twin = model.clone(include_attributes=True)
    assert probabilities(twin, stream[100:]) == probabilities(model, stream[100:])
    with pytest.raises(ValueError, match="does not fit another features"):
        model.clone({"features": ["x0"]}, include_attributes=True)
    assert kind().clone({"features": ["x0"]}, include_attributes=True)._names == ("x0",)


def test_an_active_learner_asks_until_it_has_learned(kind, stream):
    sampler, asked = active.EntropySampler(kind(), seed=1), 0
    for bag, label in stream:
        if sampler.predict_one(bag)[1]:
            sampler.learn_one(bag, label)
            asked += 1
    assert asked >= 3


def test_reports_print_false_beside_names():
    report = score(datasets.Robot(300), LandmarkClassifier(), metrics.ClassificationReport())
    for text in (repr(report), repr(report.cm)):
        assert "False" in text
        assert "dock" in text


@pytest.mark.slow
def test_so_do_they_for_a_model_that_is_unpickled_in_a_new_process():
    model, bag = LandmarkClassifier(), {"x": [0.0, 1.0]}
    model.learn_one(bag, "dock")
    code = f"""
import pickle, sys
from river import metrics
model, report = pickle.load(sys.stdin.buffer), metrics.ClassificationReport()
for label in ("dock", False):
    report.update(label, model.predict_one({bag}))
print(report)
"""
    text = subprocess.check_output([sys.executable, "-c", code], input=pickle.dumps(model))
    assert {b"False", b"dock"} <= set(text.split())


@pytest.mark.parametrize("labels", [(False, 1, 0), (0, False, 1), (1, 0, False, 1)])
def test_landmark_0_is_not_merged_with_the_background(labels):
    model = LandmarkClassifier()
    for label in labels[:-1]:
        model.learn_one({"x": [0.0]}, label)
    with pytest.raises(ValueError, match="0 and False are equal"):
        model.learn_one({"x": [0.0]}, labels[-1])


def test_a_bag_with_no_known_key_is_no_landmark():
    model = LandmarkClassifier()
    for t in range(40):
        model.learn_one({"x": [[-1.0, 1.0], [0.0, 0.01]][t % 2]}, [False, "middle"][t % 2])
    with pytest.warns(RuntimeWarning, match="none of the keys"):
        assert model.predict_one({"X": [-1.0, 1.0]}) is False


def test_debug_one_prints_false_beside_names():
    model = LaserScan() | LandmarkClassifier()
    model.learn_one({"ranges": [1, 2, 3]}, "dock")
    assert "dock: 0.9" in model.debug_one({"ranges": [1, 2, 3]})


def test_false_is_not_silently_a_landmark_under_another_background():
    with pytest.warns(RuntimeWarning, match="False is learned as a landmark.*y or 'none'"):
        mistakes(LandmarkClassifier(background="none"), datasets.Robot(50))
    model = LandmarkClassifier(background="none")
    mistakes(model, [(bag, y or "none") for bag, y in datasets.Robot(300)])
    assert {type(name) for name in model.landmarks} == {str}


@pytest.mark.parametrize("columns", [80, 100])
def test_an_array_of_another_width_is_refused(kind, columns):
    model = kind()
    model.learn_one(np.ones((2, 90)), True)
    with pytest.raises(ValueError, match=f"{columns} columns.*had 90.*transposing"):
        model.learn_one(np.ones((2, columns)), True)


@pytest.mark.parametrize("hidden", [1e6, np.nan])
@pytest.mark.parametrize("form", [lambda a: a, lambda a: {"x0": a[:, 0], "x1": a[:, 1]}])
def test_masked_points_are_left_out(kind, form, hidden):
    points = np.array([[0, 1], [2, hidden], [3, 4]])
    masked, plain = kind(), kind()
    for label in (True, False):
        masked.learn_one(form(np.ma.array(points, mask=[[0, 0], [0, 1], [0, 0]])), label)
        plain.learn_one(points[::2], label)
    assert dumps(masked) == dumps(plain)


def test_a_masked_beam_had_no_return():
    ranges = np.ma.array([1, 2, 3], mask=[0, 1, 0])
    bags = [LaserScan().transform_one({"ranges": given}) for given in (ranges, [1, None, 3])]
    assert bags[0] == bags[1]


@pytest.mark.parametrize("kind", [MultiInstanceClassifier, PatternClassifier])
@pytest.mark.parametrize("negative", [-1, -1.0, np.int64(-1)])
def test_minus_one_is_a_negative_bag(kind, negative):
    given, plain = kind(), kind()
    given.learn_one({"x": [1.0]}, negative)
    plain.learn_one({"x": [1.0]}, False)
    assert dumps(given) == dumps(plain)


def test_as_a_scikit_learn_classifier_it_gives_one_of_the_classes():
    rng = np.random.default_rng(0)
    table, names = rng.normal(size=(90, 2)) + np.arange(90)[:, None] % 3 * 5, ["a", "b", "c"] * 30
    model = compat.convert_river_to_sklearn(LandmarkClassifier()).fit(table, names)
    strange = 100 * rng.normal(size=(50, 2))
    assert set(model.predict(strange)) <= set(names)
    np.testing.assert_allclose(model.predict_proba(strange).sum(axis=1), 1)
    assert model.score(table, names) > 0.95


def test_a_repr_says_what_was_learned(stream):
    assert "learned" not in repr(LandmarkClassifier())
    model = LandmarkClassifier()
    mistakes(model, [(bag, label and "dock") for bag, label in stream])
    assert repr(model).endswith("from 600 bags of 2-dimensional points: 1 landmark ('dock')")
    model = PatternClassifier()
    mistakes(model, stream[:10])
    assert f"{sum(y for _, y in stream[:10])} of the last 10 were matches" in repr(model)


@pytest.mark.parametrize(
    "model", [linear_model.LogisticRegression(), forest.ARFClassifier(3, seed=0)]
)
def test_rivers_own_models_learn_from_region_occupancy(model, scans):
    in_a_room = [(bag, bool(label)) for bag, label in scans[:600]]
    assert score(in_a_room, RegionOccupancy() | model, metrics.F1()).get() > 0.75


def test_a_feature_never_changes_its_meaning(stream):
    encoder, probe, seen = RegionOccupancy(), stream[-1][0], set()
    for bag, _ in [({}, None), *stream[:200]]:
        encoder.learn_one(bag)
        features = encoder.transform_one(probe)
        occupied = {name for name, value in features.items() if value}
        assert len(features) == 512
        assert occupied >= seen
        seen = occupied
    assert 0 < len(seen) < 512
    river_checks.check_estimator(RegionOccupancy())
