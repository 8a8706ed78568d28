"""From the bytes of a fetch to records, in bounded memory.

kafka-python inflates a whole batch at once, and a batch of 1 MB can hold gigabytes. It also stalls
for good on an emptied transaction marker, a bad checksum, or a header name that is not UTF-8. So it
only fetches, and the batches are opened here, a few records at a time.
"""

import gzip
import io
from collections import deque
from collections.abc import Callable, Iterator
from itertools import chain
from typing import Any

import lz4.frame
import msgspec
import zstandard
from kafka import codec, errors
from kafka.record.default_records import DefaultRecordBatch
from kafka.record.util import decode_varint

from stream_gp._apps.kafka.errors import Halt

MAX_RECORD_BYTES = 16 << 20  # of a longer record, only this much is read
MAX_SENT_BYTES = MAX_RECORD_BYTES + (64 << 10)  # such a record, and the headers of its rejection
_RUN_BYTES = 64 << 10  # parsed at a time: taking turns record by record with the model is slower
_MAX_HEADERS = 1000
_LENGTH_BYTES = 5  # the most that a record's length takes; every record is longer

_INFLATERS: dict[int, Callable[[io.BytesIO], Any]] = {
    DefaultRecordBatch.CODEC_NONE: lambda raw: raw,
    DefaultRecordBatch.CODEC_GZIP: gzip.open,
    DefaultRecordBatch.CODEC_LZ4: lz4.frame.open,
    DefaultRecordBatch.CODEC_ZSTD: lambda raw: io.BufferedReader(
        zstandard.ZstdDecompressor().stream_reader(raw, read_across_frames=True)
    ),
    # Snappy cannot shrink data more than about twenty times.
    DefaultRecordBatch.CODEC_SNAPPY: lambda raw: io.BytesIO(codec.snappy_decode(raw.read())),
}


class Record(msgspec.Struct, gc=False):
    offset: int
    timestamp: int
    key: bytes | None
    value: bytes | None
    headers: list[tuple[str, bytes | None]]
    size: int  # in bytes, as it was sent
    value_size: int  # more than len(value) if the record was cut


class Fetched:
    """One partition's share of a fetch. It stands in for the client's `PartitionRecords`."""

    def __init__(
        self, offset: int, partition: Any, batches: Any, *, aborted_transactions: Any, **rest: Any
    ) -> None:
        self.topic_partition = partition
        self.next_fetch_offset, self.leader_epoch = offset, -1
        self.nbytes: int = batches.size_in_bytes()
        self.records: Iterator[Record] = iter(())
        self._batches = batches
        self._aborts = sorted((t.first_offset, t.producer_id) for t in aborted_transactions or ())
        self._on_drain = rest["on_drain"]
        self.bytes_read = self.nbytes  # so that the client fetches the partitions in turn

    def __bool__(self) -> bool:
        return self._batches is not None

    def drain(self) -> None:
        self._batches = None

    def take(self, _: int) -> list["Fetched"]:
        """The client expects records here, and passes on whatever it is given."""
        batches, self._batches = self._batches, None
        committed = list(self._committed(batches))
        self.records = chain.from_iterable(run for batch in committed for run in _runs(batch))
        self._on_drain(self)
        return [self]

    def _committed(self, batches: Any) -> Iterator[Any]:
        aborts, aborting = deque(self._aborts), set()
        for batch in batches:
            if not batch.validate_crc():
                raise errors.CorruptRecordError(f"a batch of {self.topic_partition.topic}")
            if batch.magic < 2:
                raise Halt(
                    f"topic {self.topic_partition.topic} holds records in a format older than "
                    "Kafka 0.11, which cannot be read: copy them to a new topic"
                )
            self.next_fetch_offset, self.leader_epoch = batch.next_offset, batch.leader_epoch
            while aborts and aborts[0][0] <= batch.last_offset:
                aborting.add(aborts.popleft()[1])
            if batch.is_control_batch:
                # Compaction removes a transaction's marker, and may leave its empty batch.
                if any(marker.abort for marker in batch):
                    aborting.discard(batch.producer_id)
            elif not (batch.is_transactional and batch.producer_id in aborting):
                yield batch


def _runs(batch: Any) -> Iterator[list[Record]]:
    raw = io.BytesIO(memoryview(batch._buffer)[batch.HEADER_STRUCT.size :])
    read = _INFLATERS[batch.compression_type](raw).read
    offset, timestamp = batch.base_offset, batch.first_timestamp
    appended = batch.max_timestamp if batch.timestamp_type == batch.LOG_APPEND_TIME else None
    run, room = list[Record](), _RUN_BYTES
    for _ in range(batch.records_count):
        start = read(_LENGTH_BYTES)
        size, at = decode_varint(start, 0)
        rest = at + size - _LENGTH_BYTES
        whole = rest <= MAX_RECORD_BYTES
        data = start + (read(rest) if whole else _read_cut(read, rest))
        delay, at = decode_varint(data, at + 1)  # past a byte of unused attributes
        index, at = decode_varint(data, at)
        key, _, at = _field(data, at)
        value, value_size, at = _field(data, at)
        headers = _headers(data, at) if whole and data[at] else []
        stamp = appended or timestamp + delay
        run.append(Record(offset + index, stamp, key, value, headers, size, value_size))
        if (room := room - size) < 0:
            yield run
            run, room = [], _RUN_BYTES
    yield run


def _read_cut(read: Callable[[int], bytes], size: int) -> bytes:
    data = read(MAX_RECORD_BYTES)
    for left in range(size - MAX_RECORD_BYTES, 0, -(1 << 20)):
        read(min(left, 1 << 20))
    return data


def _field(data: bytes, at: int) -> tuple[bytes | None, int, int]:
    """Bytes that follow their length, that length, and where they end."""
    if at + _LENGTH_BYTES > MAX_RECORD_BYTES:  # an enormous key has left no room
        return None, 0, at
    size, at = decode_varint(data, at)
    return (None, 0, at) if size < 0 else (data[at : at + size], size, at + size)


def _headers(data: bytes, at: int) -> list[tuple[str, bytes | None]]:
    count, at = decode_varint(data, at)
    headers = []
    for _ in range(min(count, _MAX_HEADERS)):
        name, _, at = _field(data, at)
        value, _, at = _field(data, at)
        headers.append(((name or b"").decode(errors="replace"), value))
    return headers
