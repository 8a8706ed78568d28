"""How a model's recent past and its alarms are stored."""

from typing import TypeAlias

from msgspec import Struct
from numpy import ndarray

from stream_gp._storage.schemas.part import Part, Tree

Label: TypeAlias = str | bool
Mark: TypeAlias = tuple[str, int, Label, str, float | None]  # signal, bag, landmark, symptom, time


class Alarm(Struct):
    age: int
    history: list[float]
    total: float
    squares: float
    slack: float
    threshold: float


class Events(Struct):
    count: int
    moments: list[tuple[float, float]]


class Novelty(Struct):
    first: list[ndarray]
    scale: ndarray
    seen: int
    least: float
    memory: ndarray
    born: ndarray
    names: list[Label]


class Gap(Struct):
    before: list[tuple[int, Label]]
    after: list[tuple[int, Label]]
    bags: int
    distinct: Events
    sample: ndarray | None


class Claims(Struct):
    credit: int
    truth: Label
    run: int
    trusted: bool


class Followed(Struct):
    number: int
    miss_rate: float
    run: int
    visits: int
    on_trial: int
    last_fit: int
    distinct: Events


class Drift(Struct):
    bags: int
    labels: int
    predictions: list[tuple[Label, bool]]
    outcomes: list[tuple[Label, Label, bool]]
    novelties: list[tuple[float, Label]]
    novelty: Novelty
    block: list[float]
    errors: Events
    violations: Events
    strangers: Events
    alarms: dict[str, Alarm]
    marks: list[Mark]
    curve: list[tuple[int, int, int]]
    stride: int
    time: float | None
    gap: Gap | None
    changed: dict[Label, int]
    evidence: dict[int, tuple[ndarray, ndarray]]
    claims: dict[Label, Claims]
    patterns: dict[Label, Followed]


def _add_times_and_places(old: Tree) -> Tree:
    """Version 1 also held each alarm's tuning, which is ignored."""
    marks = [[*mark, None] for mark in old["marks"]]
    places: Tree = {"gap": None, "changed": {}, "evidence": {}, "claims": {}}
    return old | places | {"marks": marks, "time": None}


def _add_patterns(old: Tree) -> Tree:
    return old | {"patterns": {}}


DRIFT = Part("record of drift", Drift, _add_times_and_places, _add_patterns)
