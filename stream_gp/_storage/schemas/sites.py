"""How a tracked site is stored. It has many small parts, so that a snapshot writes what changed."""

from typing import Any, Literal, TypeAlias

from msgspec import Struct

from stream_gp._base.floor import Outline
from stream_gp._storage.schemas import site_migrations as migrations
from stream_gp._storage.schemas.part import Part

Pose: TypeAlias = tuple[float, float, float, float]  # x, y, cos, sin
Array: TypeAlias = Any


class Head(Struct):
    scans: int
    submaps_made: int
    site: int  # the part that has the public frame; 0 if none has yet
    published: list[int]
    floor_area: float
    clutter: float
    robots: list[str]
    landmarks: list[tuple[int, Any]]  # each one's number and label
    landmarks_named: int
    extents: list[tuple[int, float, float, int, int]]  # number, size, doubt, labels, parked
    usual_size: float
    labels: int
    negatives: int
    changes: int
    searched: float = 0.0  # what its budget for searches has yet to earn back


class Submap(Struct):
    number: int
    points: Array  # x and y in 32nds of a cell, the normal in 127ths, and the hits
    free: bytes  # a bit for each cell, deflated
    cell: float
    robot: str
    bag: int
    blur: float = 0.0


class Node(Struct):
    part: int = 0
    pose: Pose = (0.0, 0.0, 1.0, 0.0)
    fixed: bool = False
    links: list[tuple[int, Pose, float]] = []  # the other slot, its pose, and the cost


class Rows(Struct):
    """A submap's marks, or a page of forwarding addresses."""

    values: Array


class Drawing(Struct):
    outline: Outline
    submap: int
    pose: Pose
    against: float
    stamp: int
    contested: bool


class Chart(Struct):
    cells: bytes  # a byte each, deflated
    shape: tuple[int, int]
    resolution: float
    origin: tuple[float, float, float]


class Change(Struct):
    bag: int
    landmark: int
    robot: str
    at: tuple[float, float]
    evidence: tuple[Array, Array, Array, Array]  # before, now, appeared, vanished
    status: Literal["open", "accepted", "dismissed"]
    passed: bool
    quiet: int
    submap: int = 0  # if `at` is in the frame of this submap, and not of the site


class Hypothesis(Struct, array_like=True):
    submap: int  # its number; or, in a site with no frame yet, its slot
    pose: Pose
    prior: float = 1.0
    score: float = 0.0
    carried: float = 0.0
    probability: float = 0.0
    agreement: float = 0.0
    slide: float = 0.0
    along: tuple[float, float] = (1.0, 0.0)
    clutter: float = 0.0


class Odometer(Struct):
    points: Array
    ages: bytes  # a byte for each cell, deflated
    cell: float
    usual: tuple[float, float, float, float, float, float]  # fit, conflict, step, slip, skid, range
    pose: Pose
    motion: Pose
    kept_at: Pose
    idle: int


class Health(Struct):
    """The fields of each check, in order."""

    scanner: tuple[int, int, int, Pose, bool]
    wheels: tuple[Pose, Pose, int, int, int, bool, bool]
    mirror: tuple[bool, int, bool]
    name: tuple[list[tuple[Array, Pose | None]], float, bool]


class Robot(Struct):
    odometer: Odometer
    wheels: Pose | None
    scan: Array
    misfit: bool
    jolt: int
    health: Health | None
    hypotheses: list[Hypothesis]
    confirmation: tuple[float, bool, float, bool]  # belief, confirmed, held, leaving
    anchor: Hypothesis | None
    hint: Hypothesis | None
    told: Pose | None
    schedule: tuple[int, int, int, Pose, float]  # fresh, doubt, updates, updated at, unsearched
    matched: tuple[str, int, float] | None
    presence: tuple[int, int, int]
    news: Array
    heard_at: int = 0
    waiting: bool = False
    likeness: float = -10.0


HEAD = Part("site", Head, migrations.head)
SUBMAP = Part("submap", Submap, migrations.submap)
NODE = Part("links of a submap", Node, migrations.node)
MARKS = Part("marks", Rows)
FORWARDS = Part("forwarding addresses", Rows, migrations.forwards)
DRAWING = Part("outline", Drawing)
CHART = Part("occupancy map", Chart)
CHANGE = Part("change", Change, migrations.change)
ROBOT = Part("robot", Robot, migrations.robot)
