"""One partition of a source topic: reads its records, and queues what each becomes."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import NamedTuple

from stream_gp._apps.kafka.client import Cursor, Output, Record, Topic, default_partition
from stream_gp._apps.kafka.rejected import rejection
from stream_gp._apps.relay.merge import Queue
from stream_gp._apps.relay.translator import Parsed, Translator
from stream_gp._base.events import DEFAULT_KEY, RefusedError
from stream_gp._engine import Refusal

_QUEUED_RECORDS, _QUEUED_BYTES = 200, 1 << 20  # read ahead of the merge


class Destination(NamedTuple):
    messages: Topic
    rejected: Topic
    key: bytes | None


class Relayed(NamedTuple):
    source: str
    offset: int
    outputs: list[Output]  # none for a scan that is joined to another, or for a mounting
    kind: str | None
    refusal: Refusal | None = None


class Pending(NamedTuple):
    """What a record becomes depends on those before it, so that waits for the merge."""

    offset: int
    relay: Callable[[], Relayed]


class Inlet:
    def __init__(self, cursor: Cursor, end: int, translator: Translator, to: Destination) -> None:
        self.cursor, self._end = cursor, end
        self.queue: Queue[Pending] = Queue()
        self.topic, self.number = cursor.partition
        self._translator, self._to = translator, to
        self._partition = default_partition(to.key or DEFAULT_KEY, to.messages.partitions)
        self._times = 0.0, 0.0  # of the last record that could be read

    @property
    def offset(self) -> int:
        """Of the first record that has not left the queue."""
        return self.queue.first.offset if self.queue else self.cursor.offset

    @property
    def lag(self) -> int:
        return max(self._end - self.offset, self.cursor.end - self.offset, 0)

    def fill(self) -> None:
        """Only a queue that is short, or that is keeping up with its partition, takes more."""
        if len(self.queue) < (2 if self.queue.is_behind else _QUEUED_RECORDS):
            size, now = 0, time.monotonic()
            for record in self.cursor:
                pending = self._read(record)
                self.queue.push(*self._times, pending, now)
                size += record.size
                if size >= _QUEUED_BYTES or len(self.queue) >= _QUEUED_RECORDS:
                    break
        self.queue.is_behind = self.cursor.offset < max(self._end, self.cursor.end)

    def _read(self, record: Record) -> Pending:
        try:
            with self._placed(record):
                if record.value_size > len(record.value or b""):
                    raise RefusedError("too_large", f"{record.size} bytes are too many to read")
                parsed = self._translator.parse(self.topic, self.number, record)
        except RefusedError as error:
            return Pending(record.offset, partial(self._rejected, record, error))
        self._times = parsed.time, parsed.sent
        return Pending(record.offset, partial(self._relayed, record, parsed))

    def _relayed(self, record: Record, parsed: Parsed) -> Relayed:
        to = self._to
        try:
            with self._placed(record):
                values = self._translator.translate(parsed)
            size = max(map(len, values), default=0) + len(to.key or b"")
            if size > to.messages.max_bytes:
                detail = f"its message has {size} bytes, above the topic's max.message.bytes"
                raise RefusedError("too_large", detail)
        except RefusedError as error:
            return self._rejected(record, error)
        outputs = [Output(to.messages.name, self._partition, to.key, value) for value in values]
        return Relayed(self.topic, record.offset, outputs, parsed.kind)

    def _rejected(self, record: Record, error: RefusedError) -> Relayed:
        refusal = Refusal(error.reason, error.detail)
        output = rejection(self._to.rejected, self.topic, self.number, record, refusal)
        return Relayed(self.topic, record.offset, [output], None, refusal)

    @contextmanager
    def _placed(self, record: Record) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            error.add_note(f"at offset {record.offset} of {self.topic}, partition {self.number}")
            raise
