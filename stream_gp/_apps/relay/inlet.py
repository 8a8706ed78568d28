"""One partition of a source topic: reads its records, and queues what each becomes."""

import time
from typing import NamedTuple

from stream_gp._apps.kafka.client import Cursor, Output, Record, Topic, default_partition
from stream_gp._apps.kafka.rejected import rejection
from stream_gp._apps.relay.merge import Queue
from stream_gp._apps.relay.translator import Translator
from stream_gp._base.events import DEFAULT_KEY, RefusedError
from stream_gp._engine import Refusal

_QUEUED_RECORDS, _QUEUED_BYTES = 200, 1 << 20  # read ahead of the merge
# Odometry goes this far ahead of the scans, so that a worker has a pose on each side of a scan.
_ODOMETRY_LEAD_SECONDS = 0.1


class Destination(NamedTuple):
    messages: Topic
    rejected: Topic
    key: bytes | None


class Relayed(NamedTuple):
    source: str
    offset: int
    output: Output
    kind: str | None
    refusal: Refusal | None = None


class Inlet:
    def __init__(self, cursor: Cursor, end: int, translator: Translator, to: Destination) -> None:
        self.cursor, self._end = cursor, end
        self.queue: Queue[Relayed] = Queue()
        self.topic, self.number = cursor.partition
        self._translator, self._to = translator, to
        self._partition = default_partition(to.key or DEFAULT_KEY, to.messages.partitions)
        self._time = 0.0  # of the last record that could be read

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
                relayed = self._relay(record)
                self.queue.push(self._time, relayed, now)
                size += record.size
                if size >= _QUEUED_BYTES or len(self.queue) >= _QUEUED_RECORDS:
                    break
        self.queue.is_behind = self.cursor.offset < max(self._end, self.cursor.end)

    def _relay(self, record: Record) -> Relayed:
        to = self._to
        try:
            if record.value_size > len(record.value or b""):
                raise RefusedError("too_large", f"{record.size} bytes are too many to read")
            value, kind, time = self._translator.translate(self.topic, self.number, record)
            if (size := len(value) + len(to.key or b"")) > to.messages.max_bytes:
                detail = f"its message has {size} bytes, above the topic's max.message.bytes"
                raise RefusedError("too_large", detail)
        except RefusedError as error:
            refusal = Refusal(error.reason, error.detail)
            output = rejection(to.rejected, self.topic, self.number, record, refusal)
            return Relayed(self.topic, record.offset, output, None, refusal)
        except Exception as error:
            error.add_note(f"at offset {record.offset} of {self.topic}, partition {self.number}")
            raise
        self._time = time - _ODOMETRY_LEAD_SECONDS * (kind == "odometry")
        output = Output(to.messages.name, self._partition, to.key, value)
        return Relayed(self.topic, record.offset, output, kind)
