"""What the commands' options make of a table: its layout, and its bags as events."""

from collections.abc import Iterator

import numpy as np

from stream_gp._bags.geometry.bags import positional
from stream_gp._base import events
from stream_gp._io.files.beams import METRES, LongBeams, signature, spread
from stream_gp._io.files.columns import Layout
from stream_gp._io.files.options import ReadOptions
from stream_gp._io.files.source import Origin, quoted
from stream_gp._io.files.spool import FileBag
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
    """With `--robot` the bags are that robot's, in order."""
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
            if any(name in known and name != other for name, other in zip(own, known, strict=True)):
                raise origin.error(None, "the columns {} do not match {}".format(*listed))
            origin.warn(None, "taking the columns {} for {}, in that order".format(*listed))
    return list(range(len(names)))
