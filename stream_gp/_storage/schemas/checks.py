"""Checks for restoring stored state. Kernels check no index, so nothing is taken on trust."""

from collections.abc import Mapping
from typing import Any, TypeVar

import numpy as np
from numpy.typing import DTypeLike, NDArray

_PLAIN = (str, bytes, int, float, bool, type(None))

Kind = TypeVar("Kind")


def expect(holds: Any, what: str) -> None:
    if not holds:
        raise ValueError(f"{what} do not fit the rest of the model")


def like(stored: Any, pattern: np.ndarray[Any, Any], what: str) -> Any:
    """The stored array, if it has the pattern's type and shape."""
    return shaped(stored, pattern.dtype, pattern.shape, what)


def shaped(stored: Any, dtype: DTypeLike, shape: tuple[int, ...], what: str) -> Any:
    expect(stored.dtype == dtype and stored.shape == shape, what)
    return stored


def fill(records: NDArray[np.void], what: str, **columns: Any) -> None:
    """Copy stored arrays into these fields of a record array."""
    for name, column in columns.items():
        records[name] = like(column, records[name], what)


def kind_of(thing: object, kinds: Mapping[Kind, type]) -> Kind:
    """What stands for the object's class in a file."""
    for kind, cls in kinds.items():
        if type(thing) is cls:
            return kind
    known = ", ".join(cls.__name__ for cls in kinds.values())
    raise TypeError(f"cannot save a {type(thing).__name__}: a file holds no code, only {known}")


def plain(names: Any) -> Any:
    """The labels or keys, if each would come back equal. An Enum or a date would be mere text."""
    for name in names:
        if type(name) is tuple:
            plain(name)
        elif type(name) not in _PLAIN and not isinstance(name, np.number | np.bool_ | np.str_):
            raise TypeError(f"cannot save the name {name!r}: use text, numbers or tuples of them")
    return names


def frozen(value: Any) -> Any:
    """Tuples are stored as lists, and a name or a label must be hashable again."""
    return tuple(map(frozen, value)) if isinstance(value, list) else value
