"""From the bags that users give to arrays of points, with errors that name the cause."""

import functools
import math
import numbers
import re
import struct
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from contextlib import suppress
from typing import Any, TypeAlias

import numpy as np

from stream_gp._base.compiled import Floats, Ints, kernel

Bag: TypeAlias = Mapping[Any, Any] | np.ndarray[Any, Any]
Names: TypeAlias = tuple[Hashable, ...]

MAX_DIMENSION = 4096

_empty = np.empty  # numpy's attributes are slow to look up

# A bag is mostly predicted and then learned, and need be converted only once.
_last_read: tuple[dict[Any, Any], Names, Floats] = ({}, (), np.zeros((0, 0)))


def read_bag(bag: Bag, names: Names, *, closed: bool) -> tuple[Floats, Names]:
    """The bag's points, a column for each name, and the names with any new ones appended.

    A coordinate that the bag lacks is NaN, and a point with a masked one is left out. If `closed`,
    keys outside `names` are ignored. The points must not be changed, as another call may return
    the same array.
    """
    points = read_lists(bag, names)
    if points is None and type(bag) is dict and len(bag) == len(names):
        if not any(map(np.ma.is_masked, bag.values())):
            with suppress(KeyError, ValueError):
                rows = np.array([bag[name] for name in names]).T
                points = _read_array(np.atleast_2d(rows), names)  # plain numbers are one point
    elif type(bag) is np.ndarray and (closed or names == positional(len(names))):
        points = _read_array(bag, names)
    if points is not None:
        return points, names
    columns = _named(bag, names if closed else None)
    known = names
    if not closed and (new := columns.keys() - set(names)):
        names += tuple(sorted(new, key=_natural))
    if len(names) > MAX_DIMENSION:
        raise ValueError(f"{len(names)} coordinates are more than the limit of {MAX_DIMENSION}")
    if not hasattr(bag, "keys") and columns and known:
        _check_array_fits(columns, known)
    used = {name: columns[name] for name in names if name in columns}
    arrays = {name: _numbers(name, column) for name, column in used.items()}
    if columns and not arrays:
        raise ValueError(f"the bag has the keys {list(columns)}, and none of {list(names)}")
    points = np.full((_length(arrays, closed), len(names)), np.nan)
    for j, name in enumerate(names):
        if name in arrays:
            points[:, j] = arrays[name]
    if masks := [np.ma.getmaskarray(column) for column in used.values() if np.ma.is_masked(column)]:
        points = points[~np.broadcast_to(functools.reduce(np.logical_or, masks), len(points))]
    return points, names


@functools.lru_cache(maxsize=16)
def positional(dimension: int) -> Names:
    return tuple(f"x{j}" for j in range(dimension))


def read_sample(bags: Iterable[Bag], features: Sequence[Hashable] | None = None) -> list[Floats]:
    """Bags as arrays of one width, with the columns in a classifier's order."""
    names, arrays = tuple(features or ()), []
    for bag in bags:
        points, names = read_bag(bag, names, closed=features is not None)
        arrays.append(points)
    return [widen(points, len(names)) for points in arrays]


def stack(bags: list[Any]) -> tuple[Floats, Ints] | None:
    """Finite arrays of one width as one array, and where each starts. None for anything else."""
    if set(map(type, bags)) != {np.ndarray} or bags[0].ndim != 2 or not bags[0].shape[1]:
        return None
    starts = np.zeros(len(bags) + 1, np.int64)
    try:
        np.cumsum(np.fromiter(map(len, bags), np.int64, len(bags)), out=starts[1:])
        points = np.concatenate(bags, out=np.empty((starts[-1], bags[0].shape[1])))
    except (TypeError, ValueError):
        return None
    return (points, starts) if np.isfinite(points).all() else None


def widen(points: Floats, dimension: int) -> Floats:
    """Append missing coordinates, up to `dimension`."""
    missing = np.full((*points.shape[:-1], dimension - points.shape[-1]), np.nan)
    return np.concatenate([points, missing], axis=-1)


def read_lists(bag: Any, names: Names) -> Floats | None:
    """The usual bag, read faster than numpy would. None if it needs a closer look."""
    global _last_read
    if type(bag) is not dict or len(bag) != len(names):
        return None
    last_bag, last_names, points = _last_read
    try:
        if names is last_names and bag == last_bag:
            return points
        size, copy, packed = len(bag[names[0]]), {}, bytearray()
        pack = _packer(size)
        for name in names:
            column = bag[name]
            if type(column) is not list:
                return None
            copy[name] = column.copy()
            packed += pack(*column)  # refuses another length
    except (LookupError, TypeError, ValueError, OverflowError, struct.error):
        return None
    points = _empty((size, len(names)))
    if not _transpose(packed, points):
        return None
    _last_read = copy, names, points
    return points


