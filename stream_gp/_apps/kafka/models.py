"""Exporting, seeding and resetting one key's model, while it is served or not."""

from stream_gp._apps.kafka import requests
from stream_gp._apps.kafka.client import default_partition
from stream_gp._apps.kafka.partition import Partition
from stream_gp._apps.kafka.restore import restore
from stream_gp._apps.kafka.session import Session
from stream_gp._apps.kafka.state import Request
from stream_gp._base.keys import key_name
from stream_gp._base.settings import ModelSettings


def export(session: Session, key: bytes, number: int | None) -> bytes:
    """The key's model as of the last commit, rebuilt here so that no worker is disturbed."""
    partition = _find(session, key, number)
    model = partition.pipeline.export(key) if partition else None
    if model is None:
        raise _absent(session, key)
    return model


def seed(session: Session, key: bytes, number: int | None, model: bytes, wait: float) -> bool:
    """Try it on a copy first, so that an unfit model is refused even if no worker is running."""
    partition = _find(session, key, number)
    number = partition.number if partition else _candidates(session, key, number)[0]
    partition = partition or restore(session, number, ModelSettings())
    if partition and (refusal := partition.pipeline.seed(key, model)):
        raise ValueError(f"the worker refused: {refusal.detail}")
    return requests.submit(session, number, Request(key, model), wait)


def reset(session: Session, key: bytes, number: int | None, wait: float) -> bool:
    partition = _find(session, key, number)
    if partition is None:
        raise _absent(session, key)
    return requests.submit(session, partition.number, Request(key, None), wait)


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
    if number >= count:
        raise ValueError(f"--partition is {number}, but the topic's last is {count - 1}")
    return [number]


def _absent(session: Session, key: bytes) -> ValueError:
    return ValueError(
        f"the group {session.topics.group} has no model for the key {key_name(key)!r}"
    )
