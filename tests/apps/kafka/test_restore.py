import itertools
import json
from contextlib import closing
from statistics import mean

import msgspec
import pytest
from kafka.record.default_records import DefaultRecordBatch

from stream_gp._apps.kafka import partition, restore
from stream_gp._apps.kafka.client import Cluster, Reader, Writer
from stream_gp._apps.kafka.session import connect
from stream_gp._base.settings import ModelSettings
from tests.releases.record import FIXTURES, read
from tests.support.service import Reference, feed
from tests.support.workers import series, until, value


def abandon_a_transaction(site):
    with site.producer(transactional_id=f"{site.state}-0") as dying:
        dying.init_transactions()
        dying.begin_transaction()
        dying.send(site.state, b"half a snapshot", b"manifest#0").get(60)
        dying.send(f"{site.topic}.predictions", b"never committed", b"a").get(60)


def test_a_restore_ends_though_the_state_ends_in_an_aborted_transaction(site):
    site.create()
    site.send(feed(), 300)
    worker = site.serve()
    site.drain(worker)
    worker.crash()
    abandon_a_transaction(site)
    site.assert_exact(site.serve())


def test_a_restore_after_compaction_has_removed_old_chunks_and_markers(site, monkeypatch):
    site.create()
    eager = {"segment_ms": 1, "delete_retention_ms": 0, "min_cleanable_dirty_ratio": 0}
    site.create(1, f".{site.group}.state", cleanup_policy="compact", **eager)
    records = feed("ab")
    for _ in range(2):
        site.send(records, 300)
        worker = site.serve()
        site.drain(worker)
        worker.stop()
    abandon_a_transaction(site)
    Writer(site.settings, f"{site.state}-0").close()

    validate, emptied = DefaultRecordBatch.validate_crc, []

    def watch(batch):
        if batch.is_control_batch and not batch.records_count:
            emptied.append(batch)
        return validate(batch)

    def compacted():
        site.send([(b"filler", None)], topic=site.state)  # only closed segments are cleaned
        with closing(Reader(site.settings)) as reader:  # kafka-python alone would fail here
            batches = reader.scan(site.state, 0, reader.span(site.state, 0))
            keys = [record.key for records in batches for record in records]
        return emptied and keys.count(b"progress#0") == 1

    monkeypatch.setattr(DefaultRecordBatch, "validate_crc", watch)
    until(compacted)
    site.admin.delete_records(site.offsets(site.topic))
    site.send(records, 300)
    site.assert_exact(site.serve())


@pytest.mark.parametrize("crashed", [True, False])
def test_a_new_learner_is_noticed_if_it_has_to_replay(site, monkeypatch, caplog, crashed):
    site.create()
    worker = site.serve()
    site.drain(worker)
    site.send(feed(), 300)
    site.drain(worker)
    (worker.crash if crashed else worker.stop)()
    for module in (partition, restore):
        monkeypatch.setattr(module, "LEARNER_VERSION", module.LEARNER_VERSION + 1)
    site.assert_exact(site.serve())
    assert ("different learner" in caplog.text) == crashed


def plant(site, monkeypatch, topic_id, records, state):
    """Topics as another cluster had them."""
    site.create()
    site.create(1, f".{site.group}.state", cleanup_policy="compact")
    site.send(records)
    site.send(state, topic=site.state)
    describe = Cluster._describe

    def as_it_was(self, name):
        topic = describe(self, name)
        return topic._replace(id=topic_id) if name == site.topic else topic

    monkeypatch.setattr(Cluster, "_describe", as_it_was)


def assert_totals_are_kept(worker, fixture, signal):
    """After a kill, today's learner scores the replayed bags, and may err on a few other ones."""
    for name, expected in fixture["gauges"].items():
        slack = 5 if (signal, name) == ("SIGKILL", "cumulative_mistakes") else 0
        assert series(worker.metrics(), f"stream_gp_{name}") == pytest.approx(expected, abs=slack)


