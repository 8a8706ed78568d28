"""Joins a key's labels to its bags, whichever comes first."""

from stream_gp._engine.join.labels import LabelJoin
from stream_gp._engine.join.window import Entry

__all__ = ["Entry", "LabelJoin"]
