"""Weka's ARFF files. SciPy's reader holds a whole file in memory, and names no lines."""

import math
import os
import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace

from river.datasets import base

from stream_gp._base.events import Bag
from stream_gp._io.files.columns import Column, Layout
from stream_gp._io.files.dialect import Cells
from stream_gp._io.files.formats import Format
from stream_gp._io.files.formats.table import Example, read_cells
from stream_gp._io.files.labels import LabelKind
from stream_gp._io.files.numbers import Numbers, plain_name
from stream_gp._io.files.options import ReadOptions
from stream_gp._io.files.source import Line, Source, quoted
from stream_gp._io.files.spool import FileBag, Piece, gather
from stream_gp._io.files.table_events import TABLE_OPTIONS, as_events, layout_of

_QUOTED = r"""'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+\""""
_ATTRIBUTE = re.compile(rf"@attribute\s+({_QUOTED}|[^\s{{]+)\s*(\S.*)", re.IGNORECASE)
_VALUE = re.compile(rf"""[ ]*({_QUOTED}|[^,\t'"%]*+)[ ]*(\t*,\t*|\t+|%.*|$)""")
_WORD = re.compile(rf"""{_QUOTED}|%.*|[^\s,%'"]+|['"]""")
_ESCAPES = {"n": "\n", "r": "\r", "t": "\t"}


class Arff(base.Dataset):
    """The bags of a multi-instance ARFF file, as Weka writes them.

    Its attributes are the bag's id, a relational attribute that holds its points, and the label.
    It may be compressed. A flat file is read as a table with a row for each point; it needs an
    attribute named `bag` or `id`, and its last attribute is the label.

    Parameters
    ----------
    path
        The file, or `"-"` for standard input.
    labels
        `"binary"` for truth values or `"names"` for text. By default the labels are truth values
        if all of them can be.
    label_column
        The attribute to take as the label, where there are several.

    Examples
    --------
    >>> import pathlib, tempfile
    >>> from stream_gp import datasets
    >>> text = r'''@relation example
    ... @attribute id {a}
    ... @attribute bag relational
    ...   @attribute x numeric
    ...   @attribute y numeric
    ... @end bag
    ... @attribute class {0,1}
    ... @data
    ... a,"1,2\\n3,4",1'''
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     path = pathlib.Path(folder, "bags.arff")
    ...     _ = path.write_text(text)
    ...     list(datasets.Arff(path))
    [({'x': [1.0, 3.0], 'y': [2.0, 4.0]}, True)]

    """

    def __init__(
        self,
        path: str | os.PathLike[str],
        *,
        labels: LabelKind | None = None,
        label_column: Column | None = None,
    ) -> None:
        super().__init__(task=base.MULTI_CLF, n_features=None)
        self.path = path
        self.labels = labels
        self.label_column = label_column

    def __iter__(self) -> Iterator[Example]:
        layout = Layout(label_column=self.label_column, labels=self.labels)
        with Source(self.path) as source:
            yield from (bag.example() for bag in _read_bags(source, layout))


@dataclass
class _Header:
    names: list[str] = field(default_factory=list)
    relational: list[int] = field(default_factory=list)  # their places among the names
    inner: list[str] = field(default_factory=list)


def _read_bags(source: Source, layout: Layout) -> Iterator[FileBag]:
    stripped = ((number, line.strip()) for number, line in source)
    lines = ((n, source.checked(n, line)) for n, line in stripped if not line.startswith("%"))
    header = _read_header(source, lines)
    rows = ((number, _values(source, number, line, header.names)) for number, line in lines)
    if not header.relational:
        if layout.label_column is None and "label" not in map(str.casefold, header.names):
            layout = replace(layout, label_column=-1)  # Weka's convention
        return read_cells(source, Cells((None, header.names), rows), layout)
    if layout.bag_column is not None or layout.decimal or layout.row != "point":
        cause = "--bag-column, --decimal and --row do not apply to a relational ARFF file"
        raise source.error(None, cause)
    if header.relational != [1] or not header.inner:
        raise source.error(None, "the attributes must be an id, one relational bag, and labels")
    if len(set(header.inner)) < len(header.inner):
        raise source.error(None, "two of the bag's attributes have the same name")
    label = _label_place(source, header.names, layout.label_column)
    ignored = {_place(source, header.inner, column) for column in layout.ignore}
    if not (kept := [j for j in range(len(header.inner)) if j not in ignored]):
        raise source.error(None, "no attribute is left for the coordinates")
    pieces = (
        Piece(
            number,
            plain_name(values[0]),
            "" if label is None else values[label],
            _points(source, number, values[1], header.inner, kept, layout.drop_missing),
        )
        for number, values in rows
    )
    return gather(source, pieces, [header.inner[j] for j in kept], layout.labels, whole=True)


