"""What the pipeline answers."""

from typing import TypeAlias

import msgspec

from stream_gp._bags.learner import Verdict
from stream_gp._base.events import Bag, Label, Name, Reason
from stream_gp._site.types import Sighting

_OFFSET_DIGITS = 3  # millimetres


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
    offset: tuple[float, float] | None = None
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
        entered=sighting.entered,
        left=sighting.left,
    )
    if sighting.offset is not None:
        x, y = sighting.offset
        answer.offset = round(float(x), _OFFSET_DIGITS), round(float(y), _OFFSET_DIGITS)
    return Prediction(_encode(answer), str(bag.robot))
