"""Our own JSON messages, as events. `encoding` goes the other way."""

import math
import re
import struct
from itertools import chain
from typing import Any

import msgspec
import numpy as np
from msgspec import Raw
from numpy.typing import NDArray

from stream_gp._base.events import (
    Array,
    Bag,
    BagLabel,
    Event,
    Forget,
    Interval,
    Odometry,
    Points,
    Pose,
    Reading,
    Reason,
    RefusedError,
    Rename,
    Scan,
    Signature,
)
from stream_gp._base.settings import ModelSettings
from stream_gp._io.json import fields, foreign, nonfinite, sizes
from stream_gp._io.json.encoding import encode as encode

_DEFAULTS = ModelSettings()
_FEW_POINTS = 16  # up to this many, NumPy's own conversion is the fastest


# A `Raw` field has a name that senders also use for things of their own, such as `"time": "noon"`.
# It counts only where its type and the kind of message fit, and is otherwise ignored.
class _Scan(msgspec.Struct, gc=False):
    ranges: list[float | None]
    start: float | None = None
    step: float | None = None
    max_range: float | None = None
    heading: float | None = None
    angle_min: Raw = Raw()
    angle_max: Raw = Raw()
    angle_increment: Raw = Raw()
    range_min: Raw = Raw()
    range_max: Raw = Raw()
    mount: Raw = Raw()
    upside_down: Raw = Raw()


class _Message(msgspec.Struct, gc=False):
    id: str | int | None = None
    points: list[list[float]] | None = None
    scan: _Scan | None = None
    signature: list[float] | None = None
    array: list[Any] | None = None
    odometry: Pose | None = None
    label: str | bool | int | float | None = None
    forget: str | bool | int | float | None = None
    robot: Raw = Raw()
    time: Raw = Raw()
    start: Raw = Raw()
    end: Raw = Raw()
    rename: Raw = Raw()
    new_name: Raw = msgspec.field(default=Raw(), name="as")


_decode = msgspec.json.Decoder(_Message).decode
_BAD_ANGLE = re.compile(rb'"(start|step|heading|angle_min|angle_increment)"\s*:\s*-?(NaN|Inf)')
_READING = re.compile(r"`\$\.(points|scan|signature|array|odometry)")


def decode(value: bytes | None, limits: ModelSettings = _DEFAULTS) -> Event:
    """The event that a record's value stands for. Raises RefusedError if it stands for none."""
    if value is None:
        raise RefusedError("null_value", "the record has no value")
    try:
        if len(value) <= sizes.SMALL_RECORD_BYTES and value.isascii():
            try:
                return _event(_decode(value))
            except (msgspec.DecodeError, RecursionError):
                pass  # `_parse` finds the cause, or mends it
        return _event(_parse(value, limits))
    except RefusedError as error:
        if error.reason.startswith("invalid") and (advice := foreign.advice(value)):
            raise RefusedError(error.reason, f"{advice} ({error.detail})") from None
        raise


def _parse(value: bytes, limits: ModelSettings) -> _Message:
    sizes.check_bytes(value)
    text = value
    try:
        if not value.isascii():
            value.decode()  # the parser would skip bad bytes in an unknown field
        text = nonfinite.as_null(value)
        if len(text) > sizes.SMALL_RECORD_BYTES:
            sizes.check_readings(text, limits.max_points, limits.max_dimensions)
        message = _decode(text)
    except UnicodeDecodeError as error:
        raise RefusedError("invalid_utf8", f"byte {error.start} is not UTF-8") from None
    except msgspec.ValidationError as error:
        cause = (
            str(error) if text == value else str(error).replace("`null`", "NaN, infinity or null")
        )
        raise RefusedError(_reason(cause), cause) from None
    except msgspec.DecodeError as error:
        raise RefusedError("invalid_json", str(error)) from None
    except RecursionError:
        raise RefusedError("invalid_json", "the JSON is nested too deeply") from None
    if message.scan and text != value and _BAD_ANGLE.search(value):  # null would mean the default
        raise RefusedError("invalid_points", "one of the scan's angles is NaN or infinite")
    return message


def _reason(error: str) -> Reason:
    if _READING.search(error):
        return "invalid_points"
    return "invalid_label" if "`$.label" in error else "invalid_message"


