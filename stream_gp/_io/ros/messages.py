"""The parts of ROS's messages that we use, whichever format they came in.

`msgspec.convert` fills these from a bridge's dictionaries and from rosbags' objects alike.
"""

import base64
import math
from typing import Annotated, Any, TypeVar

import msgspec
import numpy as np
from msgspec import Meta, Struct

from stream_gp._base.events import Points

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


class LaserScan(Struct, kw_only=True):
    header: Header = msgspec.field(default_factory=Header)
    angle_min: _Finite
    angle_increment: _Finite
    range_min: float | None = None  # rosbridge writes null for an infinite limit
    range_max: float | None = None
    ranges: Any

    def returns(self) -> Points:
        """The ranges, with NaN for no return. Both limits count as measurements (REP 117)."""
        try:
            with np.errstate(all="ignore"):  # single precision, as the limits were compared
                ranges = np.asarray(self.ranges, np.float32)
                low, high = np.float32(self.range_min or 0), np.float32(self.range_max or math.inf)
        except (TypeError, ValueError, OverflowError):
            raise ValueError("`ranges` must be a flat list of numbers") from None
        if ranges.ndim != 1:
            raise ValueError("`ranges` must be a flat list of numbers")
        lost = ~np.isfinite(ranges) | (ranges <= 0) | (ranges < low) | (ranges > high)
        return np.where(lost, np.nan, ranges).astype(np.float64)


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
        if isinstance(self.data, bytes | np.ndarray):
            return self.data
        try:
            if isinstance(self.data, str):
                return base64.b64decode(self.data, validate=True)
            return bytes(iter(self.data))
        except (TypeError, ValueError):
            raise ValueError("the cloud's `data` is neither base64 nor a list of bytes") from None


Reading = LaserScan | PointCloud2


def convert(message: Any, kind: type[T]) -> T:
    """Raises a `ValueError` that names the field at fault."""
    return msgspec.convert(message, kind, strict=False, from_attributes=True)


def frame_name(frame_id: str) -> str:
    """ROS 1 takes `/laser` and `laser` for one frame."""
    return frame_id.lstrip("/")
