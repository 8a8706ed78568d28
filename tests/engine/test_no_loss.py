"""A label teaches the bag that it was meant for, or is refused with its cause."""

import numpy as np
import pytest

from stream_gp._base.events import Bag
from stream_gp._engine import MemoryLimits, PausedError, Pipeline
from stream_gp._engine.join import trail
from tests.support.feeds import SQUARE, counts, listen, new_pipeline, save, send
from tests.support.lessons import record_lessons

CUBE = [[0, 0, 0], [1, 1, 1]]  # not planar, and so not tracked
POINTS = np.array(SQUARE, float)


@pytest.fixture
def lessons(monkeypatch):
    return record_lessons(monkeypatch)


def scan(pipeline, bag_id, x, time=None, robot="r1"):
    assert pipeline.apply(None, Bag(bag_id, POINTS, None, robot, time, (x, 0, 0))).value


def cube(pipeline, bag_id, **fields):
    return send(pipeline, id=bag_id, robot="r1", points=CUBE, **fields)


def interval(pipeline, start, end, label="dock", robot="r1", **fields):
    return send(pipeline, robot=robot, start=start, end=end, label=label, **fields)


def landmarks(pipeline):
    return pipeline.models[b"default"].landmarks


def test_a_reused_id_is_a_new_bag_unless_its_content_is_the_same(lessons):
    pipeline = new_pipeline()
    for x in (1.0, 2.0):
        scan(pipeline, 0, x)
        assert send(pipeline, id=0, label="dock") is None
    assert lessons == [(1, "dock"), (2, "dock")]
    assert send(pipeline, id=0, robot="r1", points=SQUARE, odometry=[1, 0, 0]) == "duplicate_id"


def test_after_a_reboot_labels_that_keep_up_with_the_new_bags_teach_them(lessons):
    pipeline, refusals = new_pipeline(), []
    for number in range(300):
        scan(pipeline, number, -1 - number)
    for number in range(100):
        scan(pipeline, number, number)
        if number >= 5:
            refusals.append(send(pipeline, id=number - 5, robot="r1", label="dock"))
    assert refusals == ["ambiguous_label"] * 6 + [None] * 89
    assert lessons == [(x, "dock") for x in range(6, 95)]


def test_after_a_reboot_labels_of_the_old_bags_never_teach_the_new(lessons):
    pipeline = new_pipeline()
    for number in range(300):
        scan(pipeline, number, -1 - number, time=number)
    for number in range(20):
        scan(pipeline, number, number, time=400 + number)
    refusals = [send(pipeline, id=number, robot="r1", label="dock") for number in range(300)]
    assert refusals == ["ambiguous_label"] * 20 + [None] * 280
    assert send(pipeline, id=3, robot="r1", time=3, label="dock") is None
    assert sorted(x for x, _ in lessons) == [*range(-300, -20), -4]


def test_a_label_for_a_bag_that_was_shed_does_not_teach_its_namesake(lessons):
    pipeline = new_pipeline()
    scan(pipeline, 0, 1)
    pipeline.limits = MemoryLimits(0)
    pipeline.limits = MemoryLimits()
    assert send(pipeline, id=0, label="dock") == "late_label"
    scan(pipeline, 0, 2)
    assert send(pipeline, id=0, label="dock") == "ambiguous_label"
    assert not lessons


def test_an_interval_does_not_cross_a_reset_of_the_robot_s_clock(lessons):
    pipeline = new_pipeline()
    interval(pipeline, 2, 3)
    for run in (0, 100):
        for time in range(30):
            scan(pipeline, time, run + time, time)
    assert interval(pipeline, 5, 6) == "ambiguous_label"
    assert lessons == [(2, "dock"), (3, "dock")]


def test_labels_of_earlier_bags_follow_a_rename_and_a_later_bag_s_does_not():
    pipeline = new_pipeline()
    cube(pipeline, "first", label="dock")
    for number in range(5):
        cube(pipeline, number, time=number)
    for old, new in (("dock", "bay"), ("bay", "charger")):
        assert send(pipeline, rename=old, **{"as": new}) is None
    pipeline = Pipeline.restore(pipeline.snapshot())
    for number in range(4):
        assert send(pipeline, id=number, label="dock") is None
    assert interval(pipeline, 4, 9) is None
    cube(pipeline, 5, time=5)
    assert (landmarks(pipeline), counts(pipeline)["labels"]) == (("charger",), 7)
    cube(pipeline, "later", time=20, label="dock")
    assert landmarks(pipeline) == ("charger", "dock")


def test_a_forgotten_landmark_stays_forgotten():
    pipeline = new_pipeline()
    _, dropped = listen(pipeline)
    cube(pipeline, 0, time=0)
    cube(pipeline, "waits", time=-5)
    interval(pipeline, 0, 9)
    send(pipeline, id=2, label="dock")
    assert send(pipeline, forget="dock") is None
    assert (
        send(pipeline, id="waits", label="dock") == interval(pipeline, -5, -4) == "unknown_landmark"
    )
    for number in (1, 2):
        cube(pipeline, number, time=number)
    assert landmarks(pipeline) == ()
    assert [reason for _, reason in dropped] == ["unknown_landmark"] * 2


