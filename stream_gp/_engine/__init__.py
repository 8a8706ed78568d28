"""Events in, predictions out. It knows neither Kafka nor the clock."""

from stream_gp._engine.answers import DroppedLabel, Notice, Prediction, Refusal, SiteEvent
from stream_gp._engine.context import MemoryLimits, PausedError
from stream_gp._engine.core import Pipeline
from stream_gp._engine.site import Site
from stream_gp._engine.snapshots import key_of
from stream_gp._engine.warming import warm_up

__all__ = [
    "DroppedLabel",
    "MemoryLimits",
    "Notice",
    "PausedError",
    "Pipeline",
    "Prediction",
    "Refusal",
    "Site",
    "SiteEvent",
    "key_of",
    "warm_up",
]
