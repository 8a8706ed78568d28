"""A short form of the alarm benchmark, and what the alarms say."""

import random
from collections import Counter, defaultdict
from itertools import islice

import numpy as np
import pytest

from benchmarks import alarms as feeds
from stream_gp._classifiers.base import Verdict
from stream_gp._pipeline.drift.alarm import Alarm
from stream_gp._pipeline.drift.monitor import ROLLING, TUNINGS, DriftMonitor
from stream_gp.datasets import Patterns, Robot
from stream_gp.datasets._records import to_records
from tests.support.feeds import run, scrape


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
def test_a_change_is_flagged_in_time(change):
    mark, _ = feeds.first_alarm(change, seed=0, at=1500)
    assert mark


def test_a_rise_in_violations_alarms_with_no_labels():
    drift, counts, dice = DriftMonitor(), defaultdict(int), np.random.default_rng(0)
    for rate in [0.005] * 2000 + [0.1] * 200:
        drift.saw(dice.random((5, 2)), Verdict("dock", 0.5, dice.random() < rate), counts)
    assert [(mark.signal, mark.bag > 2000) for mark in drift.marks] == [("coherency", True)]


def test_a_steady_feed_of_correlated_frames_is_quiet():
    assert feeds.alarms(feeds.STEADY["patterns x10, 5% label noise"](5), 20_000) == []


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


def test_an_alarm_names_the_landmark_and_the_symptom(pipeline, monitor):
    renamed = feeds.after(1500, feeds.renamed, Robot(seed=5))
    run(pipeline, to_records(islice(renamed, 1900), delay=25))
    monitor.committed(0)
    metric = scrape(monitor)
    assert metric("drift_active", signal="error", landmark="annex", symptom="wrong_landmark") == [1]
    assert metric("drift_alarms_total", signal="error") == [1]
    assert metric("drift_active", signal="novelty") == [0]


def test_with_no_labels_a_changed_landmark_stops_being_matched(pipeline, monitor):
    stream = list(Robot(2100, change_at=[1500]))
    run(pipeline, to_records(feeds.after(1400, feeds.unlabelled, stream)))
    monitor.committed(0)
    metric = scrape(monitor)
    visits = Counter(label for _, label in stream[-ROLLING:] if label)
    matched = {room: metric("landmark_match_rate", landmark=room)[0] * ROLLING for room in visits}
    assert 1 <= sum(matched[room] < visits[room] / 2 for room in visits) <= 3


def test_odd_first_bags_do_not_blind_novelty():
    tiny = [({"x0": [1e-6 * n], "x1": [1e-6 * n]}, None) for n in range(100)]
    robot = feeds.after(0, feeds.unlabelled, Robot(3000, move_sensor_at=2500))
    assert feeds.alarms([*tiny, *robot])[-1].bag > 2600
