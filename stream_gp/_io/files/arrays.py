"""Bags in the named arrays of a NumPy or MATLAB file."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
from scipy import sparse

from stream_gp._base import events
from stream_gp._io.files.labels import is_truth, truth_of
from stream_gp._io.files.options import ReadOptions
from stream_gp._io.files.source import Origin, Source, misnumbered, quoted
from stream_gp._io.files.spool import Piece, gather

ARRAY_OPTIONS = frozenset({"id_prefix", "robot", "labels", "ignore_column", "drop_missing"})
MOST_BYTES = 1 << 30  # of a file's arrays, which are all held in memory

_MOST_COORDINATES = 4096  # as many as --max-dimensions can allow
_IDS = ("bag_ids", "bag_id", "bag", "ids", "id", "groups")
_LABELS = ("labels", "label", "bag_labels", "y")

_Bag = tuple[str, Any, str]  # an id, a matrix with a row for each point, and a label as text


def whole(source: Source) -> bytes:
    data = source.stream.read(MOST_BYTES + 1)
    if len(data) > MOST_BYTES:
        raise too_large(source)
    return data


def too_large(origin: Origin) -> ValueError:
    return origin.error(None, "the arrays take more than 1 GiB: split them over several files")


def read_arrays(
    source: Source, arrays: Mapping[str, Any], options: ReadOptions
) -> Iterator[events.Bag]:
    origin = Origin(source.name, "bag", source.progress)
    bags = _bags(origin, dict(arrays))
    width = _width(origin, bags)
    kept = _kept_columns(origin, width, options.ignore_column or [])

    def pieces() -> Iterator[Piece]:
        for number, (id_, matrix, label) in enumerate(bags, 1):
            dense = matrix.toarray() if sparse.issparse(matrix) else matrix
            points = np.asarray(dense, np.float64).reshape(-1, width)[:, kept]
            finite = np.isfinite(points).all(axis=1)
            if not (finite.all() or options.drop_missing):
                cause = f"point {finite.argmin() + 1} has a NaN or infinite coordinate"
                raise origin.error(number, f"{cause}; --drop-missing leaves such points out")
            yield Piece(number, id_, label, points[finite].ravel().tolist())

    names = [str(j + 1) for j in kept]
    for bag in gather(origin, pieces(), names, options.labels, whole=True):
        yield events.Bag(bag.id, bag.points, bag.label, options.robot)


def _bags(origin: Origin, arrays: dict[str, Any]) -> list[_Bag]:
    labels, ids = _take_list(arrays, _LABELS), _take_list(arrays, _IDS)
    first = next(iter(arrays.values()), np.empty(0))
    if len(arrays) == 1 and first.ndim == 2 and ids:
        if len(ids) != first.shape[0]:
            cause = f"there are {len(ids)} ids for a matrix of {first.shape[0]} rows"
            raise origin.error(None, f"{cause}, where each row is a point")
        return _grouped(origin, first, ids, labels)
    if len(arrays) == 1 and first.ndim == 3:
        arrays = {str(number): matrix for number, matrix in enumerate(first)}
    elif len(arrays) == 1 and first.ndim == 2 and labels and len(labels) == first.shape[0] > 1:
        raise origin.error(None, "there is a label for each point, but no array 'bag_ids'")
    if not arrays or any(matrix.ndim != 2 for matrix in arrays.values()):
        shapes = ", ".join(f"{quoted(name)} {arrays[name].shape}" for name in list(arrays)[:5])
        cause = "each bag must be a matrix with a row for each point, or 'bag_ids' must say which"
        raise origin.error(None, f"{cause} rows make a bag (there are {shapes or 'no matrices'})")
    for what, values in (("labels", labels), ("ids", ids)):
        if values is not None and len(values) != len(arrays):
            raise origin.error(None, f"there are {len(values)} {what} for {len(arrays)} bags")
    if labels and not ids and (names := misnumbered(list(arrays))):
        origin.warn(None, f"{names}, and the labels are given to the bags in that order")
    return list(zip(ids or arrays, arrays.values(), labels or [""] * len(arrays), strict=True))


def _take_list(arrays: dict[str, Any], names: tuple[str, ...]) -> list[str] | None:
    """Remove the first array that has one of these names and is a list, and give it as text."""
    for name, array in arrays.items():
        if name.casefold() in names and sum(length > 1 for length in array.shape) <= 1:
            del arrays[name]
            values = np.ravel(array.toarray() if sparse.issparse(array) else array).tolist()
            return [_text(value) for value in values]
    return None


def _text(value: Any) -> str:
    if isinstance(value, float):
        return str(int(value)) if value.is_integer() else "" if np.isnan(value) else str(value)
    return value.decode(errors="replace") if isinstance(value, bytes) else str(value)


def _grouped(origin: Origin, matrix: Any, ids: list[str], labels: list[str] | None) -> list[_Bag]:
    """One matrix of all the points, as in the benchmarks of Andrews and others."""
    rows: dict[str, list[int]] = {}
    for row, id_ in enumerate(ids):
        rows.setdefault(id_, []).append(row)
    if labels and len(labels) == len(ids):
        labels = [_bag_label(origin, id_, {labels[i] for i in own}) for id_, own in rows.items()]
    elif labels and len(labels) != len(rows):
        cause = f"there are {len(labels)} labels for {len(rows)} bags of {len(ids)} points"
        raise origin.error(None, cause)
    elif labels and list(rows) not in (sorted(rows), sorted(rows, key=lambda id_: (len(id_), id_))):
        cause = "the bags' ids are not in order, so it is in doubt which label is whose"
        raise origin.error(None, f"{cause}; give a label for each point")
    matrix = matrix.tocsr() if sparse.issparse(matrix) else matrix
    matrices = (matrix[own] for own in rows.values())
    return list(zip(rows, matrices, labels or [""] * len(rows), strict=True))


def _bag_label(origin: Origin, id_: str, labels: set[str]) -> str:
    """A bag is positive if any of its points is."""
    if len(labels) == 1:
        return labels.pop()
    if all(map(is_truth, labels)):
        return max(sorted(labels), key=truth_of)
    raise origin.error(None, f"the points of bag {quoted(id_)} disagree on its label")


def _width(origin: Origin, bags: list[_Bag]) -> int:
    width = next((matrix.shape[1] for _, matrix, _ in bags if matrix.shape[0]), 1)
    for id_, matrix, _ in bags:
        if matrix.dtype.kind not in "biuf":
            raise origin.error(None, f"{quoted(id_)} holds something other than real numbers")
        if matrix.shape[0] and matrix.shape[1] != width:
            cause = f"{quoted(id_)} has {matrix.shape[1]} columns, but the first bag has {width}"
            raise origin.error(None, f"{cause}; a row is a point, so should they be transposed?")
    if not 0 < width <= _MOST_COORDINATES:
        cause = f"the points have {width:,} coordinates; from 1 to {_MOST_COORDINATES:,} are read"
        raise origin.error(None, cause)
    return int(width)


def _kept_columns(origin: Origin, width: int, ignored: list[str]) -> list[int]:
    places = {str(j + 1): j for j in range(width)} | {str(j - width): j for j in range(width)}
    for column in ignored:
        if column not in places:
            cause = f"there is no column {quoted(column)}: they count from 1 to {width}"
            raise origin.error(None, cause)
    if kept := sorted(set(range(width)) - {places[column] for column in ignored}):
        return kept
    raise origin.error(None, "no column is left for the coordinates")
