"""What the pipeline answers."""

import msgspec

from stream_gp._codecs.sizes import MAX_RECORD_BYTES as MAX_RECORD_BYTES
from stream_gp._events import REASONS as REASONS
from stream_gp._events import Label as Label
from stream_gp._events import Points as Points
from stream_gp._events import Reason as Reason
from stream_gp._events import RefusedError as RefusedError

MAX_KEY_BYTES = 256
MAX_TEXT = 1024


class Prediction(msgspec.Struct, gc=False):
    """The value of a record for the predictions topic."""

    value: bytes


class Refusal(msgspec.Struct, gc=False):
    """Why a record was refused: a slug for the metric, and a sentence for people."""

    reason: Reason
    detail: str


class _Answer(msgspec.Struct, omit_defaults=True, gc=False):
    id: str | int
    prediction: Label
    probability: float
    worth_labelling: bool = False


_encode = msgspec.json.Encoder().encode


def is_landmark(label: object) -> bool:
    return label is True or (isinstance(label, str) and len(label) <= MAX_TEXT)


def answer(bag_id: str | int, label: Label, probability: float, incoherent: bool) -> Prediction:
    return Prediction(_encode(_Answer(bag_id, label, probability, incoherent)))