def _label_place(source: Source, names: list[str], column: Column | None) -> int | None:
    if column is None and len(names) > 3:
        listed = ", ".join(map(quoted, names[2:10])) + (", ..." if len(names) > 10 else "")
        raise source.error(None, f"there are several labels ({listed}): give --label-column")
    if column is None:
        return 2 if len(names) == 3 else None
    if (place := _place(source, names, column)) < 2:
        raise source.error(None, f"{quoted(names[place])} is the bag or its id, not a label")
    return place


def _place(source: Source, names: list[str], column: Column) -> int:
    """An attribute by its name, or by its number from 1, or from -1 at the end."""
    for j, name in enumerate(names):
        if str(column).casefold() == name.casefold():
            return j
    for j in range(len(names)):
        if str(column) in (str(j + 1), str(j - len(names))):
            return j
    listed = ", ".join(map(quoted, names[:10]))
    raise source.error(None, f"there is no attribute {quoted(str(column))} among {listed}")


def _read_header(source: Source, lines: Iterator[Line]) -> _Header:
    header, inside = _Header(), False
    for number, line in lines:
        word = line.split()[0].casefold()
        if word == "@data" and header.names and not inside:
            return header
        if word == "@end":
            inside = False
        elif attribute := _ATTRIBUTE.match(line):
            (header.inner if inside else header.names).append(_unquoted(attribute[1]))
            if attribute[2].casefold().startswith("relational"):
                header.relational.append(len(header.names) - 1)
                inside = True
        elif word != "@relation" and (header.names or word.startswith("@")):
            wanted = "@attribute or @end" if inside else "@attribute or @data"
            raise source.error(number, f"{wanted} should come here, not {quoted(line)}")
    raise source.error(None, "the file ends before its @data line")


def _values(source: Source, number: int, text: str, names: list[str]) -> list[str]:
    if text.startswith("{"):
        raise source.error(number, "sparse rows are not read; use Weka's SparseToNonSparse filter")
    values, position, more = [], 0, True
    while more:
        value = _VALUE.match(text, position)
        if not value:
            break
        values.append(_unquoted(value[1].strip()))
        position, more = value.end(), value[2][:1] in (",", "\t")
    if len(values) < len(names):  # Weka parts values by spaces as well as by commas
        words = [word for word in _WORD.findall(text) if not word.startswith("%")]
        if len(words) == len(names) and not {"'", '"'} & set(words):
            return list(map(_unquoted, words))
    if more:
        raise source.error(number, "a quotation mark is not closed: is the line cut short?")
    if len(values) == len(names) + 1 and re.fullmatch(r"\{[\d.]+\}", values[-1]):
        raise source.error(number, "the row has a weight, which a message cannot carry")
    if len(values) != len(names):
        cause = f"there are {len(values)} values where the header declares {len(names)}"
        raise source.error(number, cause)
    return values


def _points(
    source: Source, number: int, bag: str, names: list[str], kept: list[int], drop_missing: bool
) -> list[float]:
    numbers = Numbers()
    read = numbers.read_or_nan if drop_missing else numbers.read
    values: list[float] = []
    for place, row in enumerate(filter(str.strip, [] if bag == "?" else bag.splitlines()), 1):
        cells = row.split(",")
        if len(cells) != len(names) or not (point := numbers.read_all([cells[j] for j in kept])):
            cells = _values(source, number, row.strip(), names)
            try:
                point = [read(cells[j]) for j in kept]
            except ValueError as error:
                raise source.error(number, f"in point {place} of the bag, {error}") from None
        if not any(map(math.isnan, point)):
            values += point
    return values


def _unquoted(value: str) -> str:
    if value[:1] not in ("'", '"'):
        return value
    return re.sub(r"\\(.)", lambda escape: _ESCAPES.get(escape[1], escape[1]), value[1:-1])


def _read(source: Source, options: ReadOptions) -> Iterator[Bag]:
    return as_events(source, _read_bags(source, layout_of(options)), options)


FORMAT = Format(
    name="ARFF",
    read=_read,
    options=TABLE_OPTIONS,
    sign=re.compile(r"@(relation|attribute)\s", re.IGNORECASE),
)
