"""A topic on a real broker, with the workers that serve it and the records they should publish."""

import contextlib
import itertools
import sys
import threading
import uuid
from collections import defaultdict, deque
from concurrent.futures import ThreadPoolExecutor

import msgspec
import pytest
from kafka import (
    KafkaAdminClient,
    KafkaConsumer,
    KafkaProducer,
    OffsetAndMetadata,
    TopicPartition,
    errors,
)
from prometheus_client import generate_latest

from stream_gp import datasets
from stream_gp._apps.cli import main
from stream_gp._apps.kafka.rejected import REASON
from stream_gp._apps.kafka.settings import KafkaSettings, WorkerSettings
from stream_gp._apps.monitoring import Monitor
from stream_gp._base.settings import ModelSettings
from stream_gp._engine import DroppedLabel, Pipeline, Prediction, Refusal
from stream_gp._io.files.records import to_records
from tests.support.workers import Process, Thread, series, until


def feed(keys=("a",), bags=None):
    """The keys' records in turn: noisy bags, late labels, and now and then a bad record."""
    streams = [
        to_records(datasets.Patterns(bags, noise=0.05, seed=seed), delay=7, key=key.encode())
        for seed, key in enumerate(keys)
    ]
    for number, records in enumerate(zip(*streams, strict=True), 1):
        yield from records
        if number % 101 == 0:
            yield records[0][0], b"not JSON"


def tracked_feed(key="site", scans=None, **options):
    """A fleet's records: scans with their times, and each label a few scans later."""
    labels = deque()
    for number, (x, label) in enumerate(datasets.Fleet(scans, **options)):
        labels.append({"id": number, "robot": x["robot"], "label": label})
        late = [labels.popleft()] if len(labels) > 10 else []
        yield from ((key.encode(), msgspec.json.encode(m)) for m in [{"id": number, **x}, *late])


def laser_feed(keys, beams=1080, labelled=True):
    """The keys' scans in turn. They name no robot, so they are not tracked."""
    for number, (x, label) in enumerate(datasets.Fleet(robots=1, beams=beams, rate=2)):
        message = {"id": number, "scan": x["scan"]} | ({"label": label} if labelled else {})
        data = msgspec.json.encode(message)
        yield from ((key.encode(), data) for key in keys)


