"""Our guards against kafka-python's defects."""

import random
import time
from contextlib import ExitStack, closing

import pytest
from kafka import KafkaConsumer, KafkaProducer, errors
from kafka.record.default_records import DefaultRecordBatch
from kafka.record.memory_records import MemoryRecords, MemoryRecordsBuilder
from msgspec.structs import astuple

from stream_gp._apps.kafka.client import Membership, Output, Reader, Writer
from stream_gp._apps.kafka.errors import BrokerError, Halt
from tests.support.service import feed
from tests.support.workers import series, until


def values(site):
    return [record.value for record in site.read(site.topic)]


def test_a_record_that_was_not_delivered_fails_its_transaction(site):
    site.create(max_message_bytes=1000)
    with closing(Writer(site.settings, site.topic)) as writer:
        outputs = [Output(site.topic, 0, None, value) for value in (b"small", b"large" * 20_000)]
        with pytest.raises(Halt, match="MessageSizeTooLarge"):
            writer.commit(outputs)
    Writer(site.settings, site.topic).close()
    assert values(site) == []


def test_a_record_that_expired_is_not_taken_for_sent(site):
    site.create()
    with closing(Writer(site.impatient(timeout=3))) as writer:
        writer.send([Output(site.topic, 0, None, b"first")])
        writer._timeout = 60  # so that the flush outlasts the record, and reports success
        with site.broker.frozen(), pytest.raises(BrokerError, match="Expiring 1 record"):
            writer.send([Output(site.topic, 0, None, b"second")])


def test_a_new_writer_fences_the_old_one_whatever_the_group_thinks(site):
    site.create()
    with closing(Writer(site.settings, site.topic)) as old:
        old.commit([Output(site.topic, 0, None, b"in time")])
        with closing(Writer(site.settings, site.topic)) as new:
            with pytest.raises(BrokerError):
                old.commit([Output(site.topic, 0, None, b"too late")])
            new.commit([Output(site.topic, 0, None, b"new")])
    assert values(site) == [b"in time", b"new"]


def test_a_writer_that_is_fenced_in_mid_transaction_does_not_commit(site):
    site.create()
    with closing(Writer(site.settings, site.topic)) as old:
        commit = old._producer.commit_transaction

        def too_late():
            Writer(site.settings, site.topic).close()
            commit()

        old._producer.commit_transaction = too_late
        with pytest.raises(BrokerError, match="could not commit"):
            old.commit([Output(site.topic, 0, None, b"delivered")])
    assert values(site) == []


def test_a_member_is_assigned_however_busy_its_owner_is(site):
    site.create(2)
    with (
        closing(Membership(site.settings, site.group, 6)) as first,
        closing(Membership(site.settings, site.group, 6)) as second,
    ):
        until(lambda: len(first.leases or ()) == len(second.leases or ()) == 1)


def test_a_member_joins_though_the_first_broker_that_it_asks_has_died(site, monkeypatch):
    fetch, refusals = KafkaConsumer._fetch_all_topic_metadata, [errors.KafkaConnectionError(111)]

    def refuse_once(self):
        if refusals:
            raise refusals.pop()
        fetch(self)

    site.create(2)
    monkeypatch.setattr(KafkaConsumer, "_fetch_all_topic_metadata", refuse_once)
    with closing(Membership(site.settings, site.group, 6)) as member:
        until(lambda: member.leases is not None)
        assert (len(member.leases), refusals) == (2, [])


def test_nothing_of_an_aborted_transaction_reaches_the_next(site, monkeypatch):
    commit, failed = KafkaProducer.commit_transaction, []

    def abort_once(self):
        if failed or not site.offsets(f"{site.topic}.predictions").popitem()[1]:
            return commit(self)
        failed.append(self)
        self.abort_transaction()
        raise errors.TransactionAbortedError

    monkeypatch.setattr(KafkaProducer, "commit_transaction", abort_once)
    site.create()
    site.send(feed(), 600)
    worker = site.serve()
    site.assert_exact(worker)
    assert failed[0]._closed
    predicted = series(worker.metrics(), "stream_gp_predictions_total")
    assert predicted == {"a": len(site.predictions()[b"a"])}


