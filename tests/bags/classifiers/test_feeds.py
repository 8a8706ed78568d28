"""Feeds whose labels are interleaved, or all positive."""

import numpy as np
import pytest

from benchmarks import feeds, tasks
from benchmarks.places import LOGS
from stream_gp import LandmarkClassifier
from stream_gp._storage.model_files import dumps, loads
from stream_gp.encoders import LaserScan
from tests.support.replay import mistakes, probabilities


@pytest.fixture(scope="module", params=LOGS)
def drive(request, data):
    return tasks.lasers(data, request.param)[f"{request.param}, driven"]


def test_sources_that_take_turns_are_learned_about_as_well_as_one(drive):
    alone = feeds.f1_of(drive)
    assert min(feeds.f1_of(feeds.interleaved(drive, sources)) for sources in (2, 3)) > 0.8 * alone


def test_with_no_background_labels_other_places_are_refused(drive):
    f1, named = feeds.with_positives_only(drive)
    assert named < 0.15
    assert f1 > 0.25


def test_one_landmark_and_no_background_is_enough_and_survives_a_save(scans):
    model = LandmarkClassifier()
    mistakes(model, [pair for pair in scans[:1000] if pair[1] == "dock"])
    model, rest = loads(dumps(model)), scans[1000:]
    assert np.mean([model.predict_one(bag) == (y == "dock" and y) for bag, y in rest]) > 0.98
    assert all(sum(said.values()) == pytest.approx(1) for said in probabilities(model, rest[:20]))


def test_classes_whose_far_views_are_reliable_are_not_refused(data):
    rows = np.loadtxt(data / "pendigits.tra", int, delimiter=",", max_rows=1000)
    model = LandmarkClassifier()
    model.test_then_train(rows[:, :-1].reshape(-1, 8, 2), map(str, rows[:, -1]))
    assert model._open_set.limit is None


def test_nor_are_classes_that_border_on_each_other(data):
    rows = np.loadtxt(data / "sensor_readings_24.data", str, delimiter=",", skiprows=1)[:600]
    model = LaserScan() | LandmarkClassifier()
    for *ranges, move in rows:
        model.learn_one({"ranges": list(map(float, ranges))}, move)
    assert model[-1]._open_set.limit is None