def test_a_day_old_interval_still_teaches(lessons):
    """A robot drives at a metre a second for a minute, and parks for nine, all day."""
    pipeline, store = new_pipeline(window=100), {}
    for tick in range(15 * 60):
        scan(pipeline, tick, tick / 15, time=tick / 15)
    for time in range(60, 86_400, 10):
        scan(pipeline, f"t{time}", time // 600 * 60 + min(time % 600, 60), time)
        if time % 6000 == 0:
            save(pipeline, store)
    save(pipeline, store)
    pipeline = Pipeline.restore(store)
    assert interval(pipeline, 20, 24.5) is interval(pipeline, 300, 305, "hall") is None
    assert lessons == [*((x, "dock") for x in range(20, 25)), (60, "hall")]
    save(pipeline, store)
    pipeline = Pipeline.restore(store)
    assert interval(pipeline, 20, 24.5, "bay") == "duplicate_label"
    assert interval(pipeline, 21, 21.5, "bay", replace=True) is None
    assert lessons[6:] == [(21, "bay")]


def test_the_trail_is_bounded_and_what_it_has_lost_is_refused(lessons, monkeypatch):
    monkeypatch.setattr(trail, "_PAGE", 16)
    monkeypatch.setattr(trail, "STOPS", 100)
    pipeline = new_pipeline(window=10)
    for time in range(1000):
        scan(pipeline, time, time, time)
    assert pipeline.models[b"default"].join.trail.nbytes < 12_000
    assert interval(pipeline, 5, 9) == "late_label"
    assert interval(pipeline, 890, 890) is None
    assert lessons == [(890, "dock")]


def test_a_label_that_memory_cannot_take_is_refused_and_may_be_sent_again():
    pipeline = new_pipeline()
    _, dropped = listen(pipeline)
    cube(pipeline, 0, time=0)
    pipeline.limits = MemoryLimits(growth=False)
    assert send(pipeline, id=0, label="dock") == interval(pipeline, 0, 0) == "over_budget"
    assert cube(pipeline, 1, time=1, label="hall")["id"] == 1
    assert dropped == [({"id": "1", "robot": "r1", "time": 1, "label": "hall"}, "over_budget")]
    pipeline.limits = MemoryLimits()
    assert send(pipeline, **dropped[0][0]) is interval(pipeline, 0, 0) is None
    assert landmarks(pipeline) == ("hall", "dock")


def test_an_interval_for_a_misspelt_robot_is_refused_once_its_time_has_passed(lessons):
    pipeline = new_pipeline()
    _, dropped = listen(pipeline)
    interval(pipeline, 0, 5, robot="rl")
    interval(pipeline, 5000, 5005, robot="tomorrow")
    for time in range(700):
        scan(pipeline, time, time, time)
    assert dropped == [({"robot": "rl", "start": 0, "end": 5, "label": "dock"}, "unmatched_label")]
    pipeline.reset(None)
    assert [label["robot"] for label, _ in dropped] == ["rl", "tomorrow"]


def test_a_second_label_for_the_same_time_is_refused(lessons):
    pipeline = new_pipeline()
    _, dropped = listen(pipeline)
    for time in range(10):
        scan(pipeline, time, time, time)
    assert interval(pipeline, 0, 4) is interval(pipeline, 4, 5, "hall") is None
    assert interval(pipeline, 20, 30) is None
    assert interval(pipeline, 1, 3, "bay") == interval(pipeline, 21, 23, "bay") == "duplicate_label"
    assert not dropped
    assert interval(pipeline, 3, 7, "bay") is None
    assert [reason for _, reason in dropped] == ["duplicate_label"]
    assert [label for _, label in lessons] == ["dock"] * 5 + ["hall", "bay", "bay"]


def test_a_label_that_came_ahead_is_refused_if_its_bag_brings_another():
    pipeline = new_pipeline()
    _, dropped = listen(pipeline)
    send(pipeline, id=0, label="hall")
    cube(pipeline, 0, label="dock")
    assert dropped == [({"id": "0", "label": "hall"}, "duplicate_label")]


def test_a_correction_may_pause_and_is_announced_once(lessons):
    pipeline, events, store = new_pipeline(), [], {}
    for time in range(5):
        scan(pipeline, time, time, time)
    interval(pipeline, 0, 9)
    while not events:
        save(pipeline, store)
        pipeline = Pipeline.restore(store)
        events, _ = listen(pipeline)
        pipeline.context.should_pause = lambda: True
        try:
            assert interval(pipeline, 1, 6, "hall", replace=True, edit_id="e") is None
        except PausedError:
            assert not events
    for time in (6, 7):
        scan(pipeline, time, time, time)
    assert lessons[5:] == [*((x, "hall") for x in (1, 2, 3, 4, 6)), (7, "dock")]
    edit = {"edit": "replace", "landmark": "hall", "bags": 4, "edit_id": "e", "time": 4}
    assert events == [{"event": "edited", **edit}]


def test_a_correction_that_can_correct_nothing_is_refused():
    pipeline = new_pipeline()
    cube(pipeline, 0, time=0, label="dock")
    assert send(pipeline, id=0, label="hall", replace=True) == "invalid_edit"
    assert interval(pipeline, 0, 1, "hall", replace=True) == "invalid_edit"
    assert send(pipeline, id=1, label="hall", replace=True) == "unmatched_label"
    assert interval(pipeline, 5, 6, "hall", replace=True) == "unmatched_label"
