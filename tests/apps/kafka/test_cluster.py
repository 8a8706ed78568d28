"""Three brokers, whose leaders and coordinators move."""

from contextlib import closing

import pytest
from kafka import KafkaConsumer

from stream_gp._apps.kafka.client import Cluster, Reader
from tests.support import require
from tests.support.broker import HOW_TO_GET, Brokers, available
from tests.support.service import feed
from tests.support.workers import until, value

KEYS = "abcdef"
COORDINATORS = "__transaction_state", "__consumer_offsets"


@pytest.fixture(scope="module")
def broker():
    require(available(), HOW_TO_GET)
    with Brokers() as brokers:
        yield brokers


def move(site, *topics):
    for topic in topics:
        before = site.leaders(topic)
        assert site.move_leaders(topic) == len(before)
        until(lambda: all(before[n] != now for n, now in site.leaders(topic).items()))  # noqa: B023


def test_offsets_are_found_at_the_new_leader(site):
    site.create()
    site.send(feed(), 10)
    with closing(Reader(site.settings)) as reader:
        reader._consumer._cluster.config["metadata_max_age_ms"] = 300_000
        assert reader.span(site.topic, 0) == range(10)
        move(site, site.topic)
        assert reader.span(site.topic, 0) == range(10)


def test_a_take_over_after_every_leader_has_moved_needs_no_second_try(site, caplog):
    site.create(3)
    with site.load(feed(KEYS)):
        first, second = site.serve(), site.serve()
        until(lambda: value(first, "predictions_total") and value(second, "predictions_total"))
        outputs = f"{site.topic}.predictions", f"{site.topic}.rejected"
        move(site, site.state, site.topic, *outputs, *COORDINATORS)
        first.stop()
        until(lambda: value(second, "partitions") == 3, timeout=site.settings.timeout)
    site.assert_exact(second)
    with closing(Cluster(site.settings)) as cluster:
        offset = cluster.group_offset(site.group, site.topic, 0)
        move(site, "__consumer_offsets")
        assert cluster.group_offset(site.group, site.topic, 0) == offset > 0
    assert "could not find the offsets" not in caplog.text
    (state,) = site.admin.describe_topics([site.state])
    assert {len(each["replica_nodes"]) for each in state["partitions"]} == {3}


def test_the_worker_goes_on_while_a_leader_is_frozen(site):
    site.create(3)
    site.settings = site.impatient(timeout=6)
    records = feed(KEYS)
    site.send(records, 300)
    worker = site.serve()
    site.drain(worker)
    frozen = site.broker.nodes[site.leaders(site.state)[0]]
    site.servers.remove(frozen.address)

    def replaced():
        """A client that was made before the brokers noticed would wait for the frozen one."""
        with closing(KafkaConsumer(bootstrap_servers=site.servers)) as client:
            return len(client._cluster.brokers()) == 2

    with frozen.frozen():
        until(replaced)
        site.reconnect()
        site.send(records, 300)
        site.drain(worker)
    site.assert_exact(worker)
