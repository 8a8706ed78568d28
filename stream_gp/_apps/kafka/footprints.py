"""What shows that a group has served a partition, after its state and its offsets are gone.

The last prediction of each transaction has a header with its writer and the next input offset.
"""

from collections.abc import Callable
from contextlib import suppress

import msgspec

from stream_gp._apps.kafka.session import Session
from stream_gp._apps.kafka.topics import Topics

HEADER = "stream_gp.progress"


class _Footprint(msgspec.Struct):
    group: str
    topic_id: str
    partition: int
    offset: int


def header(topics: Topics, number: int, offset: int) -> tuple[str, bytes]:
    return HEADER, msgspec.json.encode(_Footprint(topics.group, topics.input.id, number, offset))


def last_offset(session: Session, number: int) -> int | None:
    """The input offset that follows the group's last prediction, if Kafka still has that."""
    return _search(session, number, lambda: None)[0]


def has_served(session: Session, number: int, check: Callable[[], None]) -> bool:
    """Whether a group with no state is an old one that has lost it, and not a new one."""
    if session.group_offset(number) is not None:
        return True
    offset, anonymous = _search(session, number, check)
    if offset is not None or not anonymous:
        return offset is not None
    # The predictions have expired, or have no headers. They are ours unless another group exists.
    topics = session.topics
    prefix = f"{topics.input.name}."
    states = [n for n in session.cluster.names() if n.startswith(prefix) and n.endswith(".state")]
    shared = topics.predictions.partitions < topics.input.partitions
    return set(states) <= {topics.state.name} and not shared


def _search(session: Session, number: int, check: Callable[[], None]) -> tuple[int | None, bool]:
    """The group's last offset, and whether there were predictions but none names its writer."""
    topics, reader = session.topics, session.reader
    place = topics.predictions.name, number % topics.predictions.partitions
    span = reader.span(*place)
    offset, anonymous = None, span.stop > 0
    for records in reader.scan(*place, span):
        check()
        for value in (v for record in records for name, v in record.headers if name == HEADER):
            with suppress(msgspec.DecodeError):
                found, anonymous = msgspec.json.decode(value or b"", type=_Footprint), False
                ours = (found.group, found.partition) == (topics.group, number)
                if ours and not topics.input.has_replaced(found.topic_id):
                    offset = found.offset
    return offset, anonymous
