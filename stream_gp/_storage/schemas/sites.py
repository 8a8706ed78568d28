"""How a tracked site is stored. It has many small parts, so that a snapshot writes what changed."""

from typing import Any, TypeAlias

from msgspec import Struct

from stream_gp._storage.schemas.part import Part

Pose: TypeAlias = tuple[float, float, float, float]  # x, y, cos, sin
Array: TypeAlias = Any


class Landmark(Struct):
    number: int
    label: Any
    size: float
    doubt: float
    labels: int


class Head(Struct):
    scans: int
    submaps_made: int
    visited: Array  # of each submap, in order of slot
    trials: list[tuple[int, float]]
    clutter: float
    robots: list[str]
    landmarks: list[Landmark]
    landmarks_named: int
    usual_size: float
    labels: int
    negatives: int
    alarms: int


class Submap(Struct):
    number: int
    points: Array  # x, y and the normal
    firm: int
    free: bytes  # a bit for each cell, deflated
    cell: float
    robot: str
    bag: int


class Table(Struct):
    """The rows in use of a submap's links or marks, or of a page of forwarding addresses."""

    rows: list[int]
    values: Array


class Robot(Struct):
    points: Array
    counts: Array
    free: bytes  # a byte for each cell, deflated
    cell: float
    pose: Pose
    motion: Pose
    wheels: Pose | None
    coasting: bool
    habits: tuple[float, float, float, float, float]  # fit, conflict, step, slip, skid
    typical_range: float
    kept_at: Pose
    idle: int
    kept: int
    recent: list[int]
    length: int
    matched: tuple[str, int, float] | None
    contradicted: bool
    presence: tuple[int, int, int]


class Alarm(Struct):
    bag: int
    landmark: int
    robot: str
    submap: int
    centre: tuple[float, float]
    evidence: tuple[Array, Array, Array, Array]  # before, now, appeared, vanished
    quiet: int  # later submaps that found little new


class Waiting(Struct):
    """What a SiteClassifier keeps beside its site. Scans go by their digests."""

    scans: list[tuple[bytes, int, float, float, int]]  # with the fix, and the copies awaited
    latest: dict[str, bytes]  # by robot


HEAD = Part("site", Head)
SUBMAP = Part("submap", Submap)
TABLE = Part("table of a site", Table)
ROBOT = Part("robot", Robot)
ALARM = Part("alarm", Alarm)
WAITING = Part("scans that await labels", Waiting)
