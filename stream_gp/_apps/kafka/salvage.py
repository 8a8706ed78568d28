"""What can be kept of one partition's state. Only damage is passed over, never a newer format."""

from collections import defaultdict
from collections.abc import Callable
from contextlib import suppress
from typing import NamedTuple, TypeVar

from stream_gp._apps.kafka import footprints
from stream_gp._apps.kafka.client import Writer
from stream_gp._apps.kafka.outbox import Outbox, place_of
from stream_gp._apps.kafka.partition import Partition
from stream_gp._apps.kafka.restore import settings_parts
from stream_gp._apps.kafka.session import Session
from stream_gp._apps.kafka.state import MANIFEST, PART, PROGRESS, Manifest, Progress, Store, digest
from stream_gp._base.keys import key_name
from stream_gp._base.settings import ModelSettings
from stream_gp._engine import MemoryLimits, Pipeline, key_of
from stream_gp._storage.model_files import LEARNER_VERSION, ModelFile
from stream_gp._storage.schemas import DamagedError

T = TypeVar("T")
Parts = dict[str, bytes]
Say = Callable[[str], None]

# The parts that hold what a key has learned. Each choice is tried, the fullest first.
_LEARNED: tuple[Callable[[str], bool], ...] = (
    lambda name: name.startswith(("classifier", "site-")),
    lambda name: name.startswith("site-"),
    lambda name: name.startswith("classifier"),
    lambda name: name == "classifier",
)


class Model(NamedTuple):
    parts: Parts
    labels: int


