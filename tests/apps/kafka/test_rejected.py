import json
from contextlib import closing

import pytest

from stream_gp._apps.kafka.client import Output, Writer
from tests.support.service import feed
from tests.support.workers import series

BAD = [
    b"not JSON",
    b"\xff\xfe",
    b"",
    None,
    b"[" * 100_000,
    b'{"id": "nan", "points": [[NaN, 0]]}',
    b'{"id": "wide", "points": [[0, 1, 2]]}',
    json.dumps({"id": "huge", "points": [[0, 1]] * 50_000}).encode(),
    next(feed())[1],  # a bag that is sent again
    b'{"id": "bag-1", "label": true}',
]


def rejected(site):
    return site.read(f"{site.topic}.rejected")


def test_bad_records_in_mid_batch_are_rejected_byte_for_byte_and_the_rest_go_on(site):
    site.create(retention_ms=-1)
    records = feed()
    site.send(records, 100)
    site.send([(b"a", value) for value in BAD], headers=[("trace", b"7")], timestamp_ms=12345)
    site.send([(b"a", b'{"id": "never", "label": true}')])
    site.send(records, 1)
    worker = site.serve()
    site.assert_exact(worker)

    found = rejected(site)[: len(BAD)]
    assert [(record.key, record.value) for record in found] == [(b"a", value) for value in BAD]
    headers = dict(found[3].headers)
    assert headers.pop("stream_gp.detail")
    assert headers == {
        "trace": b"7",
        "stream_gp.reason": b"null_value",
        "stream_gp.topic": site.topic.encode(),
        "stream_gp.partition": b"0",
        "stream_gp.offset": b"103",
        "stream_gp.timestamp": b"12345",
    }
    assert series(worker.metrics(), "stream_gp_rejected_total") == {None: len(rejected(site))}


def test_a_record_with_neither_key_nor_value(site):
    site.create()
    with closing(Writer(site.settings)) as writer:  # kafka-python alone cannot send one
        writer.send([Output(site.topic, 0, None, None)])
    site.drain(site.serve())
    assert [(record.key, record.value) for record in rejected(site)] == [(None, None)]


def test_a_header_whose_name_is_not_utf8_stops_nothing(site):
    class Latin1(str):
        def encode(self, _):
            return super().encode("latin-1")

    site.create()
    records, headers = feed(), [(Latin1("café"), b"7")]
    site.send(records, 20, headers=headers)
    site.send([(b"a", b"not JSON")], headers=headers)
    site.send(records, 20)
    site.assert_exact(site.serve())
    assert rejected(site)[0].headers[0] == ("caf\ufffd", b"7")


@pytest.mark.parametrize("upgraded", [False, True])
def test_large_records_are_rejected_whole(site, upgraded):
    if upgraded:
        site.create(1, ".rejected")  # with the broker's limit of 1 MB
    site.drain(worker := site.serve())
    values = [b"x" * 2_000_000, b"y" * (8 << 20)]
    site.send((b"a", value) for value in values)
    site.drain(worker)
    assert [hash(record.value) for record in rejected(site)] == list(map(hash, values))


def test_what_would_no_longer_fit_is_cut_short_and_says_so(site, caplog):
    site.create(max_message_bytes=2 << 20)
    site.create(1, ".rejected", max_message_bytes=1 << 20)
    nearly_the_limit = bytes(range(256)) * 4095
    site.send([(b"a", nearly_the_limit), (nearly_the_limit, b"{}")])
    site.send([(b"a", b"{}")], headers=[("padding", nearly_the_limit)])
    site.drain(site.serve())

    assert "set max.message.bytes of" in caplog.text
    long_value, long_key, long_header = rejected(site)
    assert len(long_value.value) > 1_000_000 and nearly_the_limit.startswith(long_value.value)
    assert dict(long_value.headers)["stream_gp.truncated"] == b"%d" % len(nearly_the_limit)
    assert nearly_the_limit.startswith(long_key.key) and long_key.value == b"{}"
    assert "stream_gp.truncated" in dict(long_key.headers)
    assert {"stream_gp.truncated", "padding"} & dict(long_header.headers).keys() == {
        "stream_gp.truncated"
    }
