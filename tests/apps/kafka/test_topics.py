import json
import time
from contextlib import closing

import numpy as np
import pytest

from stream_gp._apps.kafka.client import Cluster, Output, Reader, Writer
from stream_gp._apps.kafka.errors import BrokerError
from stream_gp._apps.kafka.session import connect
from stream_gp._apps.kafka.settings import KafkaSettings
from tests.support.service import feed
from tests.support.workers import until


def test_absent_topics_are_created_to_match_the_input(site):
    site.create(3)
    with connect(site.settings, site.group) as session:
        source, predictions, rejected, state, _, events = session.topics
    assert {topic.partitions for topic in (source, predictions, rejected, state, events)} == {3}
    assert state.config["cleanup.policy"] == "compact"


@pytest.mark.parametrize(
    ("brokers", "replicas", "in_sync"), [(1, 1, "1"), (2, 2, "1"), (9, 3, "2")]
)
def test_replication_follows_the_size_of_the_cluster(site, monkeypatch, brokers, replicas, in_sync):
    create, asked = Cluster.create, set()

    def on_one_node(self, name, partitions, layouts):
        asked.add((layouts[0].replicas, layouts[0].config["min.insync.replicas"]))
        return create(self, name, partitions, layouts[-1:])

    monkeypatch.setattr(Cluster, "brokers", lambda self: brokers)
    monkeypatch.setattr(Cluster, "create", on_one_node)
    with connect(site.settings, site.group):
        assert asked == {(replicas, in_sync)}


def test_output_topics_may_have_any_number_of_partitions(site):
    site.create(3)
    site.create(2, ".predictions")
    site.create(5, ".rejected")
    site.create(2, ".events")
    site.create(4, f".{site.group}.state", cleanup_policy="compact")
    site.send(feed("abcdef"), 700)
    site.assert_exact(site.serve())


@pytest.mark.parametrize(
    ("suffix", "config", "remedy"),
    [
        ("", {"cleanup.policy": "compact"}, "delete"),
        ("", {"retention.ms": 60_000}, "600000 or more"),
        (".rejected", {"cleanup.policy": "compact"}, "delete"),
        (".{}.state", {"cleanup.policy": "delete"}, "compact"),
        (".{}.state", {"cleanup.policy": "compact,delete"}, "compact"),
        (".predictions", {"max.message.bytes": 1000}, "65536 or more"),
    ],
)
def test_an_unfit_topic_is_refused_with_the_reason(site, suffix, config, remedy):
    site.create(1, suffix.format(site.group), **config)
    ((name, value),) = config.items()
    message = site.halt()
    assert f"{name}={value}" in message and message.endswith(f"set it to {remedy}")


def test_a_group_that_cannot_name_a_topic_creates_nothing(site):
    with pytest.raises(ValueError, match="cannot name a topic"), connect(site.settings, "my group"):
        pass
    assert site.topic not in site.admin.list_topics()


@pytest.mark.parametrize(
    "servers", ["127.0.0.1:port", ",", "127.0.0.1:99999", "kafka://127.0.0.1:"]
)
def test_a_malformed_address_is_named(servers):
    with pytest.raises(ValueError, match="--bootstrap-servers"):
        Cluster(KafkaSettings("t", servers, timeout=1))


def test_a_reader_or_a_writer_makes_no_topic(site):
    settings = site.impatient(timeout=1)
    with closing(Reader(settings)) as reader, pytest.raises(BrokerError):
        reader.span(site.topic, 0)
    with closing(Writer(settings)) as writer, pytest.raises(BrokerError):
        writer.send([Output(site.topic, 0, None, b"lost")])
    assert site.topic not in site.admin.list_topics()


def test_a_topic_that_produce_creates_takes_the_largest_bag(site, tmp_path):
    points = np.random.default_rng(0).random((20_000, 3)).tolist()
    (tmp_path / "bag.jsonl").write_text(json.dumps({"id": 1, "points": points}))
    site.run("produce", tmp_path / "bag.jsonl")
    site.drain(site.serve())
    assert len(site.predictions()[None]) == 1


MONTH_AGO = int(time.time() - 30 * 86_400) * 1000


def await_retention(site, suffix):
    until(lambda: site.offsets(site.topic + suffix, end=False) == site.offsets(site.topic + suffix))


def test_the_topic_that_we_make_keeps_a_backfill_until_it_is_read(site):
    site.drain(worker := site.serve())
    records = feed()
    site.send(records, 200, timestamp_ms=MONTH_AGO)
    site.drain(worker)
    worker.crash()
    site.send(records, 200, timestamp_ms=MONTH_AGO)
    site.create(1, ".canary")
    site.send(feed(), 1, topic=f"{site.topic}.canary", timestamp_ms=MONTH_AGO)
    await_retention(site, ".canary")
    site.assert_exact(site.serve())


def test_what_was_learned_from_a_backfill_survives_a_crash_on_a_topic_that_deletes_it(site):
    site.create()
    site.drain(worker := site.serve())
    records = feed()
    site.send(records, 1)  # holds off the retention check until the worker has read the rest
    site.send(records, 200, timestamp_ms=MONTH_AGO)
    site.drain(worker)
    worker.crash()
    site.admin.delete_records(site.offsets(site.topic))
    site.send(records, 200)
    site.assert_exact(site.serve())
