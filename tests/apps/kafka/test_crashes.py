"""Whatever happens to the workers or the broker, the outcome is that of one undisturbed run."""

import random
import signal
import threading
import time

import pytest

from stream_gp._apps.kafka.client import Writer
from stream_gp._apps.kafka.errors import BrokerError
from stream_gp._apps.kafka.partition import Partition
from stream_gp._base.settings import ModelSettings
from tests.support.service import Reference, feed, tracked_feed
from tests.support.workers import series, until

KEYS = "abcdef"  # they fall on all of three partitions
HASTY = ["--session-timeout=3", "--snapshot-interval=0.3"]


def owned(worker):
    return series(worker.metrics(), "stream_gp_partitions").get(None)


def predicted(worker):
    return sum(series(worker.metrics(), "stream_gp_predictions_total").values())


def test_sigkill_at_random_moments(site):
    site.create(3)
    moments = random.Random(0)
    with site.load(feed(KEYS)):
        for kill in range(3):
            worker = site.spawn(*HASTY)
            # Two in three land after a commit; the others may land in a restore.
            until(lambda: predicted(worker) if kill % 3 != 1 else worker.entries("restoring"))  # noqa: B023
            time.sleep(moments.uniform(0, 1))
            worker.close()
    site.assert_exact(site.serve())


@pytest.mark.essential
def test_a_tracked_site_is_exactly_once_through_sigkill(site):
    site.create()
    records = tracked_feed(robots=2)
    reference = Reference()
    for options in (HASTY, ["--session-timeout=3"]):  # with snapshots, and then with a long replay
        site.send(records, 1500)
        reference.process(site.sent[-1500:])
        worker = site.spawn(*options)
        until(lambda: predicted(worker) > 300)  # noqa: B023
        worker.close()
    site.send(records, 1500)
    site.assert_exact(site.serve(), reference=reference.process(site.sent[-1500:]))
    assert any(b'"entered"' in line for line in reference.predictions[b"site"])
    assert {"entered", "left"} <= {event["event"] for event in reference.events[b"site"]}


def test_one_worker_to_three_and_back_under_load(site):
    site.create(3)
    with site.load(feed(KEYS)):
        workers = [site.serve()]
        until(lambda: predicted(workers[0]))
        workers += [site.serve(), site.serve()]
        until(lambda: all(owned(worker) == 1 and predicted(worker) for worker in workers))
        workers[0].stop()
        workers[1].stop()
        until(lambda: owned(workers[2]) == 3)
    site.assert_exact(workers[2])


def test_rebalance_after_rebalance(site):
    site.create(3)
    with site.load(feed(KEYS)):
        steady = site.serve()
        for _ in range(3):
            before, visitor = site.committed(), site.serve()
            until(lambda: sum(n > before.get(p, 0) for p, n in site.committed().items()) == 3)  # noqa: B023
            visitor.stop()
    site.assert_exact(steady)


def test_a_rebalance_during_a_restore(site, monkeypatch, caplog):
    caplog.set_level("INFO", "stream_gp")
    site.create(2)
    records = feed(KEYS)
    site.send(records, 1000)
    worker = site.serve()
    site.drain(worker)
    worker.crash()

    replay, entered, resume = Partition.replay, threading.Event(), threading.Event()

    def slow(self, *arguments):
        entered.set()
        assert resume.wait(120)
        replay(self, *arguments)

    monkeypatch.setattr(Partition, "replay", slow)
    first = site.serve()
    assert entered.wait(120)
    second = site.serve()
    # The group settles while the first is still busy, and the second starts its own restore.
    until(lambda: len(first._worker._member.leases) == 1)
    site.send(records, 1000)
    resume.set()
    site.assert_exact(first, second)


def test_a_worker_frozen_past_its_session_is_fenced_when_it_wakes(site):
    site.create(3)
    with site.load(feed(KEYS)):
        sleeper = site.spawn(*HASTY)
        until(lambda: owned(sleeper) == 3 and predicted(sleeper))
        sleeper.process.send_signal(signal.SIGSTOP)
        heir = site.serve()
        until(lambda: owned(heir) == 3 and predicted(heir))
        sleeper.process.send_signal(signal.SIGCONT)
        until(lambda: len(sleeper.entries("released")) >= 3)
        until(lambda: owned(heir) < 3 and sleeper.ready() and owned(sleeper))
    site.assert_exact(sleeper, heir)


@pytest.mark.essential
def test_a_commit_whose_answer_is_lost_is_not_repeated(site, monkeypatch):
    commit, losses = Writer.commit, [BrokerError("no answer")]

    def lossy(self, outputs):
        commit(self, outputs := list(outputs))
        if len(outputs) > 10 and losses:
            raise losses.pop()

    monkeypatch.setattr(Writer, "commit", lossy)
    site.create()
    site.send(feed(), 600)
    worker = site.serve()
    site.assert_exact(worker)
    assert series(worker.metrics(), "stream_gp_transactions_failed_total") == {None: 1}


def test_the_broker_is_killed_and_restarted(site):
    site.create(3)
    records = feed(KEYS)
    worker = site.spawn("--timeout=4")
    until(worker.ready)
    site.send(records, 6000)
    site.broker.kill()
    try:
        until(lambda: not worker.ready())
    finally:
        site.broker.start()
    site.reconnect()
    site.send(records, 1000)
    site.assert_exact(worker)


def test_a_state_larger_than_the_message_limit(site):
    site.create(max_message_bytes=1 << 16)
    site.create(suffix=f".{site.group}.state", cleanup_policy="compact", max_message_bytes=1 << 16)
    records = feed()
    for _ in range(2):
        site.send(records, 3000)
        worker = site.serve()
        site.assert_exact(worker)
        worker.stop()
    assert any(record.key.endswith(b"#1") for record in site.read(site.state))


def test_a_new_threshold_after_a_crash_does_not_rewrite_the_past(site, caplog):
    site.create()
    records, reference = feed(), Reference()
    for threshold in (0.5, 0.9, 0.2):
        start = len(site.sent)
        site.send(records, 600)
        reference.pipeline.adopt(ModelSettings(threshold=threshold))
        worker = site.serve(threshold=threshold)
        site.assert_exact(worker, reference=reference.process(site.sent[start:]))
        worker.crash()
    assert "different learner" not in caplog.text
