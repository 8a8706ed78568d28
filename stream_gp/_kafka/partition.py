"""One partition's pipeline, with the records that publish its work and store its state."""

import logging
import zlib
from collections.abc import Callable

import msgspec

from stream_gp._archive import FormatError
from stream_gp._kafka import requests, stamps
from stream_gp._kafka.client import Batch, Output, Topic, default_partition
from stream_gp._kafka.errors import Halt
from stream_gp._kafka.rejected import rejection
from stream_gp._kafka.session import Session
from stream_gp._kafka.state import MANIFEST, PART, PROGRESS, Manifest, Progress, Store, digest
from stream_gp._pipeline import Pipeline, Prediction, Refusal
from stream_gp._settings import ModelSettings, SettingsError
from stream_gp._storage import LEARNER_VERSION

log = logging.getLogger(__name__)


class Partition:
    """Memory runs ahead of Kafka until the outputs are committed. If they are not, drop it."""

    def __init__(self, session: Session, store: Store, pipeline: Pipeline, offset: int) -> None:
        self.number = store.partition
        self.pipeline = pipeline
        self.offset = offset  # of the next record
        self._session, self._topics, self._store = session, session.topics, store
        self._checksum = 0  # of the predictions since the snapshot
        self._digests: dict[str, bytes] = {}  # of the stored parts
        self._progress_offset = self._snapshot_offset = offset
        self._must_snapshot = True
        self._warned = False

    @classmethod
    def fresh(cls, session: Session, number: int, settings: ModelSettings) -> "Partition":
        """Start at the oldest record, unless the group's offset shows that state was lost."""
        if session.group_offset(number) is not None:
            raise session.topics.halt("the group has read it, but its state is missing", number)
        store = Store(session.topics.state, number)
        return cls(session, store, Pipeline(settings), session.kept(number).start)

    @classmethod
    def restore(
        cls, session: Session, number: int, heed: Callable[[], None] = lambda: None
    ) -> "Partition | None":
        """Load the snapshot and replay up to the last commit. None if nothing is stored."""
        topics = session.topics
        store = Store(topics.state, number)
        store.read(session.reader, heed=heed)
        if store.is_blank():
            return None
        try:
            progress, manifest = store.decode(PROGRESS, Progress), store.decode(MANIFEST, Manifest)
            parts = {
                name: store.part(name, expected) for name, expected in manifest.digests.items()
            }
            pipeline = Pipeline.restore(parts)
        except FormatError as error:
            raise topics.halt(f"its snapshot is damaged ({error})", number) from error
        if problem := _mismatch(topics.input, session.kept(number), manifest, progress):
            raise topics.halt(problem, number)
        self = cls(session, store, pipeline, manifest.offset)
        self._digests = manifest.digests
        self.replay(progress.offset, heed)
        upgraded = manifest.learner != LEARNER_VERSION
        if self._checksum != progress.checksum or (upgraded and progress.offset > manifest.offset):
            log.warning(
                "the replay ran on other arithmetic than the published predictions did; nothing "
                "is lost or learned twice, but the totals may differ from an undisturbed run's",
                extra={"partition": number, "learners": [manifest.learner, LEARNER_VERSION]},
            )
        self._must_snapshot = upgraded or progress.offset > manifest.offset
        return self

    def replay(self, end: int, heed: Callable[[], None] = lambda: None) -> None:
        """Process again, with no output, records whose outcomes were committed."""
        offsets = range(self.offset, end)
        for records in self._session.reader.scan(self._topics.input.name, self.number, offsets):
            heed()
            for record in records:
                if not (record.headers and requests.is_marker(record)):
                    outcome = self.pipeline.process(record.key, record.value)
                    if isinstance(outcome, Prediction):
                        self._checksum = zlib.crc32(outcome.value, self._checksum)
        self.offset = self._progress_offset = end

    def adopt(self, settings: ModelSettings) -> None:
        try:
            self._must_snapshot |= self.pipeline.adopt(settings)
        except SettingsError as error:
            raise Halt(
                f"{error}: put them back, or drop every model with "
                f"{self._topics.command('reset --all')}"
            ) from error

    def process(self, batch: Batch) -> list[Output]:
        """The predictions and the rejections of a batch."""
        outputs: list[Output] = []
        topics, pipeline, models = self._topics, self.pipeline, len(self.pipeline.models)
        topic, number = topics.predictions.name, self.number % topics.predictions.partitions
        harmless = stamps.harmless(topics.predictions)
        for record in batch.records:
            outcome: Prediction | Refusal | None
            if record.headers and requests.is_marker(record):
                done, outcome = requests.carry_out(self._session, self.number, record, pipeline)
                outputs += done
                self._must_snapshot |= bool(done)
            else:
                outcome = pipeline.process(record.key, record.value)
            if isinstance(outcome, Prediction):
                self._checksum = zlib.crc32(outcome.value, self._checksum)
                output = Output(topic, number, record.key, outcome.value, record.timestamp)
                if record.timestamp not in harmless:
                    headers = [(stamps.ORIGINAL, b"%d" % record.timestamp)]
                    output = output._replace(timestamp=None, headers=headers)
                outputs.append(output)
            elif outcome is not None:
                outputs.append(
                    rejection(topics.rejected, topics.input.name, self.number, record, outcome)
                )
        self.offset = batch.next_offset
        if len(pipeline.models) > models and not self._warned:
            self._warn_of_strays(list(pipeline.models)[models:])
        return outputs

    def checkpoint(self, snapshot: bool) -> tuple[list[Output], bool]:
        """The records that store our place, and whether they hold a snapshot too."""
        snapshot = self._must_snapshot or (snapshot and self.offset > self._snapshot_offset)
        if not snapshot and self.offset == self._progress_offset:
            return [], False
        blobs = self._snapshot() if snapshot else {}
        blobs[PROGRESS] = Progress(self.offset, self._checksum)
        self._progress_offset = self.offset
        return self._store.write(blobs), snapshot

    def _snapshot(self) -> dict[str, bytes | msgspec.Struct | None]:
        blobs: dict[str, bytes | msgspec.Struct | None] = {}
        for name, data in self.pipeline.snapshot().items():
            blobs[PART + name] = data
            if data is None:
                self._digests.pop(name, None)
            else:
                self._digests[name] = digest(data)
        source = self._topics.input
        blobs[MANIFEST] = Manifest(
            self.offset, source.id, source.partitions, LEARNER_VERSION, self._digests
        )
        self._checksum, self._snapshot_offset, self._must_snapshot = 0, self.offset, False
        return blobs

    def _warn_of_strays(self, keys: list[bytes]) -> None:
        for key in keys:
            usual = default_partition(key, self._topics.input.partitions)
            if usual != self.number:
                log.warning(
                    "a key is not on the partition that Java's producer and ours choose; if it "
                    "also arrives on another, it has two models and labels will miss their bags. "
                    "Give every record a key, and librdkafka partitioner=murmur2_random",
                    extra={"partition": self.number, "model": key.decode(), "usual": usual},
                )
                self._warned = True
                return


def _mismatch(source: Topic, kept: range, manifest: Manifest, progress: Progress) -> str | None:
    """Why the input is not the one that the snapshot was made from, if it is not."""
    if source.has_replaced(manifest.topic_id) or progress.offset > kept.stop:
        return "the topic was replaced or cut back since its state was stored"
    if manifest.partitions != source.partitions:
        return f"the partition count has changed to {source.partitions}"
    if manifest.offset < kept.start:
        return f"offsets {manifest.offset} to {kept.start - 1} have left retention unsaved"
    return None
