"""Events in, predictions out. It knows neither Kafka nor the clock."""

from stream_gp._pipeline.answers import Prediction, Refusal
from stream_gp._pipeline.context import PausedError, Ration
from stream_gp._pipeline.core import Pipeline
from stream_gp._pipeline.site import Site
from stream_gp._pipeline.snapshots import key_of
from stream_gp._pipeline.warming import warm_up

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
