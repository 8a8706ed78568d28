"""Events as our own JSON messages."""

from typing import Any

import msgspec

from stream_gp._base.events import (
    Array,
    Bag,
    BagLabel,
    Event,
    Forget,
    Interval,
    Odometry,
    Reading,
    Rename,
    Scan,
    Signature,
)

_encode = msgspec.json.Encoder().encode


def encode(event: Event) -> bytes:
    """The message that `messages.decode` turns into this event."""
    return _encode(as_message(event))


def as_message(event: Event) -> dict[str, Any]:
    message: dict[str, Any]
    match event:
        case Bag():
            message = {"id": event.id, "robot": event.robot, "time": event.time}
            message |= _reading_field(event.reading)
            message |= {"odometry": event.odometry, "label": event.label}
        case BagLabel():
            message = {"id": event.id, "robot": event.robot, "label": event.label}
        case Interval():
            message = msgspec.structs.asdict(event)
        case Odometry():
            message = {"robot": event.robot, "time": event.time, "odometry": event.pose}
        case Rename():
            message = {"rename": event.old, "as": event.new}
        case Forget():
            message = {"forget": event.landmark}
    return _present(message)


def _reading_field(reading: Reading) -> dict[str, Any]:
    match reading:
        case Scan():
            scan = {
                "ranges": reading.ranges.tolist(),  # NaN and infinity are written as null
                "start": reading.start,
                "step": reading.step,
                "max_range": reading.max_range,
                "heading": reading.heading,
                "range_min": reading.min_range,
                "mount": reading.mount,
                "upside_down": reading.upside_down or None,
            }
            return {"scan": _present(scan)}
        case Signature():
            return {"signature": reading.values}
        case Array():
            return {"array": reading.cells}
    return {"points": reading.tolist()}


def _present(message: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in message.items() if value is not None}
