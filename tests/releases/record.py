"""Has a release write all that users can store: `python -m tests.releases.record CHECKOUT NAME`.

Run it once for each release that changes what is stored. A release's fixtures never change.
"""

import json
import os
import subprocess
import sys
import tempfile
from contextlib import closing
from itertools import islice
from pathlib import Path

import msgspec
import zstandard

from tests.support.broker import Broker
from tests.support.service import Site, feed, tracked_feed
from tests.support.workers import STREAM_GP, series

FIXTURES = Path(__file__).parent / "fixtures"
GAUGES = ("cumulative_mistakes", "waiting_bags")
ISOLATED = [sys.executable, "-P"]  # so that this checkout is not imported
FLEET = {"rate": 1, "beams": 180}


def read(path):
    return msgspec.msgpack.decode(zstandard.decompress(path.read_bytes()))


def write(path, tree):
    path.write_bytes(zstandard.compress(msgspec.msgpack.encode(tree), 19))


def mixed_feed():
    """A tracked key and an untracked one in turn, and an interval that is yet to come."""
    pairs = zip(tracked_feed("site", **FLEET), feed(["dock"]), strict=False)
    for number, pair in enumerate(pairs):
        yield from pair
        if number == 1400:
            ahead = {"robot": "r1", "start": 1_800_000_000, "end": 1_800_000_009, "label": "later"}
            yield b"site", json.dumps(ahead).encode()


def state_topic(site, environment, signal):
    """A clean stop leaves one snapshot. A kill leaves a snapshot and records to replay."""
    records = mixed_feed()
    options = {"env": environment, "program": [*ISOLATED, *STREAM_GP[1:]]}
    site.create()
    for count, stop in ((3600, "SIGTERM"), (400, signal)):
        site.send(records, count)
        worker = site.spawn("--regions=256", "--snapshot-interval=600", **options)
        site.drain(worker)
        gauges = {name: series(worker.metrics(), f"stream_gp_{name}") for name in GAUGES}
        worker.stop() if stop == "SIGTERM" else worker.close()
    (topic,) = site.admin.describe_topics([site.topic])
    stored = {
        "topic_id": str(topic["topic_id"]),
        "input": list(site.sent),
        "state": [(each.key, each.value) for each in site.read(site.state)],
        "gauges": gauges,
    }
    # What the release goes on to answer, for its successors to be held against.
    known = {key: len(values) for key, values in site.predictions().items()}
    site.send(onward := list(islice(records, 1200)))
    site.drain(site.spawn("--regions=256", **options))
    answers = [(key, values[known[key] :]) for key, values in site.predictions().items()]
    return stored | {"onward": onward, "answers": answers}


def main(checkout, name):
    folder = FIXTURES / name
    folder.mkdir(parents=True)
    environment = os.environ | {"PYTHONPATH": checkout}
    script = Path(__file__).with_name("save_models.py")
    subprocess.run([*ISOLATED, script], cwd=folder, env=environment, check=True)
    with Broker() as broker, tempfile.TemporaryDirectory() as logs:
        for signal in ("SIGTERM", "SIGKILL"):
            with closing(Site(broker, Path(logs))) as site:
                write(
                    folder / f"state-{signal}.msgpack.zst", state_topic(site, environment, signal)
                )


if __name__ == "__main__":
    main(*sys.argv[1:])
