"""Record the state topics that a release leaves: `python -m tests.kafka.make_states CHECKOUT NAME`.

Run it once for each release that changes what is stored. Released fixtures must never change.
"""

import os
import sys
import tempfile
from contextlib import closing
from pathlib import Path

import msgspec
import zstandard

from tests.support.broker import Broker
from tests.support.service import Site, feed
from tests.support.workers import STREAM_GP, series

FIXTURES = Path(__file__).parent / "fixtures"
GAUGES = ("cumulative_mistakes", "waiting_bags")


def record(site, checkout, signal):
    """A clean stop leaves one snapshot. A kill leaves a snapshot and records to replay."""
    records = feed(["dock", "hall"])
    isolated = [sys.executable, "-P", *STREAM_GP[1:]]  # so that this checkout is not imported
    options = {"env": os.environ | {"PYTHONPATH": checkout}, "program": isolated}
    site.create()
    for stop in ("SIGTERM", signal):
        site.send(records, 300)
        worker = site.spawn("--regions=256", "--snapshot-interval=600", **options)
        site.drain(worker)
        gauges = {name: series(worker.metrics(), f"stream_gp_{name}") for name in GAUGES}
        worker.stop() if stop == "SIGTERM" else worker.close()
    (topic,) = site.admin.describe_topics([site.topic])
    return {
        "topic_id": str(topic["topic_id"]),
        "input": site.sent,
        "state": [(each.key, each.value) for each in site.read(site.state)],
        "gauges": gauges,
    }


def load(path):
    return msgspec.msgpack.decode(zstandard.decompress(path.read_bytes()))


def main(checkout, name):
    with Broker() as broker, tempfile.TemporaryDirectory() as folder:
        for signal in ("SIGTERM", "SIGKILL"):
            with closing(Site(broker, Path(folder))) as site:
                data = zstandard.compress(
                    msgspec.msgpack.encode(record(site, checkout, signal)), 19
                )
            (FIXTURES / f"state-{name}-{signal}.msgpack.zst").write_bytes(data)


if __name__ == "__main__":
    main(*sys.argv[1:])
