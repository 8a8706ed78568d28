"""The records of the events topic. Their headers name the input record that caused them."""

from collections.abc import Iterable

import msgspec

from stream_gp._apps.kafka.client import Output, Record
from stream_gp._apps.kafka.topics import Topics

GROUP = "stream_gp.group"
PARTITION = "stream_gp.partition"
OFFSET = "stream_gp.offset"

_FRAMING_BYTES = 1024  # for the key and the headers


def outputs(topics: Topics, number: int, cause: Record, values: Iterable[bytes]) -> list[Output]:
    """The records for the events of one input record, or none if there is no events topic."""
    if (topic := topics.events) is None:
        return []
    headers = [
        (GROUP, topics.group.encode()),
        (PARTITION, b"%d" % number),
        (OFFSET, b"%d" % cause.offset),
    ]
    partition, room = number % topic.partitions, topic.max_bytes - _FRAMING_BYTES
    return [
        Output(topic.name, partition, cause.key, _fitted(value, room), headers=headers)
        for value in values
    ]


def _fitted(value: bytes, room: int) -> bytes:
    """An event that the topic would refuse loses its largest fields, which are lists of points."""
    if len(value) <= room:
        return value
    fields = msgspec.json.decode(value) | {"truncated": True}
    while len(value := msgspec.json.encode(fields)) > room:
        del fields[max(fields, key=lambda name: len(msgspec.json.encode(fields[name])))]
    return value
