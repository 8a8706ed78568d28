"""Each limit in docs/service.md, just under and just over."""

import json
import tracemalloc

import numpy as np
import pytest

from stream_gp import LandmarkClassifier
from stream_gp._base.events import Bag, Scan
from stream_gp._engine import Refusal
from stream_gp._io.json.sizes import MAX_RECORD_BYTES
from stream_gp._storage import model_files as _storage
from tests.support.feeds import SQUARE, counts, new_pipeline, send


def beams(count):
    return {"ranges": [1] + [0] * (count - 1)}


LIMITS = {
    "points": (20_000, lambda n: {"points": [[1.25, 2.25]] * n}, "too_large"),
    "returns": (20_000, lambda n: {"scan": {"ranges": [1] * n}}, "too_large"),
    "beams": (200_000, lambda n: {"scan": beams(n)}, "too_large"),
    "cells": (20_000, lambda n: {"array": [1] * n}, "too_large"),
    "coordinates": (1024, lambda n: {"points": [[1] * n]}, "too_large"),
    "coordinates of a large bag": (1024, lambda n: {"points": [[1] * n] * 50}, "too_large"),
    "text id": (1024, lambda n: {"id": "é" * n}, "invalid_message"),
    "integer id": (1024, lambda n: {"id": 10**n - 1}, "invalid_message"),
    "label": (1024, lambda n: {"label": "é" * n}, "invalid_label"),
    "key": (256, lambda n: {"key": b"k" * n}, "invalid_key"),
    "magnitude": (30, lambda n: {"points": [[-float(f"1e{n}"), 0]]}, "invalid_points"),
}


@pytest.mark.parametrize(("limit", "fields", "reason"), LIMITS.values(), ids=LIMITS)
def test_a_record_s_limits(limit, fields, reason):
    def outcome(size):
        message = {"id": 0} | fields(size)
        if not message.keys() & {"points", "scan", "array"}:
            message["points"] = SQUARE
        return send(new_pipeline(), **message)

    assert "prediction" in outcome(limit)
    assert outcome(limit + 1) == reason


def test_a_record_s_bytes():
    value = json.dumps({"id": 0, "points": SQUARE}).encode().ljust(MAX_RECORD_BYTES)
    assert not isinstance(new_pipeline().process(None, value), Refusal)
    assert new_pipeline().process(None, value + b" ").reason == "too_large"


@pytest.mark.parametrize(
    ("template", "item", "count"),
    [
        (b'{"id": 1, "array": [%b]}', b"[]", 2_700_000),
        (b'{"id": 1, "points": [%b]}', b"[1]", 2_000_000),
        (b'{"id": 1, "points": [[%b]]}', b"1", 4_000_000),
        (b'{"id": 1, "scan": {"ranges": [%b]}}', b"1", 4_000_000),
        (b'{"id": 1, "scan": {"ranges": [%b]}}', b"NaN", 2_000_000),
        (b'{"id": 1, "signature": [%b]}', b"1", 4_000_000),
    ],
    ids=["empty lists", "points", "coordinates", "beams", "NaN", "signature"],
)
def test_a_huge_reading_is_refused_before_it_is_decoded(template, item, count):
    pipeline, value = new_pipeline(), template % b",".join([item] * count)
    tracemalloc.start()
    refusal = pipeline.process(None, value)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert refusal.reason == "too_large"
    assert peak < 5 * len(value)  # decoding takes 15 to 30 times as much


def test_merged_bags_leave_out_old_scans_to_stay_within_max_points():
    pipeline, sizes = new_pipeline(merge_scans=5, max_points=10), []
    for number in range(6):
        assert send(pipeline, id=number, points=SQUARE, odometry=[9 * number, 0, 0])["id"] == number
        sizes.append(len(pipeline.models[b"default"].newest))
    assert sizes == [4, 8, 8, 8, 8, 8]


def test_the_window_holds_its_10_000_scans_of_1_500_beams():
    pipeline, scan = new_pipeline(), Scan(np.ones(1500))
    for number in range(10_001):
        pipeline.apply(None, Bag(number, scan))
    send(pipeline, id=0, label="dock")
    send(pipeline, id=1, label="dock")
    found = counts(pipeline)
    assert (found["labels"], found["late_labels"], found["early_labels"]) == (1, 1, 0)


def test_the_waiting_readings_stay_within_their_megabytes():
    pipeline, sixteenth = new_pipeline(max_waiting_mb=1), np.ones((4096, 2))
    for number in range(17):
        pipeline.apply(None, Bag(number, sixteenth))
    assert (pipeline.models[b"default"].waiting_bags, counts(pipeline)["expired_bags"]) == (16, 1)


def test_intervals_are_limited():
    pipeline = new_pipeline()
    for number in range(10_001):
        send(pipeline, robot="r", start=number, end=number + 0.5, label="dock")
    assert counts(pipeline)["expired_labels"] == 1
    for time in (0, 1):
        send(pipeline, id=time, robot="r", time=time, signature=[1, 2])
        assert counts(pipeline)["labels"] == time


def test_a_seeded_model_s_own_limit_on_landmarks_refuses_too():
    pipeline = new_pipeline()
    assert pipeline.seed(None, _storage.dumps(LandmarkClassifier(max_landmarks=2))) is None
    outcomes = [send(pipeline, id=name, points=SQUARE, label=name) for name in "abc"]
    assert outcomes[2] == "too_many_landmarks"
    assert pipeline.models[b"default"].landmarks == ("a", "b")
    assert new_pipeline(max_landmarks=2).seed(None, pipeline.export(None)) is None
    assert (
        "--max-landmarks" in new_pipeline(max_landmarks=1).seed(None, pipeline.export(None)).detail
    )
