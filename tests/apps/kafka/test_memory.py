"""No feed takes a worker past its budget, and a replay repeats what the budget did."""

import itertools
import json

import pytest

from stream_gp._apps.kafka.budget import Budget
from stream_gp._apps.kafka.client import default_partition
from stream_gp._apps.kafka.rejected import REASON
from tests.support.service import Reference, laser_feed, tracked_feed
from tests.support.workers import CAPPED, series, until, value

TOTALS = "cumulative_mistakes", "waiting_bags", "models"


def reasons(site):
    return [dict(r.headers)[REASON].decode() for r in site.read(f"{site.topic}.rejected")]


def assert_replays_exactly(site, worker, caplog, **options):
    before = [series(worker.metrics(), f"stream_gp_{name}") for name in TOTALS]
    worker.crash()
    site.drain(heir := site.serve(**options))
    assert [series(heir.metrics(), f"stream_gp_{name}") for name in TOTALS] == before
    assert "different learner" not in caplog.text


def test_waiting_bags_are_shed_first_and_nothing_is_refused(site, caplog):
    site.create(2)
    site.send(laser_feed("abcd", labelled=False), 2400)  # 21 MB of readings
    site.drain(worker := site.serve(max_memory_mb=24))
    assert value(worker, "memory_pressure") == 1 and value(worker, "shed_bags_total") > 0
    assert 0 < value(worker, "memory_held_bytes") < value(worker, "memory_budget_bytes")
    assert site.predictions() == Reference().process(site.sent).predictions
    assert not reasons(site)
    assert_replays_exactly(site, worker, caplog)  # though the heir has room to spare


def test_new_keys_are_refused_next_and_the_others_go_on(site, caplog):
    def flood(bag_id, keys):
        bag = {"id": bag_id, "points": [[bag_id, 1], [2, 3]], "label": "dock"}
        site.send((b"key-%d" % key, json.dumps(bag).encode()) for key in keys)

    site.create(2)
    flood(0, range(600))
    site.drain(worker := site.serve(max_memory_mb=16))
    served = [int(key[4:]) for key in site.predictions()]
    assert served and reasons(site) == ["over_budget"] * (600 - len(served))
    assert value(worker, "memory_pressure") >= 2 and "new keys are refused" in caplog.text
    for bag_id in (1, 2):
        flood(bag_id, served)
    site.drain(worker)
    assert {len(lines) for lines in site.predictions().values()} == {3}
    assert value(worker, "memory_held_bytes") < value(worker, "memory_budget_bytes")
    assert_replays_exactly(site, worker, caplog, max_memory_mb=16)


def test_models_that_outgrow_the_budget_stop_learning_and_still_predict(site, caplog):
    site.create()
    keys = [f"key-{number}" for number in range(16)]
    site.send(laser_feed(keys, beams=720), 16 * 150)
    site.drain(worker := site.serve(max_memory_mb=16))
    assert value(worker, "memory_pressure") == 3 and value(worker, "unlearned_labels_total") > 0
    assert value(worker, "memory_held_bytes") < value(worker, "memory_budget_bytes")
    assert {len(lines) for lines in site.predictions().values()} == {150}
    assert_replays_exactly(site, worker, caplog, max_memory_mb=16)


def test_a_take_over_makes_room_by_shedding_or_says_that_there_is_none(site, caplog):
    site.create(2)
    assert [default_partition(key, 2) for key in (b"a", b"d")] == [0, 1]
    site.send(laser_feed("ad", labelled=False), 2 * 1700)  # 15 MB each
    site.drain(worker := site.serve())
    worker.stop()
    worker = site.serve(max_memory_mb=16)
    until(lambda: "does not fit" in caplog.text)
    assert not worker.ready() and worker.healthy() and value(worker, "partitions") == 1
    worker.crash()
    caplog.clear()
    until((worker := site.serve(max_memory_mb=28)).ready)
    assert value(worker, "partitions") == 2 and "does not fit" not in caplog.text


def test_the_sizing_rule_counts_labelled_bags(site):
    """A tracked key takes its site, and half a kilobyte for each bag in its robots' windows."""
    robots, window = 10, 100
    site.create()
    site.send(tracked_feed(robots=robots, beams=180), 3 * robots * window)
    site.drain(worker := site.serve(window=window))
    assert value(worker, "waiting_bags") <= 11
    without = Reference(window=20).process(site.sent).pipeline
    extra = value(worker, "memory_held_bytes") - without.nbytes
    assert 300 < extra / (robots * (window - 20)) < 500


def test_the_budget_steps_back_when_memory_is_freed():
    budget, seen = Budget(100), []
    for share in (0.7, 0.82, 0.9, 0.99, 0.9, 0.75, 0.5):
        budget.held = int(share * budget.room)
        while budget.adjust():
            pass
        seen.append(budget.pressure)
    assert seen == [0, 2, 3, 3, 3, 2, 1]


@pytest.fixture
def capped(site):
    """A worker with its default settings, that cannot have more than 2 GiB."""
    site.create(1, ".rejected", max_message_bytes=1 << 16)
    worker = site.spawn(program=CAPPED)
    until(worker.ready)
    return worker


def test_small_records_that_stand_for_gigabytes_cost_little(site, capped):
    before = capped.peak_megabytes()
    wide = json.dumps({"id": 1, "points": [[1] * 1024], "label": "dock"}).encode()
    site.send((b"wide-%d" % key, wide) for key in range(60))
    site.drain(capped)
    models = value(capped, "memory_held_bytes") / 2**20
    options = {"compression_type": "zstd", "max_request_size": 1 << 30, "linger_ms": 1000}
    with site.producer(batch_size=100 << 20, **options) as producer:
        for size in [900_000] * 300 + [300 << 20]:
            producer.send(site.topic, b" " * size, b"a")
    site.drain(capped)
    assert len(site.predictions()) == 60 and value(capped, "rejected_total") == 301
    last = site.read(f"{site.topic}.rejected")[-1]
    assert int(dict(last.headers)["stream_gp.truncated"]) == 300 << 20
    assert capped.peak_megabytes() - before < models + 200 < 500


def test_each_limit_holds_just_under_and_just_over(site, capped):
    def bag(points, dimensions=2, bag_id=1, size=0):
        rows = [[row / 7] * dimensions for row in range(points)]
        return json.dumps({"id": bag_id, "points": rows, "label": "dock"}).encode().ljust(size)

    pairs = [
        (bag(20_000, 3), bag(20_001, 3)),
        (bag(1, 1024), bag(1, 1025)),
        (bag(1, bag_id="x" * 1024), bag(1, bag_id="x" * 1025)),
        (bag(1, size=8 << 20), bag(1, size=(8 << 20) + 1)),
    ]
    records = [(b"%d" % n, data) for n, data in enumerate(itertools.chain(*pairs))]
    records += [(b"k" * 256, bag(1)), (b"k" * 257, bag(1))]
    site.send(records)
    site.drain(capped)
    assert list(site.predictions()) == [key for key, _ in records[::2]]
    assert [r.key for r in site.read(f"{site.topic}.rejected")] == [k for k, _ in records[1::2]]
