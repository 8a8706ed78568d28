"""Feeds whose outcomes are on record: `python -m tests.engine.golden` records them.

Record again only after raising LEARNER_VERSION. The files of a release never change.
"""

import json
import zlib
from itertools import islice
from pathlib import Path

import msgspec
import numpy as np
import zstandard

from stream_gp._base.settings import ModelSettings
from stream_gp._engine import Pipeline, Prediction
from stream_gp._storage.model_files import LEARNER_VERSION

FIXTURES = Path(__file__).parent / "fixtures"
BAGS = 1200
STORED_AFTER = 900  # records

SETTINGS = {
    "landmark": {"regions": 256, "window": 300},
    "merged": {"regions": 256, "window": 300, "merge_scans": 3},
    "pattern": {"regions": 256, "window": 300, "classifier": "pattern"},
    "multi-instance": {"regions": 256, "window": 300, "classifier": "multi-instance"},
}


def feed(name):
    """Scans of three places, with labels that are inline, early, late, repeated or missing."""
    random = np.random.RandomState(0)  # its streams are frozen
    places, late = random.uniform(1, 6, (3, 8)), {}
    labels = [False, "dock", "hall"] if name in ("landmark", "merged") else [False, True, False]
    for number in range(BAGS):
        place = number // 12 % 3
        ranges = (places[place] + random.normal(0, 0.25, 8)).round(2).tolist()
        bag = {"id": number, "scan": {"ranges": ranges}, "odometry": [number % 12 / 20, 0, 0]}
        label = {"id": number, "label": labels[(place + (number > 950)) % 3]}
        way = random.randint(10)
        if way == 0:
            yield label
        yield bag | label if way in (1, 2) else bag
        if 2 <= way < 9:
            late.setdefault(number + random.randint(40), []).append(label)
        yield from late.pop(number, [])
        if number == 800:
            yield {"forget": "hall"}


def records(name):
    return [json.dumps(message).encode() for message in feed(name)]


def outcome(result):
    if isinstance(result, Prediction):
        return json.loads(result.value)
    return result and result.reason


def trace(pipeline, values):
    """Each record's outcome, and the totals at the end."""
    outcomes = [outcome(pipeline.process(None, value)) for value in values]
    counts = pipeline.models[b"default"].counts
    return {"outcomes": outcomes, "counts": {name: n for name, n in counts.items() if n}}


def read(name):
    return msgspec.msgpack.decode(zstandard.decompress((FIXTURES / name).read_bytes()))


def write(name, tree):
    (FIXTURES / name).write_bytes(zstandard.compress(msgspec.msgpack.encode(tree), 19))


def main():
    traces, stored = {}, {}
    for name, settings in SETTINGS.items():
        values = records(name)
        traces[name] = trace(Pipeline(ModelSettings(**settings)), values)
        traces[name]["feed"] = zlib.crc32(b"".join(values))
        pipeline = Pipeline(ModelSettings(**settings))
        trace(pipeline, islice(values, STORED_AFTER))
        stored[name] = dict(pipeline.snapshot())
    write(f"trace-{LEARNER_VERSION}.msgpack.zst", traces)
    write(f"parts-{LEARNER_VERSION}.msgpack.zst", stored)


if __name__ == "__main__":
    main()
