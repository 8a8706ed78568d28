"""Several robots on one key: their ids, intervals, odometry and silence. Tracking is not needed."""

import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from stream_gp._engine import PausedError, Pipeline
from stream_gp._engine.counts import knows_precision, mistakes
from stream_gp._engine.join import intervals
from stream_gp._engine.odometry import OdometryLog
from tests.support.feeds import SQUARE, counts, new_pipeline, save, send

CUBE = [[0, 0, 0], [1, 1, 1]]  # not planar, and so not tracked


def bag(pipeline, bag_id, robot="r1", **fields):
    return send(pipeline, id=bag_id, robot=robot, points=CUBE, **fields)


def robots(pipeline):
    return list(pipeline.models[b"default"].robots.named)


def test_ids_are_a_robot_s_own():
    pipeline = new_pipeline()
    assert [bag(pipeline, 17, robot)["robot"] for robot in ("r1", "r2")] == ["r1", "r2"]
    assert bag(pipeline, "17", "r2") == "duplicate_id"
    assert send(pipeline, id=17, label="dock") == "ambiguous_label"
    assert send(pipeline, id=17, robot="r2", label="hall") is None
    assert send(pipeline, id=17, robot="r2", label="hall") == "duplicate_label"
    assert send(pipeline, id=17, label="dock") is None
    assert send(pipeline, id=17, label="dock") == "duplicate_label"
    assert pipeline.models[b"default"].landmarks == ("hall", "dock")


def test_an_early_label_waits_for_its_own_robot():
    pipeline = new_pipeline()
    send(pipeline, id=1, robot="r2", label="dock")
    bag(pipeline, 1, "r1")
    assert counts(pipeline)["labels"] == 0
    bag(pipeline, 1, "r2")
    assert counts(pipeline)["labels"] == 1


def test_a_label_that_comes_too_late_is_counted_as_late():
    pipeline = new_pipeline(window=2)
    for number in range(5):
        bag(pipeline, number, time=number)
    for message in ({"id": 0}, {"id": 1, "robot": "r1"}, {"robot": "r1", "start": 0, "end": 2}):
        send(pipeline, label="dock", **message)
    assert (counts(pipeline)["late_labels"], counts(pipeline)["early_labels"]) == (3, 0)
    for message in ({"id": 9}, {"id": 1, "robot": "r2"}, {"robot": "r1", "start": 8, "end": 9}):
        send(pipeline, label="dock", **message)
    assert (counts(pipeline)["late_labels"], counts(pipeline)["early_labels"]) == (3, 3)


spans = st.tuples(st.integers(0, 19), st.integers(0, 8), st.sampled_from(["a", "b", False]))


@given(st.lists(st.tuples(st.integers(0, 20), spans), max_size=6))
def test_the_first_interval_to_cover_a_bag_labels_it_once(arrivals):
    """Each interval arrives after some number of the bags: before, among or after its own."""
    arrivals, pipeline, found = sorted(arrivals, key=lambda each: each[0]), new_pipeline(), []
    pipeline.context.learning = False
    pipeline.context.on_scored = lambda key, verdict, label: found.append(str(label))
    for time in range(21):
        for start, length, label in (span for after, span in arrivals if after == time):
            refusal = send(pipeline, robot="r1", start=start, end=start + length, label=label)
            assert refusal in (None, "duplicate_label")
        bag(pipeline, time, "r1", time=time)
        bag(pipeline, time, "r2", time=time)
    covering = [[c for _, (a, n, c) in arrivals if a <= time <= a + n] for time in range(21)]
    assert sorted(found) == sorted(str(names[0]) for names in covering if names)
    assert counts(pipeline)["labels"] == len(found)


def test_a_label_by_id_wins_over_an_interval_that_came_ahead():
    pipeline = new_pipeline()
    send(pipeline, robot="r1", start=0, end=9, label="hall")
    send(pipeline, id=2, label="early")
    bag(pipeline, 1, time=1, label="own")
    bag(pipeline, 2, time=2)
    assert pipeline.models[b"default"].landmarks == ("own", "early")


def test_a_bag_s_time_defaults_to_its_record_s(caplog):
    pipeline = new_pipeline()
    send(pipeline, robot="r1", start=100, end=101, label="dock")
    for number, time in enumerate([99.9, 100.5, None]):
        pipeline.process(None, b'{"id": %d, "robot": "r1", "signature": [1, 2]}' % number, time)
    assert counts(pipeline)["labels"] == 1
    assert caplog.messages == ["an interval cannot label bags that have no `time`"]