class Salvage:
    """`settings` stand in for the stored ones, if those are damaged."""

    def __init__(
        self,
        session: Session,
        writer: Writer,
        number: int,
        say: Say,
        settings: ModelSettings,
    ) -> None:
        self.number = number
        self.say = lambda text: say(f"partition {number}: {text}")
        self.settings: Parts = {}  # if there are none, the next worker's own apply
        self.models: dict[bytes, Model] = {}
        self._session, self._writer, self._kept = session, writer, session.kept(number)
        self._fallback, self._outbox = settings, Outbox(session.topics, number)
        self._store = Store(session.topics.state, number)
        self._store.read(session.reader)
        self._stored: dict[str, bytes] = {}  # the digests of the parts that need no rewriting
        progress, manifest = self._decode(PROGRESS, Progress), self._decode(MANIFEST, Manifest)
        self.stored_count = manifest.partitions if manifest else None
        self._has_events = bool(manifest and manifest.events)
        snapshot_offset = manifest.offset if manifest else None
        if manifest and session.topics.input.has_replaced(manifest.topic_id):
            progress = snapshot_offset = None  # offsets of another topic mean nothing here
        committed = progress.offset if progress else self._guess_offset(snapshot_offset)
        if committed < self._kept.start:
            self.say(f"offsets {committed} to {self._kept.start - 1} are gone, and were never read")
        self.offset = self._nearest(committed)
        if self._store.names(PART):
            parts = self._intact_parts(manifest, settings)
            self._catch_up(parts, snapshot_offset, committed, manifest)

    def retire(self, key: bytes) -> bytes:
        """The file of a model that is to be dropped. Its robots will leave their landmarks."""
        settings = self.settings or settings_parts(self._fallback)
        pipeline = Pipeline.restore(settings | self.models[key].parts)
        model = pipeline.export(key)
        assert model is not None
        if not self._has_events:
            pipeline.restate()  # no visit was published, so none is to be closed
        pipeline.listener = self._outbox.notices.append
        pipeline.reset(key)
        self._outbox.publish_notices(place_of(self.offset))
        return model

    def write(self, partitions: int) -> None:
        """With no `partitions` it is a draft, which no worker accepts and no reader sees."""
        parts = self.settings | {n: d for own in self.models.values() for n, d in own.parts.items()}
        digests = {name: digest(data) for name, data in parts.items()}
        gone = [name for name in self._store.names(PART) if name.removeprefix(PART) not in parts]
        changed = [name for name in parts if self._stored.get(name) != digests[name]]
        topic_id, size = self._session.topics.input.id, sum(map(len, parts.values()))
        manifest = Manifest(self.offset, topic_id, partitions, LEARNER_VERSION, digests, size)
        manifest.events = self._has_events
        blobs = {
            **dict.fromkeys(gone),
            **{PART + name: parts[name] for name in changed},
            MANIFEST: manifest,
            PROGRESS: Progress(self.offset, 0),
        }
        outputs = self._outbox.take(self.offset) if partitions else ()
        self._writer.commit([*self._store.write(blobs), *outputs])
        self._stored = digests

    def _decode(self, name: str, kind: type[T]) -> T | None:
        try:
            return self._store.decode(name, kind)
        except DamagedError:
            return None

    def _guess_offset(self, snapshot_offset: int | None) -> int:
        published = footprints.last_offset(self._session, self.number)
        known = [published, self._session.group_offset(self.number), snapshot_offset]
        if known == [None, None, None]:
            if self._kept:
                self.say("no place is known, so all that the input still holds will be predicted")
            return self._kept.start
        repeated = "predictions" if published is None else "labels and rejections"
        self.say(f"its exact place is lost, so the last second's {repeated} may be repeated")
        return max(offset or 0 for offset in known)

    def _nearest(self, offset: int) -> int:
        return min(max(offset, self._kept.start), self._kept.stop)

    def _intact_parts(self, manifest: Manifest | None, fallback: ModelSettings) -> Parts:
        """Parts from which a pipeline can be restored, with as much of each key as can be read."""
        names = [name.removeprefix(PART) for name in self._store.names(PART)]
        shared, keys = _split(manifest.digests if manifest else dict.fromkeys(names, b""))
        self.settings = self._read(shared)
        if not _restorable(self.settings):
            self.settings = {}
            self.say("its settings are lost, so those of the next worker will apply")
        settings = self.settings or settings_parts(fallback)
        intact = dict(settings)
        for key, digests in keys.items():
            parts = self._read(digests)
            if len(parts) < len(digests) or not _restorable(settings | parts):
                parts = self._rescue(key, parts, settings)
            intact |= parts
        return intact

    def _read(self, digests: dict[str, bytes]) -> Parts:
        parts = {}
        for name, expected in digests.items():
            with suppress(DamagedError):
                parts[name] = self._store.part(name, expected)
                self._stored[name] = digest(parts[name])
        return parts

    def _rescue(self, key: bytes, parts: Parts, settings: Parts) -> Parts:
        """Seed the key anew with whatever can be read of what it had learned."""
        own = {name.rpartition("/")[2]: data for name, data in parts.items()}
        for wanted in _LEARNED:
            learned = {name: data for name, data in own.items() if wanted(name)}
            pipeline = Pipeline.restore(settings)
            if learned and not pipeline.seed(key, ModelFile(learned).dumps()):
                self.say(
                    f"the model {key_name(key)!r} is damaged. What can be read of its learning is "
                    "kept; its totals and the bags that awaited labels are lost"
                )
                return _updated({}, pipeline)
        self.say(f"the model {key_name(key)!r} is damaged, and starts afresh")
        return {}

    def _catch_up(
        self, parts: Parts, start: int | None, committed: int, manifest: Manifest | None
    ) -> None:
        """Replay whatever Kafka still has of the records between the snapshot and the commit."""
        if start is None or start < min(committed, self._kept.start):
            self.say("what it learned after its last snapshot, if anything, may be lost")
        pipeline = Pipeline.restore(parts)
        pipeline.limits = manifest.ration if manifest else MemoryLimits()
        first = self.offset if start is None else self._nearest(start)
        Partition(self._session, self._store, pipeline, first).replay(self.offset)
        keys = _split(_updated(parts, pipeline))[1]
        self.models = {key: Model(own, pipeline.labels(key)) for key, own in keys.items()}


def _restorable(parts: Parts) -> bool:
    try:
        Pipeline.restore(parts)
    except DamagedError:
        return False
    return True


def _updated(parts: Parts, pipeline: Pipeline) -> Parts:
    merged = parts | pipeline.snapshot()
    return {name: data for name, data in merged.items() if data is not None}


def _split(parts: Parts) -> tuple[Parts, dict[bytes, Parts]]:
    """The settings, and each key's own parts."""
    settings, models = Parts(), defaultdict[bytes, Parts](dict)
    for name, value in parts.items():
        key = key_of(name)
        (settings if key is None else models[key])[name] = value
    return settings, dict(models)
