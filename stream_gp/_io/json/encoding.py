"""Events as our own JSON messages."""

from typing import Any

import msgspec

from stream_gp._base.events import (
    Accept,
    Array,
    Bag,
    BagLabel,
    Dismiss,
    DismissRobot,
    Editable,
    Event,
    Forget,
    InitialPose,
    Interval,
    Odometry,
    Place,
    Reading,
    Rename,
    Scan,
    Signature,
)
from stream_gp._base.floor import Disc, Polygons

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
            message |= {"odometry": event.odometry, "reported_pose": event.reported_pose}
            message |= {"label": event.label}
        case BagLabel():
            message = {"id": event.id, "robot": event.robot, "time": event.time}
            message |= {"label": event.label, "replace": event.replace or None}
        case Interval():
            message = {"robot": event.robot, "start": event.start, "end": event.end}
            message |= {"label": event.label, "replace": event.replace or None}
        case Odometry():
            message = {"robot": event.robot, "time": event.time, "odometry": event.pose}
        case Rename():
            message = {"rename": event.old, "as": event.new}
        case Forget():
            message = {"forget": event.landmark}
        case Place():
            message = {"place": event.landmark} | whereabouts(event)
        case InitialPose():
            message = {"robot": event.robot, "initial_pose": event.pose}
        case Accept():
            message = {"accept": event.change}
        case Dismiss():
            message = {"dismiss": event.change}
        case DismissRobot():
            message = {"dismiss_robot": event.robot}
    if isinstance(event, Editable):
        message["edit_id"] = event.edit_id
    return _present(message)


def whereabouts(place: Place) -> dict[str, Any]:
    match place.outline:
        case Disc(x, y, radius):
            return {"at": (x, y), "radius": radius}
        case Polygons([[ring]]):
            return {"outline": ring}
        case Polygons(parts):
            return {"outline": parts}
    return {"robot": place.robot, "radius": place.radius}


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
