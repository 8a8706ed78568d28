"""Writes records, and knows whether each one arrived."""

import time
from collections.abc import Callable, Iterable, Mapping
from typing import Any, NamedTuple

from kafka import KafkaProducer, OffsetAndMetadata, TopicPartition, errors
from kafka.partitioner import murmur2
from kafka.serializer import Serializer

from stream_gp._apps.kafka.client.batches import MAX_SENT_BYTES
from stream_gp._apps.kafka.client.connection import SMALL_CLUSTER, connect, translated, within
from stream_gp._apps.kafka.settings import KafkaSettings

_NULL = object()  # the client refuses a record with neither key nor value, which Kafka allows
# How much may go unconfirmed. The client would buffer without bound, and keep its errors to itself.
_WINDOW_BYTES, _WINDOW_SECONDS = 8 << 20, 1


class Output(NamedTuple):
    topic: str
    partition: int
    key: bytes | None
    value: bytes | None
    timestamp: int | None = None
    headers: list[tuple[str, bytes]] | None = None


def default_partition(key: bytes, partitions: int) -> int:
    """Where Java's producer and kafka-python's put a key."""
    return int(murmur2(key) & 0x7FFFFFFF) % partitions


class Writer:
    """With a transactional id, making one fences every earlier writer of that id.

    Close it after any error: the client carries an aborted transaction's state into the next.
    `packed` makes a worker about 1.4 times as fast, but needs topics that take batches of 64 KiB.
    """

    def __init__(
        self, settings: KafkaSettings, transactional_id: str | None = None, packed: bool = False
    ) -> None:
        self._timeout, self._packed = settings.timeout, packed
        self._producer = connect(
            KafkaProducer,
            settings,
            transactional_id=transactional_id,
            transaction_timeout_ms=int(settings.transaction_timeout * 1000),
            delivery_timeout_ms=int(settings.timeout * 1000) + 100,
            max_block_ms=int(settings.timeout * 1000),
            metrics_enabled=False,
            key_serializer=_Keys(),
            max_request_size=MAX_SENT_BYTES,
            batch_size=60_000,
            linger_ms=50,  # a flush ends it
            # A transaction that closely follows another must retry while the broker ends the first.
            retry_backoff_ms=5,
        )
        if packed:
            self._producer._sender._can_split = lambda *_: False  # that takes a future a record
        if transactional_id:
            try:
                with translated(f"take over {transactional_id}", SMALL_CLUSTER):
                    self._producer.init_transactions()
            except BaseException:
                self.close()
                raise

    def close(self) -> None:
        try:
            self._producer.close(timeout=0)
        except errors.KafkaError:  # it gives up closing if records are still unsent
            self._producer._sender.force_close()
            self._producer._closed = True

    def commit(
        self,
        outputs: Iterable[Output],
        offsets: Mapping[tuple[str, int], int] | None = None,
        group: Any = None,
        note: str = "",
    ) -> None:
        """Publish all of the records, and a group's offsets, or nothing.

        After an error, either may have happened. `group` is a name, or a consumer's metadata.
        `note` is stored with each offset.
        """
        with translated("commit"):
            self._producer.begin_transaction()
            self.send(outputs)
            if offsets:
                entries = {
                    TopicPartition(*partition): OffsetAndMetadata(offset, note, -1)
                    for partition, offset in offsets.items()
                }
                within(self._timeout, self._producer.send_offsets_to_transaction, entries, group)
            within(self._timeout, self._producer.commit_transaction)

    def send(self, outputs: Iterable[Output]) -> int:
        """Return when the broker has every record, with the last one's offset unless `packed`."""
        send, size, due = self._producer.send, 0, time.monotonic() + _WINDOW_SECONDS
        sent: list[Any] = []
        appenders: dict[tuple[str, int], Callable[..., Any]] = {}
        with translated("write"):
            try:
                for topic, partition, key, value, timestamp, headers in outputs:
                    if size > _WINDOW_BYTES or time.monotonic() > due:
                        self._confirm(sent)
                        sent, size, due = [], 0, time.monotonic() + _WINDOW_SECONDS
                    size += len(value or b"")
                    append = appenders.get((topic, partition))
                    if append and append(timestamp, key, value, headers):
                        continue
                    given = _NULL if key is None else key
                    sent.append(send(topic, value, given, headers, partition, timestamp))
                    if self._packed:
                        appenders[topic, partition] = self._appender(
                            TopicPartition(topic, partition)
                        )
            finally:
                self._confirm(sent)
        return int(sent[-1].value.offset) if sent else -1

    def _appender(self, partition: TopicPartition) -> Callable[..., Any]:
        """Adds records to the batch that was just begun, until it is full or on its way.

        The client's `send` spends most of its time on checks and on a future for each record. The
        future of the batch's first record tells how they all fared.
        """
        accumulator = self._producer._accumulator
        lock, queue = accumulator._tp_lock(partition), accumulator._batches[partition]

        def append(*record: Any) -> Any:
            with lock:
                return queue and queue[-1].records.append(*record)

        return append

    def _confirm(self, sent: list[Any]) -> None:
        # A flush, and a commit too, succeeds though a record failed. Only its future tells.
        self._producer.flush(self._timeout)
        for future in sent:
            if not future.succeeded():
                future.get(self._timeout)


class _Keys(Serializer):  # type: ignore[misc]
    def serialize(self, topic: str, headers: Any, data: Any) -> Any:
        return None if data is _NULL else data
