"""What all the sites of one pipeline work under."""

from collections import Counter, deque
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import NamedTuple, TypeAlias

import msgspec

from stream_gp._bags.learner import Verdict
from stream_gp._base.events import Label, Reason
from stream_gp._base.keys import MAX_KEY_BYTES
from stream_gp._base.settings import ModelSettings
from stream_gp._engine.answers import Notice, Refusal
from stream_gp._engine.notes import Notes
from stream_gp._site.types import Sighting

_MAX_DETAIL = 300  # characters
_RECENT_REFUSALS = 10

# Called with the key, what was predicted for a bag, and the bag's label.
OnScored: TypeAlias = Callable[[bytes, Verdict | Sighting, Label], None]


class MemoryLimits(msgspec.Struct, frozen=True):
    """What a pipeline may spend when memory is short.

    Its effects depend on the records alone. So a replay is exact if it sets the same limits at
    the same records.
    """

    waiting_bytes: int | None = None  # for each key's recent bags and held labels
    new_keys: bool = True
    growth: bool = True  # if not, no classifier learns, no site grows, and no robot joins


class PausedError(Exception):
    """The event has been applied in part. Apply it again, before any other, to carry on.

    The state may be stored meanwhile. Where the pauses fall does not affect the outcome.
    """


class Activity(NamedTuple):
    """What has happened since the monitor last asked."""

    touched: set[bytes]
    removed: set[bytes]
    refused: Counter[Reason]
    recent: deque[tuple[bytes, Reason, str]]  # the last refusals, each with its key and detail

    @classmethod
    def none(cls) -> "Activity":
        return cls(set(), set(), Counter(), deque(maxlen=_RECENT_REFUSALS))


@dataclass(slots=True)
class Context:
    settings: ModelSettings
    limits: MemoryLimits = field(default_factory=MemoryLimits)
    learning: bool = True  # if not, labels are scored and teach nothing
    on_scored: OnScored | None = None
    should_pause: Callable[[], bool] | None = None  # asked between the bags of an interval
    listener: Callable[[Notice], None] | None = None
    notes: Notes = field(default_factory=Notes)
    activity: Activity = field(default_factory=Activity.none)

    def refuse(self, key: bytes, reason: Reason, detail: str) -> Refusal:
        refusal = Refusal(reason, detail[:_MAX_DETAIL])
        self.activity.refused[reason] += 1
        self.activity.recent.append((key[:MAX_KEY_BYTES], reason, refusal.detail))
        return refusal
