"""Tables that have a whole bag, scan or signature on each row."""

import re
from collections.abc import Iterator

import numpy as np

from stream_gp import _events as events
from stream_gp._geometry.bags import positional
from stream_gp._read_options import ReadOptions
from stream_gp.datasets._beams import METRES, LongBeams, signature, spread
from stream_gp.datasets._columns import Layout
from stream_gp.datasets._source import Origin, quoted
from stream_gp.datasets._spool import FileBag, Piece
from stream_gp.encoders._mappings import end_points

_SCAN_OPTIONS = ("max_range", "range_unit", "field_of_view")
TABLE_OPTIONS = frozenset(
    {
        *("id_prefix", "robot", "row", "point_size", *_SCAN_OPTIONS),
        *("bag_column", "label_column", "ignore_column", "labels", "decimal", "drop_missing"),
    }
)


def layout_of(options: ReadOptions) -> Layout:
    if options.row != "scan" and set(_SCAN_OPTIONS) & set(options.given()):
        raise ValueError("--max-range, --range-unit and --field-of-view need --row scan in a table")
    return Layout(
        options.bag_column,
        options.label_column,
        tuple(options.ignore_column or ()),
        options.labels,
        options.decimal,
        options.row,
        options.point_size,
        options.drop_missing,
    )


def as_events(
    origin: Origin, bags: Iterator[FileBag], options: ReadOptions
) -> Iterator[events.Bag]:
    """The bags of a table or an array. With `--robot` they are that robot's, in order."""
    long_beams = LongBeams(origin, options.max_range or np.inf)
    order = None
    for bag in bags:
        reading: events.Reading = bag.points
        if options.row == "point":
            order = order or _column_order(origin, bag.names, options.headings)
            reading = np.ascontiguousarray(bag.points[:, order])
        elif options.row == "signature":
            reading = signature(bag.points[0].tolist())
        elif options.row == "scan":
            ranges = bag.points[0] * METRES[options.range_unit]
            long_beams.count(ranges)
            view = options.field_of_view
            start, step = spread(len(ranges), view) if view else (0.0, None)
            reading = end_points(ranges, start, step, options.max_range)
        yield events.Bag(bag.id, reading, bag.label, options.robot)
    long_beams.note()


def _column_order(origin: Origin, names: list[str], headings: list[str]) -> list[int]:
    """Messages have no headings, so a table's columns must follow those that came before it."""
    own, known = [name.casefold() for name in names], [name.casefold() for name in headings]
    if sorted(own) == sorted(known) and len(set(own)) == len(own):
        return [own.index(name) for name in known]
    if tuple(names) != positional(len(names)):
        if not headings:
            headings += names
        elif len(names) == len(headings):
            listed = [", ".join(map(quoted, each[:8])) for each in (names, headings)]
            origin.warn(None, "taking the columns {} for {}, in that order".format(*listed))
    return list(range(len(names)))


def unfolded(
    origin: Origin, pieces: Iterator[Piece], titles: list[str], layout: Layout
) -> tuple[Iterator[Piece], list[str]]:
    """Rows that each hold a bag, as points end to end, and the names of the coordinates."""
    places = np.array(_point_columns(origin, titles, layout.point_size))

    def unfold(piece: Piece) -> Piece:
        points = np.array(piece.values)[places]
        missing = np.isnan(points)
        # A point with no coordinates at all is padding.
        partly = missing.any(axis=1) & ~missing.all(axis=1)
        if partly.any() and not layout.drop_missing:
            cause = f"point {partly.argmax() + 1} lacks a coordinate"
            raise origin.error(piece.line, f"{cause}; --drop-missing leaves such points out")
        return piece._replace(values=points[~missing.any(axis=1)].ravel().tolist())

    return map(unfold, pieces), [f"x{j}" for j in range(places.shape[1])]


def _point_columns(origin: Origin, titles: list[str], size: int | None) -> list[list[int]]:
    """For each point of a row that holds a bag, the places of its coordinates in the row.

    Headings such as x1, y1, x2, y2 or x1, x2, y1, y2 say which. Otherwise neighbours make a point.
    """
    axes: dict[str, list[int]] = {}
    for j, title in enumerate(titles):
        axes.setdefault(re.sub(r"\d+", "", title, count=1).casefold(), []).append(j)
    counts = set(map(len, axes.values()))
    if len(axes) > 1 and len(counts) == 1 and counts != {1} and size in (None, len(axes)):
        return [list(point) for point in zip(*axes.values(), strict=True)]
    size = size or 2
    if len(titles) % size:
        cause = f"{len(titles)} columns, up to {quoted(titles[-1])}, do not make points of {size}"
        raise origin.error(None, f"{cause}; give --point-size, --label-column or --ignore-column")
    return [list(range(j, j + size)) for j in range(0, len(titles), size)]
