"""What the pipeline is told. Codecs and file readers make these, and the pipeline checks them.

Lengths are metres, angles are radians anticlockwise, and times are seconds since 1970.
"""

from typing import Any, Literal, TypeAlias, get_args

import msgspec
import numpy as np
from numpy.typing import NDArray

from stream_gp._base.floor import Outline

DEFAULT_KEY = b"default"  # of a record that has none
DEFAULT_RADIUS = 1.0  # of a landmark that is placed at a point

Points: TypeAlias = NDArray[np.float64]  # (n, d)
Pose: TypeAlias = tuple[float, float, float]  # x, y, heading
Name: TypeAlias = str | int  # of a bag or a robot; 17 and "17" are the same
Label: TypeAlias = str | bool  # a landmark, True for a model's only one, or False for none
GivenLabel: TypeAlias = str | bool | int  # the model decides what an integer means


class Scan(msgspec.Struct, gc=False):
    """A planar range scan. A beam that is not finite, not positive or out of range is no return."""

    ranges: NDArray[np.float64]
    start: float = 0.0
    step: float | None = None  # None spreads the beams round a full circle
    max_range: float | None = None  # a beam this long is no return
    heading: float | None = None  # the robot's; it turns an untracked scan north up
    min_range: float | None = None  # a beam this long is a return
    mount: Pose | None = None  # the sensor's pose in the robot's frame
    upside_down: bool = False  # seen from above, the beams' angles run clockwise

    @property
    def nbytes(self) -> int:
        return self.ranges.nbytes


class Signature(msgspec.Struct, gc=False):
    """A row of readings taken round the robot."""

    values: list[float]


class Array(msgspec.Struct, gc=False):
    """Nested lists of numbers, such as an image."""

    cells: list[Any]


Reading: TypeAlias = Points | Scan | Signature | Array


class Bag(msgspec.Struct, gc=False):
    """A bag to predict, perhaps with its label."""

    id: Name
    reading: Reading
    label: GivenLabel | None = None
    robot: Name | None = None
    time: float | None = None
    odometry: Pose | None = None
    reported_pose: Pose | None = None  # by the robot's own localiser; checked, never believed


class Editable(msgspec.Struct, kw_only=True, gc=False):
    """An event that may edit a site. Its `edited` event repeats the sender's `edit_id`."""

    edit_id: Name | None = None


class BagLabel(Editable):
    """The label of one bag, which may be past or to come."""

    id: Name
    label: GivenLabel
    robot: Name | None = None
    time: float | None = None  # the bag's, which tells apart bags that share an id
    replace: bool = False


class Interval(Editable):
    """The label of a robot's bags from `start` to `end`, both included."""

    robot: Name
    start: float
    end: float
    label: GivenLabel
    replace: bool = False


class Odometry(msgspec.Struct, gc=False):
    """Where a robot's wheels say that it was."""

    robot: Name
    time: float | None
    pose: Pose


class Rename(Editable):
    """Gives a landmark another name, or merges it into the landmark that has that name."""

    old: GivenLabel
    new: GivenLabel


class Forget(Editable):
    """Retires a landmark."""

    landmark: GivenLabel


class Place(Editable):
    """Makes or moves a landmark: within an outline, or within `radius` of where a robot stands."""

    landmark: GivenLabel
    outline: Outline | None = None
    robot: Name | None = None
    radius: float = DEFAULT_RADIUS


class InitialPose(Editable):
    """A hint of where a robot is, in the site's frame."""

    robot: Name
    pose: Pose


class Accept(Editable):
    """Takes a change into the exported map."""

    change: int


class Dismiss(Editable):
    """Closes a change, and leaves the exported map alone."""

    change: int


class DismissRobot(Editable):
    """Retires a robot. Its next bag brings it back."""

    robot: Name


Edit: TypeAlias = Rename | Forget | Place | InitialPose | Accept | Dismiss | DismissRobot
Event: TypeAlias = Bag | BagLabel | Interval | Odometry | Edit


def is_edit(event: Event) -> bool:
    """Whether its outcome is an `edited` event or a refusal."""
    return event.replace if isinstance(event, BagLabel | Interval) else isinstance(event, Edit)


Reason = Literal[
    "null_value",
    "invalid_key",
    "invalid_utf8",
    "invalid_json",
    "invalid_message",
    "invalid_points",
    "invalid_label",
    "too_large",
    "wrong_dimension",
    "duplicate_id",
    "duplicate_label",
    "ambiguous_label",
    "late_label",
    "unmatched_label",
    "unlearned_label",
    "unknown_landmark",
    "invalid_edit",
    "too_many_landmarks",
    "too_many_models",
    "over_budget",
    "invalid_command",
]
REASONS: tuple[Reason, ...] = get_args(Reason)


class RefusedError(Exception):
    """The record is at fault. It is raised before the record has taught a model anything."""

    def __init__(self, reason: Reason, detail: str) -> None:
        super().__init__(detail)
        self.reason, self.detail = reason, detail
