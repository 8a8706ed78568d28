"""Reads committed records, as bytes, from the offsets that it is given. It joins no group."""

import time
from collections import deque
from collections.abc import Iterator
from typing import NamedTuple

from kafka import KafkaConsumer, TopicPartition, errors

from stream_gp._apps.kafka.client.batches import Fetched, Record
from stream_gp._apps.kafka.client.connection import connect, translated
from stream_gp._apps.kafka.errors import BrokerError
from stream_gp._apps.kafka.settings import KafkaSettings

_WAIT_SECONDS = 0.1
_BATCH_RECORDS, _BATCH_BYTES = 5000, 4 << 20
_NEVER = 1 << 62
_FETCH_BYTES = 8 << 20  # from one broker at a time


class Batch(NamedTuple):
    records: list[Record]
    next_offset: int  # past any transaction markers and aborted records too
    lag: int


class Cursor:
    """A place in one partition. Iterate to get the records that have been fetched so far."""

    def __init__(self, topic: str, number: int, offset: int) -> None:
        self.partition = TopicPartition(topic, number)
        self.offset = self.end = offset
        self.oldest = _NEVER  # the least time stamp given since `forget_stamps`
        self.fetched: deque[Fetched] = deque()
        self.heard = time.monotonic()  # when the broker last answered, or did not have to

    @property
    def lag(self) -> int:
        return max(self.end - self.offset, 0)

    def __iter__(self) -> Iterator[Record]:
        while self.fetched:
            for record in self.fetched[0].records:
                if record.offset >= self.offset:  # a fetch starts with a whole batch
                    self.offset = record.offset + 1
                    if 0 <= record.timestamp < self.oldest:
                        self.oldest = record.timestamp
                    yield record
            self.offset = max(self.offset, self.fetched.popleft().next_fetch_offset)
            self.heard = time.monotonic()

    def forget_stamps(self) -> None:
        self.oldest = _NEVER

    def take(self) -> Batch:
        """A few megabytes of the records at most, and often none."""
        records, size = [], 0
        for record in self:
            records.append(record)
            size += record.size
            if size >= _BATCH_BYTES or len(records) >= _BATCH_RECORDS:
                break
        return Batch(records, self.offset, self.lag)


class Reader:
    """While a fetch waits `linger_ms` for new records, the broker answers nothing else.

    Fetching pauses while the cursors hold over `max_bytes`. The client may hold as much again.
    """

    def __init__(
        self, settings: KafkaSettings, linger_ms: int = 100, max_bytes: int = 32 << 20
    ) -> None:
        self._timeout, self._max_bytes = settings.timeout, max_bytes
        self._cursors: dict[TopicPartition, Cursor] = {}
        self._consumer = connect(
            KafkaConsumer,
            settings,
            isolation_level="read_committed",
            auto_offset_reset="none",
            enable_auto_commit=False,
            metrics_enabled=False,
            # Every answer then names every partition, so that silence means trouble.
            enable_incremental_fetch_sessions=False,
            fetch_max_bytes=_FETCH_BYTES,
            fetch_max_wait_ms=linger_ms,
            retry_backoff_ms=20,
        )
        self._consumer._fetcher.PartitionRecords = Fetched

    def close(self) -> None:
        self._consumer.close(timeout_ms=1000)

    def add(self, topic: str, number: int, offset: int) -> Cursor:
        """Start to fetch a partition from an offset."""
        cursor = Cursor(topic, number, offset)
        self._cursors[cursor.partition] = cursor
        with translated(f"read {topic}"):
            self._consumer.assign(list(self._cursors))
            self._consumer.seek(cursor.partition, offset)
        return cursor

    def remove(self, cursor: Cursor) -> None:
        del self._cursors[cursor.partition]
        with translated(f"read {cursor.partition.topic}"):
            self._consumer.assign(list(self._cursors))

    def fetch(self, wait: float = _WAIT_SECONDS) -> None:
        """Refill the cursors that have run out, and wait this long for the first answer."""
        if not self._cursors:
            time.sleep(wait)
            return
        cursors, consumer = self._cursors, self._consumer
        full = sum(each.nbytes for c in cursors.values() for each in c.fetched) > self._max_bytes
        with translated(f"read {next(iter(cursors)).topic}"):
            for partition, cursor in cursors.items():
                if full or cursor.fetched:
                    consumer.pause(partition)
                    cursor.heard = time.monotonic()
                else:
                    consumer.resume(partition)
            for partition, fetches in consumer.poll(wait * 1000).items():
                cursor = cursors[partition]
                cursor.fetched.extend(each for each in fetches if each.nbytes)
                cursor.end = consumer._subscription.assignment[partition].highwater or 0
                cursor.heard = time.monotonic()

    def follow(self, topic: str, offsets: dict[int, int]) -> None:
        """Make `poll` read these partitions, and no others, from these offsets."""
        for cursor in list(self._cursors.values()):
            self.remove(cursor)
        for number, offset in offsets.items():
            self.add(topic, number, offset)

    def poll(self) -> dict[int, Batch]:
        """Wait briefly, and give a batch, often an empty one, for each partition."""
        self.fetch(0 if any(each.fetched for each in self._cursors.values()) else _WAIT_SECONDS)
        return {each.partition: cursor.take() for each, cursor in self._cursors.items()}

    def span(self, topic: str, number: int) -> range:
        """The offsets that can be read now."""
        partition, consumer = TopicPartition(topic, number), self._consumer
        deadline, wait = time.monotonic() + self._timeout, 250
        with translated(f"find the offsets of {topic}"):
            while True:
                try:
                    start = consumer.beginning_offsets([partition], wait)[partition]
                    return range(start, consumer.end_offsets([partition], wait)[partition])
                except errors.KafkaTimeoutError:
                    if time.monotonic() > deadline:
                        raise
                    # The client asks a former leader again and again, and never looks for the new.
                    consumer._cluster.request_update()
                    wait = min(2 * wait, 4000)

    def scan(self, topic: str, number: int, offsets: range) -> Iterator[list[Record]]:
        """The records at these offsets. It ends by position, as the last offsets may hold none."""
        position, moved = offsets.start, time.monotonic()
        self.follow(topic, {number: position})
        while position < offsets.stop:
            batch = self.poll()[number]
            yield [record for record in batch.records if record.offset < offsets.stop]
            if batch.next_offset > position:
                position, moved = batch.next_offset, time.monotonic()
            elif time.monotonic() - moved > self._timeout:
                raise BrokerError(f"could not read {topic}: no answer in {self._timeout:g} s")
        self.follow(topic, {})
