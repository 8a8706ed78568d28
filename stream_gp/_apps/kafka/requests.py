"""Seeding and resetting a key while it is served.

The request, which may hold a model of any size, goes to the state topic. A small marker on the
input topic then gives it a place among the key's records. The worker that reaches the marker
deletes the request and takes a snapshot in one transaction, so a replay never has to repeat it.
"""

import time
import uuid
from contextlib import closing
from typing import NamedTuple

import msgspec

from stream_gp._apps.kafka.client import Output, Record, Writer
from stream_gp._apps.kafka.session import Session
from stream_gp._apps.kafka.state import REQUEST, Request, Store
from stream_gp._engine import Pipeline, Refusal
from stream_gp._storage.schemas import FormatError

MARKER = "stream_gp.request"  # the header that tells a marker from a message
_REFUSED = "stream_gp.refused"  # on the request's tombstones


class _Marker(msgspec.Struct):
    request: str
    group: str
    offset: int  # of the state topic, no later than the request


def is_marker(record: Record) -> bool:
    return any(name == MARKER for name, _ in record.headers)


class Receipt(NamedTuple):
    number: int  # the partition
    offset: int  # of the marker, on the input topic
    key: bytes | None  # of the request's first record, on the state topic
    state_offset: int  # just past the request


def submit(session: Session, number: int, request: Request) -> Receipt:
    reader, topics, state = session.reader, session.topics, session.topics.state.name
    marker = _Marker(uuid.uuid4().hex, topics.group, reader.span(state, number).stop)
    chunks = Store(topics.state, number).write({REQUEST + marker.request: request})
    with closing(Writer(session.settings)) as writer:
        last = writer.send(chunks)
        for _ in reader.scan(state, number, range(last, last + 1)):
            pass  # an open transaction hides the request, and the marker must not overtake it
        value, headers = msgspec.json.encode(marker), [(MARKER, b"")]
        output = Output(topics.input.name, number, request.key, value, headers=headers)
        return Receipt(number, writer.send([output]), chunks[0].key, last + 1)


def is_done(session: Session, receipt: Receipt, wait: float) -> bool:
    """Whether a worker carries the request out within `wait` seconds. Raises if it refuses."""
    reader, number = session.reader, receipt.number
    reader.follow(session.topics.state.name, {number: receipt.state_offset})
    deadline = time.monotonic() + wait
    while time.monotonic() < deadline:
        for record in reader.poll()[number].records:
            if record.key == receipt.key:
                if refused := dict(record.headers).get(_REFUSED):
                    raise ValueError(f"the worker refused: {refused.decode()}")
                return True
    return False


def carry_out(
    session: Session, number: int, record: Record, pipeline: Pipeline
) -> tuple[list[Output], Refusal | None]:
    """Apply a marker's request. Give the records that delete it, and the refusal if any."""
    store = Store(session.topics.state, number)
    try:
        marker = msgspec.json.decode(record.value or b"", type=_Marker)
        if marker.group != session.topics.group:
            return [], None
        with session.with_own_reader() as own:
            store.read(own.reader, marker.offset, only=REQUEST + marker.request)
        request = store.decode(REQUEST + marker.request, Request)
    except (msgspec.DecodeError, FormatError, UnicodeDecodeError, RecursionError) as error:
        return [], pipeline.refuse("invalid_command", f"the request cannot be read: {error}")
    refusal = None
    if request.model is None:
        pipeline.reset(request.key)
    else:
        refusal = pipeline.seed(request.key, request.model)
    headers = [(_REFUSED, refusal.detail.encode())] if refusal else None
    tombstones = store.write({REQUEST + marker.request: None})
    return [tombstone._replace(headers=headers) for tombstone in tombstones], refusal
