"""Avro records, read by schemas from files. No schema registry is asked."""

import io
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any

import msgspec

from stream_gp._base.events import RefusedError

PREFIX_BYTES = 5  # a schema registry's: a zero, then the schema's number


class Avro:
    def __init__(self, files: Iterable[Path]) -> None:
        try:
            import fastavro
        except ImportError:
            cause = "--avro-schema needs the avro extra: pip install 'stream-gp[avro]'"
            raise ValueError(cause) from None
        self._read = fastavro.schemaless_reader
        self._schemas = []
        for file in files:
            text = file.read_text(encoding="utf-8-sig", errors="replace")
            try:
                self._schemas.append(fastavro.parse_schema(msgspec.json.decode(text)))
            except Exception as error:  # fastavro's have no common base
                raise ValueError(f"{file} is not an Avro schema: {error}") from None

    def fields(self, value: bytes) -> dict[str, Any]:
        """The record, by the first schema that uses up its bytes exactly."""
        for start in (PREFIX_BYTES, 0) if value.startswith(b"\0") else (0,):
            for schema in self._schemas:
                stream = io.BytesIO(value[start:])
                with suppress(Exception):  # which one depends on where the bytes stop making sense
                    record = self._read(stream, schema, None)
                    if isinstance(record, dict) and not stream.read(1):
                        return record
        raise RefusedError("invalid_message", "as Avro it is cut short, or fits no --avro-schema")
