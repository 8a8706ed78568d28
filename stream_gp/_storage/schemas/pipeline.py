"""The stored parts of a pipeline, apart from its learners and their drift monitors."""

from typing import Annotated, TypeAlias

import msgspec
import numpy as np

from stream_gp._base.events import Label, Pose
from stream_gp._base.settings import ModelSettings
from stream_gp._storage.schemas.part import Part, Tree

Count: TypeAlias = Annotated[int, msgspec.Meta(ge=0)]


class Robot(msgspec.Struct):
    """One sequence of bags. The bags that name no robot are one too."""

    name: str | None
    last_label: Label = False
    clock: float = 0.0
    time: float | None = None
    recent_scans: list[np.ndarray] = []
    odometry: list[tuple[float, Pose]] = []
    untimed_odometry: Pose | None = None


class Head(msgspec.Struct):
    """Small, and written whenever the key has had a record."""

    dimension_vote: tuple[Count, Count, Count, Count]
    counts: dict[str, int]
    window: tuple[Count, Count]  # the numbers of its oldest bag and of the next
    early_labels: list[tuple[str | None, str, Label, int]]  # robot, id, label, since which bag
    robots: list[Robot]
    may_track: bool
    tracked: bool = False
    clock: float = 0.0
    change_times: list[tuple[int, float | None]] = []
    expired_ids: tuple[Count, Count] = (0, 0)  # the numbers of the oldest and of the next
    intervals: Count = 0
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
        "may_track": False,
        "drift": head["watch"],
    }


class Waiting(msgspec.Struct, array_like=True):
    prediction: Label
    last_label: Label
    fix: Annotated[bytes, msgspec.Meta(min_length=24, max_length=24)] | None = None


class WindowPage(msgspec.Struct):
    """Bags with consecutive numbers, as columns."""

    first: Count
    ids: list[str]
    robots: list[str | None]
    times: list[float | None]
    waiting: list[Waiting | None]
    points: list[tuple[int, np.ndarray]] = []  # version 1 kept the waiting bags' points here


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


class Intervals(msgspec.Struct):
    by_robot: dict[str, list[tuple[float, float, Label]]]


# The settings are their own schema: their names are public, and so cannot change.
SETTINGS = Part("settings", ModelSettings)
HEAD = Part("site", Head, _head_2)
WINDOW_PAGE = Part("page of recent bags", WindowPage, _window_page_2)
READINGS_PAGE = Part("page of waiting bags", ReadingsPage)
EXPIRED_PAGE = Part("page of expired ids", ExpiredPage)
INTERVALS = Part("list of intervals", Intervals)
