"""The chunks and the manifest, with no broker."""

import random
from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st

from stream_gp._apps.kafka import state
from stream_gp._apps.kafka.client import Output, Topic
from stream_gp._apps.kafka.state import MANIFEST, Manifest, Progress, Store, digest
from stream_gp._storage.schemas.archive import FormatError

TOPIC = Topic("state", "id", 1, {"max.message.bytes": "2048"})
BLOB = random.Random(0).randbytes(5000)

sizes = st.none() | st.integers(0, len(BLOB))


def read(records):
    store = Store(TOPIC, 0)
    store.absorb(records)
    return store


@given(st.lists(st.dictionaries(st.sampled_from(["a", "b#1", "a/b"]), sizes)), st.booleans())
def test_the_last_write_of_each_name_is_read_back_with_nothing_left_over(writes, compacted):
    log, expected = [], {}
    for write in writes:  # each by a new owner
        blobs = {name: None if size is None else BLOB[:size] for name, size in write.items()}
        log += read(log).write(blobs)
        expected |= blobs
    if compacted:
        log = [record for record in {each.key: each for each in log}.values() if record.value]
    store = read(log)
    found = {name: store.take(name) for name in store.names()}
    assert found == {name: blob for name, blob in expected.items() if blob is not None}
    assert all(len(record.key) + len(record.value or b"") <= TOPIC.max_bytes for record in log)


def test_a_chunk_is_at_most_512_kib_whatever_the_topic_allows():
    roomy = TOPIC._replace(config={"max.message.bytes": str(1 << 30)})
    records = Store(roomy, 0).write({"a": random.Random(0).randbytes(2 << 20)})
    assert max(len(record.value) for record in records) <= 512 << 10


@given(st.data())
def test_any_damage_to_a_chunk_is_noticed(data):
    records = Store(TOPIC, 0).write({"a": BLOB})
    index = data.draw(st.integers(0, len(records) - 1))
    value = records[index].value
    at = data.draw(st.integers(0, len(value) - 1))
    flipped = value[:at] + bytes([value[at] ^ data.draw(st.integers(1, 255))]) + value[at + 1 :]
    others = [record.value for record in records if record.value != value]
    damaged = data.draw(st.sampled_from([flipped, value[:at], None, *others]) | st.binary())
    records[index] = records[index]._replace(value=damaged)
    with pytest.raises(FormatError):
        read(records).take("a")


def test_a_whole_but_stale_part_is_noticed():
    store = read(Store(TOPIC, 0).write({"part/a": b"old"}))
    with pytest.raises(FormatError, match="not the one"):
        store.part("a", digest(b"new"))


@given(st.lists(st.tuples(st.none() | st.binary(), st.none() | st.binary())))
def test_foreign_records_are_ignored(pairs):
    records = Store(TOPIC, 0).write({"a": BLOB})
    assert read(records + [Output("state", 0, *pair) for pair in pairs]).take("a") == BLOB


@given(st.data(), st.sampled_from([Manifest, Progress]))
def test_nonsense_under_valid_checksums_raises_only_format_errors(data, kind):
    good = Store(TOPIC, 0).write({MANIFEST: Manifest(1, "id", 1, 1, {"a": digest(b"")})})
    blob = read(good).take(MANIFEST)
    at, junk = data.draw(st.integers(0, len(blob))), data.draw(st.binary(max_size=8))
    key = good[0].key
    for records in (
        Store(TOPIC, 0).write({MANIFEST: blob[:at] + junk + blob[at + len(junk) :]}),
        [Output("state", 0, key, state._wrap(key, good[0].value[8 : 8 + at] + junk))],
    ):
        with suppress(FormatError):
            assert read(records).decode(MANIFEST, kind).offset >= 0
