"""Checks for restoring stored state. Kernels check no index, so nothing is taken on trust."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

_PLAIN = (str, bytes, int, float, bool, type(None))


def expect(holds: Any, what: str) -> None:
    if not holds:
        raise ValueError(f"{what} do not fit the rest of the model")


def like(stored: Any, pattern: np.ndarray[Any, Any], what: str) -> Any:
    """The stored array, if it has the pattern's type and shape."""
    expect(stored.dtype == pattern.dtype and stored.shape == pattern.shape, what)
    return stored


def columns(records: NDArray[np.void]) -> dict[str, Any]:
    return {name: records[name] for name in records.dtype.names or ()}


def fill(records: NDArray[np.void], stored: dict[str, Any], what: str) -> None:
    """The reverse of `columns`."""
    for name, column in columns(records).items():
        column[...] = like(stored[name], column, what)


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
