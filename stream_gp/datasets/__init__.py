"""River data sets of bags: simulated feeds, and readers for your own files."""

from typing import TYPE_CHECKING, Any

from stream_gp._io.files.formats.arff import Arff
from stream_gp._io.files.formats.carmen import LaserLog
from stream_gp._io.files.formats.jsonl import JsonLines
from stream_gp._io.files.formats.table import Table, from_frame
from stream_gp.datasets._fleet import Fleet
from stream_gp.datasets._patterns import Patterns
from stream_gp.datasets._recording import Recording
from stream_gp.datasets._robot import Robot

if TYPE_CHECKING:
    from stream_gp.datasets._track import DriftTrack

__all__ = [
    "Arff",
    "DriftTrack",
    "Fleet",
    "JsonLines",
    "LaserLog",
    "Patterns",
    "Recording",
    "Robot",
    "Table",
    "from_frame",
]


def __getattr__(name: str) -> Any:
    if name == "DriftTrack":  # river's metrics take a second to load, and the readers need none
        from stream_gp.datasets._track import DriftTrack

        return DriftTrack
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