def test_a_rename_reaches_the_model_the_waiting_bags_and_the_held_labels():
    pipeline = new_pipeline()
    for number in range(50):
        bag(pipeline, number, label="dock")
    assert bag(pipeline, "waits")["prediction"] == "dock"
    send(pipeline, id="early", label="dock")
    send(pipeline, robot="r1", start=5, end=6, label="dock")
    before = mistakes(counts(pipeline)), counts(pipeline)["last_label_mistakes"]

    assert send(pipeline, rename="dock", **{"as": "charger"}) is None
    send(pipeline, id="waits", label="charger")
    assert (
        bag(pipeline, "early")["prediction"] == bag(pipeline, 99, time=5)["prediction"] == "charger"
    )
    assert counts(pipeline)["labels"] == 53
    assert (mistakes(counts(pipeline)), counts(pipeline)["last_label_mistakes"]) == before
    assert pipeline.models[b"default"].landmarks == ("charger",)


def test_a_rename_to_a_name_that_exists_merges():
    pipeline = new_pipeline()
    for name in ("dock", "Dock"):
        bag(pipeline, name, label=name)
    assert send(pipeline, rename="hall", **{"as": "dock"}) == "unknown_landmark"
    assert send(pipeline, rename="dock", **{"as": False}) == "invalid_label"
    assert send(pipeline, rename="dock", **{"as": "dock"}) is None
    assert send(pipeline, rename="Dock", **{"as": "dock"}) is None
    assert pipeline.models[b"default"].landmarks == ("dock",)


def test_each_robot_has_a_last_label_of_its_own():
    pipeline = new_pipeline()
    for number in range(10):
        bag(pipeline, number, "r1", label="dock")
        bag(pipeline, number, "r2", label="hall")
    assert counts(pipeline)["last_label_mistakes"] == 2
    assert not knows_precision(counts(pipeline))
    bag(pipeline, 10, label=False)
    assert knows_precision(counts(pipeline))


def test_merging_keeps_the_robots_frames_apart():
    together, alone = new_pipeline(merge_scans=3), new_pipeline(merge_scans=3)
    for number in range(4):
        send(together, id=number, robot="r2", points=SQUARE, odometry=[50, number, 1])
        send(together, robot="r1", time=number, odometry=[number, 0, 0])
        send(together, id=number, robot="r1", time=number, points=SQUARE)
        send(alone, id=number, points=SQUARE, odometry=[number, 0, 0])
    assert np.array_equal(together.models[b"default"].newest, alone.models[b"default"].newest)


@pytest.mark.parametrize(
    ("time", "pose"),
    [
        (10.0, (0, 0, 3)),
        (10.5, (1, 0.5, math.pi)),  # it turns the short way, through pi
        (11.25, (2.5, 1.25, 3 + 1.25 * (math.tau - 6))),
        (12.9, (4, 2, 3 + 2 * (math.tau - 6))),  # carried on for one step only
        (13.1, None),
        (7.9, None),
        (None, (2, 1, -3)),
    ],
)
def test_odometry_is_interpolated_or_carried_to_the_scan_s_time(time, pose):
    log = OdometryLog()
    log.add(11.0, (2, 1, -3))
    log.add(10.0, (9, 9, 9))
    log.add(10.0, (0, 0, 3))
    assert log.pose_at(time) == (pose and pytest.approx(pose))


def test_odometry_stays_small_and_survives_a_reset_clock():
    log = OdometryLog()
    for step in range(6000):
        log.add(step / 200, (step, 0, 0))
    assert len(log.samples) == 4096
    assert log.pose_at(29.0)[0] == pytest.approx(5800)
    assert len(log.samples) < 310
    log.add(0.0, (7, 0, 0))
    assert log.pose_at(0.1) == (7, 0, 0)


def test_a_silent_robot_is_forgotten_whatever_the_clocks_say():
    pipeline = new_pipeline(robot_silence=100)
    bag(pipeline, 0, "silent", time=5)
    for second in range(100):
        bag(pipeline, second, "set", time=second)
        bag(pipeline, second, "ahead", time=1.7e9 + second)
    assert robots(pipeline) == ["silent", "set", "ahead"]
    bag(pipeline, 100, "ahead", time=1.7e9 + 101)
    assert robots(pipeline) == ["set", "ahead"]
    bag(pipeline, 100, "set", time=1.7e9)  # its clock is put right
    assert robots(pipeline) == ["set", "ahead"]
    assert send(pipeline, id=0, robot="silent", label="dock") is None
    assert (counts(pipeline)["forgotten_robots"], counts(pipeline)["labels"]) == (1, 1)


def test_times_in_milliseconds_do_not_hurry_the_silence():
    pipeline = new_pipeline(robot_silence=100)
    bag(pipeline, 0, "paused", time=1.7e12)
    for number in range(100):
        bag(pipeline, number, "driving", time=1.7e12 + 100 * number)
    assert robots(pipeline) == ["paused", "driving"]


