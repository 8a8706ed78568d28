import numpy as np
import pytest

from stream_gp._apps.monitoring import series
from stream_gp._apps.monitoring.alarms import Alarm
from stream_gp._apps.monitoring.rolling import limited_rate
from stream_gp._apps.monitoring.series import MAX_LANDMARKS
from stream_gp._engine import Pipeline
from stream_gp._engine.drift.monitor import ROLLING
from stream_gp._io.files.records import to_records
from stream_gp.datasets import Robot
from tests.support.feeds import SQUARE, new_pipeline, run, scrape, send


def test_the_series_agree_with_what_was_published(pipeline, monitor):
    stream = list(Robot(900))
    published = run(pipeline, to_records(stream, delay=25))
    monitor.committed(0)
    metric = scrape(monitor)

    said = np.array([str(answer["prediction"]) for answer in published])
    true = np.array([str(label) for _, label in stream])
    wrong, claimed, actual = said != true, said != "False", true != "False"
    assert metric("predictions_total", outcome="match") == [claimed.sum()]
    assert metric("predictions_total", outcome="no_match") == [(~claimed).sum()]
    assert metric("labels_total", model="default") == [900]
    assert metric("mistakes_total", kind="false_match") == [(claimed & ~actual).sum()]
    assert metric("mistakes_total", kind="missed_match") == [(~claimed & actual).sum()]
    assert metric("mistakes_total", kind="wrong_landmark") == [(claimed & actual & wrong).sum()]
    assert metric("cumulative_mistakes") == [wrong.sum()]
    assert metric("label_delay_bags_total") == [875 * 25 + sum(range(25))]
    marked = np.array([answer.get("worth_labelling", False) for answer in published])
    assert metric("coherency_violations_total") == [marked.sum()]

    recent = np.arange(900) >= 900 - ROLLING
    expected = {
        "error_rate": wrong[recent],
        "precision": ~wrong[recent & claimed],
        "recall": ~wrong[recent & actual],
        "match_rate": claimed[recent],
        "coherency_violation_rate": marked[recent],
        "last_label_error_rate": (true != np.roll(true, 26))[recent],
    }
    for name, events in expected.items():
        assert metric(name) == [pytest.approx(events.mean())], name
    for name in ("error_rate", "precision", "recall"):
        lower, upper = metric(f"{name}_limit")
        assert lower <= metric(name)[0] <= upper < lower + 0.4
    right_at_dock = ~wrong[recent & (true == "dock")]
    assert metric("landmark_recall", landmark="dock") == [pytest.approx(right_at_dock.mean())]


def test_a_bag_that_two_landmarks_claim_is_worth_labelling(pipeline, monitor):
    stream = [(bag, label) for bag, label in Robot(600)]
    twins = [(bag, f"{label}-{n % 2}") for n, (bag, label) in enumerate(stream)]
    marked = sum("worth_labelling" in answer for answer in run(pipeline, to_records(twins)))
    monitor.committed(0)
    assert scrape(monitor)("coherency_violations_total") == [marked]
    assert marked > 0


