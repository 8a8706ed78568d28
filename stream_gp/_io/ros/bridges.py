"""Tells which format a bridge's record is in, and reads it."""

from typing import Any, NamedTuple

from stream_gp._base.events import RefusedError
from stream_gp._io.json import sizes
from stream_gp._io.ros import binary, ros_json
from stream_gp._io.ros.avro import Avro
from stream_gp._io.ros.messages import Message


class Decoded(NamedTuple):
    message: Message | dict[str, Any]  # a dictionary may be a message of our own
    ros_topic: str = ""


def decode(value: bytes | None, avro: Avro | None = None) -> Decoded:
    if not value:
        raise RefusedError("null_value", "the record has no value")
    if value.startswith(binary.LITTLE_ENDIAN):
        return Decoded(binary.ros1(value) or binary.cdr(value))
    try:
        return _marked(value, avro)
    except RefusedError:
        if message := binary.ros1(value):  # it starts with a counter, so with any bytes at all
            return Decoded(message)
        raise


def _marked(value: bytes, avro: Avro | None) -> Decoded:
    if value.startswith(b"\0"):
        return _avro_or_cdr(value, avro)
    # As lists and numbers, JSON takes fifty times its size. A cloud in base64 has few commas.
    if value.count(b",") + value.count(b"[") > sizes.MAX_RECORD_BYTES // 2:
        raise RefusedError("too_large", "the JSON holds too many values: send clouds as base64")
    try:
        content, ros_topic = ros_json.unwrap(value)
    except RefusedError:
        if avro is None or value.lstrip().startswith((b'{"', b'"{')):
            raise
        content, ros_topic = avro.fields(value), ""  # with no prefix
    if isinstance(content, bytes):
        return decode(content, avro)
    return Decoded(ros_json.message(content) or content, ros_topic)


def _avro_or_cdr(value: bytes, avro: Avro | None) -> Decoded:
    """Big-endian CDR starts as a schema registry's prefix does."""
    try:
        if avro is None:
            detail = "this looks like Avro behind a schema registry's prefix: give --avro-schema"
            raise RefusedError("invalid_message", detail)
        fields = avro.fields(value)
    except RefusedError as error:
        try:
            return Decoded(binary.cdr(value))
        except RefusedError:
            raise error from None
    return Decoded(ros_json.message(fields) or fields)
