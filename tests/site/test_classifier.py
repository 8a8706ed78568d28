"""SiteClassifier, as users of river meet it."""

import copy
import pickle
import subprocess
import sys

import numpy as np
import pytest
from river import active, checks, drift, ensemble, evaluate, metrics, model_selection

import stream_gp
from stream_gp import SiteClassifier, datasets
from tests.site.drives import scan_of_room
from tests.support.feeds import new_pipeline, send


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
    assert not model._scans.join.window.waiting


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


def test_robots_make_room_as_they_do_in_the_service():
    model, pipeline = SiteClassifier(), new_pipeline()
    points = scan_of_room(0, 0, 0, beams=20).tolist()
    for robot, time in [*((n, 0) for n in range(100)), (1, 30), (100, 30), (101, 30)]:
        model.predict_one(x := {"id": time, "robot": robot, "time": time, "points": points})
        send(pipeline, **x)
    expected = {str(robot) for robot in range(102)} - {"0", "2"}
    assert set(model._site.robots) == set(pipeline.models[b"default"].tracker.robots) == expected


WRAPPERS = {
    "drift": drift.DriftRetrainingClassifier,
    "bagging": lambda m: ensemble.BaggingClassifier(m, n_models=2, seed=1),
    "adaptive bagging": lambda m: ensemble.ADWINBaggingClassifier(m, n_models=2, seed=1),
}


@pytest.mark.parametrize("wrap", WRAPPERS.values(), ids=WRAPPERS)
def test_river_s_wrappers_track_no_scan_twice(stream, wrap):
    """Labels are late, and nothing but its ranges tells one scan from another."""
    bare = [({"robot": x["robot"], "scan": x["scan"]}, y) for x, y in stream[:240]]
    alone, wrapper = SiteClassifier(), wrap(SiteClassifier())
    for model in (alone, wrapper):
        evaluate.progressive_val_score(bare, model, metrics.Accuracy(), delay=25)
    for inner in getattr(wrapper, "models", None) or [wrapper.model]:
        assert inner._site.scans == len(bare)
        assert inner._site.robots == alone._site.robots
        assert len(inner.landmarks) >= len(alone.landmarks) - 1


def test_a_choice_among_models_costs_little_though_each_sees_only_some_scans_first():
    scans = [
        (x | {"odometry": None}, y) for x, y in datasets.Fleet(600, robots=1, rate=1, beams=180)
    ]
    models = [SiteClassifier(threshold=threshold) for threshold in (0.5, 0.6)]
    chooser = model_selection.SuccessiveHalvingClassifier(models, metrics.Accuracy(), budget=10_000)
    alone, chosen = (
        evaluate.progressive_val_score(scans, model, metrics.Accuracy(), delay=25).get()
        for model in (SiteClassifier(), chooser)
    )
    assert chosen > alone - 0.08


def test_a_clock_that_is_reset_leaves_a_robot_its_name(stream):
    model = SiteClassifier()
    for time, (x, _) in zip([50, 51, 0, 1, 2], stream[::3], strict=False):
        model.predict_one(x | {"time": time})
    assert model._scans.robots.named["r1"].time == 2


def test_a_second_pass_over_the_same_scans_is_tracked_again(stream):
    model = SiteClassifier()
    for _ in range(2):
        for x, _ in stream[:30]:
            model.predict_one(x)
    assert model._site.scans == 52  # the first eight could have come from a wrapper


def test_a_report_prints_after_unpickling_in_a_new_process():
    model, x = SiteClassifier(), {"points": scan_of_room(0, 0, 0).tolist()}
    model.learn_one(x, "dock")
    program = (
        "import pickle, sys; from river import metrics\n"
        "model = pickle.load(sys.stdin.buffer); report = metrics.ClassificationReport()\n"
        "report.update(False, model.landmarks[0]); print(report)"
    )
    done = subprocess.run(
        [sys.executable, "-c", program], input=pickle.dumps(model), capture_output=True
    )
    assert b"dock" in done.stdout, done.stderr


def test_a_weight_of_zero_only_tracks_and_a_bad_one_is_refused():
    model, x = SiteClassifier(), {"points": scan_of_room(0, 0, 0)}
    model.learn_one(x, "hall", w=0)
    model.learn_one(x, "dock", w=2)
    assert (model.landmarks, model.predict_one(x), model._site.scans) == (("dock",), "dock", 1)
    for weight in (-1, np.nan, "2"):
        with pytest.raises(ValueError, match="weight"):
            model.learn_one(x, "dock", w=weight)


def test_it_passes_river_s_checks_with_scans_for_data(stream, monkeypatch):
    monkeypatch.setattr(checks, "_yield_datasets", lambda model, **_: [stream[:30]])
    # These drop features at random, or take 0 and 1 for the only labels.
    unfit = {"check_emerging_features", "check_disappearing_features"}
    unfit |= {"check_radically_disappearing_features"}
    ran = [check for check in checks.yield_checks(SiteClassifier()) if check.__name__ not in unfit]
    for check in ran:
        check(SiteClassifier())
    assert len(ran) > 15


def test_late_labels_follow_a_rename_and_a_forget_also_after_saving(stream, tmp_path):
    model = SiteClassifier()
    for x, _ in stream[:6]:
        model.predict_one(x)
    model.learn_one(stream[0][0], "dock")
    model.rename("dock", "charger")
    stream_gp.save(model, tmp_path / "site")
    model = stream_gp.load(tmp_path / "site")
    model.learn_one(stream[3][0], "dock")
    assert model.landmarks == ("charger",)
    model.forget("charger")
    with pytest.warns(RuntimeWarning, match="forgotten"):
        model.learn_one(stream[0][0], "dock")
    assert model.landmarks == ()


def test_a_label_that_is_too_late_warns_and_moves_no_robot(stream):
    model = SiteClassifier(max_waiting=5)
    for x, _ in stream[:12]:
        model.predict_one(x)
    with pytest.warns(RuntimeWarning, match="max_waiting"):
        model.learn_one(stream[0][0], "dock")
    assert (model.landmarks, model._site.scans) == ((), 12)


def test_a_site_is_edited_in_python():
    model = SiteClassifier()
    scans = [
        {"points": scan_of_room(x, 0, 0), "odometry": (x, 0, 0)} for x in np.arange(0, 3.1, 0.2)
    ]
    model.initial_pose(np.zeros(3))
    for x in scans:
        model.learn_one(x, "slip" if x["odometry"][0] > 2.5 else False)
    for x in scans[-3:]:
        model.replace(x, "dock")
    why = model.explain_one(scans[-1])
    assert (why.prediction, why.state, why.fault) == ("dock", "placed", None)
    assert why.pose == pytest.approx((3, 0, 0), abs=0.1)

    model.place(7, robot="", radius=0.8)
    assert model.predict_one(scans[-1]) == 7
    assert model.outlines[7] == {"at": pytest.approx(why.pose[:2]), "radius": 0.8}
    model.place(7, outline=np.array([[-1, -1], [1, -1], [0, 1]]))
    assert model.predict_one(scans[-1]) != 7
    model.place("copy", **model.outlines[7])
    assert model.outlines["copy"] == model.outlines[7]
    with pytest.raises(ValueError, match="not among the last"):
        model.replace({"points": [[1, 2]]}, "dock")
