"""What is stored: a typed schema for each part, its version, and pure migrations."""

from stream_gp._storage.schemas.archive import DamagedError, FormatError, NewerError
from stream_gp._storage.schemas.checks import expect, fill, frozen, kind_of, like, plain, shaped
from stream_gp._storage.schemas.part import Part, Tree

__all__ = [
    "DamagedError",
    "FormatError",
    "NewerError",
    "Part",
    "Tree",
    "expect",
    "fill",
    "frozen",
    "kind_of",
    "like",
    "plain",
    "shaped",
]
