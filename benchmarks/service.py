"""The service's speed, beside hand-written Kafka loops: `python -m benchmarks.service`.

It starts its own broker. Bags are labelled pattern bags, and the worker has its default settings.
"""

import argparse
import gc
import itertools
import json
import statistics
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from datetime import datetime
from pathlib import Path

import numpy as np
from kafka import KafkaConsumer, OffsetAndMetadata, TopicPartition
from river import forest

from benchmarks import peers
from stream_gp import datasets
from stream_gp._io.files.records import to_records
from tests.support.broker import Broker
from tests.support.service import Site
from tests.support.workers import series, until

# The loops get the worker's tuning: these options, and its settings for the garbage collector.
CONSUMER = {"isolation_level": "read_committed", "metrics_enabled": False, "max_poll_records": 5000}
PRODUCER = {"metrics_enabled": False, "batch_size": 60_000, "linger_ms": 50, "retry_backoff_ms": 5}


def bags(count, models=1):
    values = (value for _, value in to_records(datasets.Patterns(count, noise=0.02)))
    return list(zip(itertools.cycle([b"%d" % key for key in range(models)]), values))


@contextmanager
def topic(broker, records=(), partitions=1):
    with tempfile.TemporaryDirectory() as folder, closing(Site(broker, Path(folder))) as site:
        site.create(partitions)
        site.create(partitions, ".predictions")
        for start in range(0, len(records), 10_000):
            site.send(records[start : start + 10_000])
        yield site


def follow(site, name):
    consumer = KafkaConsumer(
        bootstrap_servers=site.broker.address,
        group_id=site.group + name,
        enable_auto_commit=False,
        **CONSUMER,
    )
    consumer.assign(list(site.offsets(name)))
    consumer.seek_to_beginning()
    return consumer


def loop_rate(site, answer):
    """Bags a second through a consume-transform-produce loop in transactions."""
    left, source = len(site.sent), TopicPartition(site.topic, 0)
    with (
        follow(site, site.topic) as consumer,
        site.producer(transactional_id=site.topic, **PRODUCER) as producer,
    ):
        producer.init_transactions()
        gc.freeze()
        started = time.time()
        while left:
            if records := consumer.poll(100).get(source):
                producer.begin_transaction()
                for record in records:
                    producer.send(f"{site.topic}.predictions", answer(record.value), record.key)
                offsets = {source: OffsetAndMetadata(records[-1].offset + 1, "", -1)}
                producer.send_offsets_to_transaction(offsets, consumer.group_metadata())
                producer.commit_transaction()
                left -= len(records)
        return len(site.sent) / (time.time() - started)


def with_model(model, features):
    def answer(value):
        bag = json.loads(value)
        x = features(np.array(bag["points"]))
        prediction = bool(model.predict_one(x))
        model.learn_one(x, bag["label"])
        return json.dumps({"id": bag["id"], "prediction": prediction}).encode()

    return answer


def forest_rate(site):
    """The forest that the learner is compared with, on a bag's distances to prototypes."""
    return loop_rate(site, with_model(peers.random_forest(), np.asarray))


def light_forest_rate(site):
    """The same forest on eight summary figures, which is quicker."""

    def summary(points):
        figures = [points.min(0), points.max(0), points.mean(0), points.std(0)]
        return dict(enumerate(np.concatenate(figures).tolist()))

    return loop_rate(site, with_model(forest.ARFClassifier(seed=0), summary))


def worker_rate(site, *arguments):
    """Bags a second, from the worker's taking the partition to its last prediction."""
    worker = site.spawn(*arguments)
    (serving,) = until(lambda: worker.entries("serving"))
    with follow(site, f"{site.topic}.predictions") as consumer:
        (partition,) = consumer.assignment()
        # Committed offsets: one for each prediction, and a marker for each batch of thousands.
        until(lambda: consumer.end_offsets([partition])[partition] > len(site.sent), 3600)
    return len(site.sent) / (time.time() - datetime.fromisoformat(serving["time"]).timestamp())


def throughput(broker, count, rounds):
    records = bags(count)
    contenders = {
        "copy loop": (records, lambda site: loop_rate(site, bytes)),
        "forest loop": (records[: count // 20], forest_rate),
        "light forest loop": (records[: count // 20], light_forest_rate),
        "serve": (records, worker_rate),
        "serve --classifier pattern": (records, lambda s: worker_rate(s, "--classifier=pattern")),
    }
    rates = {name: [] for name in contenders}
    for _, (name, (own, measure)) in itertools.product(range(rounds), contenders.items()):
        with topic(broker, own) as site:
            rates[name].append(measure(site))
    copy, trees = (statistics.median(rates[name]) for name in ("copy loop", "forest loop"))
    for name, each in rates.items():
        rate = statistics.median(each)
        print(
            f"{name:27} {rate:6.0f} bags/s ({min(each):.0f} to {max(each):.0f}), "
            f"{rate / copy:.2f} of the copy loop, {rate / trees:.1f} times the forest"
        )


def latency(broker, seconds, partitions):
    """From a producer's send to a read-committed consumer's poll, at 100 bags a second."""
    records, sent, delays = bags(100 * seconds, models=4 * partitions - 3), {}, []
    with topic(broker, partitions=partitions) as site, site.producer() as producer:
        until(site.spawn().ready)

        def send():
            producer.partitions_for(site.topic)
            started = time.monotonic()
            for number, (key, value) in enumerate(records):
                time.sleep(max(started + number / 100 - time.monotonic(), 0))
                sent[f"bag-{number}"] = time.monotonic()
                producer.send(site.topic, value, key)

        with follow(site, f"{site.topic}.predictions") as consumer, ThreadPoolExecutor() as pool:
            consumer.poll(1000)
            pool.submit(send)
            while len(delays) < len(records):
                for record in itertools.chain(*consumer.poll(100).values()):
                    delays.append(time.monotonic() - sent[json.loads(record.value)["id"]])
        p50, p99 = np.percentile(delays, [50, 99]) * 1000
        print(f"latency on {partitions} partition(s): p50 {p50:.0f} ms, p99 {p99:.0f} ms")
        site.workers[-1].close()
        print(f"  restore after a SIGKILL: {restore_seconds(site, partitions):.2f} s")


def many_models(broker, count):
    with topic(broker, bags(count, models=1000)) as site:
        rate = worker_rate(site)
        worker = site.workers[-1]
        (memory,) = series(worker.metrics(), "process_resident_memory_bytes").values()
        print(f"1,000 models: {rate:.0f} bags/s, {memory / 1e6:.0f} MB resident")
        started = time.monotonic()
        worker.stop()
        print(f"  clean stop: {time.monotonic() - started:.1f} s")
        print(f"  restore: {restore_seconds(site, 1):.1f} s")


def restore_seconds(site, partitions):
    worker = site.spawn()
    until(lambda: len(worker.entries("serving")) == partitions)
    return sum(entry["seconds"] for entry in worker.entries("serving"))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=["throughput", "latency", "models"])
    parser.add_argument("--bags", type=int, default=100_000)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--seconds", type=int, default=55, help="of each latency run")
    options = parser.parse_args()
    gc.set_threshold(100_000)
    with Broker() as broker:
        if options.only in (None, "throughput"):
            throughput(broker, options.bags, options.rounds)
        if options.only in (None, "latency"):
            latency(broker, options.seconds, partitions=1)
            latency(broker, options.seconds, partitions=6)
        if options.only in (None, "models"):
            many_models(broker, 3 * options.bags)


if __name__ == "__main__":
    main()
