"""Events in, predictions out. It knows neither Kafka nor the clock."""

from stream_gp._engine.answers import Prediction, Refusal
from stream_gp._engine.context import PausedError, Ration
from stream_gp._engine.core import Pipeline
from stream_gp._engine.site import Site
from stream_gp._engine.snapshots import key_of
from stream_gp._engine.warming import warm_up

__all__ = [
    "PausedError",
    "Pipeline",
    "Prediction",
    "Ration",
    "Refusal",
    "Site",
    "key_of",
    "warm_up",
]
