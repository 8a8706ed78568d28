"""Exporting, seeding and resetting one key's model, while it is served or not."""

from stream_gp._apps.kafka import requests
from stream_gp._apps.kafka.backups import Backups
from stream_gp._apps.kafka.client import default_partition
from stream_gp._apps.kafka.partition import Partition
from stream_gp._apps.kafka.restore import restore
from stream_gp._apps.kafka.session import Session
from stream_gp._apps.kafka.state import Request
from stream_gp._base.keys import key_name
from stream_gp._base.settings import ModelSettings
from stream_gp._engine import Pipeline
from stream_gp._storage.model_files import MODEL


def export(session: Session, key: bytes, number: int | None) -> bytes:
    """The key's model as of the last commit, rebuilt here so that no worker is disturbed."""
    partition = _find(session, key, number)
    model = partition.pipeline.export(key) if partition else None
    if model is None:
        raise _absent(session, key)
    return model


def seed(
    session: Session, key: bytes, number: int | None, model: bytes, wait: float, backups: Backups
) -> bool:
    """Try it on a copy first, so that an unfit model is refused even if no worker is running."""
    partition = _find(session, key, number)
    number = partition.number if partition else _candidates(session, key, number)[0]
    partition = partition or restore(session, number, ModelSettings())
    if partition is None:
        return requests.is_done(
            session, requests.submit(session, number, Request(key, model)), wait
        )
    pipeline = partition.pipeline
    trial = Pipeline(pipeline.settings) if key in pipeline.models else pipeline
    if refusal := trial.seed(key, model):
        raise ValueError(f"the worker refused: {refusal.detail}")
    trial.reset(key)
    return _replace(session, partition, Request(key, model), wait, backups)


def reset(session: Session, key: bytes, number: int | None, wait: float, backups: Backups) -> bool:
    partition = _find(session, key, number)
    if partition is None:
        raise _absent(session, key)
    return _replace(session, partition, Request(key, None), wait, backups)


def partition_of(session: Session, key: bytes) -> int:
    """The partition that holds the key's model, or else the one where it belongs."""
    count = session.topics.input.partitions
    partition = _find(session, key, None) if count > 1 else None
    return partition.number if partition else default_partition(key, count)


def check_partition(session: Session, number: int) -> None:
    if number >= (count := session.topics.input.partitions):
        raise ValueError(f"--partition is {number}, but the topic's last is {count - 1}")


def _replace(
    session: Session, partition: Partition, request: Request, wait: float, backups: Backups
) -> bool:
    """Save the model as it will be when the request's turn comes, with any backlog learned."""
    key, pipeline = request.key, partition.pipeline
    partition.replay(session.kept(partition.number).stop)
    former = pipeline.export(key)
    path = backups.save(key, former) if former else None
    receipt = requests.submit(session, partition.number, request)
    partition.replay(receipt.offset)  # the records that came while it was being saved
    if (latest := pipeline.export(key)) and latest != former:
        if path:
            MODEL.write(path, latest)
        else:
            backups.save(key, latest)
    return requests.is_done(session, receipt, wait)


def _find(session: Session, key: bytes, number: int | None) -> Partition | None:
    session.check_topics()
    for candidate in _candidates(session, key, number):
        partition = restore(session, candidate, ModelSettings())
        if partition and key in partition.pipeline.models:
            return partition
    return None


def _candidates(session: Session, key: bytes, number: int | None) -> list[int]:
    """Where the key may be, likeliest first. Not every producer hashes as ours does."""
    count = session.topics.input.partitions
    if number is None:
        return sorted(range(count), key=lambda each: each != default_partition(key, count))
    check_partition(session, number)
    return [number]


def _absent(session: Session, key: bytes) -> ValueError:
    return ValueError(
        f"the group {session.topics.group} has no model for the key {key_name(key)!r}"
    )
