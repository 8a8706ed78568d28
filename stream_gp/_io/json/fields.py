"""Reads single fields of a message. One that is absent, or of another type, gives None."""

from collections.abc import Callable
from datetime import UTC, datetime
from typing import Annotated, Any

import msgspec
from msgspec import Raw

from stream_gp._base.events import GivenLabel, Name, Pose, RefusedError
from stream_gp._io.json.sizes import MAX_TEXT

_Measure = Annotated[float, msgspec.Meta(ge=-1e9, le=1e9)]  # a scanner's length or angle


def _reader(kind: Any) -> Callable[[Raw], Any]:
    decode = msgspec.json.Decoder(kind).decode

    def read(raw: Raw) -> Any:
        try:
            return decode(raw) if raw else None
        except msgspec.DecodeError:
            return None

    return read


number: Callable[[Raw], float | None] = _reader(_Measure)
pose: Callable[[Raw], Pose | None] = _reader(tuple[_Measure, _Measure, _Measure])
flag: Callable[[Raw], bool | None] = _reader(bool)
label: Callable[[Raw], GivenLabel | None] = _reader(GivenLabel)
_name: Callable[[Raw], Name | None] = _reader(Name)
_stamp: Callable[[Raw], float | str | None] = _reader(float | str)


def robot(raw: Raw) -> Name | None:
    name = _name(raw)
    return name if len(raw) <= MAX_TEXT or len(str(name)) <= MAX_TEXT else None


def time(raw: Raw) -> float | None:
    stamp = _stamp(raw)
    return seconds(stamp) if isinstance(stamp, str) else stamp


def seconds(text: str) -> float | None:
    """An ISO 8601 time as seconds since 1970. With no zone it is UTC, on every machine."""
    try:
        moment = datetime.fromisoformat(text)
    except ValueError:
        return None
    return (moment if moment.tzinfo else moment.replace(tzinfo=UTC)).timestamp()


def whole(given: GivenLabel | float) -> GivenLabel:
    """A table with gaps in a column of integers writes the label 1 as 1.0."""
    if not isinstance(given, float):
        return given
    if not given.is_integer():
        raise RefusedError("invalid_label", f"a label is a name, true or false, not {given}")
    return int(given)
