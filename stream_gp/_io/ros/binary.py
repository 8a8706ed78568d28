"""Messages in the forms that ROS itself sends and records: ROS 2's CDR, and ROS 1's own.

Neither names its type. The type is the one whose fields use up the bytes exactly.
"""

import functools
from contextlib import suppress
from typing import Any

from stream_gp._base.events import RefusedError
from stream_gp._io.ros.messages import KINDS, TRANSFORMS, Message, TFMessage, convert

LITTLE_ENDIAN = b"\0\1\0"  # how nearly all CDR starts


def cdr(value: bytes) -> Message:
    if message := _read(value, types(ros1=False).deserialize_cdr):
        return message
    detail = "as CDR it is cut short, or is no valid LaserScan, Odometry, PointCloud2 or TFMessage"
    raise RefusedError("invalid_message", detail)


def ros1(value: bytes) -> Message | None:
    """On ROS 1's wire, and from some bridges, a message follows its length."""
    try:
        deserialise = types(ros1=True).deserialize_ros1
    except RefusedError:
        return None
    has_length = int.from_bytes(value[:4], "little") == len(value) - 4
    message = _read(value[4:], deserialise) if has_length else None
    message = message or _read(value, deserialise)
    if isinstance(message, TFMessage):
        return message if message.transforms else None
    # CDR may fit ROS 1's fields by chance, but it ends each string with a zero.
    return None if message is None or "\0" in message.header.frame_id else message


def _read(value: bytes, deserialise: Any) -> Message | None:
    for name, kind in KINDS.items():
        with suppress(Exception):  # which one depends on where the bytes stop making sense
            return convert(deserialise(value, name), kind)
    return None


@functools.cache
def types(ros1: bool) -> Any:
    """rosbags' definitions of the standard messages."""
    try:
        from rosbags.typesys import Stores, get_types_from_msg, get_typestore
    except ImportError:
        detail = "reading CDR needs the ros extra: pip install 'stream-gp[ros]'"
        raise RefusedError("invalid_message", detail) from None
    store = get_typestore(Stores.ROS1_NOETIC if ros1 else Stores.LATEST)
    if TRANSFORMS not in store.types:
        definition = "geometry_msgs/TransformStamped[] transforms"
        store.register(get_types_from_msg(definition, TRANSFORMS))
    return store
