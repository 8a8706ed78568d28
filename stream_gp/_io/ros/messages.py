"""The parts of ROS's messages that we use, whichever format they came in.

`msgspec.convert` fills these from a bridge's dictionaries, and from any ROS library's objects.
"""

import array
import base64
import math
from typing import Annotated, Any, TypeVar

import msgspec
import numpy as np
from msgspec import Meta, Struct

from stream_gp._base.events import Points
from stream_gp._base.ranges import measured

_Finite = Annotated[float, Meta(ge=-1e15, le=1e15)]
_Count = Annotated[int, Meta(ge=0, lt=1 << 32)]
_Whole = Annotated[int, Meta(ge=-(1 << 31), lt=1 << 32)]
_FIELD_TYPES = dict(enumerate(["i1", "u1", "i2", "u2", "i4", "u4", "f4", "f8"], 1))

T = TypeVar("T")


class Time(Struct):
    """ROS 2 writes `sec` and `nanosec`, rospy `secs` and `nsecs`, and roscpp `sec` and `nsec`."""

    sec: _Whole | None = None
    secs: _Whole | None = None
    nanosec: _Whole = 0
    nsec: _Whole = 0
    nsecs: _Whole = 0

    def __post_init__(self) -> None:
        if self.sec is None and self.secs is None:  # or it would pass for a stamp that is unset
            raise ValueError("a stamp needs `sec` or `secs`")


class Header(Struct):
    stamp: Time = msgspec.field(default_factory=lambda: Time(sec=0))
    frame_id: str = ""

    @property
    def time(self) -> float:
        """Seconds, to the microsecond. Zero means that the driver set no stamp."""
        at = self.stamp
        return round((at.sec or at.secs or 0) + (at.nanosec or at.nsecs or at.nsec) / 1e9, 6)

    @property
    def frame(self) -> str:
        return frame_name(self.frame_id)


class Vector(Struct):
    x: _Finite
    y: _Finite
    z: _Finite = 0.0


class Quaternion(Struct):
    x: _Finite
    y: _Finite
    z: _Finite
    w: _Finite


class Pose(Struct):
    position: Vector
    orientation: Quaternion


class PoseWithCovariance(Struct):
    pose: Pose


class Odometry(Struct, kw_only=True):
    header: Header = msgspec.field(default_factory=Header)
    child_frame_id: str = ""
    pose: PoseWithCovariance


class Transform(Struct):
    translation: Vector
    rotation: Quaternion


class TransformStamped(Struct):
    header: Header
    child_frame_id: str
    transform: Transform


class TFMessage(Struct):
    transforms: list[TransformStamped]


class LaserScan(Struct, kw_only=True):
    header: Header = msgspec.field(default_factory=Header)
    angle_min: _Finite
    angle_increment: _Finite
    range_min: float | None = None  # rosbridge writes null for an infinite limit
    range_max: float | None = None
    ranges: Any

    def returns(self) -> Points:
        """The ranges, with NaN for no return."""
        try:
            with np.errstate(all="ignore"):
                ranges = np.asarray(self._first_echoes(), np.float32)
        except (TypeError, ValueError, OverflowError, LookupError, AttributeError):
            raise ValueError("`ranges` must be a flat list of numbers") from None
        if ranges.ndim != 1:
            raise ValueError("`ranges` must be a flat list of numbers")
        return measured(ranges, self.range_min, self.range_max)

    def _first_echoes(self) -> Any:
        """A MultiEchoLaserScan has the same fields, with a list of echoes for each beam."""
        beams = self.ranges
        if isinstance(beams[0] if len(beams) else None, dict):
            return [next(iter(beam["echoes"]), math.nan) for beam in beams]
        if len(beams) and hasattr(beams[0], "echoes"):
            return [next(iter(beam.echoes), math.nan) for beam in beams]
        return beams


class PointField(Struct):
    name: str
    offset: _Count
    datatype: int


class PointCloud2(Struct, kw_only=True):
    header: Header = msgspec.field(default_factory=Header)
    height: _Count
    width: _Count
    fields: list[PointField]
    is_bigendian: bool = False
    point_step: _Count
    row_step: _Count = 0
    data: Any

    def points(self) -> Points:
        """Every point's x, y and z, valid or not. Points and rows may both be padded."""
        if not self.height * self.width:
            return np.empty((0, 3))
        data, row = self._bytes(), self.width * self.point_step
        # Many drivers leave `row_step` unset or wrong on a cloud of one row.
        row_step = max(self.row_step, row) if self.height > 1 else row
        if len(data) < (needed := (self.height - 1) * row_step + row):
            raise ValueError(f"the cloud's `data` has {len(data)} bytes, and needs {needed}")
        shape, strides = (self.height, self.width), (row_step, self.point_step)
        columns = [
            np.ndarray(shape, kind, data, offset, strides).ravel()
            for kind, offset in map(self._field, "xyz")
        ]
        with np.errstate(invalid="ignore"):  # a signalling NaN
            return np.column_stack(columns).astype(np.float64)

    def _field(self, name: str) -> tuple[np.dtype[Any], int]:
        field = next((field for field in self.fields if field.name == name), None)
        if field is None or field.datatype not in _FIELD_TYPES:
            raise ValueError(f"the cloud has no numeric field `{name}`")
        kind = np.dtype((">" if self.is_bigendian else "<") + _FIELD_TYPES[field.datatype])
        if field.offset + kind.itemsize > self.point_step:
            raise ValueError(f"the cloud's field `{name}` lies beyond its `point_step`")
        return kind, field.offset

    def _bytes(self) -> Any:
        """JSON holds a `uint8[]` as base64, or as a list of numbers."""
        if isinstance(self.data, bytes | np.ndarray | array.array):
            return self.data
        try:
            if isinstance(self.data, str):
                return base64.b64decode(self.data, validate=True)
            return bytes(iter(self.data))
        except (TypeError, ValueError):
            raise ValueError("the cloud's `data` is neither base64 nor a list of bytes") from None


Reading = LaserScan | PointCloud2
Message = Reading | Odometry | TFMessage

SCAN, ECHOES = "sensor_msgs/msg/LaserScan", "sensor_msgs/msg/MultiEchoLaserScan"
CLOUD, ODOMETRY = "sensor_msgs/msg/PointCloud2", "nav_msgs/msg/Odometry"
TRANSFORMS = "tf2_msgs/msg/TFMessage"
KINDS: dict[str, type[Message]] = {
    SCAN: LaserScan,
    ODOMETRY: Odometry,
    TRANSFORMS: TFMessage,
    CLOUD: PointCloud2,
    ECHOES: LaserScan,
}


def convert(message: Any, kind: type[T]) -> T:
    """Raises a `ValueError` that names the field at fault."""
    return msgspec.convert(message, kind, strict=False, from_attributes=True)


def frame_name(frame_id: str) -> str:
    """ROS 1 takes `/laser` and `laser` for one frame."""
    return frame_id.lstrip("/")


def type_name(given: str) -> str:
    """A message's type as ROS 2 spells it."""
    package, *_, name = given.split("/") if "/" in given else ("", given)
    return TRANSFORMS if name == "tfMessage" else f"{package}/msg/{name}"
