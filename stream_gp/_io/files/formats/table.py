"""Tables: delimited text, UCI's MUSK layout, and data frames."""

import os
from collections.abc import Iterator, Sequence
from itertools import chain, islice
from typing import Any, Literal

from river.datasets import base

from stream_gp._base.events import Bag
from stream_gp._io.files.beams import signature
from stream_gp._io.files.columns import Column, Columns, Layout, RowKind
from stream_gp._io.files.dialect import Cells, split_table
from stream_gp._io.files.formats import Format
from stream_gp._io.files.labels import Label, LabelKind
from stream_gp._io.files.numbers import Numbers
from stream_gp._io.files.options import ReadOptions
from stream_gp._io.files.rows import reading_order, unfolded
from stream_gp._io.files.source import Origin, Source
from stream_gp._io.files.spool import FileBag, gather
from stream_gp._io.files.table_events import TABLE_OPTIONS, as_events, layout_of

Example = tuple[dict[str, list[float]], Label]

_SAMPLE_CELLS = 100_000


class Table(base.Dataset):
    """The bags of a table: CSV, TSV, or UCI's MUSK layout.

    The delimiter, the decimal mark and compression are recognised. A bag's rows need not be
    adjacent: they are gathered on disk, and bags come in the order of their first rows. A file
    that could be read in two ways, or is not Unicode, raises a `ValueError` that names the line.

    Parameters
    ----------
    path
        The file, or `"-"` for standard input.
    bag_column
        The column of the bags' ids, by heading or by number. Numbers count from 1, or from -1 at
        the right. By default it is the column headed `bag` or `id`.
    label_column
        The column of the labels, by default the one headed `label`. A bag with no label has `None`.
    ignore
        Columns to leave out. All the rest are coordinates.
    labels
        `"binary"` for truth values or `"names"` for text. By default the labels are truth values
        if all of them can be.
    decimal
        `"point"` or `"comma"`, where the numbers leave it in doubt.
    row
        What a row holds: one `"point"`, a whole `"bag"`, or a `"scan"` or `"signature"`, which are
        given as the `encoders` take them. Such whole rows need no column of ids.
    point_size
        The coordinates of each point in a row that holds a bag. By default the headings say, or
        else it is 2.
    drop_missing
        Leave out the points that have a missing, NaN or infinite coordinate.

    Examples
    --------
    >>> import pathlib, tempfile
    >>> from stream_gp import datasets
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     path = pathlib.Path(folder, "bags.csv")
    ...     _ = path.write_text("Bag;x;Label\\na;0,5;yes\\nb;7;no\\na;1,5;yes")
    ...     list(datasets.Table(path))
    [({'x': [0.5, 1.5]}, True), ({'x': [7.0]}, False)]

    """

    def __init__(
        self,
        path: str | os.PathLike[str],
        *,
        bag_column: Column | None = None,
        label_column: Column | None = None,
        ignore: Sequence[Column] = (),
        labels: LabelKind | None = None,
        decimal: Literal["point", "comma"] | None = None,
        row: RowKind = "point",
        point_size: int | None = None,
        drop_missing: bool = False,
    ) -> None:
        super().__init__(task=base.MULTI_CLF, n_features=None)
        self.path = path
        self._layout = Layout(
            bag_column, label_column, ignore, labels, decimal, row, point_size, drop_missing
        )

    def __iter__(self) -> Iterator[Example]:
        with Source(self.path) as source:
            for bag in read_cells(source, split_table(source, self._layout), self._layout):
                if self._layout.row == "scan":
                    yield {"ranges": bag.points[0].tolist()}, bag.label
                elif self._layout.row == "signature":
                    yield {"signature": signature(bag.points[0].tolist()).values}, bag.label
                else:
                    yield bag.example()


def from_frame(
    frame: Any,
    *,
    bag_column: Column | None = None,
    label_column: Column | None = None,
    ignore: Sequence[Column] = (),
    labels: LabelKind | None = None,
    drop_missing: bool = False,
) -> list[Example]:
    """Turn a data frame that has one row for each point into `(bag, label)` pairs.

    Columns and labels are read as `Table` reads them.

    Parameters
    ----------
    frame
        A pandas or Polars data frame, or a dict of columns. A named index counts as a column.
    bag_column
        The name of the column of the bags' ids, by default `bag` or `id`.
    label_column
        The name of the column of the labels, by default `label`.
    ignore
        The names of columns to leave out. All the rest are coordinates.
    labels
        `"binary"` for truth values or `"names"` for text. By default the labels are truth values
        if all of them can be.
    drop_missing
        Leave out the points that have a missing, NaN or infinite coordinate.

    Examples
    --------
    >>> from stream_gp import datasets
    >>> datasets.from_frame({"bag": [1, 2, 1], "x": [0.5, 7, 1.5], "label": [1, 0, 1]})
    [({'x': [0.5, 1.5]}, True), ({'x': [7.0]}, False)]

    """
    if any(getattr(getattr(frame, "index", None), "names", ())):
        frame = frame.reset_index(drop=all(name in frame for name in frame.index.names))
    origin = Origin("the data frame", "row")
    titles = list(getattr(frame, "columns", frame))
    if len(set(titles)) < len(titles):
        raise origin.error(None, "two columns have the same name")

    def place(name: Any) -> Any:
        return titles.index(name) + 1 if name in titles else name

    layout = Layout(
        place(bag_column),
        place(label_column),
        list(map(place, ignore)),
        labels,
        "point",
        drop_missing=drop_missing,
    )
    values = zip(*(frame[title] for title in titles), strict=True)
    rows = ((number, [_text(value) for value in row]) for number, row in enumerate(values))
    header = (None, [str(title).strip() for title in titles])
    return [bag.example() for bag in read_cells(origin, Cells(header, rows), layout)]


def _text(value: Any) -> str:
    text = str(value).strip()
    return "" if value is None or (text in ("nan", "<NA>") and not isinstance(value, str)) else text


def read_cells(origin: Origin, table: Cells, layout: Layout) -> Iterator[FileBag]:
    header, rows, delimiter, joints = table
    sample = list(islice(rows, 1))
    if not sample:
        raise origin.error(None, "there are no rows of data")
    sample += islice(rows, _SAMPLE_CELLS // len(sample[0][1]))
    columns = Columns(origin, header, sample, layout)
    if layout.decimal:
        numbers = Numbers("," if layout.decimal == "comma" else ".", certain=True)
    else:
        cells = (
            (line, row[j]) for line, row in sample for j in columns.coordinates if j < len(row)
        )
        numbers = Numbers.guess(origin, cells, delimiter)
    if layout.row != "point":
        order = reading_order(origin, columns.names)
        columns.coordinates = [columns.coordinates[j] for j in order]
        columns.names = [columns.names[j] for j in order]
    pieces, names = columns.pieces(chain(sample, rows), numbers), columns.names
    if layout.row == "bag":
        pieces, names = unfolded(origin, pieces, names, layout)
    return gather(origin, pieces, names, layout.labels, whole=layout.row != "point", joints=joints)


def _read(source: Source, options: ReadOptions) -> Iterator[Bag]:
    layout = layout_of(options)
    return as_events(source, read_cells(source, split_table(source, layout), layout), options)


# It has no sign of its own: any text that no other format knows is read as a table.
FORMAT = Format(name="a table", read=_read, options=TABLE_OPTIONS)
