"""What is stored: a typed schema for each part, its version, and pure migrations."""

from stream_gp._archive import DamagedError, FormatError, NewerError
from stream_gp._state.checks import columns, expect, fill, frozen, like, plain
from stream_gp._state.part import Part, Tree

__all__ = [
    "DamagedError",
    "FormatError",
    "NewerError",
    "Part",
    "Tree",
    "columns",
    "expect",
    "fill",
    "frozen",
    "like",
    "plain",
]
