"""ROS 2 messages in CDR, the form in which ROS 2 itself sends and records them."""

import functools
from contextlib import suppress
from typing import Any

from stream_gp._base.events import RefusedError
from stream_gp._io.ros.messages import LaserScan, Odometry, PointCloud2, Reading, convert

_KINDS: dict[str, type[Reading | Odometry]] = {
    "sensor_msgs/msg/LaserScan": LaserScan,
    "nav_msgs/msg/Odometry": Odometry,
    "sensor_msgs/msg/PointCloud2": PointCloud2,
}
LITTLE_ENDIAN = b"\0\1\0"  # how nearly every record starts


def message(value: bytes) -> Reading | Odometry:
    """CDR does not name its type. The type is the one whose fields use up the bytes exactly."""
    store = _types()
    for name, kind in _KINDS.items():
        with suppress(Exception):  # which one depends on where the bytes stop making sense
            return convert(store.deserialize_cdr(value, name), kind)
    detail = "as CDR it is cut short, or is no valid LaserScan, Odometry or PointCloud2"
    raise RefusedError("invalid_message", detail)


@functools.cache
def _types() -> Any:
    try:
        from rosbags.typesys import Stores, get_typestore
    except ImportError:
        detail = "reading CDR needs the ros extra: pip install 'stream-gp[ros]'"
        raise RefusedError("invalid_message", detail) from None
    return get_typestore(Stores.LATEST)
