"""What heavy feeds cost a worker: `python -m benchmarks.overload`.

It starts its own broker. Each worker has the default settings, and cannot have more than 2 GiB.
"""

import argparse
import itertools
import json
import time
from pathlib import Path

import numpy as np

from benchmarks import drives, fleets
from benchmarks.service import restore_seconds, topic
from tests.support.broker import Broker
from tests.support.service import laser_feed, tracked_feed
from tests.support.workers import CAPPED, series, until, value


def send(site, records, count, **options):
    for start in range(0, count, 2000):
        site.send(records, min(2000, count - start), **options)
        site.sent.clear()


def serve(site):
    worker = site.spawn(program=CAPPED)
    until(worker.ready, 3600)
    return worker


def drain(site, worker):
    until(lambda: worker.ready() and site.committed() == site.offsets(site.topic), 3600)


def memory(broker, name, records, count):
    """The peak while serving the records, and while restoring after a kill."""
    with topic(broker, partitions=2) as site:
        send(site, records, count)
        worker = serve(site)
        drain(site, worker)
        print(
            f"{name}: {value(worker, 'models'):.0f} keys hold "
            f"{value(worker, 'memory_held_bytes') / 2**20:.0f} MiB at pressure "
            f"{value(worker, 'memory_pressure'):.0f}; peak {worker.peak_megabytes()} MiB",
            end=", ",
        )
        worker.close()
        heir = serve(site)
        seconds = sum(entry["seconds"] for entry in heir.entries("serving"))
        print(f"and {heir.peak_megabytes()} MiB in a restore of {seconds:.1f} s", flush=True)


def floods(broker):
    def keys(dimensions):
        bag = json.dumps({"id": 1, "points": [[1] * dimensions], "label": "dock"}).encode()
        return ((b"%d" % key, bag) for key in itertools.count())

    unlabelled = laser_feed([f"key-{n}" for n in range(28)], labelled=False)
    memory(broker, "28 keys of unlabelled scans", unlabelled, 28 * 4000)
    memory(broker, "200 keys of 1,024 dimensions", keys(1024), 200)
    memory(broker, "20,000 keys of one point", keys(2), 20_000)


def sites(broker):
    """The memory of a site, and the state that it writes for each byte of input."""
    feeds = {
        "untracked": (laser_feed(["a", "b", "c"]), 3 * 3000),
        "tracked": (tracked_feed(beams=1080, rate=15), 2 * 20_000),
    }
    for name, (records, count) in feeds.items():
        with topic(broker) as site:
            send(site, records, count)
            drain(site, worker := serve(site))
            size = value(worker, "memory_held_bytes") / value(worker, "models") / 2**20
            worker.stop()
            drain(site, worker := serve(site))
            for _ in range(95):  # three snapshots
                site.send(records, 30)
                time.sleep(1)
            drain(site, worker)
            share = value(worker, "state_written_bytes_total") / sum(len(v) for _, v in site.sent)
            print(f"{name} site of 1,080 beams: {size:.1f} MiB, state {share:.2f} of the input")


def real_sites(broker, folder, count=10):
    """Sites that each send the whole Intel log at once, with late labels."""
    tracked = [json.loads(v) for v in drives.records(fleets.fleet(fleets.drive(folder, "Intel")))]
    untracked = [{name: m[name] for name in m if name != "robot"} for m in tracked]
    scans = count * sum("scan" in message for message in tracked)
    for name, messages in (("tracked", tracked), ("untracked", untracked)):
        values = [json.dumps(message).encode() for message in messages]
        with topic(broker) as site:
            send(site, ((b"%d" % k, v) for v in values for k in range(count)), count * len(values))
            worker, started = serve(site), time.monotonic()
            drain(site, worker)
            rate = scans / (time.monotonic() - started)
            size = value(worker, "memory_held_bytes") / count / 2**20
            peak = worker.peak_megabytes()
            worker.stop()
            print(
                f"{count} {name} Intel sites: {rate:.0f} scans/s, {size:.1f} MiB a site, "
                f"peak {peak} MiB, restore {restore_seconds(site, 1):.1f} s"
            )


def fairness(broker):
    """How long a bag waits while another partition works through a backlog of large arrays."""
    chance, delays = np.random.default_rng(0), []
    arrays = (chance.integers(0, 9, (141, 141)).tolist() for _ in itertools.count())
    bags = ({"id": n, "array": array, "label": n % 2 == 0} for n, array in enumerate(arrays))
    with topic(broker, partitions=2) as site:
        send(site, ((b"a", json.dumps(bag).encode()) for bag in bags), 4500, partition=0)
        worker, predictions = serve(site), f"{site.topic}.predictions"

        def published():
            return list(site.offsets(predictions).values())[1]

        while sum(series(worker.metrics(), "stream_gp_lag_records").values()) or not delays:
            before, started = published(), time.monotonic()
            site.send([(b"d", b'{"id": %d, "points": [[0, 1]]}' % len(delays))], partition=1)
            until(lambda: published() > before + 1)  # noqa: B023  (a record, and its commit)
            delays.append(time.monotonic() - started)
    print(f"beside a backlog: median {np.median(delays):.2f} s, slowest {max(delays):.2f} s")


def main():
    parts = {part.__name__: part for part in (floods, sites, fairness)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=parts)
    parser.add_argument("--data", type=Path, help="the files in docs/files.md, for real sites")
    options = parser.parse_args()
    only = options.only
    with Broker() as broker:
        for part in [parts[only]] if only else parts.values():
            part(broker)
            if part is sites and options.data:
                real_sites(broker, options.data)


if __name__ == "__main__":
    main()
