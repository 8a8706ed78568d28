"""`make soak`: two workers on three brokers, under load and a few hundred faults.

It ends by comparing what they published with what `stream-gp evaluate` makes of the same records.
"""

import argparse
import itertools
import json
import logging
import random
import signal
import statistics
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from pathlib import Path
from threading import Event

from kafka import errors

from tests.support.broker import Brokers
from tests.support.service import Reference, Site, feed, tracked_feed
from tests.support.workers import STREAM_GP, until

PARTITIONS = 3
WORKER = "--session-timeout=3", "--snapshot-interval=1", "--timeout=9"
RECORDS_A_SECOND = 100
EDITS = [
    {"forget": "stop"},
    {"place": "spot", "robot": "r1", "radius": 1.5},
    {"rename": "spot", "as": "stop"},
    {"id": "never", "robot": "r1", "label": "stop"},
]
# Of every 40 faults. A kill costs a start of Python or Java, so there are fewer of those.
MIX = {
    "move_leaders": 17,
    "move_coordinators": 9,
    "freeze_worker": 6,
    "kill_worker": 3,
    "freeze_broker": 3,
    "kill_broker": 2,
}


def records():
    """Six untracked keys and two tracked sites, with now and then a bad record or an edit."""
    sites = zip(*(tracked_feed(f"site-{n}", robots=2, seed=n) for n in range(2)), strict=False)
    untracked = feed("abcdef")
    for number, scans in enumerate(sites, 1):
        yield from scans
        if number % 300 == 0:
            edit = EDITS[number // 300 % len(EDITS)]
            yield b"site-0", json.dumps(edit).encode()
        yield from itertools.islice(untracked, 3)


class Soak:
    """Each fault's method returns when the fault is over. What it killed restarts meanwhile."""

    def __init__(self, site, threads, seed):
        self.site, self.threads, self.chance = site, threads, random.Random(seed)
        self.workers = [site.spawn(*WORKER) for _ in range(2)]
        self.restart = threads.submit(lambda: None)
        self.unasked_exits = 0

    def move_leaders(self):
        suffixes = "", f".{self.site.group}.state", ".predictions", ".rejected", ".events"
        self._move([self.site.topic + each for each in self.chance.sample(suffixes, 2)])

    def move_coordinators(self):
        self._move(["__transaction_state", "__consumer_offsets"])

    def freeze_worker(self):
        process = self._worker().process
        process.send_signal(signal.SIGSTOP)
        time.sleep(self.chance.uniform(0.5, 4.5))  # shorter than its session, or longer
        process.send_signal(signal.SIGCONT)

    def kill_worker(self):
        self._replace(self._worker())

    def freeze_broker(self):
        with self._broker().frozen():
            time.sleep(self.chance.uniform(1, 6))

    def kill_broker(self):
        broker = self._broker()
        broker.kill()
        self.restart = self.threads.submit(broker.start)

    def await_recovery(self):
        """Until the workers have committed a record that was sent after this call, everywhere."""
        ends = self._patiently(lambda: self.site.offsets(self.site.topic))

        def caught_up():
            for worker in self.workers:
                if worker.process.poll() is not None:
                    print("a worker exited:", worker.log.read_text().splitlines()[-1])
                    self.unasked_exits += 1
                    self._replace(worker)
            committed = self.site.committed()
            time.sleep(0.1)
            return all(committed.get(partition, 0) > end for partition, end in ends.items())

        self._patiently(caught_up)

    def _worker(self):
        """One that serves a partition, so that the fault matters."""

        def serving():
            return [
                w for w in self.workers if len(w.entries("serving")) > len(w.entries("released"))
            ]

        return self.chance.choice(until(serving))

    def _replace(self, worker):
        worker.close()
        self.workers[self.workers.index(worker)] = self.site.spawn(*WORKER)

    def _broker(self):
        """Any, once all are in sync: with two of three away, Kafka itself would stop."""

        def in_sync():
            topics = self.site.admin.describe_topics()
            return all(len(p["isr_nodes"]) == 3 for topic in topics for p in topic["partitions"])

        self.restart.result()
        self._patiently(in_sync)
        return self.chance.choice(list(self.site.broker.nodes.values()))

    def _move(self, topics):
        self._patiently(lambda: self.site.move_leaders(*topics))

    def _patiently(self, ask):
        def answer():
            with suppress(errors.KafkaError):  # our own clients feel the faults too
                return ask()

        return until(answer, 300)


def send(site, done):
    """Without waiting for each record, so that the load goes on through a fault."""
    with site.producer(request_timeout_ms=5000, metadata_max_age_ms=2000) as producer:
        source, sends = records(), []
        while not done.wait(0.1):
            batch = list(itertools.islice(source, RECORDS_A_SECOND // 10))
            sends += [producer.send(site.topic, value, key) for key, value in batch]
        producer.flush()
    assert all(each.succeeded() for each in sends), "the feed itself lost a record"


def evaluated(records, folder):
    """Each key's predictions and events, as `evaluate` writes them, and its count of refusals."""
    with (folder / "feed.jsonl").open("wb") as file:
        for record in records:
            field = b'{"key":"%s",' % record.key
            file.write(record.value.replace(b"{", field, 1) + b"\n")
    outputs = "--predictions=predictions.jsonl", "--events=events.jsonl"
    command = [*STREAM_GP, "evaluate", "feed.jsonl", "--json", *outputs]
    summary = json.loads(subprocess.run(command, cwd=folder, capture_output=True).stdout)

    def by_key(name):
        lines = defaultdict(list)
        for fields in map(json.loads, (folder / name).read_text().splitlines()):
            lines[fields.pop("key").encode()].append(fields)
        return lines

    return by_key("predictions.jsonl"), by_key("events.jsonl"), summary["rejected"]


def run(site, faults, seed):
    recoveries, done = defaultdict(list), Event()
    with ThreadPoolExecutor() as threads:
        soak, sending = Soak(site, threads, seed), threads.submit(send, site, done)
        kinds = [kind for kind, count in MIX.items() for _ in range(count)]
        rounds = (soak.chance.sample(kinds, len(kinds)) for _ in itertools.count())
        try:
            soak.await_recovery()
            for number, kind in enumerate(
                itertools.islice(itertools.chain.from_iterable(rounds), faults)
            ):
                getattr(soak, kind)()
                started = time.monotonic()
                soak.await_recovery()
                recoveries[kind].append(time.monotonic() - started)
                print(f"{number + 1:4} {kind:18} {recoveries[kind][-1]:5.1f} s", flush=True)
        finally:
            done.set()
        sending.result()
    site.reconnect()
    until(lambda: site.committed() == site.offsets(site.topic))
    return recoveries, soak.unasked_exits


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--faults", type=int, default=200)
    parser.add_argument("--seed", type=int, default=0)
    options, started = parser.parse_args(), time.monotonic()
    logging.getLogger("kafka").setLevel(logging.CRITICAL)
    folder = Path(tempfile.mkdtemp(prefix="stream_gp-soak-"))
    print(f"The workers' logs are kept in {folder}.")
    with Brokers() as brokers, closing(Site(brokers, folder)) as site:
        site.create(PARTITIONS, min_insync_replicas=2)
        recoveries, exits = run(site, options.faults, options.seed)
        sent, events, rejections = site.read(site.topic), site.events(), site.rejections()
        published = {key: list(map(json.loads, own)) for key, own in site.predictions().items()}
    counts = [sum(map(len, each.values())) for each in (published, events, rejections)]
    equal = (published, events, counts[2]) == evaluated(sent, folder)
    # `evaluate` only counts its refusals, so its pipeline is asked for the records themselves.
    equal &= rejections == Reference().process((r.key, r.value) for r in sent).rejections
    print("\nfault              count  median  slowest recovery")
    for kind, each in sorted(recoveries.items()):
        print(f"{kind:18} {len(each):5} {statistics.median(each):5.1f} s {max(each):6.1f} s")
    print(
        f"\n{options.faults} faults in {time.monotonic() - started:.0f} s. {len(sent):,} records "
        f"gave {counts[0]:,} predictions, {counts[1]:,} events and {counts[2]:,} rejections: "
        f"{'equal to' if equal else 'DIFFERENT from'} evaluate's. Unasked exits: {exits}."
    )
    sys.exit(not equal or exits > 0)


if __name__ == "__main__":
    main()
