"""Our own messages, as events. `encoding` goes the other way."""

import math
import re
import struct
from collections.abc import Mapping
from itertools import chain
from typing import Any

import msgspec
import numpy as np
from numpy.typing import NDArray

from stream_gp._base.events import (
    Array,
    Bag,
    BagLabel,
    Event,
    GivenLabel,
    Interval,
    Odometry,
    Points,
    Reading,
    Reason,
    RefusedError,
    Scan,
    Signature,
)
from stream_gp._base.ranges import measured
from stream_gp._base.settings import ModelSettings
from stream_gp._io.json import edits, nonfinite, sizes, times
from stream_gp._io.json.encoding import encode as encode
from stream_gp._io.json.schema import Message, ScanFields, invalid, whole

_DEFAULTS = ModelSettings()
_FEW_POINTS = 16  # up to this many, NumPy's own conversion is the fastest
_HINT = "; a ROS bridge's records must go through `stream-gp relay`"

_decode = msgspec.json.Decoder(Message).decode
_BAD_ANGLE = re.compile(rb'"(start|step|heading|angle_min|angle_increment)"\s*:\s*-?(NaN|Inf)')
_BAD_RADIUS = re.compile(rb'"radius"\s*:\s*-?(NaN|Inf)')
_READING = re.compile(r"`\$\.(points|scan|signature|array|odometry)")


def decode(value: bytes | None, limits: ModelSettings = _DEFAULTS) -> Event:
    """The event that a record's value stands for. Raises RefusedError if it stands for none."""
    if value is None:
        raise RefusedError("null_value", "the record has no value")
    if len(value) <= sizes.SMALL_RECORD_BYTES and value.isascii():
        try:
            return _event(_decode(value))
        except (msgspec.DecodeError, RecursionError):
            pass  # `_parse` finds the cause, or mends it
    return _event(_parse(value, limits))


def convert(fields: Mapping[str, Any]) -> Event:
    """As `decode`, for a message that is a dict already. It may hold NumPy's arrays and numbers."""
    try:
        plain = msgspec.to_builtins(fields, enc_hook=lambda values: np.asarray(values).tolist())
        return _event(msgspec.convert(plain, Message))
    except (msgspec.ValidationError, TypeError, RecursionError) as error:
        raise RefusedError(_reason(str(error)), str(error)) from None


def _parse(value: bytes, limits: ModelSettings) -> Message:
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
        raise RefusedError("invalid_utf8", f"byte {error.start} is not UTF-8{_HINT}") from None
    except msgspec.ValidationError as error:
        cause = (
            str(error) if text == value else str(error).replace("`null`", "NaN, infinity or null")
        )
        raise RefusedError(_reason(cause), cause) from None
    except msgspec.DecodeError as error:
        raise RefusedError("invalid_json", f"{error}{_HINT}") from None
    except RecursionError:
        raise RefusedError("invalid_json", "the JSON is nested too deeply") from None
    if text != value:  # null would mean the default
        if message.scan and _BAD_ANGLE.search(value):
            raise RefusedError("invalid_points", "one of the scan's angles is NaN or infinite")
        if message.place is not None and _BAD_RADIUS.search(value):
            raise invalid("`radius` is NaN or infinite")
    return message


def _reason(error: str) -> Reason:
    if _READING.search(error):
        return "invalid_points"
    return "invalid_label" if "`$.label" in error else "invalid_message"


def _event(message: Message) -> Event:
    reading: Reading | None
    if message.scan is None and message.signature is None and message.array is None:
        reading = None if message.points is None else _points(message.points)
    else:
        reading = _raw_reading(message)
    if edits.verbs_of(message) != edits.NO_VERBS:
        return edits.edit(message, reading is not None)
    label, time = message.label, message.time
    if isinstance(label, float):
        label = whole(label)
    if isinstance(time, str):
        time = _seconds(time, "time")
    if reading is not None:
        if message.id is None:
            raise invalid("it has no `id`")
        if message.replace:
            raise invalid("`replace` belongs on a label that is sent on its own")
        poses = message.odometry, message.reported_pose
        return Bag(message.id, reading, label, message.robot, time, *poses)
    if label is not None:
        return _label(message, label, time)
    if message.odometry is not None and message.robot is not None:
        return Odometry(message.robot, time, message.odometry)
    raise invalid(f"it has no `points`, `scan`, `label` or edit, and no robot's `odometry`{_HINT}")


def _label(message: Message, label: GivenLabel, time: float | None) -> BagLabel | Interval:
    robot, start, end, replace = message.robot, message.start, message.end, bool(message.replace)
    if message.id is not None:
        return BagLabel(message.id, label, robot, time, replace, edit_id=message.edit_id)
    if start is None and end is None:
        raise invalid("it has no `id`, and no `start` and `end`")
    if robot is None or start is None or end is None:
        raise invalid("an interval needs `robot`, `start` and `end`")
    span = _seconds(start, "start"), _seconds(end, "end")
    return Interval(robot, *span, label, replace, edit_id=message.edit_id)


def _seconds(given: float | str, field: str) -> float:
    if (time := times.seconds(given) if isinstance(given, str) else given) is None:
        raise invalid(f"`{field}` is neither seconds since 1970 nor an ISO 8601 time")
    return time


def _raw_reading(message: Message) -> Reading:
    scan, signature, array = message.scan, message.signature, message.array
    if (scan is not None) + (signature is not None) + (array is not None) > 1:
        detail = "a message may have only one of scan, signature and array"
        raise RefusedError("invalid_points", detail)
    if message.points is not None:
        raise invalid("it has both `points` and a raw reading")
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


def _scan(given: ScanFields) -> Scan:
    """Our own names win over ROS's."""
    ranges, first, last = _floats(given.ranges), given.angle_min, given.angle_max
    step = given.angle_increment if given.step is None else given.step
    if step is None and first is not None and last is not None:
        step = (last - first) / max(len(ranges) - 1, 1)
    longest, limit = None, given.max_range
    if limit is None and given.range_max is not None and given.range_max > 0:
        longest, limit = given.range_max, math.nextafter(given.range_max, math.inf)
    if longest or given.range_min:  # drivers write their limits for beams that did not return
        within = ranges < (limit or math.inf)
        ranges = np.where(within, measured(ranges, given.range_min, longest), ranges)
    start = (first or 0.0) if given.start is None else given.start
    mounting = given.mount, bool(given.upside_down)
    return Scan(ranges, start, step, limit, given.heading, given.range_min, *mounting)