def _event(message: _Message) -> Event:
    reading: Reading | None
    if message.scan is None and message.signature is None and message.array is None:
        reading = None if message.points is None else _points(message.points)
    else:
        reading = _raw_reading(message)
    label = message.label
    if isinstance(label, float):
        label = fields.whole(label)
    if message.forget is not None:
        if reading is not None or label is not None:
            raise RefusedError("invalid_message", "`forget` needs a record of its own")
        return Forget(fields.whole(message.forget))
    robot = fields.robot(message.robot) if message.robot else None
    if reading is not None:
        if message.id is None:
            raise RefusedError("invalid_message", "it has no `id`")
        time = fields.time(message.time) if message.time else None
        return Bag(message.id, reading, label, robot, time, message.odometry)
    if label is not None:
        if message.id is not None:
            return BagLabel(message.id, label, robot)
        if not (message.start or message.end):
            raise RefusedError("invalid_message", "it has no `id`, and no `start` and `end`")
        start, end = _time(message.start, "start"), _time(message.end, "end")
        if robot is None or start is None or end is None:
            raise RefusedError("invalid_message", "an interval needs `robot`, `start` and `end`")
        return Interval(robot, start, end, label)
    if message.rename:
        old, new = fields.label(message.rename), fields.label(message.new_name)
        if old is None or new is None:
            raise RefusedError("invalid_message", "`rename` and `as` must each name a landmark")
        return Rename(old, new)
    if message.odometry is not None and robot is not None:
        return Odometry(robot, _time(message.time, "time"), message.odometry)
    detail = "it has no `points`, `label`, `forget` or `rename`, and no `odometry` with a `robot`"
    raise RefusedError("invalid_message", detail)


def _time(raw: Raw, field: str) -> float | None:
    if (time := fields.time(raw)) is None and raw and bytes(raw) != b"null":
        detail = f"`{field}` is neither seconds since 1970 nor an ISO 8601 time"
        raise RefusedError("invalid_message", detail)
    return time


def _raw_reading(message: _Message) -> Reading:
    scan, signature, array = message.scan, message.signature, message.array
    if (scan is not None) + (signature is not None) + (array is not None) > 1:
        detail = "a message may have only one of scan, signature and array"
        raise RefusedError("invalid_points", detail)
    if message.points is not None:
        raise RefusedError("invalid_message", "it has both `points` and a raw reading")
    if scan is not None:
        return _scan(scan)
    return Array(array or []) if signature is None else Signature(signature)


def _points(rows: list[list[float]]) -> Points:
    if not rows:
        return np.empty((0, 0))
    try:
        if rows[0] and len(rows) <= _FEW_POINTS:
            return np.array(rows)
        (dimension,) = set(map(len, rows))
        return _floats([*chain.from_iterable(rows)]).reshape(-1, dimension)
    except ValueError:
        detail = "the points differ in length, or have no coordinates"
        raise RefusedError("invalid_points", detail) from None


def _floats(values: list[Any]) -> NDArray[np.float64]:
    """None becomes NaN."""
    array = np.empty(len(values))
    try:
        struct.pack_into(f"{len(values)}d", array.data, 0, *values)  # thrice NumPy's speed
    except struct.error:
        return np.fromiter(values, np.float64, len(values))
    return array


def _scan(given: _Scan) -> Scan:
    """Our own names win over ROS's."""
    ranges = _floats(given.ranges)
    start, step, max_range = given.start, given.step, given.max_range
    first = fields.number(given.angle_min)
    if step is None:
        step = fields.number(given.angle_increment)
    if step is None and first is not None and (last := fields.number(given.angle_max)) is not None:
        step = (last - first) / max(len(ranges) - 1, 1)
    if max_range is None and (longest := fields.number(given.range_max) or 0) > 0:
        max_range = math.nextafter(longest, math.inf)  # in ROS, range_max itself is a return
    return Scan(
        ranges,
        (first or 0.0) if start is None else start,
        step,
        max_range,
        given.heading,
        fields.number(given.range_min),
        fields.pose(given.mount),
        bool(fields.flag(given.upside_down)),
    )
