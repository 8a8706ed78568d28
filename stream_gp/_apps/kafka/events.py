"""The records of the events topic. Their headers name the input record that caused them."""

import msgspec

from stream_gp._apps.kafka.client import Output, Record, Topic
from stream_gp._base.events import DEFAULT_KEY
from stream_gp._engine import SiteEvent

GROUP = "stream_gp.group"
PARTITION = "stream_gp.partition"
OFFSET = "stream_gp.offset"
ROBOT = "stream_gp.robot"  # on predictions too, so that a robot need not decode the others'

_FRAMING_BYTES = 8 << 10  # for the key and the headers


def output(topic: Topic, group: str, number: int, cause: Record, event: SiteEvent) -> Output:
    """Like a prediction, it has no key if its cause had none."""
    headers = [(GROUP, group.encode()), (PARTITION, b"%d" % number), (OFFSET, b"%d" % cause.offset)]
    if event.robot is not None:
        headers.append((ROBOT, event.robot.encode()))
    key = cause.key if event.key == DEFAULT_KEY else event.key
    value = _fitted(event.value, topic.max_bytes - _FRAMING_BYTES)
    return Output(topic.name, number % topic.partitions, key, value, headers=headers)


def _fitted(value: bytes, room: int) -> bytes:
    """An event that the topic would refuse loses its largest fields, which are lists of points."""
    if len(value) <= room:
        return value
    fields = msgspec.json.decode(value) | {"truncated": True}
    while len(value := msgspec.json.encode(fields)) > room:
        del fields[max(fields, key=lambda name: len(msgspec.json.encode(fields[name])))]
    return value
