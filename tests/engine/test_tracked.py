"""Planar bags that name a robot go to a tracked site."""

import json
import random

import numpy as np
import pytest

import stream_gp
from stream_gp._base.events import Bag
from stream_gp._engine import MemoryLimits, Pipeline, Prediction
from stream_gp.datasets import Fleet
from tests.engine import golden
from tests.support.feeds import SQUARE, count_visits, counts, listen, new_pipeline, run, save, send
from tests.support.lessons import record_lessons

DELAY = 10


@pytest.fixture(scope="module")
def fleet():
    """Each bag as a message, and its label."""
    scans = Fleet(900, robots=3, rate=1, beams=90)
    return [(json.loads(json.dumps(x)) | {"id": n // 3}, y) for n, (x, y) in enumerate(scans)]


def with_late_labels(fleet):
    for number, (bag, _) in enumerate(fleet):
        yield bag
        if number >= DELAY:
            late, label = fleet[number - DELAY]
            yield {"id": late["id"], "robot": late["robot"], "label": label}


def records(messages):
    return [(None, json.dumps(message).encode()) for message in messages]


@pytest.fixture(scope="module")
def driven(fleet):
    pipeline = new_pipeline()
    return pipeline, run(pipeline, records(with_late_labels(fleet)))


def test_predictions_are_the_site_classifier_s_in_the_contract_s_form(fleet, driven):
    model, (pipeline, published) = stream_gp.SiteClassifier(), driven
    for number, ((bag, _), answer) in enumerate(zip(fleet, published, strict=True)):
        why = model.explain_one(bag)
        expected = {name: bag[name] for name in ("id", "robot", "time")}
        expected |= {"prediction": why.prediction, "probability": why.probability}
        near = {name: getattr(why, name) for name in ("offset", "pose", "sigma")}
        optional = {name: value and pytest.approx(value, abs=0.001) for name, value in near.items()}
        optional |= {name: getattr(why, name) for name in ("state", "fault", "entered", "left")}
        expected |= {name: value for name, value in optional.items() if value is not None}
        assert {name: answer[name] for name in answer if name != "worth_labelling"} == expected
        if number >= DELAY:
            model.learn_one(*fleet[number - DELAY])
    assert {"offset", "entered", "left"} < {name for answer in published for name in answer}
    assert all(
        {"pose", "sigma"} < answer.keys() for answer in published if answer["state"] == "placed"
    )
    assert [robot.state for robot in pipeline.models[b"default"].robots.named.values()] == [
        "placed"
    ] * 3


def test_odometry_records_and_intervals_do_what_the_fields_do(fleet, driven):
    def apart():
        for message in with_late_labels(fleet):
            robot = {"robot": message["robot"]}
            if "scan" in message:
                yield robot | {"time": message["time"], "odometry": message["odometry"]}
                yield message | {"odometry": None}
                times[message["robot"], message["id"]] = message["time"]
            else:
                time = times[message["robot"], message["id"]]
                yield robot | {"start": time - 0.1, "end": time + 0.1, "label": message["label"]}

    times = {}
    assert run(new_pipeline(), records(apart())) == driven[1]


def test_a_heading_changes_nothing(fleet, driven):
    turned = [(bag | {"scan": bag["scan"] | {"heading": bag["id"]}}, y) for bag, y in fleet[:200]]
    assert run(new_pipeline(), records(with_late_labels(turned))) == driven[1][:200]


def unruly(fleet, dice):
    """Every kind of message, with labels that are lost, repeated, early, late or by time."""
    for number, (bag, label) in enumerate(fleet):
        robot, time = {"robot": bag["robot"]}, bag["time"]
        if dice.random() < 0.5:
            yield robot | {"time": time - 0.1, "odometry": bag["odometry"]}
            bag = bag | {"odometry": None}
        if bag["robot"] != "r3" or not 150 < number < 500:
            yield bag | {"label": label if dice.random() < 0.1 else None}
        other, label = fleet[min(max(number + dice.randint(-120, 9), 0), len(fleet) - 1)]
        yield {"id": other["id"], "robot": dice.choice([other["robot"], None]), "label": label}
        if dice.random() < 0.1:
            span = {"start": other["time"], "end": other["time"] + 3}
            yield span | {"robot": other["robot"], "label": label}
        if dice.random() < 0.05:
            yield {"id": f"loose-{number}", "points": SQUARE, "label": dice.choice([label, None])}
        if dice.random() < 0.02:
            yield dice.choice([{"rename": label, "as": dice.choice("xy")}, {"forget": label}])
        if dice.random() < 0.02:
            span = {"start": time - 9, "end": time, "label": label, "replace": True}
            edits = [{"place": "z"}, span, {"initial_pose": [1, 2, 3]}, {"dismiss_robot": "r2"}]
            yield robot | dice.choice(edits)


def test_a_restore_at_any_record_changes_nothing(fleet):
    dice, store, settings = random.Random(0), {}, {"window": 25, "robot_silence": 60}
    steady, restarted = new_pipeline(**settings), new_pipeline(**settings)
    limits = [MemoryLimits(), MemoryLimits(), MemoryLimits(20_000), MemoryLimits(growth=False)]
    notices = listen(steady)
    again = listen(restarted)
    for record in records(unruly(fleet, dice)):
        assert restarted.process(*record) == steady.process(*record)
        if dice.random() < 0.01:
            steady.limits = restarted.limits = dice.choice(limits)
        if dice.random() < 0.05:
            save(restarted, store)
            if dice.random() < 0.5:
                listener, restarted = restarted.listener, Pipeline.restore(store)
                restarted.limits, restarted.listener = steady.limits, listener
    assert again == notices and all(notices)
    assert list(restarted.models[b"default"].events) == list(steady.models[b"default"].events)
    assert counts(restarted) == counts(steady)
    assert restarted.export(None) == steady.export(None)
    for store in ("join", "robots", "events", "model"):
        sizes = [getattr(each.models[b"default"], store).nbytes for each in (restarted, steady)]
        assert sizes[0] == sizes[1], store
    met = ("late_labels", "early_labels", "shed_bags", "forgotten_robots")
    assert all(counts(steady)[name] for name in met)
    steady.reset(None)
    assert count_visits(notices[0]) > 10


def test_a_saved_site_seeds_a_key_and_loads_in_python(fleet, driven, tmp_path):
    feed = records(bag | {"label": label} for bag, label in fleet)
    source, target, store = new_pipeline(), new_pipeline(), {}
    run(source, feed[:600])
    send(target, id=0, points=SQUARE, label="old")
    save(target, store)
    assert target.seed(None, source.export(None)) is None
    save(target, store)
    (tmp_path / "site").write_bytes(source.export(None))
    assert stream_gp.load(tmp_path / "site").landmarks == source.models[b"default"].landmarks
    restored = Pipeline.restore(store)
    assert not restored.models[b"default"].robots.named
    assert not restored.models[b"default"].tracker.robots
    seeded = run(restored, feed[600:])
    assert seeded == run(target, feed[600:])
    pairs = zip(seeded, run(source, feed[600:]), strict=True)
    assert np.mean([one["prediction"] == other["prediction"] for one, other in pairs]) > 0.9

    refusal = new_pipeline(merge_scans=4).seed(None, source.export(None))
    assert "--merge-scans 1, not 4" in refusal.detail


def test_memory_pressure_costs_nothing_that_was_learned_while_robots_restart(fleet, driven):
    pipeline = new_pipeline()
    pipeline.seed(None, driven[0].export(None))
    send(pipeline, **fleet[0][0] | {"id": "joins"})
    site, own = pipeline.models[b"default"], fleet[::3]
    known, pipeline.limits = site.tracker.outlines.keys(), MemoryLimits(0, False, False)
    for start in random.Random(0).choices(range(280), k=25):
        for number, (bag, _) in enumerate(own[start : start + 8]):
            send(pipeline, **bag | {"id": number})
    assert site.tracker.outlines.keys() == known == {label for _, label in fleet} - {False}
    said = [send(pipeline, **bag | {"id": f"check-{bag['id']}"})["prediction"] for bag, _ in own]
    assert np.mean([one == label for one, (_, label) in zip(said, own, strict=True)]) > 0.9


def test_a_planar_bag_that_names_a_robot_is_tracked_whatever_the_key_has_learned(fleet, driven):
    released = Pipeline.restore(golden.read("parts-1.msgpack.zst")["landmark"])
    assert "time" in send(released, **fleet[0][0])
    tested = new_pipeline()
    send(tested, id="scan-18", points=[[0.1, 2.1]], label=False)
    assert run(tested, records(with_late_labels(fleet[:150]))) == driven[1][:150]


@pytest.mark.parametrize(
    "stray", [{"points": SQUARE}, {"points": [[1, 2, 3]]}, {"points": [[1, 2, 3]], "label": "x"}]
)
def test_a_stray_first_bag_does_not_stop_a_key_from_tracking(fleet, stray):
    pipeline = new_pipeline()
    send(pipeline, id="stray", **stray)
    answers = [send(pipeline, **bag) for bag, _ in fleet[:4]]
    assert all("time" in answer for answer in answers)


@pytest.mark.parametrize("settings", [{"classifier": "pattern"}, {"merge_scans": 2}])
def test_some_settings_ask_for_no_tracking(fleet, settings):
    pipeline = new_pipeline(**settings)
    assert send(pipeline, **fleet[0][0])["robot"] == "r1"
    assert pipeline.models[b"default"].tracker is None


def test_a_tracked_key_classifies_the_bags_that_name_no_robot(fleet):
    tracked, plain = new_pipeline(), new_pipeline()
    for number, (bag, label) in enumerate(fleet[:30]):
        send(tracked, **bag, label=label)
        loose = {"id": f"loose-{number}", "points": SQUARE, "label": "square"}
        assert send(tracked, **loose) == send(plain, **loose)
    assert send(tracked, id="none", robot="r1", points=[], time=5)["time"] == 5
    assert send(tracked, id="cube", robot="r1", points=[[1, 2, 3]]) == "wrong_dimension"


def test_a_label_may_come_ten_minutes_late_for_ten_robots_at_15_hz(monkeypatch):
    """The tracker is left out, for speed: it is the fix that must come back with the label."""

    learned, points, pipeline = record_lessons(monkeypatch), np.ones((1080, 2)), new_pipeline()
    for tick in range(15 * 600 + 1):
        for robot in range(10):
            bag = Bag(tick, points, None, robot, tick / 15, (tick + robot / 10, 0, 0))
            assert isinstance(pipeline.apply(None, bag), Prediction)
    parts = pipeline.snapshot()
    assert pipeline.nbytes < 40 << 20
    assert sum(map(len, parts.values())) < 60 * 90_000
    pipeline = Pipeline.restore(parts)
    send(pipeline, id=0, robot=0, label="dock")
    send(pipeline, robot=9, start=0, end=0.1, label="hall")
    assert learned == [(0, "dock"), (0.9, "hall"), (1.9, "hall")]


def test_an_id_is_free_after_the_key_s_window_though_its_label_may_come_later(fleet):
    pipeline = new_pipeline(window=4)
    for bag, _ in fleet[:6]:
        send(pipeline, **bag)
    assert send(pipeline, **fleet[2][0]) == "duplicate_id"
    assert send(pipeline, **fleet[0][0])["id"] == 0
    assert send(pipeline, id=0, robot="r1", label="dock") == "ambiguous_label"
    assert send(pipeline, id=0, robot="r2", label="dock") is None
    assert counts(pipeline)["labels"] == 1
