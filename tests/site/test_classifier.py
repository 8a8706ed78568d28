"""SiteClassifier, as users of river meet it."""

import copy

import numpy as np
import pytest
from river import active, evaluate, metrics

import stream_gp
from stream_gp import SiteClassifier, datasets
from tests.site.drives import scan_of_room


@pytest.fixture(scope="module")
def stream():
    return list(datasets.Fleet(900, rate=1, beams=180))


def replay(model, stream, first, last):
    """Labels come ten scans late."""
    said = []
    for t in range(first, last):
        said.append(model.predict_proba_one(stream[t][0]))
        if t >= 10:
            model.learn_one(*stream[t - 10])
    return said


def test_river_delays_its_labels_and_each_scan_is_tracked_once(stream):
    model, metric = SiteClassifier(), metrics.ClassificationReport()
    evaluate.progressive_val_score(stream, model, metric, delay=10)
    assert metric.cm.total_true_positives / len(stream) > 0.75
    assert "dock" in repr(metric)
    assert "tracked 900 scans of 3 robots" in repr(model)
    assert not model._waiting


def test_learning_alone_tracks_just_as_predicting_first_does(stream):
    taught, asked = SiteClassifier(), SiteClassifier()
    for x, y in stream[:200]:
        taught.learn_one(x, y)
        assert sum(asked.predict_proba_one(x).values()) == pytest.approx(1)
        assert asked.predict_one(x) == asked.explain_one(x).prediction
        asked.learn_one(x, y)
    assert taught._site.parts() == asked._site.parts()


def test_a_saved_site_goes_on_exactly_with_labels_still_to_come(stream, tmp_path):
    model = SiteClassifier(threshold=0.5, max_waiting=50)
    replay(model, stream, 0, 400)
    stream_gp.save(model, tmp_path / "site")
    twins = (
        stream_gp.load(tmp_path / "site"),
        model.clone(include_attributes=True),
        copy.deepcopy(model),
    )
    expected = replay(model, stream, 400, 600)
    for twin in twins:
        assert twin.max_waiting == 50
        assert replay(twin, stream, 400, 600) == expected
    assert model.clone({"threshold": 0.9}, include_attributes=True).threshold == 0.9
    assert not model.clone().landmarks


def test_an_explanation_names_the_earlier_pass():
    model = SiteClassifier()
    model.learn_one({"robot": "mapper", "points": scan_of_room(0, 0, 0)}, "dock")
    why = model.explain_one({"robot": "visitor", "points": scan_of_room(0.3, 0.2, 2.0)})
    assert (why.prediction, why.matched_robot, why.matched_bag) == ("dock", "mapper", 1)
    assert why.placed
    assert why.agreement > 0.9
    towards = -(0.3 + 0.2j) * np.exp(-2j)
    assert why.offset == pytest.approx((towards.real, towards.imag), abs=0.2)


def test_an_untrained_model_asks_for_labels(stream):
    sampler = active.EntropySampler(SiteClassifier(), seed=1)
    assert sum(sampler.predict_one(x)[1] for x, _ in stream[:30]) >= 5


@pytest.mark.parametrize(
    ("x", "cause"),
    [
        ({"x0": [1.0], "x1": [2.0]}, "a `scan` or `points`"),
        (np.zeros((3, 2)), "must be a dict"),
        ({"points": [[1, 2, 3]]}, "only planar points"),
        ({"points": [[1, np.nan]]}, "cannot be read"),
        ({"scan": {"ranges": [1.0]}, "odometry": [1, 2]}, "odometry"),
    ],
)
def test_bad_input_is_refused_with_its_cause_and_teaches_nothing(x, cause):
    model = SiteClassifier()
    with pytest.raises(ValueError, match=cause):
        model.learn_one(x, "dock")
    assert repr(model) == repr(SiteClassifier())


def test_the_robot_that_was_silent_longest_makes_room():
    model, points = SiteClassifier(), scan_of_room(0, 0, 0, beams=20)
    for robot in range(101):
        model.predict_one({"robot": robot, "points": points})
    assert list(model._site.robots) == [str(robot) for robot in range(1, 101)]