def test_one_robot_too_many_displaces_an_idle_one_or_else_the_newest(caplog):
    pipeline = new_pipeline(max_robots=3)
    for number in range(5):
        for robot in "abc" if number < 3 else "abcd":
            assert bag(pipeline, number, robot, time=number)["robot"] == robot
        assert bool(caplog.messages) == (number >= 3)
    assert robots(pipeline) == ["a", "b", "d"]
    for robot in "bd":
        bag(pipeline, 9, robot, time=30)
    bag(pipeline, 9, "e", time=30)
    assert robots(pipeline) == ["b", "d", "e"]


def test_an_interval_for_a_robot_whose_bags_have_all_left_is_late():
    pipeline = new_pipeline(window=2)
    for time, robot in enumerate(["r1", "r2", "r2"]):
        bag(pipeline, time, robot, time=time)
    send(pipeline, robot="r1", start=0, end=0.5, label="dock")
    assert (counts(pipeline)["late_labels"], counts(pipeline)["early_labels"]) == (1, 0)


def test_an_interval_may_pause_and_be_stored_between_any_two_bags():
    whole, paused, store, pauses = new_pipeline(), new_pipeline(), {}, 0
    for pipeline in (whole, paused):
        for time in range(12):
            send(pipeline, id=time, robot="r1", time=time, points=[[time, 1, 2], [0, time, 3]])
    interval = {"robot": "r1", "start": 2, "end": 30, "label": "dock"}
    send(whole, **interval)
    while True:
        paused.context.should_pause = lambda: True
        try:
            assert send(paused, **interval) is None
            break
        except PausedError:
            pauses += 1
            save(paused, store)
            paused = Pipeline.restore(store)
    assert pauses == 9
    assert bag(paused, 12, time=12) == bag(whole, 12, time=12)
    assert counts(paused) == counts(whole)
    assert paused.export(None) == whole.export(None)


def test_one_wrongly_stamped_bag_drops_no_interval():
    pipeline = new_pipeline()
    send(pipeline, robot="r1", start=5, end=6, label="dock")
    bag(pipeline, 0, time=0)
    bag(pipeline, 1, time=1.7e9)
    send(pipeline, robot="r1", start=7, end=8, label="hall")
    for time in (5, 7):
        bag(pipeline, time, time=time)
    assert pipeline.models[b"default"].landmarks == ("dock", "hall")


def test_intervals_that_have_been_used_make_room_first(monkeypatch):
    monkeypatch.setattr(intervals, "MAX_INTERVALS", 12)
    pipeline = new_pipeline()
    for time in range(8):
        send(pipeline, robot="r2", start=time, end=time, label="hall")
    for time in range(20):
        bag(pipeline, time, "r1", time=time)
        send(pipeline, robot="r1", start=time, end=time, label="dock")
    for time in range(8):
        bag(pipeline, time, "r2", time=time)
    assert (counts(pipeline)["labels"], counts(pipeline)["expired_labels"]) == (28, 0)


def test_a_landmark_that_only_held_labels_name_can_be_renamed():
    pipeline = new_pipeline()
    send(pipeline, robot="r1", start=0, end=1, label="dok")
    assert send(pipeline, rename="dok", **{"as": "dock"}) is None
    bag(pipeline, 0, time=0)
    assert pipeline.models[b"default"].landmarks == ("dock",)


def test_the_report_scores_a_waiting_prediction_under_its_new_name():
    pipeline, scored = new_pipeline(), []
    pipeline.context.on_scored = lambda key, said, label: scored.append(said)
    for number in range(50):
        bag(pipeline, number, label="dock")
    bag(pipeline, "waits")
    send(pipeline, rename="dock", **{"as": "charger"})
    send(pipeline, id="waits", label="charger")
    assert scored[-1].label == scored[-1].runner_up[0] == "charger"


def test_a_label_s_robot_is_only_its_sender_where_bags_name_none():
    pipeline = new_pipeline()
    for number in (0, 1):
        send(pipeline, id=number, robot="sender", label="dock")
    for number in range(3):
        bag(pipeline, number, None)
    send(pipeline, id=2, robot="sender", label="dock")
    assert counts(pipeline)["labels"] == 3


def test_a_robot_s_early_label_does_not_join_a_bag_that_names_no_robot():
    pipeline = new_pipeline()
    bag(pipeline, 0, "r1")
    bag(pipeline, 1, None)
    send(pipeline, id=1, robot="unheard", label="dock")
    send(pipeline, id=1, robot="r1", label="dock")
    assert counts(pipeline)["labels"] == 0
    bag(pipeline, 1, "r1")
    assert counts(pipeline)["labels"] == 1


def test_an_untracked_robot_s_odometry_does_not_pile_up():
    pipeline = new_pipeline()
    for time in range(50):
        send(pipeline, robot="r1", time=time, odometry=[time, 0, 0])
        bag(pipeline, time, time=time)
    assert len(pipeline.models[b"default"].robots.named["r1"].odometry.samples) < 5
