"""What one partition costs, in time and in state, holds up no other."""

import json
import threading
import time

import pytest

from stream_gp._apps.kafka.partition import Partition
from stream_gp._bags.learner import Learner
from stream_gp._engine import Pipeline
from tests.support.service import feed, laser_feed, tracked_feed
from tests.support.workers import series, until, value


def predicted(worker, key):
    return series(worker.metrics(), "stream_gp_predictions_total").get(key, 0)


def test_a_backlog_of_slow_bags_takes_turns_with_another_partition(site, monkeypatch):
    process, order = Pipeline.process, []

    def slowly(self, key, *rest):
        order.append(key)
        time.sleep(0.01 * (key == b"slow"))
        return process(self, key, *rest)

    monkeypatch.setattr(Pipeline, "process", slowly)
    site.create(2)
    until((worker := site.serve()).ready)
    site.send(feed(["slow"]), 4000, partition=0)
    until(lambda: order)
    site.send(feed(["quick"]), 1, partition=1)
    sent = len(order)
    until(lambda: predicted(worker, "quick"))
    assert order.index(b"quick") - sent < 100  # a second's worth
    assert 0 < until(lambda: predicted(worker, "slow")) < 1000  # and it commits as it goes


def test_an_interval_over_many_bags_takes_turns_and_survives_a_crash(site, monkeypatch):
    learn, taught, delay = Learner.learn, [], 0.01

    def slowly(self, points, label):
        taught.append(label)
        time.sleep(delay * (label == "dock"))
        learn(self, points, label)

    monkeypatch.setattr(Learner, "learn", slowly)
    bags = [{"id": n, "robot": "r1", "time": n, "points": [[n % 9, 1, 2]]} for n in range(3001)]
    interval = {"robot": "r1", "start": 0, "end": 2999, "label": "dock"}
    messages = [*bags[:-1], interval, bags[-1]]
    site.create(2)
    until((worker := site.serve()).ready)
    site.send([(b"slow", json.dumps(message).encode()) for message in messages], partition=0)
    until(lambda: "dock" in taught)
    site.send(feed(["quick"]), 1, partition=1)
    until(lambda: predicted(worker, "quick"))
    worker.crash()
    assert taught.count("dock") < 3000
    delay = 0
    site.assert_exact(site.serve())


@pytest.mark.parametrize("stage", ["replay", "_snapshot"])
def test_a_restore_or_a_snapshot_holds_up_no_other_partition(site, monkeypatch, stage):
    site.create(2)
    site.send(feed(["slow"]), 100, partition=1)
    site.drain(worker := site.serve())
    worker.crash()
    run, entered, resume = getattr(Partition, stage), threading.Event(), threading.Event()

    def held(self, *arguments):
        if self.number == 1:
            entered.set()
            assert resume.wait(120)
        return run(self, *arguments)

    monkeypatch.setattr(Partition, stage, held)
    worker = site.serve()
    assert entered.wait(120)
    site.send(feed(["quick"]), 1, partition=0)
    until(lambda: predicted(worker, "quick"))
    resume.set()
    site.assert_exact(worker)


@pytest.mark.parametrize("tracked", [False, True])
def test_state_is_at_most_twice_the_input_however_often_snapshots_are_asked_for(site, tracked):
    records = tracked_feed(beams=360) if tracked else laser_feed("ab", beams=360)
    site.create()
    site.send(records, 3000)  # enough to fill the models
    site.drain(worker := site.serve())
    worker.stop()
    site.drain(worker := site.serve(snapshot_interval=0))
    start, offset = len(site.sent), site.offsets(site.state).popitem()[1]
    for _ in range(40):
        site.send(records, 10)
        time.sleep(0.05)
    site.drain(worker)
    state = [record for record in site.read(site.state) if record.offset >= offset]
    written = sum(len(record.key) + len(record.value or b"") for record in state)
    assert any(record.key == b"manifest#0" for record in state)
    assert written <= 2 * sum(len(data) for _, data in site.sent[start:])
    assert value(worker, "state_written_bytes_total") >= written
