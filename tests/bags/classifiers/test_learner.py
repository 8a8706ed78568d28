"""The service's interface: what it stores, and how much it holds."""

import json
import tracemalloc

import numpy as np
import pytest

from stream_gp import LandmarkClassifier, PatternClassifier
from stream_gp._bags.classifiers import views
from stream_gp._bags.learner import Learner
from stream_gp._storage.schemas import DamagedError, NewerError
from tests.bags.classifiers.make_models import FIXTURES
from tests.support.replay import as_points


def snapshot(learner, store):
    """Returns how many bytes were written."""
    changed = learner.changed_parts()
    for name, data in changed.items():
        store.__setitem__(name, data) if data else store.pop(name)
    return sum(len(data) for data in changed.values() if data)


def lessons(kind, scans):
    named = kind is LandmarkClassifier
    return [(as_points(bag).copy(), label if named else bool(label)) for bag, label in scans]


def test_every_snapshot_restores_exactly(kind, scans):
    learner, store, most_pages = Learner(kind()), {}, 0
    for t, (points, label) in enumerate(lessons(kind, scans[:400])):
        learner.judge(points)
        learner.learn(points[: 90 if t % 3 else 20], label)
        if t == 330 and learner.takes_names:
            learner.rename(*learner.landmarks[:2])
        if t % 19 == 0:
            snapshot(learner, store)
            restored = Learner.restore(store)
            assert (restored.parts(), restored.nbytes) == (learner.parts(), learner.nbytes)
            assert restored.changed_parts() == learner.changed_parts() == {}
            learner, most_pages = restored, max(most_pages, len(store) - 1)
    assert most_pages > 3


@pytest.mark.parametrize("kind", [LandmarkClassifier, PatternClassifier])
@pytest.mark.parametrize("every", [10, 100])
def test_the_bytes_written_follow_the_bags_and_not_the_model(kind, every, scans):
    learner, store = Learner(kind(max_views=500) if kind is LandmarkClassifier else kind()), {}
    written = thinned = 0
    for t, (points, label) in enumerate(lessons(kind, scans) * 2):
        learner.learn(points, label)
        size = snapshot(learner, store) if t % every == 0 else 0
        if t >= 600:
            written, thinned = written + size, thinned + points[:64].nbytes
    assert written < 2.5 * thinned


def test_a_checkpoint_of_the_first_format_takes_pages_of_the_newest():
    store = {"classifier": (FIXTURES / "landmark-1.model").read_bytes()}
    learner, released = Learner.restore(store), store["classifier"]
    for bag, _ in json.loads((FIXTURES / "landmark-1.json").read_text()):
        learner.learn(as_points(bag).copy(), "gate")
    snapshot(learner, store)
    assert store["classifier"] is released
    assert Learner.restore(store).parts() == learner.parts()


def test_a_page_that_is_newer_damaged_or_out_of_place_is_reported_as_such(stream):
    learner, store = Learner(PatternClassifier()), {}
    for bag, label in stream[:70]:
        learner.learn(as_points(bag).copy(), label)
        snapshot(learner, store)
    page = store["classifier-0"]
    for error, spoilt in [
        (NewerError, page[:8] + b"\x63" + page[9:]),
        (DamagedError, page[:-1]),
        (DamagedError, store["classifier-1"]),
    ]:
        with pytest.raises(error):
            Learner.restore(store | {"classifier-0": spoilt})


def test_named_features_take_dicts_as_well_as_arrays():
    learner, points = Learner(LandmarkClassifier()), np.array([[0.0, 5], [1, 7]])
    learner.learn(points, "dock")
    learner.name_features(["width", "height"])
    model = Learner.restore(learner.parts()).estimator
    assert model.predict_one({"height": [5, 7], "width": [0, 1]}) == model.predict_one(points)
    assert model.predict_one(points) == "dock"
    with pytest.raises(ValueError, match="2 distinct names"):
        learner.name_features(["width"])


def test_one_point_in_many_dimensions_costs_little():
    point = np.random.default_rng(0).random((1, 1024))
    Learner(LandmarkClassifier()).learn(point, "compiled")
    tracemalloc.start()
    learner = Learner(LandmarkClassifier())
    learner.learn(point, "dock")
    label, (held, peak) = learner.judge(point).label, tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert label == "dock"
    assert held < 500_000
    assert peak < 30_000_000
    assert learner.nbytes == pytest.approx(held, rel=0.5)


@pytest.mark.parametrize("large_from", [0, 150])
def test_views_in_many_dimensions_stay_within_their_budget(monkeypatch, large_from):
    monkeypatch.setattr(views, "_MAX_COORDINATES", 40_000)
    rng, learner, store = np.random.default_rng(0), Learner(LandmarkClassifier()), {}
    for t in range(300):
        points = rng.random((30 if t >= large_from else 1, 40)) + t % 3
        assert t < 290 or learner.judge(points).label == f"L{t % 3}"
        learner.learn(points, f"L{t % 3}")
        assert learner.estimator._memory.points.size <= 40_000
        if t % 70 == 0:
            snapshot(learner, store)
    snapshot(learner, store)
    assert Learner.restore(store).parts() == learner.parts()
