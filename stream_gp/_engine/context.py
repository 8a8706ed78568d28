"""What all the sites of one pipeline work under."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import TypeAlias

import msgspec

from stream_gp._bags.learner import Verdict
from stream_gp._base.events import Label
from stream_gp._base.settings import ModelSettings
from stream_gp._engine.answers import Notice
from stream_gp._engine.notes import Notes
from stream_gp._site.types import Sighting

# Called with the key, what was predicted for a bag, and the bag's label.
OnScored: TypeAlias = Callable[[bytes, Verdict | Sighting, Label], None]


class MemoryLimits(msgspec.Struct, frozen=True):
    """What a pipeline may spend when memory is short.

    Its effects depend on the records alone. So a replay is exact if it sets the same limits at
    the same records.
    """

    waiting_bytes: int | None = None  # for each key's recent bags and held labels
    new_keys: bool = True
    growth: bool = True  # if not, labels are scored but not learned, and no robot joins


class PausedError(Exception):
    """The event has been applied in part. Apply it again, before any other, to carry on.

    The state may be stored meanwhile. Where the pauses fall does not affect the outcome.
    """


@dataclass(slots=True)
class Context:
    settings: ModelSettings
    limits: MemoryLimits = field(default_factory=MemoryLimits)
    learning: bool = True  # if not, labels are scored and teach nothing
    on_scored: OnScored | None = None
    should_pause: Callable[[], bool] | None = None  # asked between the bags of an interval
    listener: Callable[[Notice], None] | None = None
    notes: Notes = field(default_factory=Notes)
