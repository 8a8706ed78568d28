"""Writes records, and knows whether each one arrived."""

import time
from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

from kafka import KafkaProducer, OffsetAndMetadata, TopicPartition, errors
from kafka.partitioner import murmur2
from kafka.serializer import Serializer

from stream_gp._kafka.client.batches import MAX_RECORD_BYTES
from stream_gp._kafka.client.connection import SMALL_CLUSTER, connect, translated, within
from stream_gp._kafka.settings import KafkaSettings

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
    """

    def __init__(self, settings: KafkaSettings, transactional_id: str | None = None) -> None:
        self._timeout = settings.timeout
        self._producer = connect(
            KafkaProducer,
            settings,
            transactional_id=transactional_id,
            transaction_timeout_ms=int(settings.transaction_timeout * 1000),
            delivery_timeout_ms=int(settings.timeout * 1000) + 100,
            max_block_ms=int(settings.timeout * 1000),
            metrics_enabled=False,
            key_serializer=_Keys(),
            max_request_size=MAX_RECORD_BYTES,
            batch_size=60_000,
            linger_ms=50,  # a flush ends it
            # A transaction that closely follows another must retry while the broker ends the first.
            retry_backoff_ms=5,
        )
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
    ) -> None:
        """Publish all of the records, and a group's offsets, or nothing.

        After an error, either may have happened. `group` is a name, or a consumer's metadata.
        """
        with translated("commit"):
            self._producer.begin_transaction()
            self.send(outputs)
            if offsets:
                entries = {
                    TopicPartition(*partition): OffsetAndMetadata(offset, "", -1)
                    for partition, offset in offsets.items()
                }
                within(self._timeout, self._producer.send_offsets_to_transaction, entries, group)
            within(self._timeout, self._producer.commit_transaction)

    def send(self, outputs: Iterable[Output]) -> int:
        """Return, with the offset of the last, when the broker has every record."""
        send, size, due = self._producer.send, 0, time.monotonic() + _WINDOW_SECONDS
        sent: list[Any] = []
        with translated("write"):
            try:
                for topic, partition, key, value, timestamp, headers in outputs:
                    if size > _WINDOW_BYTES or time.monotonic() > due:
                        self._confirm(sent)
                        sent, size, due = [], 0, time.monotonic() + _WINDOW_SECONDS
                    given = _NULL if key is None else key
                    sent.append(send(topic, value, given, headers, partition, timestamp))
                    size += len(value or b"")
            finally:
                self._confirm(sent)
        return int(sent[-1].value.offset) if sent else -1

    def _confirm(self, sent: list[Any]) -> None:
        # A flush, and a commit too, succeeds though a record failed. Only its future tells.
        self._producer.flush(self._timeout)
        for future in sent:
            if not future.succeeded():
                future.get(self._timeout)


class _Keys(Serializer):  # type: ignore[misc]
    def serialize(self, topic: str, headers: Any, data: Any) -> Any:
        return None if data is _NULL else data