@pytest.mark.essential
def test_a_snapshot_of_format_1_is_served(site, monkeypatch):
    fixture = msgspec.msgpack.decode((FIXTURES / "8e0d07c/snapshot.msgpack").read_bytes())
    old = [(b"dock", b"read long ago")] * fixture["offset"]
    plant(site, monkeypatch, fixture["topic_id"], old, fixture["records"])
    worker = site.serve(regions=256)
    site.drain(worker)
    assert series(worker.metrics(), "stream_gp_cumulative_mistakes") == fixture["mistakes"]
    site.send([(b"dock", b'{"id": "new", "points": [[0, 1]], "label": true}')])
    site.drain(worker)
    assert len(site.predictions()[b"dock"]) == 1


@pytest.mark.essential
@pytest.mark.parametrize("signal", ["SIGTERM", "SIGKILL"])
def test_what_the_first_release_left_opens_whole(site, monkeypatch, signal):
    fixture = read(FIXTURES / f"8e0d07c/state-{signal}.msgpack.zst")
    plant(site, monkeypatch, fixture["topic_id"], fixture["input"], fixture["state"])
    worker = site.serve(regions=256)
    site.drain(worker)
    assert all(all(expected.values()) for expected in fixture["gauges"].values())
    assert_totals_are_kept(worker, fixture, signal)
    reference = Reference()
    with connect(site.settings, site.group) as session:
        reference.continue_from(restore.restore(session, 0, ModelSettings()).pipeline)

    # The feed goes on. Its next labels find their bags, and nothing is published twice.
    old = len(site.sent)
    site.send(itertools.islice(feed(["dock", "hall"]), old, None), 200)
    site.drain(worker)
    assert value(worker, "early_labels_total") == 0
    worker.crash()
    worker = site.serve(regions=256)
    site.assert_exact(worker, reference=reference.process(site.sent[old:]))

    # It answers nearly as today's learner does after the whole feed, and a blank model does not.
    def agreement(records):
        other = Reference(regions=256).process(records).predictions
        pairs = [
            zip(own[::-1], other[key][::-1], strict=False)
            for key, own in reference.predictions.items()
        ]
        return mean(
            json.loads(a)["prediction"] == json.loads(b)["prediction"]
            for a, b in itertools.chain(*pairs)
        )

    assert agreement(site.sent) > 0.9 > agreement(site.sent[old:])


@pytest.mark.essential
@pytest.mark.parametrize("signal", ["SIGTERM", "SIGKILL"])
def test_the_second_release_s_tracked_and_untracked_keys_open_whole(site, monkeypatch, signal):
    fixture = read(FIXTURES / f"c07356f/state-{signal}.msgpack.zst")
    plant(site, monkeypatch, fixture["topic_id"], fixture["input"], fixture["state"])
    worker = site.serve(regions=256)
    site.drain(worker)
    assert_totals_are_kept(worker, fixture, signal)

    site.send(map(tuple, fixture["onward"]))
    site.drain(worker)
    assert value(worker, "early_labels_total") == 0
    labels = [(key, json.loads(data)) for key, data in fixture["onward"] if b'"label"' in data]
    truth = {(key, each["id"]): each["label"] for key, each in labels}

    def mistakes(key, answers):
        said = [json.loads(answer) for answer in answers]
        return sum(truth.get((key, a["id"]), a["prediction"]) != a["prediction"] for a in said)

    ours = site.predictions()
    for key, theirs in fixture["answers"]:
        assert len(ours[key]) == len(theirs)
        assert mistakes(key, ours[key]) <= mistakes(key, theirs) + 0.02 * len(theirs)


@pytest.mark.parametrize("before", ["", "None"])
def test_a_broker_that_starts_to_give_topics_ids_has_not_replaced_them(site, monkeypatch, before):
    with monkeypatch.context() as patch:
        plant(site, patch, before, itertools.islice(feed(), 100), [])
        worker = site.serve()
        site.drain(worker)
        worker.stop()
    site.assert_exact(site.serve())
