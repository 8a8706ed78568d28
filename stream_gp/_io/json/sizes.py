"""Refuses a record that is too large by counting its brackets and commas, before decoding it."""

import msgspec
from msgspec import Raw

from stream_gp._base.events import RefusedError

MAX_RECORD_BYTES = 8 << 20
MAX_TEXT = 1024  # characters of an id, a robot's name or a label
MAX_COORDINATES = 1 << 22  # a small message can nest an array that takes gigabytes as points
SMALL_RECORD_BYTES = 128 << 10  # decodes in a few milliseconds, whatever it holds

# A raw reading may hold more values than it gives points, since a beam may have no return.
_VALUES_PER_POINT = 10


class _Scan(msgspec.Struct):
    ranges: Raw = Raw()


class _Readings(msgspec.Struct):
    points: Raw = Raw()
    scan: _Scan | None = None
    signature: Raw = Raw()
    array: Raw = Raw()


_skim = msgspec.json.Decoder(_Readings).decode


def check_bytes(value: bytes) -> None:
    if len(value) > MAX_RECORD_BYTES:
        raise RefusedError("too_large", f"{len(value)} bytes; the limit is {MAX_RECORD_BYTES}")


def check_points(count: int, max_points: int) -> None:
    if count > max_points:
        raise RefusedError("too_large", f"{count} points; --max-points is {max_points}")


def check_dimension(count: int, max_dimensions: int) -> None:
    if count > max_dimensions:
        detail = f"{count} coordinates; --max-dimensions is {max_dimensions}"
        raise RefusedError("too_large", detail)


def check_readings(value: bytes, max_points: int, max_dimensions: int) -> None:
    """Raises msgspec's own errors if the record is not a JSON object."""
    readings = _skim(value)
    lists, values = _count(readings.points)
    check_points(lists - 1, max_points)
    check_dimension(values // max(lists - 1, 1), max_dimensions)
    most = max(_VALUES_PER_POINT * max_points, SMALL_RECORD_BYTES // 2)
    for name, text in (
        ("scan", readings.scan.ranges if readings.scan else Raw()),
        ("signature", readings.signature),
        ("array", readings.array),
    ):
        if (count := max(_count(text))) > most:
            detail = f"the {name} holds {count} values or lists; --max-points allows {most}"
            raise RefusedError("too_large", detail)
    _check_array(readings.array, max_points)


def _check_array(array: Raw, max_points: int) -> None:
    cells, start = _count(array)[1], bytes(memoryview(array)[:1024])
    depth = start.count(b"[", 0, len(start) - len(start.lstrip(b"[ \t\r\n")))
    if cells * (depth + 1) > MAX_COORDINATES:
        detail = f"an array of {cells} cells in {depth} dimensions is too large"
        raise RefusedError("invalid_points", detail)
    check_points(cells, max_points)


def _count(raw: Raw) -> tuple[int, int]:
    """At most how many lists and how many values the JSON holds."""
    text = bytes(raw)
    return text.count(b"["), text.count(b",") + 1
