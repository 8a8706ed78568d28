"""A worker says that it is ready or healthy only when it is."""

import threading
from types import SimpleNamespace

from kafka.coordinator.assignors.sticky.sticky_assignor import StickyPartitionAssignor

from stream_gp._apps.kafka.client import Cluster, Reader
from stream_gp._apps.kafka.errors import BrokerError
from stream_gp._engine import Pipeline
from tests.support.service import feed
from tests.support.workers import until, value


def test_a_worker_is_not_ready_before_it_holds_all_of_its_partitions(site):
    site.create(12)
    until((worker := site.serve()).ready)
    assert value(worker, "partitions") == 12


def test_a_worker_whose_group_has_given_out_nothing_yet_is_not_ready(site, monkeypatch):
    assign = StickyPartitionAssignor.assign

    def nothing(self, cluster, members):
        return assign(
            self, SimpleNamespace(topics=set, partitions_for_topic=lambda _: set()), members
        )

    monkeypatch.setattr(StickyPartitionAssignor, "assign", nothing)
    asked, assigned = [], Cluster.assigned
    monkeypatch.setattr(Cluster, "assigned", lambda *all: asked.append(assigned(*all)) or asked[-1])
    site.create(2)
    worker = site.serve()
    until(lambda: worker.ready() or len(asked) > 1)
    assert asked[0] == 0
    assert not worker.ready()


def test_a_standby_is_ready_once_others_hold_every_partition(site):
    site.create()
    workers = [site.serve(), site.serve()]
    until(lambda: all(worker.ready() for worker in workers))
    until(lambda: sorted(value(worker, "partitions") for worker in workers) == [0, 1])


def test_an_outage_fails_readiness_and_the_metric_but_not_health(site):
    site.create()
    site.settings = site.impatient(timeout=1)
    site.send(feed(), 50)
    worker = site.serve()
    site.drain(worker)
    assert value(worker, "kafka_up") == 1
    with site.broker.frozen():
        until(lambda: worker._worker._silence() > site.settings.patience + 1)
        assert (value(worker, "kafka_up"), worker.ready(), worker.healthy()) == (0, False, True)
        assert worker.monitor.phase.name == "unreachable"
    site.assert_exact(worker)


def test_a_take_over_that_keeps_failing_is_not_healthy(site, monkeypatch):
    def fail(*_):
        raise BrokerError("no answer")

    site.create()
    site.settings = site.impatient(timeout=1)
    with monkeypatch.context() as patch:
        patch.setattr(Reader, "span", fail)
        worker = site.serve()
        until(lambda: not worker.healthy())
        assert not worker.ready()
    until(lambda: worker.ready() and worker.healthy())


def test_a_loop_that_hangs_is_not_healthy(site, monkeypatch):
    process, resume = Pipeline.process, threading.Event()
    monkeypatch.setattr(Pipeline, "process", lambda *all: resume.wait(120) and process(*all))
    site.create()
    site.settings = site.impatient(timeout=1)
    site.send(feed(), 50)
    worker = site.serve()
    until(lambda: not worker.healthy())
    assert value(worker, "healthy") == 0
    resume.set()
    until(worker.healthy)