class Site:
    """Its own clients are plain kafka-python, so that they check ours."""

    def __init__(self, broker, folder):
        self.broker, self.folder, self.servers = broker, folder, broker.address.split(",")
        self.topic, self.group = (f"{name}-{uuid.uuid4().hex[:8]}" for name in ("bags", "group"))
        self.state = f"{self.topic}.{self.group}.state"
        self.settings = KafkaSettings(self.topic, broker.address, timeout=30)
        self.arguments = [f"--bootstrap-servers={broker.address}", f"--topic={self.topic}"]
        self.sent, self.workers = [], []
        self._connect()

    def close(self):
        for worker in self.workers:
            worker.close()
        self._disconnect()

    def reconnect(self):
        """Forget what our own clients know of the broker and its topics."""
        self._disconnect()
        self._connect()

    def _connect(self):
        options = {"request_timeout_ms": 5000} if len(self.servers) > 1 else {}
        self.admin = KafkaAdminClient(bootstrap_servers=self.servers, **options)
        self._producer = self.producer()

    def _disconnect(self):
        self._producer.close(timeout=1)
        self.admin.close()

    def impatient(self, **timeouts):
        return msgspec.structs.replace(self.settings, **timeouts)

    def producer(self, **options):
        options = {"max_request_size": 16 << 20, "retry_backoff_ms": 10, **options}
        return KafkaProducer(bootstrap_servers=self.servers, **options)

    def create(self, partitions=1, suffix="", **config):
        config = {name.replace("_", "."): str(value) for name, value in config.items()}
        replicas = len(self.servers)
        topic = {"num_partitions": partitions, "replication_factor": replicas, "configs": config}
        self.admin.create_topics({self.topic + suffix: topic}, wait_for_metadata=True)

    def send(self, records, count=None, topic=None, **options):
        records = list(itertools.islice(records, count))
        sends = [self._producer.send(topic or self.topic, v, k, **options) for k, v in records]
        for send in sends:
            send.get(120)
        self.sent += [] if topic else records

    @contextlib.contextmanager
    def load(self, records):
        """Keep sending while the block runs."""
        done = threading.Event()

        def run():
            while not done.wait(0.05):
                self.send(records, 20)

        with ThreadPoolExecutor(1) as pool:
            sending = pool.submit(run)
            try:
                yield
            finally:
                done.set()
            sending.result()

    def serve(self, snapshot_interval=600, max_memory_mb=1024, **model):
        settings = WorkerSettings(6, snapshot_interval, max_memory_mb)
        self.workers.append(Thread(self, settings, ModelSettings(**model)))
        return self.workers[-1]

    def spawn(self, *arguments, **options):
        log = self.folder / f"worker-{len(self.workers)}.log"
        self.workers.append(
            Process(log, [*self.arguments, f"--group={self.group}", *arguments], **options)
        )
        return self.workers[-1]

    def halt(self, **model):
        """The message with which a new worker refuses to serve."""
        error = self.serve(**model).outcome.exception(120)
        assert isinstance(error, ValueError), error
        return str(error)

    def run(self, *arguments):
        """A command on this topic. A failure raises SystemExit with its message."""
        with pytest.MonkeyPatch.context() as patch:
            patch.setenv("STREAM_GP_GROUP", self.group)
            patch.setenv("STREAM_GP_BACKUP_DIR", str(self.folder / "backups"))
            patch.setattr(sys, "argv", ["stream-gp", *map(str, arguments), *self.arguments])
            try:
                main()
            except SystemExit as stop:
                if stop.code:
                    raise

    def offsets(self, topic, end=True):
        (found,) = self.admin.describe_topics([topic])
        partitions = [TopicPartition(topic, n) for n in range(len(found["partitions"]))]
        listed = self.admin.list_partition_offsets(dict.fromkeys(partitions, -1 if end else -2))
        return {partition: entry.offset for partition, entry in listed.items()}

    def leaders(self, topic):
        (found,) = self.admin.describe_topics([topic])
        return {each["partition_index"]: each["leader_id"] for each in found["partitions"]}

    def move_leaders(self, *topics):
        """Hand each partition to another replica that is in sync. Returns how many have moved."""
        orders, self.admin._controller_id = {}, None  # the last one may be down
        for topic in self.admin.describe_topics(list(topics)):
            for each in topic["partitions"]:
                replicas = each["replica_nodes"]
                heirs = [n for n in replicas if n in each["isr_nodes"] and n != each["leader_id"]]
                order = heirs + [n for n in replicas if n not in heirs]
                if heirs:
                    orders[TopicPartition(topic["name"], each["partition_index"])] = order
        self.admin.alter_partition_reassignments(orders)
        self.admin.elect_leaders(0, list(topics), raise_errors=False)
        return len(orders)

    def group_offsets(self, group=None):
        self.admin._manager.cluster._coordinators.clear()  # it may have moved
        (offsets,) = self.admin.list_group_offsets(group or self.group).values()
        return {partition: entry.offset for partition, entry in offsets.items()}

    def set_group_offsets(self, group, offsets):
        entries = {place: OffsetAndMetadata(offset, "", -1) for place, offset in offsets.items()}

        def done():
            with contextlib.suppress(errors.RetriableError):  # a new broker has no coordinator yet
                self.admin.alter_group_offsets(group, entries)
                return self.group_offsets(group) == offsets

        until(done)

    def committed(self):
        return {tp: offset for tp, offset in self.group_offsets().items() if tp.topic == self.topic}

    def backups(self):
        """The models that commands have saved, oldest first."""
        paths = sorted(self.folder.glob("backups/*"), key=lambda path: path.stat().st_mtime_ns)
        return [path.read_bytes() for path in paths]

    def drain(self, *workers):
        """Wait until the group's offsets, as lag tools see them, are at the end of the input."""
        until(lambda: all(worker.ready() for worker in workers))
        end = self.offsets(self.topic)
        until(lambda: all(worker.ready() for worker in workers) and self.committed() == end)

    def read(self, topic):
        """Every committed record."""
        start, end, records = self.offsets(topic, end=False), self.offsets(topic), []
        options = {"isolation_level": "read_committed", "fetch_max_wait_ms": 20}
        with KafkaConsumer(bootstrap_servers=self.servers, **options) as consumer:
            consumer.assign(list(start))
            for partition, offset in start.items():
                consumer.seek(partition, offset)

            def finished():
                records.extend(itertools.chain(*consumer.poll(20, max_records=10**6).values()))
                return all(consumer.position(each) >= offset for each, offset in end.items())

            until(finished)
        return records

    def predictions(self):
        return self._by_key("predictions", lambda record: record.value)

    def events(self):
        return self._by_key("events", lambda record: msgspec.json.decode(record.value))

    def rejections(self):
        return self._by_key("rejected", lambda r: (dict(r.headers)[REASON].decode(), r.value))

    def _by_key(self, suffix, part):
        parts = defaultdict(list)
        for record in self.read(f"{self.topic}.{suffix}"):
            parts[record.key].append(part(record))
        return parts

    def assert_exact(self, *workers, reference=None):
        """The outputs and the totals equal those of one undisturbed pipeline."""
        self.drain(*workers)
        reference = reference or Reference().process(self.sent)
        assert reference.predictions
        assert self.predictions() == reference.predictions
        assert self.events() == reference.events
        assert self.rejections() == reference.rejections

        def totals():
            pages = [worker.metrics() for worker in workers]
            return series("".join(pages), "stream_gp_cumulative_mistakes")

        until(lambda: totals() == reference.mistakes())


class Reference:
    """One pipeline, with no Kafka."""

    def __init__(self, **model):
        self._notices = []
        self.start_afresh(**model)
        self.predictions, self.events, self.rejections = (defaultdict(list) for _ in range(3))

    def start_afresh(self, **model):
        self.continue_from(Pipeline(ModelSettings(**model)))

    def continue_from(self, pipeline):
        self.pipeline, pipeline.listener = pipeline, self._notices.append

    def process(self, records):
        for key, value in records:
            outcome = self.pipeline.process(key, value)
            if isinstance(outcome, Prediction):
                self.predictions[key].append(outcome.value)
            elif isinstance(outcome, Refusal):
                self.rejections[key].append((outcome.reason, value))
            self._collect(key)
        return self

    def seed(self, key, model):
        assert self.pipeline.seed(key, model) is None
        self._collect(key)

    def reset(self, key):
        self.pipeline.reset(key)
        self._collect(key)

    def _collect(self, key):
        for notice in self._notices:
            if isinstance(notice, DroppedLabel):
                self.rejections[notice.key].append((notice.refusal.reason, notice.value))
            else:
                self.events[key].append(msgspec.json.decode(notice.value))
        self._notices.clear()

    def mistakes(self):
        monitor = Monitor()
        monitor.attach(0, self.pipeline)
        return series(generate_latest(monitor.registry).decode(), "stream_gp_cumulative_mistakes")