@pytest.mark.parametrize("damaged", [0, 200])
def test_a_batch_damaged_on_the_way_is_fetched_again(site, monkeypatch, damaged):
    validate, once = DefaultRecordBatch.validate_crc, iter([False])

    def fail_once(batch):
        return validate(batch) and (batch.base_offset != damaged or next(once, True))

    site.create()
    records = feed()
    for _ in range(3):
        site.send(records, 200)
    monkeypatch.setattr(DefaultRecordBatch, "validate_crc", fail_once)
    site.assert_exact(site.serve())
    assert list(once) == []


def test_a_commit_that_gets_no_answer_is_given_up(site):
    site.create()
    with closing(Writer(site.impatient(timeout=3), site.topic)) as writer, ExitStack() as later:
        commit = writer._producer.commit_transaction

        def to_a_frozen_broker():
            later.enter_context(site.broker.frozen())
            commit()

        writer._producer.commit_transaction = to_a_frozen_broker
        with pytest.raises(BrokerError, match="could not commit"):
            writer.commit([Output(site.topic, 0, None, b"unknown")])


def test_readers_get_past_a_writer_that_died_in_a_transaction(site):
    site.create()
    with closing(Writer(site.impatient(transaction_timeout=1), site.topic)) as dying:
        dying._producer.begin_transaction()
        dying.send([Output(site.topic, 0, None, b"never committed")])
    site.send([(None, b"after")])
    assert values(site) == [b"after"]


def test_a_transaction_timeout_above_the_brokers_names_its_flag(site):
    with pytest.raises(Halt, match="set --transaction-timeout within") as refusal:
        Writer(site.impatient(transaction_timeout=3600), site.topic)
    assert "replication" not in str(refusal.value)


@pytest.mark.parametrize("codec", [None, "gzip", "snappy", "lz4", "zstd"])
def test_records_are_read_as_kafka_python_reads_them(site, codec):
    site.create(message_timestamp_type="LogAppendTime" if codec == "gzip" else "CreateTime")
    chance, now = random.Random(0), int(time.time() * 1000)
    with site.producer(compression_type=codec, linger_ms=50, batch_size=200_000) as producer:
        for _ in range(200):
            key, value, header = (b"x" * chance.choice([0, 1, 63, 64, 9000]) for _ in range(3))
            headers = [("é", header)] * chance.randrange(3)
            producer.send(site.topic, value, key or None, headers, 0, now - chance.randrange(10**6))
    with closing(Reader(site.settings)) as reader:
        batches = reader.scan(site.topic, 0, range(7, 200))
        ours = [astuple(record)[:5] for records in batches for record in records]
    assert ours == [
        (r.offset, r.timestamp, r.key, r.value, r.headers) for r in site.read(site.topic)[7:]
    ]


def test_a_batch_older_than_kafka_0_11_is_refused(site, monkeypatch):
    old = MemoryRecordsBuilder(magic=1, compression_type=0, batch_size=1000)
    old.append(0, b"a", b"{}")
    old.close()
    site.create()
    site.send(feed(), 1)
    opened = MemoryRecords.__init__  # Kafka 4 stores no such batch, so it replaces a fetched one
    monkeypatch.setattr(MemoryRecords, "__init__", lambda self, _: opened(self, old.buffer()))
    with closing(Reader(site.settings)) as reader, pytest.raises(Halt, match="older than Kafka"):
        list(reader.scan(site.topic, 0, range(1)))


def test_a_packed_writer_sends_what_a_plain_one_does(site):
    site.create(2)
    chance, now, found = random.Random(0), int(time.time() * 1000), []
    outputs = [
        Output(site.topic, 0, key, chance.randbytes(size), now - size, [("h", b"1")] * (size % 2))
        for key in [None, b"", b"a"] * 300
        for size in [chance.choice([0, 1, 101, 5000, 70_001])]
    ]
    for number, packed in enumerate([False, True]):
        with closing(Writer(site.settings, site.topic, packed)) as writer:
            writer.commit(each._replace(partition=number) for each in outputs)
    for number in range(2):
        own = [record for record in site.read(site.topic) if record.partition == number]
        found.append([(r.key, r.value, r.timestamp, r.headers) for r in own])
    assert found[0] == found[1] == [each[2:] for each in outputs]


def test_a_packed_batch_that_is_refused_fails_its_transaction(site):
    site.create(max_message_bytes=1000)
    writer = Writer(site.settings, site.topic, packed=True)
    with closing(writer), pytest.raises(Halt, match="MessageSizeTooLarge"):
        writer.commit([Output(site.topic, 0, None, b"small")] * 1000)
    Writer(site.settings, site.topic).close()
    assert values(site) == []
