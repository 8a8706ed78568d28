"""Serves what a partition still holds from before partitions were added.

Its models may then move. Otherwise that backlog would be predicted by new, empty ones.
"""

import math
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import takewhile

from stream_gp._apps.kafka.client import Record, Writer, default_partition
from stream_gp._apps.kafka.errors import Halt
from stream_gp._apps.kafka.partition import Partition
from stream_gp._apps.kafka.restore import restore
from stream_gp._apps.kafka.session import Session
from stream_gp._apps.kafka.state import MANIFEST, Manifest, Store
from stream_gp._base.events import DEFAULT_KEY
from stream_gp._base.settings import ModelSettings
from stream_gp._storage.schemas import DamagedError


class _Backlog:
    def __init__(self, records: Iterable[Record], offset: int) -> None:
        self._records, self.offset = iter(records), offset

    def __iter__(self) -> Iterator[Record]:
        for record in self._records:
            self.offset = record.offset + 1
            yield record


def drain(session: Session, writer: Writer, number: int, settings: ModelSettings) -> int:
    """Serve up to the first record that the new count has sent here. Returns how many."""
    source = session.topics.input
    before = _stored_count(session, number)
    if not 0 < before < source.partitions:
        return 0
    former = session.topics._replace(input=source._replace(partitions=before))
    try:
        partition = restore(replace(session, topics=former), number, settings)
    except Halt:  # it is damaged as well, and is salvaged as it stands
        return 0
    assert partition

    def is_old(record: Record) -> bool:
        key = record.key or DEFAULT_KEY
        moved_here = default_partition(key, before) != number
        return not (moved_here and default_partition(key, source.partitions) == number)

    served = 0
    offsets = range(partition.offset, session.kept(number).stop)
    for records in session.reader.scan(source.name, number, offsets):
        old = list(takewhile(is_old, records))
        _serve(partition, writer, old)
        served += len(old)
        if len(old) < len(records):
            break
    return served


def _serve(partition: Partition, writer: Writer, records: list[Record]) -> None:
    backlog = _Backlog(records, partition.offset)
    while records and backlog.offset <= records[-1].offset:  # a seed or a reset ends a turn
        partition.process(backlog, math.inf, math.inf, math.inf)
        writer.commit(partition.transaction(snapshot=False))


def _stored_count(session: Session, number: int) -> int:
    store = Store(session.topics.state, number)
    store.read(session.reader, only=MANIFEST)
    try:
        return store.decode(MANIFEST, Manifest).partitions
    except DamagedError:
        return 0
