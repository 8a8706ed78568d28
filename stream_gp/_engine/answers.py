"""What the pipeline answers."""

import msgspec

from stream_gp._bags.learner import Verdict
from stream_gp._base.events import Bag, Label, Name, Reason
from stream_gp._site.types import Sighting

_OFFSET_DIGITS = 3  # millimetres


class Prediction(msgspec.Struct, gc=False):
    """The value of a record for the predictions topic."""

    value: bytes


class Refusal(msgspec.Struct, gc=False):
    """Why a record was refused: a slug for the metric, and a sentence for people."""

    reason: Reason
    detail: str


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
    return Prediction(_encode(answer))
