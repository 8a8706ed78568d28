"""What the pipeline answers."""

from collections.abc import Iterable
from typing import TypeAlias

import msgspec

from stream_gp._bags.learner import Verdict
from stream_gp._base.events import Bag, Label, Name, Reason
from stream_gp._site.types import Sighting

_DIGITS = 3  # millimetres, and milliradians
_SIGMA_DIGITS = 4


class Prediction(msgspec.Struct, gc=False):
    """The value of a record for the predictions topic."""

    value: bytes
    robot: str | None = None  # if the bag was tracked


class Refusal(msgspec.Struct, gc=False):
    """Why a record was refused: a slug for the metric, and a sentence for people."""

    reason: Reason
    detail: str


class SiteEvent(msgspec.Struct, gc=False):
    """A record for the events topic."""

    key: bytes
    value: bytes
    robot: str | None = None  # if it is about one


class DroppedLabel(msgspec.Struct, gc=False):
    """A label that will teach nothing, though its record was accepted. `value` is its message."""

    key: bytes
    value: bytes
    refusal: Refusal


Notice: TypeAlias = SiteEvent | DroppedLabel  # what a record causes beside its own outcome


class _Answer(msgspec.Struct, omit_defaults=True, kw_only=True, gc=False):
    id: Name
    robot: Name | None = None
    time: float | None = None
    prediction: Label
    probability: float
    worth_labelling: bool = False
    state: str | None = None
    fault: str | None = None
    pose: list[float] | None = None
    sigma: list[float] | None = None
    offset: list[float] | None = None
    entered: Label | None = None
    left: Label | None = None


_encode = msgspec.json.Encoder().encode


def untracked(bag: Bag, verdict: Verdict) -> Prediction:
    answer = _Answer(
        id=bag.id,
        robot=bag.robot,
        prediction=verdict.label,
        probability=verdict.probability,
        worth_labelling=verdict.incoherent,
    )
    return Prediction(_encode(answer))


def tracked(bag: Bag, time: float | None, sighting: Sighting) -> Prediction:
    answer = _Answer(
        id=bag.id,
        robot=bag.robot,
        time=time,
        prediction=sighting.label,
        probability=float(sighting.probability),
        worth_labelling=bool(sighting.contested),
        state=sighting.state,
        fault=sighting.fault,
        pose=rounded(sighting.pose),
        sigma=rounded(sighting.sigma, _SIGMA_DIGITS),
        offset=rounded(sighting.offset),
        entered=sighting.entered,
        left=sighting.left,
    )
    return Prediction(_encode(answer), str(bag.robot))


def rounded(values: Iterable[float] | None, digits: int = _DIGITS) -> list[float] | None:
    if values is None:
        return None
    scale = 10.0**digits  # thrice as fast as round's own digits
    return [round(value * scale) / scale for value in values]
