"""Sends an edit through the input topic, like any other record, and waits for its outcome."""

import time
from collections.abc import Callable, Iterator
from contextlib import closing
from typing import Any

import msgspec

from stream_gp._apps.kafka import events, models
from stream_gp._apps.kafka.client import Cursor, Output, Record, Topic, Writer, default_partition
from stream_gp._apps.kafka.errors import BrokerError, Halt
from stream_gp._apps.kafka.rejected import DETAIL, DROPPED, REASON
from stream_gp._apps.kafka.session import Session
from stream_gp._engine import Refusal

_FETCH_SECONDS = 0.05
_PAGE_SECONDS = 10  # for which the status page waits for an outcome
_SETTLE_SECONDS = 0.5  # for a fetch that began before the commit to be replaced by a later one


def send(
    session: Session, key: bytes, number: int | None, message: bytes, wait: float
) -> dict[str, Any] | Refusal | None:
    """The `edited` event, or the refusal. None if it was sent, and `wait` seconds gave neither.

    With no partition `number`, it goes to the one that holds the key. Threads may share a session.
    """
    topics = session.topics
    with session.with_own_reader() as own:
        number = models.partition_of(own, key) if number is None else number
        models.check_partition(own, number)
        cursors = [_tail(own, topic, number) for topic in (topics.rejected, topics.events) if topic]
        with closing(Writer(session.settings)) as writer:
            offset = writer.send([Output(topics.input.name, number, key, message)])
        try:
            return _await(own, cursors, number, offset, time.monotonic() + wait)
        except BrokerError:  # the edit is queued all the same, and must not be sent again
            return None


def _tail(session: Session, topic: Topic, number: int) -> Cursor:
    place = topic.name, number % topic.partitions
    return session.reader.add(*place, session.reader.span(*place).stop)


def _await(
    session: Session, cursors: list[Cursor], number: int, offset: int, deadline: float
) -> dict[str, Any] | Refusal | None:
    """Without an events topic, an edit that the group has passed and not rejected is done."""
    passed: float | None = None
    while time.monotonic() < deadline:
        session.reader.fetch(_FETCH_SECONDS)
        for record, headers in _caused_by(session, cursors, number, offset):
            if REASON in headers:
                return Refusal(headers[REASON], headers[DETAIL])  # type: ignore[arg-type]
            event: dict[str, Any] = msgspec.json.decode(record.value or b"")
            if event["event"] == "edited":
                return event
        if passed is None:
            if (session.group_offset(number) or 0) > offset:
                passed = time.monotonic()
        elif all(each.heard > passed + _SETTLE_SECONDS and not each.lag for each in cursors):
            return {"event": "edited"}
    return None


def _caused_by(
    session: Session, cursors: list[Cursor], number: int, offset: int
) -> Iterator[tuple[Record, dict[str, str]]]:
    """Relays reject other topics' records to the same topic, and other groups write events."""
    origin = {events.PARTITION: str(number), events.OFFSET: str(offset)}
    ours = {("stream_gp.topic", session.topics.input.name), (events.GROUP, session.topics.group)}
    for cursor in cursors:
        for record in cursor:
            headers = {
                name: (data or b"").decode(errors="replace") for name, data in record.headers
            }
            caused = origin.items() <= headers.items() and ours & headers.items()
            if caused and DROPPED not in headers:  # that is a label which the edit has displaced
                yield record, headers


def editor(
    session: Session, partition_of: Callable[[bytes], int | None]
) -> Callable[[bytes, bytes], Refusal | None]:
    """For the status page. `partition_of` knows the keys that this worker holds."""

    def edit(key: bytes, message: bytes) -> Refusal | None:
        if (number := partition_of(key)) is None:
            number = default_partition(key, session.topics.input.partitions)
        try:
            outcome = send(session, key, number, message, _PAGE_SECONDS)
        except (BrokerError, Halt) as error:
            raise ConnectionError(str(error)) from error
        if outcome is None:
            raise TimeoutError
        return outcome if isinstance(outcome, Refusal) else None

    return edit
