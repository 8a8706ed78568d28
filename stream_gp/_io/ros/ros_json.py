"""ROS messages as bridges write them in JSON: bare, encoded twice, or inside an envelope."""

import base64
from typing import Any, NamedTuple

import msgspec

from stream_gp._base.events import RefusedError
from stream_gp._io.json import nonfinite
from stream_gp._io.ros.messages import LaserScan, Message, Odometry, PointCloud2, TFMessage, convert

_MOST_WRAPPINGS = 6
_ENVELOPE = {"schema", "payload", "metadata"}


class Unwrapped(NamedTuple):
    content: dict[str, Any] | bytes  # a message's fields, or the binary data in an envelope
    ros_topic: str  # only rosbridge tells it


def unwrap(value: bytes) -> Unwrapped:
    """What is inside the wrappings, however bridges and connectors have nested them."""
    content, ros_topic = _parse(value), ""
    for _ in range(_MOST_WRAPPINGS):
        if isinstance(content, str):  # ros-kafka-connector
            content = _parse(content.encode())
        elif not isinstance(content, dict):
            break
        elif "payload" in content and content.keys() <= _ENVELOPE:  # Kafka Connect
            schema, content = content.get("schema"), content["payload"]
            if isinstance(schema, dict) and schema.get("type") == "bytes":
                return Unwrapped(_bytes(content), ros_topic)
        elif "msg" in content and content.get("op", "publish") == "publish" and "topic" in content:
            content, ros_topic = content["msg"], str(content["topic"])  # rosbridge
        else:
            return Unwrapped(content, ros_topic)
    raise RefusedError("invalid_message", "the JSON holds no message, which must be an object")


def message(fields: dict[str, Any]) -> Message | None:
    """The ROS message that has these fields, or None if they are not those of one."""
    kind: type[Message]
    if "ranges" in fields:
        kind = LaserScan
    elif "point_step" in fields:
        kind = PointCloud2
    elif "pose" in fields and ("child_frame_id" in fields or "twist" in fields):
        kind = Odometry
    elif "transforms" in fields:
        kind = TFMessage
    else:
        return None
    try:
        return convert(fields, kind)
    except ValueError as error:
        raise RefusedError("invalid_message", f"as a ROS {kind.__name__}: {error}") from None


def _parse(text: bytes) -> Any:
    try:
        return msgspec.json.decode(nonfinite.as_null(text))
    except UnicodeDecodeError:
        raise RefusedError("invalid_utf8", "the JSON is not UTF-8") from None
    except (msgspec.DecodeError, RecursionError) as error:
        raise RefusedError("invalid_json", str(error)) from None


def _bytes(payload: Any) -> bytes:
    try:
        return base64.b64decode(payload, validate=True)
    except (TypeError, ValueError):
        raise RefusedError("invalid_message", "the envelope's payload is not base64") from None
