"""Copies that another thread may read while the original changes."""

from copy import copy
from typing import TypeVar

T = TypeVar("T")


def twin(thing: T) -> T:
    """A copy with containers and arrays of its own. What those hold is shared."""
    other = object.__new__(type(thing))
    vars(other).update({name: copy(value) for name, value in vars(thing).items()})
    return other
