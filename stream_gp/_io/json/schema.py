"""The fields of our messages. One that holds the wrong type is refused; others are ignored."""

from typing import Annotated, Any, TypeAlias

import msgspec

from stream_gp._base.events import GivenLabel, Name, Pose, RefusedError

Measure: TypeAlias = Annotated[float, msgspec.Meta(ge=-1e9, le=1e9)]  # a length or an angle
Point: TypeAlias = tuple[Measure, Measure]


class ScanFields(msgspec.Struct, gc=False):
    ranges: list[float | None]
    start: float | None = None
    step: float | None = None
    max_range: float | None = None
    heading: float | None = None
    angle_min: Measure | None = None
    angle_max: Measure | None = None
    angle_increment: Measure | None = None
    range_min: Measure | None = None
    range_max: float | None = None  # some drivers give the largest float
    mount: tuple[Measure, Measure, Measure] | None = None
    upside_down: bool | None = None


class Message(msgspec.Struct, gc=False):
    id: Name | None = None
    robot: Name | None = None
    time: float | str | None = None
    points: list[list[float]] | None = None
    scan: ScanFields | None = None
    signature: list[float] | None = None
    array: list[Any] | None = None
    odometry: Pose | None = None
    reported_pose: tuple[Measure, Measure, Measure] | None = None

    label: GivenLabel | float | None = None
    start: float | str | None = None
    end: float | str | None = None
    replace: bool | None = None

    rename: GivenLabel | float | None = None
    new_name: GivenLabel | float | None = msgspec.field(default=None, name="as")
    forget: GivenLabel | float | None = None
    place: GivenLabel | float | None = None
    at: Point | None = None
    radius: Measure | None = None
    outline: list[Any] | None = None
    initial_pose: tuple[Measure, Measure, Measure] | None = None
    accept: int | None = None
    dismiss: int | None = None
    dismiss_robot: Name | None = None
    edit_id: Name | None = None


def whole(given: GivenLabel | float) -> GivenLabel:
    """A table with gaps in a column of integers writes the label 1 as 1.0."""
    if not isinstance(given, float):
        return given
    if not given.is_integer():
        raise RefusedError("invalid_label", f"a label is a name, true or false, not {given}")
    return int(given)


def invalid(detail: str) -> RefusedError:
    return RefusedError("invalid_message", detail)
