"""A short form of the alarm benchmark, and what the alarms say."""

import random
from collections import defaultdict

import numpy as np
import pytest
from river.drift import PageHinkley

from benchmarks import alarms as feeds
from stream_gp._apps.monitoring.alarms import alarms
from stream_gp._bags.classifiers.base import Verdict
from stream_gp._engine import Pipeline
from stream_gp._engine.drift.alarm import Alarm
from stream_gp._engine.drift.monitor import TUNINGS, DriftMonitor
from stream_gp._io.files.records import to_records
from stream_gp.datasets import Patterns, Robot
from tests.support.feeds import new_pipeline, run, scrape


@pytest.mark.slow
@pytest.mark.parametrize(
    "change",
    [
        "robot: four rooms renamed",
        "patterns x10: replaced",
        "patterns: one part of four moved",
        "robot, no labels: sensor moved",
        "patterns x10, no labels: sensor moved",
        "robot, labels stopped: three rooms rebuilt",
    ],
)
def test_a_change_is_mostly_flagged_in_time(change):
    """Each is flagged at least 8 times in 10, and at that rate 3 of 5 has a chance of 94%."""
    runs = [feeds.first_alarm(change, seed, at=1500) for seed in range(5)]
    assert sum(mark is not None for mark, _ in runs) >= 3
    assert sum(early for _, early in runs) == 0


@pytest.mark.slow
@pytest.mark.parametrize(
    "change", ["patterns: one part of four moved", "robot: four rooms renamed"]
)
def test_the_error_alarm_arms_again(change):
    runs = [feeds.repeated_alarms(change, seed, 3) for seed in range(2)]
    assert sum(bool(marks) for run in runs for marks in run) >= 5


@pytest.mark.slow
def test_rebuilds_are_flagged_again_and_again_by_the_names_of_changed_rooms():
    flagged, named = 0, []
    for seed in range(2):
        run = feeds.repeated_alarms("robot: three rooms rebuilt", seed, 3)
        for marks, rooms in zip(run, feeds.rebuilt_rooms(seed, 3), strict=True):
            flagged += any(mark.landmark in rooms for mark in marks)
            named += [mark.landmark in rooms for mark in marks if mark.landmark]
    assert flagged >= 5
    assert np.mean(named) > 0.9


@pytest.mark.slow
def test_one_part_of_four_moving_is_flagged_even_in_repeated_frames():
    name = "patterns x10: one part of four moved"
    runs = [feeds.first_alarm(name, seed, at=1500) for seed in range(5)]
    assert [(mark and mark.signal, early) for mark, early in runs] == [("error", 0)] * 5


@pytest.mark.parametrize("classifier", ["landmark", "pattern"])
def test_each_change_raises_one_alarm_that_says_whether_it_is_a_return(classifier):
    stream = Patterns(1800, drift="recurring", layouts=3, period=300, moved=2)
    pipeline, store = new_pipeline(classifier=classifier), {}
    for number, record in enumerate(to_records(stream, 25)):
        pipeline.process(*record)
        if number % 35 == 0:  # which falls inside some of the trials
            store |= pipeline.changed_parts()
            pipeline = Pipeline.restore({name: data for name, data in store.items() if data})
    raised = alarms(pipeline.models[b"default"])
    assert [(alarm.bag // 300, alarm.symptom) for alarm in raised] == [
        *((turn, "missed_match") for turn in (1, 2)),
        *((turn, "returned_pattern") for turn in (3, 4, 5)),
    ]
    assert raised[-1].text == "an earlier pattern is back"


def test_a_rise_in_violations_alarms_with_no_labels():
    drift, counts, dice = DriftMonitor(), defaultdict(int), np.random.default_rng(0)
    for rate in [0.005] * 2000 + [0.1] * 200:
        drift.saw(dice.random((5, 2)), Verdict("dock", 0.5, dice.random() < rate), counts)
    assert [(mark.signal, mark.bag > 2000) for mark in drift.marks] == [("coherency", True)]


@pytest.mark.slow
def test_a_steady_feed_of_correlated_frames_is_quiet():
    assert feeds.alarms(feeds.STEADY["patterns x10, 5% label noise"](2), 20_000) == []


def test_the_test_agrees_with_rivers():
    ours = Alarm(slack=0.05, threshold=1.0)
    rivers, fired = PageHinkley(1, 0.05, 1.0, alpha=1.0, mode="up"), 0
    for value in np.random.default_rng(0).random(2000).tolist():
        rivers.update(value)
        assert ours._test([value]) == rivers.drift_detected
        fired += rivers.drift_detected
    assert fired > 5


def test_only_a_worsening_alarms():
    def fires(before, after):
        alarm, dice = Alarm(), random.Random(0)
        rates = [before] * 100 + [after] * 8
        values = (sum(dice.random() < p for _ in range(25)) / 25 for p in rates)
        return any(alarm.update(value, TUNINGS["error"]) for value in values)

    assert (fires(0.1, 0.3), fires(0.3, 0.1), fires(0.3, 0.3)) == (True, False, False)


def test_parking_where_the_model_errs_is_one_mistake_to_the_alarm():
    stream = list(Patterns(1500))
    bag, label = next(pair for pair in stream if pair[1])
    assert feeds.alarms([*stream, *[(bag, not label)] * 60]) == []


@pytest.mark.slow
def test_an_error_alarm_names_the_landmark_and_the_symptom():
    marks = [feeds.first_alarm("robot: one room renamed", seed, at=1500)[0] for seed in range(5)]
    said = [(mark.signal, mark.landmark, mark.symptom) for mark in marks if mark]
    assert said.count(("error", "annex", "wrong_landmark")) >= 3


def test_with_no_labels_an_alarm_names_a_changed_room_and_keeps_its_evidence(pipeline, monitor):
    run(pipeline, to_records(feeds.after(1400, feeds.unlabelled, Robot(2100, change_at=[1500]))))
    monitor.committed(0)
    metric, drift = scrape(monitor), pipeline.models[b"default"].drift
    marks = [mark for mark in drift.marks if mark.signal == "recognition"]
    names = [mark.landmark for mark in marks]
    assert 0 < len(names) == len(set(names) & feeds.rebuilt_rooms(0, 1)[0])  # once for each
    for name in names:
        assert metric("drift_active", landmark=name, symptom="unrecognised_bags") == [1]
    restored = DriftMonitor.restore(drift.changed_parts())
    assert restored.changed_parts() == drift.changed_parts()
    for mark in marks:
        before, now = restored.evidence[mark.bag]
        assert min(len(before), len(now)) > 30


def test_odd_first_bags_do_not_blind_novelty():
    tiny = [({"x0": [1e-6 * n], "x1": [1e-6 * n]}, None) for n in range(100)]
    robot = feeds.after(0, feeds.unlabelled, Robot(3000, move_sensor_at=2500))
    assert feeds.alarms([*tiny, *robot])[-1].bag > 2600
