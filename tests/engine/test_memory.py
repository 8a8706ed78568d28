"""What a pipeline holds and writes, and what it gives up when memory is short."""

import gc
import json
import tracemalloc

import numpy as np
import pytest
import zstandard

from stream_gp._base.settings import ModelSettings
from stream_gp._engine import MemoryLimits, Pipeline, warm_up
from stream_gp.datasets import Fleet
from tests.support.feeds import SQUARE, counts, new_pipeline, save, send

RANDOM = np.random.default_rng(0)
LONG = "é€😀" * 300

FEEDS = {
    "waiting scans": lambda n: (b"k", {"id": n, "scan": {"ranges": [2.5] * 360}}),
    "long ids": lambda n: (b"k", {"id": f"{n}{LONG}", "points": SQUARE}),
    "many keys": lambda n: (b"%d" % (n % 60), {"id": n, "points": SQUARE, "label": f"{n % 7}"}),
    "many robots": lambda n: (b"k", {"id": n, "robot": f"{n}{LONG}", "signature": [1, 2]}),
    "early labels": lambda n: (b"k", {"id": f"{n}{LONG}", "label": f"{n}{LONG}"}),
    "intervals": lambda n: (b"k", {"robot": LONG, "start": n, "end": n, "label": f"{n}{LONG}"}),
    "odometry": lambda n: (b"k", {"robot": n % 3, "time": n / 99, "odometry": [n / 3, 0.5, 0.1]}),
}


@pytest.fixture(scope="module")
def kernels():
    warm_up(ModelSettings())


@pytest.mark.usefixtures("kernels")
@pytest.mark.parametrize("message", FEEDS.values(), ids=FEEDS)
def test_nbytes_is_a_fair_upper_estimate(message):
    def fed():
        pipeline = new_pipeline()
        for key, fields in map(message, range(640)):
            assert not isinstance(send(pipeline, key, **fields), str)
        return pipeline

    tracemalloc.start()
    pipeline = fed()
    gc.collect()
    used = tracemalloc.get_traced_memory()[0]
    tracemalloc.stop()
    assert 0.9 * used < pipeline.nbytes < 5 * used


def test_a_bag_of_many_dimensions_is_measured_at_once():
    pipeline = new_pipeline()
    send(pipeline, id=0, points=RANDOM.random((1, 1024)).tolist())
    before = pipeline.nbytes
    send(pipeline, id=0, label="dock")
    assert before < pipeline.nbytes == pipeline.models[b"default"].nbytes
    pipeline.reset(None)
    assert pipeline.nbytes == 0


def test_a_limit_sheds_the_oldest_bags_and_then_the_labels():
    pipeline = new_pipeline()
    for number in range(500):
        send(pipeline, id=number, points=SQUARE * 50)
    send(pipeline, id="early", label="dock")
    site, before = pipeline.models[b"default"], pipeline.nbytes
    pipeline.limits = MemoryLimits(waiting_bytes=100_000)
    assert pipeline.nbytes < before - 1_000_000
    assert counts(pipeline)["shed_bags"] == 500 - site.waiting_bags > 450
    for number in range(500, 600):
        send(pipeline, id=number, points=SQUARE * 50)
        assert site.join.nbytes <= 100_000
    send(pipeline, id=599, label="dock")
    assert (counts(pipeline)["labels"], site.waiting_labels) == (1, 1)
    pipeline.limits = MemoryLimits(waiting_bytes=0)
    assert site.waiting_bags == site.waiting_labels == 0
    assert site.join.nbytes == site.join.expired.nbytes < 20_000


def test_new_keys_are_refused_while_the_others_go_on():
    pipeline = new_pipeline()
    send(pipeline, b"old", id=0, points=SQUARE, label="dock")
    pipeline.limits = MemoryLimits(new_keys=False)
    assert send(pipeline, b"new", id=0, points=SQUARE) == "over_budget"
    assert pipeline.seed(b"new", pipeline.export(b"old")).reason == "over_budget"
    assert send(pipeline, b"old", id=1, points=SQUARE, label="hall")["id"] == 1
    assert pipeline.models[b"old"].landmarks == ("dock", "hall")


def test_a_model_can_be_scored_and_not_taught():
    pipeline = new_pipeline()
    send(pipeline, id=0, points=SQUARE, label="dock")
    before, pipeline.context.learning = pipeline.export(None), False
    assert send(pipeline, id=1, points=SQUARE, label="hall")["prediction"] == "dock"
    assert counts(pipeline)["wrong_landmark"] == 1
    assert pipeline.export(None) == before


@pytest.mark.parametrize("tracked", [False, True])
@pytest.mark.parametrize("delay", [25, None])
def test_snapshots_of_a_laser_feed_are_smaller_than_twice_its_input(tracked, delay):
    """One is taken every 50 scans. The first 500 are left out, since a young model is redrawn."""
    scans, pipeline, store = list(Fleet(1000, robots=2, beams=360)), new_pipeline(), {}
    read = written = 0
    for number, (bag, _) in enumerate(scans):
        ranges = [length and round(length, 2) for length in bag["scan"]["ranges"]]
        messages = [bag | {"id": number, "scan": bag["scan"] | {"ranges": ranges}}]
        messages[0]["robot"] = bag["robot"] if tracked else None
        if delay and number >= delay:
            messages.append({"id": number - delay, "label": scans[number - delay][1]})
        for value in map(str.encode, map(json.dumps, messages)):
            pipeline.process(None, value)
            read += len(value) * (number >= 500)
        if number % 50 == 49:
            parts = filter(None, save(pipeline, store).values())
            written += sum(len(zstandard.compress(data, 1)) for data in parts) * (number >= 500)
    assert written < 2 * read
    assert Pipeline.restore(store).export(None) == pipeline.export(None)


def test_a_page_of_readings_shrinks_as_its_bags_are_labelled():
    pipeline, store = new_pipeline(), {}
    for number in range(100):
        send(pipeline, id=number, points=RANDOM.random((50, 2)).tolist())
    size = len(save(pipeline, store)["model/default/waiting-0"])
    for number in range(99):
        send(pipeline, id=number, label=False)
        pipeline = Pipeline.restore(store) if number == 50 and save(pipeline, store) else pipeline
    save(pipeline, store)
    assert len(store["model/default/waiting-0"]) < size / 50
    assert Pipeline.restore(store).models[b"default"].waiting_bags == 1
