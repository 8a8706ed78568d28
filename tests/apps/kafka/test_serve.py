import json
import socket
import subprocess
import time

import pytest

from tests.support.prometheus import fetch
from tests.support.service import Reference, feed
from tests.support.workers import STREAM_GP, series, until, value


def test_sigterm_stores_everything_and_counters_start_again_from_zero(site):
    records = feed()
    worker = site.spawn("--partitions=2")
    until(worker.ready)
    assert fetch(f"{worker.url}/healthz")
    site.send(records, 500)
    site.assert_exact(worker)
    worker.stop()
    entries = [json.loads(line) for line in worker.log.read_text().splitlines()]
    assert {entry["level"] for entry in entries} == {"info"}
    assert entries[-1]["message"] == "stopped"

    # With the input gone, only a snapshot of everything can be restored.
    site.admin.delete_records(site.offsets(site.topic))
    worker = site.serve()
    site.assert_exact(worker)
    assert series(worker.metrics(), "stream_gp_mistakes_total") == {"a": 0}


@pytest.mark.parametrize("command", [["serve", "--metrics-port=0"], ["produce", "-"]])
def test_an_unreachable_broker_gives_one_line(command):
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{unused.getsockname()[1]}"
        options = ["--topic=t", f"--bootstrap-servers={address}", "--timeout=1"]
        done = subprocess.run(
            [*STREAM_GP, *command, *options],
            input='{"forget": "a"}',
            text=True,
            capture_output=True,
        )
    assert done.returncode == 1
    (line,) = done.stderr.splitlines()
    assert line.startswith(f"stream-gp: cannot reach Kafka at {address}")


BAG, DAY = b'{"id": 1, "points": [[0, 1]]}', 86_400_000


def test_a_prediction_has_its_bags_time_stamp_unless_its_topic_would_mind(site):
    site.create(message_timestamp_after_max_ms=10**13)
    site.create(1, ".predictions", message_timestamp_before_max_ms=600_000)
    now = int(time.time() * 1000)
    stamps = {b"recent": now - 60_000, b"past": now - 900_000, b"future": now + 400 * DAY}
    for key, stamp in stamps.items():
        site.send([(key, BAG)], timestamp_ms=stamp)
    site.drain(site.serve())
    recent, *others = site.read(f"{site.topic}.predictions")
    assert (recent.key, recent.timestamp) == (b"recent", stamps[b"recent"])
    assert [record.key for record in others] == [b"past", b"future"]
    for record in others:
        assert now <= record.timestamp <= time.time() * 1000
        assert int(dict(record.headers)["stream_gp.timestamp"]) == stamps[record.key]


def test_the_predictions_of_a_backfill_outlive_the_retention_check(site):
    long_ago = int(time.time() * 1000) - 8 * DAY
    site.create(retention_ms=-1)
    site.send(feed(), 100, timestamp_ms=long_ago)
    worker = site.serve()
    site.drain(worker)
    site.create(1, ".canary")
    site.send([(b"a", BAG)], topic=f"{site.topic}.canary", timestamp_ms=long_ago)
    until(lambda: any(site.offsets(f"{site.topic}.canary", end=False).values()))
    site.assert_exact(worker)


def test_a_bag_without_a_time_has_its_records_in_a_replay_too(site):
    site.create(retention_ms=-1)
    scan = {"robot": "r1", "scan": {"ranges": [1, 2, 3], "start": 0, "step": 1}}
    site.send([(b"a", json.dumps({"id": 1, **scan}).encode())], timestamp_ms=1_700_000_000_500)
    worker = site.serve()
    site.drain(worker)
    worker.crash()
    interval = {"robot": "r1", "start": 1_700_000_000, "end": 1_700_000_001, "label": "dock"}
    site.send([(b"a", json.dumps(interval).encode())])
    site.drain(worker := site.serve())
    assert json.loads(site.predictions()[b"a"][0])["time"] == 1_700_000_000.5
    assert value(worker, "labels_total") == 1


def test_a_bug_is_logged_with_its_traceback_and_offset(site):
    faulty = (
        "from stream_gp._engine import Pipeline; process = Pipeline.process\n"
        "Pipeline.process = lambda self, *a: int('x') if a[0] == b'bug' else process(self, *a)\n"
    )
    site.create()
    site.send([(b"a", BAG), (b"b", BAG), (b"bug", BAG)])
    worker = site.spawn(program=[*STREAM_GP[:2], faulty + STREAM_GP[2]])
    assert worker.process.wait(120) == 1
    entry = [json.loads(line) for line in worker.log.read_text().splitlines()][-1]
    assert (entry["level"], entry["partition"], entry["offset"]) == ("critical", 0, 2)
    assert "bug" in entry["message"] and "ValueError" in entry["traceback"]


def test_every_codec_is_read_and_aborted_records_are_not(site):
    site.create()
    records = feed()
    for codec in ("gzip", "snappy", "lz4", "zstd"):
        with site.producer(compression_type=codec, transactional_id=site.topic) as producer:
            producer.init_transactions()
            for end in (producer.commit_transaction, producer.abort_transaction):
                producer.begin_transaction()
                batch = [next(records) for _ in range(20)]
                for key, data in batch:
                    producer.send(site.topic, data, key)
                producer.flush()
                end()
                site.sent += batch if end == producer.commit_transaction else []
    site.assert_exact(site.serve())  # and the lag reaches zero, though the input ends in a marker


def test_a_key_on_an_unusual_partition_is_noticed(site, caplog):
    site.create(2)
    for partition in (0, 1):
        site.send(feed(), 1, partition=partition)
    worker = site.serve()
    site.drain(worker)
    (warning,) = [entry for entry in caplog.records if "murmur2" in entry.message]
    assert warning.model == "a"
    assert series(worker.metrics(), "stream_gp_split_models") == {None: 1}


def test_produce_keeps_keyless_records_on_one_partition(site, tmp_path):
    records = [(None, value) for _, value in feed(bags=40)]
    (tmp_path / "bags.jsonl").write_bytes(b"\n".join(value for _, value in records))
    site.run("produce", tmp_path / "bags.jsonl", "--partitions=3")
    site.run("produce", tmp_path / "bags.jsonl", "--key=b")
    reference = Reference().process(records).process((b"b", value) for _, value in records)
    site.assert_exact(site.serve(), reference=reference)


def test_produce_says_how_far_it_got(site, tmp_path):
    site.create(max_message_bytes=10_000)
    (tmp_path / "bags.jsonl").write_text(f'{{"forget": "a"}}\n{{"forget": "{"b" * 10_000}"}}\n')
    with pytest.raises(SystemExit, match=r"max.message.bytes \(records sent before it: 1\)"):
        site.run("produce", tmp_path / "bags.jsonl")
    assert len(site.read(site.topic)) == 1
