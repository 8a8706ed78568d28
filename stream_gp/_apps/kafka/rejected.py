"""The record that stands for a refused one on the rejected topic."""

from stream_gp._apps.kafka.client import Output, Record, Topic
from stream_gp._engine import DroppedLabel, Refusal

REASON = "stream_gp.reason"
DETAIL = "stream_gp.detail"
DROPPED = "stream_gp.dropped"  # the value is a label that was given up at the record named

_HEADER_FRAMING = 10  # bytes, at most, for the two lengths


def rejection(
    rejected: Topic, source: str, partition: int, record: Record, refusal: Refusal
) -> Output:
    """The same key, value and headers, then ours. What does not fit is cut, as a header says."""
    origin = {
        REASON: refusal.reason,
        DETAIL: refusal.detail,
        "stream_gp.topic": source,
        "stream_gp.partition": partition,
        "stream_gp.offset": record.offset,
        "stream_gp.timestamp": record.timestamp,
    }
    ours = [(name, str(text).encode(errors="backslashreplace")) for name, text in origin.items()]
    theirs = [(name, value or b"") for name, value in record.headers]
    key, value = record.key, record.value
    size = max(len(key or b"") + len(value or b"") + _size(theirs), record.size)
    if size + _size(ours) > rejected.max_bytes:
        ours.append(("stream_gp.truncated", str(record.value_size).encode()))
        room = rejected.max_bytes - _size(ours)
        theirs = theirs if _size(theirs) <= room // 4 else []
        key = key and key[: room // 4]
        value = value and value[: room - len(key or b"") - _size(theirs)]
    number = partition % rejected.partitions
    return Output(rejected.name, number, key, value, headers=theirs + ours)


def dropped(label: DroppedLabel, cause: Record) -> Record:
    """A label whose own record was accepted, as a record that could be sent again."""
    size = len(label.value)
    headers: list[tuple[str, bytes | None]] = [(DROPPED, b"")]
    return Record(cause.offset, cause.timestamp, label.key, label.value, headers, size, size)


def _size(headers: list[tuple[str, bytes]]) -> int:
    return sum(len(name.encode()) + len(value) + _HEADER_FRAMING for name, value in headers)