@pytest.mark.parametrize("repeats", [1, 10])
def test_confidence_limits_hold_on_correlated_frames(repeats):
    random = np.random.default_rng(0)
    windows = (random.random((200, ROLLING // repeats)) < 0.1).repeat(repeats, axis=1)
    rates = [limited_rate(window.tolist()) for window in windows]
    assert np.mean([rate.low <= 0.1 <= rate.high for rate in rates]) >= 0.95
    assert np.mean([rate.high - rate.low for rate in rates]) < 0.08 * repeats**0.5


def test_counters_move_only_after_a_commit(pipeline, monitor):
    send(pipeline, id=0, points=SQUARE, label=True)
    monitor.committed(0, [0.02])
    send(pipeline, id=1, points=SQUARE, label=True)
    send(pipeline, id=1, points=SQUARE)
    metric = scrape(monitor)
    assert metric("labels_total") == metric("cumulative_mistakes") == [1]
    assert metric("rejected_total", reason="duplicate_id") == [0]
    monitor.committed(0, [0.2, 100])
    metric = scrape(monitor)
    assert metric("labels_total") == [2]
    assert metric("rejected_total", reason="duplicate_id") == [1]
    assert [metric("latency_seconds_bucket", le=le)[0] for le in ("0.01", "0.25", "+Inf")] == [
        0,
        2,
        3,
    ]


def test_a_restore_moves_the_gauge_but_no_counter(monitor):
    elsewhere = new_pipeline()
    send(elsewhere, id=0, points=SQUARE, label=True)
    parts = elsewhere.snapshot()
    monitor.attach(1, restored := Pipeline.restore(parts))
    assert scrape(monitor)("labels_total") == [0]
    assert scrape(monitor)("cumulative_mistakes") == [1]

    send(restored, id=1, points=SQUARE, label=False)
    monitor.committed(1)
    replayed = Pipeline.restore(parts)
    send(replayed, id=1, points=SQUARE, label=False)
    monitor.drop(1)
    monitor.attach(1, replayed)
    assert scrape(monitor)("labels_total") == [1]


def test_a_tracked_site_exports_its_robots_and_the_changed_landmark(monitor, change):
    metric = scrape(monitor)
    assert metric("robots", state="placed") + metric("robots", state="lost") == [3, 0]
    assert metric("drift_active", signal="change", landmark=change.landmark) == [1]
    assert metric("landmark_changed_timestamp_seconds", landmark=change.landmark) == [change.time]
    assert metric("drift_alarms_total", signal="change") == [0]  # another process counted it


def test_of_the_alarms_that_have_ended_only_the_newest_is_exported():
    def exported(*alarms):
        raised = [Alarm("", "change", "", 0, name, None, active) for name, active in alarms]
        return {about["landmark"]: on for _, about, on in series._alarm_samples("change", raised)}

    assert exported(("a", False), ("b", False)) == {"b": False}
    assert exported(("a", True), ("b", False), ("c", True)) == {"a": True, "c": True}
    assert exported(("a", True), ("a", False)) == {"a": True}


def test_a_label_that_comes_too_late_is_counted_as_late(monitor):
    monitor.attach(0, pipeline := new_pipeline(window=2))
    for number in range(5):
        send(pipeline, id=number, points=SQUARE)
    send(pipeline, id=0, label=True)
    monitor.committed(0)
    metric = scrape(monitor)
    assert (metric("late_labels_total"), metric("early_labels_total")) == ([1], [0])


def test_precision_is_known_once_a_label_is_false(pipeline, monitor):
    known, figures = [], []
    for number, label in enumerate([None, "dock", "dock", False]):
        send(pipeline, id=number, points=SQUARE, label=label)
        monitor.committed(0)
        known.append(scrape(monitor)("precision_known"))
        figures.append(scrape(monitor)("precision") + scrape(monitor)("landmark_precision"))
    assert known == [[], [0], [0], [1]]
    assert figures == [[], [], [], [0.5, 0.5]]


def test_series_vanish_with_their_partition_or_key(pipeline, monitor):
    for key in (b"a", b"b"):
        send(pipeline, key, id=0, points=SQUARE)
    monitor.committed(0)
    monitor.set_lag(0, 12)
    pipeline.reset(b"a")
    monitor.committed(0)
    metric = scrape(monitor)
    assert (metric("waiting_bags"), metric("lag_records", partition="0")) == ([1], [12])
    monitor.drop(0)
    metric = scrape(monitor)
    assert metric("waiting_bags") == metric("lag_records") == []


def test_a_key_on_two_partitions_is_exported_once(pipeline, monitor):
    monitor.attach(1, other := new_pipeline())
    for partition, each in enumerate([pipeline, other]):
        send(each, id=partition, points=SQUARE, label=True)
        monitor.committed(partition)
    metric = scrape(monitor)
    assert (metric("cumulative_mistakes"), metric("split_models")) == ([2], [1])
    assert metric("labels_total") == [2]


def test_series_are_capped_and_names_kept_apart(pipeline, monitor, monkeypatch):
    monkeypatch.setattr(series, "DETAILED_MODELS", 2)
    for number in range(2 * MAX_LANDMARKS):
        send(pipeline, b"a", id=number, points=SQUARE, label=f"L{number}")
    for number, name in enumerate([True, "true", '"true"', "", "false", 'a"\\\nb']):
        send(pipeline, b"b", id=number, points=SQUARE, label=name)
    send(pipeline, b"c", id=0, points=SQUARE, label=True)
    monitor.committed(0)
    metric = scrape(monitor)
    assert len(metric("landmark_recall", model="a")) == MAX_LANDMARKS
    for name in ("true", '"true"', r'"\"true\""', '""', '"false"', 'a"\\\nb'):
        assert len(metric("landmark_recall", model="b", landmark=name)) == 1
    assert (metric("error_rate", model="c"), metric("labels_total", model="c")) == ([], [1])
