"""A relay sends no record twice, whatever has become of its group."""

import json
import time
from contextlib import closing

import pytest
from kafka import TopicPartition

from stream_gp._apps.kafka.client.subscription import Subscription
from tests.support.relays import Command, Thread, messages, scans, times
from tests.support.workers import until

RELAYED, REJECTED = "stream_gp_relay_records_total", "stream_gp_relay_rejected_total"


def bridge(site, steps):
    site.send(scans([b"r1"], steps), topic=f"{site.topic}-scan")


def relay_all(site, count, *suffixes, **options):
    relay = Thread(site, "-scan", *suffixes, **options)
    until(lambda: relay.total(RELAYED) + relay.total(REJECTED) >= count)
    relay.stop()


def expire(site):
    """What Kafka does to a group that has been idle for a week."""
    until(lambda: site.admin.delete_groups([site.group]) and not site.group_offsets())


def as_the_former_release(site, steps, group=None):
    """Its messages have no header."""
    bridge(site, steps)
    source = f"{site.topic}-scan"
    sent = [{"id": f"{source}:0:{n}", "robot": "old", "points": []} for n in steps]
    site.send((b"depot", json.dumps(message).encode()) for message in sent)
    if group:
        site.set_group_offsets(group, {TopicPartition(source, 0): len(steps)})


@pytest.fixture(autouse=True)
def topics(site):
    site.create()
    site.create(1, "-scan")


def test_it_resumes_after_its_offsets_have_expired(site):
    site.create(2, "-labels")
    site.send([(b"r1", b'{"forget": "dock"}')], topic=f"{site.topic}-labels")
    bridge(site, range(20))
    relay_all(site, 21, "-labels")
    site.send([(b"r1", b"{")], topic=f"{site.topic}-scan")  # a transaction with no message
    relay_all(site, 1, "-labels")
    site.send([(b"another site", b'{"robot": "r9"}')] * 1000)
    expire(site)
    bridge(site, range(20, 30))
    relay_all(site, 10, "-labels")
    assert [each for each in messages(site) if "forget" in each] == [{"forget": "dock"}]
    assert times(site, "r1") == list(range(30))
    assert len(site.read(f"{site.topic}.rejected")) == 1


@pytest.mark.parametrize(("start", "sent"), [("oldest", range(11)), ("newest", [10])])
def test_it_stops_if_its_messages_have_expired_too_and_says_how_to_go_on(site, start, sent):
    bridge(site, range(10))
    relay_all(site, 10)
    expire(site)
    site.admin.delete_records(site.offsets(site.topic))
    assert "--start newest" in str(Thread(site, "-scan").outcome.exception(120))
    assert not messages(site)
    until(Thread(site, "-scan", start=start).probes.ready)
    bridge(site, [10])
    until(lambda: 10 in times(site, "r1"))
    assert times(site, "r1") == list(sent)


def test_it_stops_if_the_former_release_has_relayed_and_left_no_offsets(site):
    as_the_former_release(site, range(10))
    assert "--start newest" in str(Thread(site, "-scan").outcome.exception(120))
    assert times(site, "r1") == []


def test_a_new_source_needs_no_start_though_the_topic_is_old(site):
    earlier = int(time.time() * 1000) - 60_000
    site.send([(b"another site", b'{"robot": "r9"}')] * 2, timestamp_ms=earlier)
    site.admin.delete_records({TopicPartition(site.topic, 0): 1})
    bridge(site, range(10))
    relay_all(site, 10)
    assert times(site, "r1") == list(range(10))


def test_a_source_that_was_made_again_is_read_from_its_start(site):
    bridge(site, range(10))
    relay_all(site, 10)
    site.admin.delete_topics([f"{site.topic}-scan"])
    until(lambda: f"{site.topic}-scan" not in site.admin.list_topics() and not site.group_offsets())
    site.create(1, "-scan")
    site.reconnect()
    bridge(site, range(10, 30))
    relay_all(site, 20)
    assert times(site, "r1") == list(range(30))


def test_each_key_gets_every_record_and_an_upgraded_relay_keeps_its_place(site):
    former, source = f"stream-gp-relay.{site.topic}", f"{site.topic}-scan"
    as_the_former_release(site, range(10), former)
    with closing(Subscription(site.settings, [source], former, 60)) as running:
        until(running.share)
        upgraded, new = (Command(site, f"--from={source}", f"--key={k}") for k in ("depot", "yard"))
        until(lambda: running.share() and upgraded.ready() and new.total(RELAYED) == 10)
        assert upgraded.entries("waiting for the relays") and not upgraded.total(RELAYED)
    bridge(site, range(10, 20))
    until(lambda: upgraded.total(RELAYED) >= 10 and new.total(RELAYED) >= 20)
    assert times(site, "r1", b"depot") == list(range(10, 20))
    assert times(site, "r1", b"yard") == list(range(20))


def test_two_keys_cannot_share_a_group(site):
    bridge(site, range(10))
    relay_all(site, 10)
    error = Thread(site, "-scan", key=b"yard").outcome.exception(120)
    assert "relays with --key depot" in str(error)
