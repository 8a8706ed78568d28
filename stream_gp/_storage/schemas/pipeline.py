"""The stored parts of a pipeline, apart from its learners and their drift monitors."""

from typing import Annotated, Any, TypeAlias

import msgspec
import numpy as np

from stream_gp._base.events import Label, Pose
from stream_gp._base.settings import ModelSettings
from stream_gp._storage.schemas.part import Part, Tree

Count: TypeAlias = Annotated[int, msgspec.Meta(ge=0)]
PackedFix: TypeAlias = Annotated[bytes, msgspec.Meta(min_length=24, max_length=24)]


def _defaults(tree: Tree) -> Tree:
    """The next version only adds fields that have defaults."""
    return tree


class Standing(msgspec.Struct):
    """What the events have said of a tracked robot."""

    at: Label = False  # the landmark that it has entered, and not left
    state: str | None = None
    fault: str | None = None
    pose: Pose | None = None  # the last that was known
    mislocalised: bool = False
    streak: Count = 0  # scans in a row whose reported pose says otherwise
    has_agreed: bool = False  # so its localiser works in the site's frame


class Gone(msgspec.Struct):
    """When and where a robot that was forgotten was last heard."""

    time: float | None
    pose: Pose | None


class Robot(msgspec.Struct):
    """One sequence of bags. The bags that name no robot are one too."""

    name: str | None
    last_label: Label = False
    clock: float = 0.0
    time: float | None = None
    recent_scans: list[np.ndarray] = []
    odometry: list[tuple[float, Pose]] = []
    untimed_odometry: Pose | None = None
    standing: Standing = msgspec.field(default_factory=Standing)


class Progress(msgspec.Struct):
    """How far an interval had come when it was paused."""

    start: float
    end: float
    next: int = 0  # the number of the next bag
    taught: int = 0


class Doubts(msgspec.Struct):
    """What a key's labels have shown of which bag a reused id means."""

    longest_delay: int = 0  # in bags
    raised: list[tuple[str | None, int, int]] = []  # robot, for which bag, and at which
    shed_until: int = 0


class Head(msgspec.Struct):
    """Small, and written whenever the key has had a record."""

    dimension_vote: tuple[Count, Count, Count, Count]
    counts: dict[str, int]
    window: tuple[Count, Count]  # the numbers of its oldest bag and of the next
    early_labels: list[tuple[str | None, str, Label, int]]  # robot, id, label, since which bag
    robots: list[Robot]
    tracked: bool = False
    clock: float = 0.0
    change_times: list[tuple[int, float | None]] = []
    expired_ids: tuple[Count, Count] = (0, 0)  # the numbers of the oldest and of the next
    intervals: Count = 0
    renames: list[tuple[int, Label, Label]] = []  # at which bag, the old name, the new or False
    renames_since: int = 0
    doubts: Doubts = msgspec.field(default_factory=Doubts)
    trail: tuple[Count, Count, Count] = (0, 0, 0)  # its first page, its pages, and its robots
    paused: Progress | None = None
    gone: dict[str, Gone] = {}
    events: Count = 0
    changes_known: int | None = None
    drift: Tree | None = None  # version 1 kept the drift monitor here


def _head_2(head: Tree) -> Tree:
    shape, ledger = head["shape"], head["ledger"]
    unnamed = {"name": None, "last_label": head["last_label"], "recent_scans": head["recent_scans"]}
    return {
        "dimension_vote": [shape[name] for name in ("dimension", "votes", "rival", "rival_votes")],
        "counts": head["counts"],
        "window": [ledger["oldest"], ledger["next"]],
        "early_labels": [[None, bag_id, *held] for bag_id, held in ledger["early"].items()],
        "robots": [unnamed],
        "drift": head["watch"],
    }


class Waiting(msgspec.Struct, array_like=True):
    prediction: Label
    last_label: Label
    fix: PackedFix | None = None


class Labelled(msgspec.Struct, array_like=True):
    label: Label
    fix: PackedFix | None


class WindowPage(msgspec.Struct):
    """Bags with consecutive numbers, as columns."""

    first: Count
    ids: list[str]
    robots: list[str | None]
    times: list[float | None]
    waiting: list[Waiting | None]
    points: list[tuple[int, np.ndarray]] = []  # version 1 kept the waiting bags' points here
    digests: list[int | None] | None = None  # from version 3, as are the labels
    labelled: list[Labelled | None] | None = None


def _window_page_2(page: Tree) -> Tree:
    waiting = [page["waiting"].get(bag_id) for bag_id in page["ids"]]
    return {
        "first": page["first"],
        "ids": page["ids"],
        "robots": [None] * len(waiting),
        "times": [None] * len(waiting),
        "waiting": [bag and bag[2:] for bag in waiting],
        "points": [
            [number, np.frombuffer(bag[1]).reshape(bag[0]).copy()]
            for number, bag in enumerate(waiting, page["first"])
            if bag
        ],
    }


class Geometry(msgspec.Struct):
    """What turns a scan's ranges into points."""

    start: float
    step: float | None
    max_range: float | None
    heading: float | None
    min_range: float | None
    mount: Pose | None
    upside_down: bool


class Reading(msgspec.Struct, array_like=True):
    number: int
    values: np.ndarray  # points, or ranges if there is a geometry
    geometry: Geometry | None = None


class ReadingsPage(msgspec.Struct):
    """The readings of some bags that awaited their labels when it was written."""

    readings: list[Reading]


class ExpiredPage(msgspec.Struct):
    """Hashes of the ids and robots of bags that left the window with no label."""

    hashes: np.ndarray


class Span(msgspec.Struct, array_like=True, gc=False):
    """An interval that is held."""

    start: float
    end: float
    label: Label
    used: bool = True  # it has labelled a bag
    since: int | None = None  # the number of the bag that it came before; from version 2


class Intervals(msgspec.Struct):
    by_robot: dict[str, list[Span]]


class TrailPage(msgspec.Struct):
    robots: list[str]
    rows: bytes


class RecentEvents(msgspec.Struct):
    events: list[bytes]  # as JSON


class RecentScans(msgspec.Struct):
    """What a SiteClassifier keeps beside its site. Scans go by their digests."""

    scans: list[tuple[str, int, float, float, bool]]  # digest, fix, and if it waits
    latest: dict[str, str]  # by robot
    robots: list[Robot] = []
    clock: float = 0.0
    first: Count = 0  # the number of the first scan
    renames: list[tuple[int, Any, Any]] = []
    renames_since: int = 0


def _recent_scans_2(old: Tree) -> Tree:
    return {
        "scans": [[digest.hex(), *fix, True] for digest, *fix, _ in old["scans"]],
        "latest": {robot: digest.hex() for robot, digest in old["latest"].items()},
    }


# The settings are their own schema: their names are public, and so cannot change.
SETTINGS = Part("settings", ModelSettings)
HEAD = Part("site", Head, _head_2, _defaults)
WINDOW_PAGE = Part("page of recent bags", WindowPage, _window_page_2, _defaults)
READINGS_PAGE = Part("page of waiting bags", ReadingsPage)
EXPIRED_PAGE = Part("page of expired ids", ExpiredPage)
INTERVALS = Part("list of intervals", Intervals, _defaults)
TRAIL_PAGE = Part("page of the trail", TrailPage)
RECENT_EVENTS = Part("list of recent events", RecentEvents)
RECENT_SCANS = Part("list of recent scans", RecentScans, _recent_scans_2)