@kernel
def _transpose(packed: bytearray, points: Floats) -> bool:
    """Fill the points from columns of doubles, and say whether all are finite."""
    columns, finite = np.frombuffer(packed, np.float64), True
    for axis in range(points.shape[1]):
        for i in range(len(points)):
            points[i, axis] = columns[axis * len(points) + i]
            finite &= math.isfinite(points[i, axis])
    return finite


def _read_array(array: np.ndarray[Any, Any], names: Names) -> Floats | None:
    """A copy, as the caller may reuse the array. None if it needs a closer look."""
    if not names or array.shape[1:] != (len(names),) or array.dtype.kind not in "iuf":
        return None
    points = array.astype(np.float64, order="C")
    return points if np.isfinite(points).all() else None


@functools.lru_cache(maxsize=256)
def _packer(count: int) -> Callable[..., bytes]:
    return struct.Struct(f"{count}d").pack


def _named(bag: Any, features: Names | None) -> Mapping[Hashable, Any]:
    if hasattr(bag, "keys"):
        return {name: bag[name] for name in bag.keys()}  # noqa: SIM118  (a data frame, too)
    try:
        points = bag if isinstance(bag, np.ma.MaskedArray) else np.asarray(bag)
    except ValueError:
        raise ValueError("the bag is ragged: its points differ in length") from None
    if points.shape == (0,):
        return {}
    if points.ndim != 2:
        given = f"shape {points.shape}" if points.ndim else f"a {type(bag).__name__}"
        raise ValueError(f"a bag is a dict of columns or an (n, d) array, not {given}")
    if features is not None and points.shape[1] != len(features):
        raise ValueError(f"the points have {points.shape[1]} coordinates, not {len(features)}")
    return dict(zip(features or positional(points.shape[1]), points.T, strict=True))


def _check_array_fits(columns: Mapping[Hashable, Any], names: Names) -> None:
    if columns.keys().isdisjoint(names):
        raise ValueError(
            f"the model knows the keys {list(names)}, and an array has none: "
            "give a dict, or say which column is which with features="
        )
    if len(columns) != len(names):
        cause = f"this array has {len(columns)} columns, and earlier bags had {len(names)}"
        raise ValueError(
            f"{cause}: a bag has a row for each point, so perhaps it needs transposing"
        )


def _natural(name: Hashable) -> tuple[list[str | int], str]:
    """Sorts x2 before x10, so that named and positional bags give the same columns."""
    parts = re.split(r"([0-9]+)", str(name))
    return [int(part) if i % 2 else part for i, part in enumerate(parts)], repr(name)


def _numbers(name: Hashable, column: Any) -> Floats:
    try:
        values = np.asarray(np.ma.filled(column, 0) if np.ma.is_masked(column) else column)
    except ValueError:
        raise ValueError(f"coordinate {name!r} is ragged: give a flat list of numbers") from None
    if values.ndim > 1:
        raise ValueError(f"coordinate {name!r} is nested: give a flat list of numbers")
    if values.dtype.kind not in "biuf":
        for value in np.asarray(column, object).flat:
            if not isinstance(value, numbers.Real):
                raise ValueError(f"coordinate {name!r} is not numeric: it holds {value!r:.60}")
    try:
        values = values.astype(np.float64)
    except OverflowError:
        raise ValueError(f"coordinate {name!r} holds a number too large for a float") from None
    if not np.isfinite(values).all():
        cause = "NaN" if np.isnan(values).any() else "an infinite value"
        raise ValueError(f"coordinate {name!r} holds {cause}")
    return values


def _length(arrays: dict[Hashable, Floats], closed: bool) -> int:
    lengths = {name: len(values) for name, values in arrays.items() if values.ndim}
    if len(set(lengths.values())) > 1:
        raise ValueError(f"the bag is ragged: its columns have the lengths {lengths}")
    if lengths and len(lengths) < len(arrays) and not closed:
        scalars = [name for name in arrays if name not in lengths]
        raise ValueError(
            f"the bag mixes columns with the scalars {scalars}: "
            "name the coordinates with features=, and other keys are ignored"
        )
    return next(iter(lengths.values()), 1 if arrays else 0)
