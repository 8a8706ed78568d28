"""One partition's pipeline, with the records that publish its work and store its state."""

import logging
import time
import zlib
from collections.abc import Callable, Iterator
from itertools import chain
from typing import Protocol

from stream_gp._apps.kafka import requests
from stream_gp._apps.kafka.client import Output, Record, default_partition
from stream_gp._apps.kafka.errors import BrokerError, BugError, Halt
from stream_gp._apps.kafka.outbox import Outbox, place_of
from stream_gp._apps.kafka.session import Session
from stream_gp._apps.kafka.state import MANIFEST, PART, PROGRESS, Manifest, Progress, Store, digest
from stream_gp._base.keys import key_name
from stream_gp._base.settings import ModelSettings, SettingsError
from stream_gp._engine import MemoryLimits, PausedError, Pipeline, Prediction, Refusal
from stream_gp._storage.model_files import LEARNER_VERSION

log = logging.getLogger(__name__)

# Called with the bytes that a restore holds so far. It may wait, or raise to interrupt.
Check = Callable[[int], None]


class Feed(Protocol):
    """Records that are at hand, and the offset that follows those taken."""

    offset: int

    def __iter__(self) -> Iterator[Record]: ...


class Partition:
    """Memory runs ahead of Kafka until the transaction is committed. If it is not, drop this."""

    def __init__(self, session: Session, store: Store, pipeline: Pipeline, offset: int) -> None:
        self.number = store.partition
        self.pipeline = pipeline
        self.offset = offset  # of the next record
        self.checksum = 0  # of the predictions since the snapshot
        self.digests: dict[str, bytes] = {}  # of the stored parts
        self.unsaved: dict[str, bytes] = {}  # parts that the pipeline takes for stored
        self.must_snapshot = True  # since a replay could not repeat what has happened
        self.request: Record | None = None  # a marker that the next transaction carries out
        self.records = 0  # since the last transaction
        self.read_bytes = self.written_bytes = 0  # of input and of state, in all
        self.committed_offset = self.snapshot_offset = offset
        self._session, self._topics, self._store = session, session.topics, store
        self.outbox = Outbox(session.topics, self.number)
        pipeline.listener = self.outbox.notices.append
        self._paused: list[Record] = []  # the record that the pipeline has begun, if any
        self._warned = False

    def adopt(self, settings: ModelSettings) -> None:
        try:
            self.must_snapshot |= self.pipeline.adopt(settings)
        except SettingsError as error:
            raise Halt(
                f"{error}: put them back, or drop every model with "
                f"{self._topics.command('reset --all')}"
            ) from error

    def obey(self, limits: MemoryLimits) -> None:
        if limits != self.pipeline.limits:
            self.pipeline.limits, self.must_snapshot = limits, True
            self.outbox.publish_notices(place_of(self.offset))

    def replay(self, end: int, check: Check = lambda _: None) -> None:
        """Process again, with no output, records whose outcomes were committed."""
        offsets = range(self.offset, end)
        for records in self._session.reader.scan(self._topics.input.name, self.number, offsets):
            for record in records:
                check(self.pipeline.nbytes)
                if not (record.headers and requests.is_marker(record)):
                    self._apply(record)
                    self.outbox.notices.clear()
        self.offset = self.committed_offset = end

    def process(self, cursor: Feed, deadline: float, max_bytes: float, max_output: float) -> None:
        """Take fetched records until the time is up, or the pipeline or the outputs are full."""
        pipeline, models = self.pipeline, len(self.pipeline.models)
        pipeline.context.should_pause = lambda: time.monotonic() > deadline
        begun, self._paused = self._paused, []
        for record in chain(begun, cursor):
            self.records += 1
            self.read_bytes += record.size
            if record.headers and requests.is_marker(record):
                self.request = record
                break
            try:
                outcome = self._apply(record)
            except PausedError:
                self.records, self.read_bytes = self.records - 1, self.read_bytes - record.size
                self._paused = [record]
                break
            if isinstance(outcome, Prediction):
                self.outbox.predict(record, outcome)
            elif outcome is not None:
                self.outbox.reject(record, outcome)
            if self.outbox.notices:
                self.outbox.publish_notices(record)
            full = pipeline.nbytes > max_bytes or self.outbox.nbytes > max_output
            if full or time.monotonic() > deadline:
                break
        self.offset = self._paused[0].offset if self._paused else cursor.offset
        if len(pipeline.models) > models and not self._warned:
            self._warn_of_strays(list(pipeline.models)[models:])

    def transaction(self, snapshot: bool) -> Iterator[Output]:
        """The state's records and then the outputs, so that a snapshot holds up no reader.

        A snapshot is made as it is sent, a key at a time. Nothing else may use the partition until
        the last record has been taken.
        """
        try:
            for output in self._state(snapshot):
                self.written_bytes += len(output.key or b"") + len(output.value or b"")
                yield output
        except (BrokerError, Halt):
            raise
        except Exception as error:
            raise BugError(self.number, self.offset) from error
        yield from self.outbox.take(self.offset)
        self.committed_offset, self.records = self.offset, 0

    def _apply(self, record: Record) -> Prediction | Refusal | None:
        seconds = record.timestamp / 1000 if record.timestamp >= 0 else None
        try:
            outcome = self.pipeline.process(record.key, record.value, seconds)
        except PausedError:
            raise
        except Exception as error:
            raise BugError(self.number, record.offset) from error
        if isinstance(outcome, Prediction):
            self.checksum = zlib.crc32(outcome.value, self.checksum)
        return outcome

    def _state(self, snapshot: bool) -> Iterator[Output]:
        if marker := self.request:
            done, refusal = requests.carry_out(self._session, self.number, marker, self.pipeline)
            self.request = None
            self.must_snapshot |= bool(done)
            if refusal:
                self.outbox.reject(marker, refusal)
            self.outbox.publish_notices(marker)
            yield from done
        if snapshot or self.must_snapshot:
            if self._paused:  # the snapshot holds its work so far, so no replay would repeat that
                self.outbox.publish_notices(self._paused[0])
            yield from self._snapshot()
        yield from self._store.write({PROGRESS: Progress(self.offset, self.checksum)})

    def _snapshot(self) -> Iterator[Output]:
        pipeline, source = self.pipeline, self._topics.input
        for name, data in chain(self.unsaved.items(), pipeline.changed_parts()):
            yield from self._store.write({PART + name: data})
            if data is None:
                self.digests.pop(name, None)
            else:
                self.digests[name] = digest(data)
        self.unsaved = {}
        stored = self.digests, pipeline.nbytes, pipeline.limits, self._topics.events is not None
        manifest = Manifest(self.offset, source.id, source.partitions, LEARNER_VERSION, *stored)
        yield from self._store.write({MANIFEST: manifest})
        self.checksum, self.snapshot_offset, self.must_snapshot = 0, self.offset, False

    def _warn_of_strays(self, keys: list[bytes]) -> None:
        for key in keys:
            usual = default_partition(key, self._topics.input.partitions)
            if usual != self.number:
                log.warning(
                    "a key is not on the partition that Java's producer and ours choose; if it "
                    "also arrives on another, it has two models and labels will miss their bags. "
                    "Give every record a key, and librdkafka partitioner=murmur2_random",
                    extra={"partition": self.number, "model": key_name(key), "usual": usual},
                )
                self._warned = True
                return
