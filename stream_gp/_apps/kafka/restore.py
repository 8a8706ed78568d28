"""From a partition's stored state to its pipeline, as it was at the last commit."""

import logging
from collections import ChainMap

from stream_gp._apps.kafka import footprints
from stream_gp._apps.kafka.client import Topic
from stream_gp._apps.kafka.errors import Halt
from stream_gp._apps.kafka.partition import Check, Partition
from stream_gp._apps.kafka.session import Session
from stream_gp._apps.kafka.state import MANIFEST, PROGRESS, Manifest, Parts, Progress, Store
from stream_gp._base.settings import ModelSettings
from stream_gp._engine import Pipeline, key_of
from stream_gp._storage.model_files import LEARNER_VERSION
from stream_gp._storage.schemas import DamagedError, NewerError

log = logging.getLogger(__name__)


def fresh(session: Session, number: int, settings: ModelSettings, check: Check) -> Partition:
    """Start at the oldest record, unless there are signs that the group has lost its state."""
    if footprints.has_served(session, number, lambda: check(0)):
        raise session.topics.halt("the group has read it, but its state is missing", number)
    store = Store(session.topics.state, number)
    return Partition(session, store, Pipeline(settings), session.kept(number).start)


def restore(
    session: Session, number: int, settings: ModelSettings, check: Check = lambda _: None
) -> Partition | None:
    """Load the snapshot and replay up to the last commit. None if nothing is stored.

    `settings` stand in for the stored ones, if `model recover` could not save those.
    """
    topics = session.topics
    store = Store(topics.state, number)
    store.read(session.reader, check=lambda: check(store.nbytes))
    if store.is_blank():
        return None
    try:
        progress, manifest = store.decode(PROGRESS, Progress), store.decode(MANIFEST, Manifest)
        if problem := _mismatch(topics.input, session.kept(number), manifest, progress):
            raise topics.halt(problem, number)
        parts = Parts(store, manifest.digests, lambda: check(manifest.nbytes))
        stand_in = {} if None in map(key_of, parts) else settings_parts(settings)
        pipeline = Pipeline.restore(ChainMap(stand_in, parts))  # type: ignore[arg-type]
    except NewerError as error:
        raise Halt(f"cannot serve partition {number} of {topics.input.name}: {error}") from error
    except DamagedError as error:
        raise topics.halt(f"its snapshot is damaged ({error})", number) from error
    pipeline.limits = manifest.ration
    partition = Partition(session, store, pipeline, manifest.offset)
    partition.digests = manifest.digests
    partition.replay(progress.offset, check)
    upgraded, replayed = manifest.learner != LEARNER_VERSION, progress.offset > manifest.offset
    if partition.checksum != progress.checksum or (upgraded and replayed):
        log.warning(
            "the records since the last snapshot were replayed by a different learner or machine. "
            "Nothing is lost or learned twice, but the totals may differ slightly",
            extra={"partition": number, "learners": [manifest.learner, LEARNER_VERSION]},
        )
    partition.must_snapshot = upgraded or replayed or bool(stand_in)
    if manifest.events != (topics.events is not None):
        pipeline.restate()  # or a robot would leave a landmark that no reader saw it enter
        partition.must_snapshot = True
    partition.unsaved = stand_in
    return partition


def settings_parts(settings: ModelSettings) -> dict[str, bytes]:
    """The snapshot of a pipeline that has no models."""
    return {name: data for name, data in Pipeline(settings).changed_parts() if data}


def _mismatch(source: Topic, kept: range, manifest: Manifest, progress: Progress) -> str | None:
    """Why the input is not the one that the snapshot was made from, if it is not."""
    if source.has_replaced(manifest.topic_id) or progress.offset > kept.stop:
        return "the topic was replaced or cut back since its state was stored"
    if manifest.partitions != source.partitions:
        return f"the partition count has changed to {source.partitions}"
    if manifest.offset < kept.start:
        return f"offsets {manifest.offset} to {kept.start - 1} have left retention unsaved"
    return None
