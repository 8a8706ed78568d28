"""Which columns of a table hold the bag, the label and the coordinates."""

import math
import re
from collections import Counter, deque
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise, takewhile
from typing import Literal, get_args

from stream_gp._io.files.labels import LabelKind, is_truth
from stream_gp._io.files.numbers import Numbers, is_absent, is_number, plain_name
from stream_gp._io.files.source import Origin, quoted
from stream_gp._io.files.spool import Piece

Column = str | int
RowKind = Literal["point", "bag", "scan", "signature"]
Row = tuple[int, list[str]]  # a line's number, and its cells
Header = tuple[int | None, list[str]]

BAG_NAMES = ("bag", "id")
_INDEX = re.compile(r"|#|unnamed: 0(\.\d+)?", re.IGNORECASE)  # from spreadsheets, R and pandas
_BOOKKEEPING = re.compile(r"(.*[ _.-])?(index|row|bag|scan|frame|time|date)", re.IGNORECASE)
_NO_COORDINATE = re.compile(
    r"(.*[ _.-])?(id|idx|(time)?stamp|labels?|lbl)|index|level_0|gt|(ground[ _]?)?truth|witness",
    re.I,
)
TOTAL = re.compile(r"((grand )?totals?|sum|summe|gesamt|mean|average):?", re.IGNORECASE)
_STATISTIC = re.compile(r"(min|max)(imum)?:?|(median|count|std|stdev):?", re.IGNORECASE)


@dataclass(frozen=True)
class Layout:
    """What the user has said about a table."""

    bag_column: Column | None = None
    label_column: Column | None = None
    ignore: Sequence[Column] = ()
    labels: LabelKind | None = None
    decimal: Literal["point", "comma"] | None = None
    row: RowKind = "point"
    point_size: int | None = None
    drop_missing: bool = False

    def __post_init__(self) -> None:
        if self.labels not in (None, "binary", "names"):
            raise ValueError(f"labels must be 'binary' or 'names', not {self.labels!r}")
        if self.decimal not in (None, "point", "comma"):
            raise ValueError(f"decimal must be 'point' or 'comma', not {self.decimal!r}")
        if isinstance(self.ignore, str):
            raise ValueError("ignore must be a list of columns, not one name")
        if self.row not in get_args(RowKind):
            raise ValueError(f"row must be one of {get_args(RowKind)}, not {self.row!r}")
        if self.point_size is not None and (self.row != "bag" or self.point_size < 1):
            raise ValueError("--point-size is a positive number, and needs --row bag")

    def headings(self) -> set[str]:
        """The names that mark a row as the header."""
        given = {
            str(column).casefold() for column in (self.bag_column, self.label_column) if column
        }
        return {*BAG_NAMES, "label", *(name for name in given if not is_number(name))}


class Columns:
    """The part that each column plays, judged from the header and the first rows."""

    def __init__(
        self, origin: Origin, header: Header | None, sample: list[Row], layout: Layout
    ) -> None:
        self._origin, self._header, self._layout = origin, header, layout
        self._line, cells = header or sample[0]
        if layout.row == "bag" and not header:
            cells = max((row for _, row in sample), key=len)
        self._titles = cells if header else [""] * len(cells)
        self._sample = [cells for _, cells in sample]
        used = [j for j in range(len(cells)) if self._titles[j] or any(self._cells(j))]
        self._width = used[-1] + 1 if used else 0
        self.bag, self.label, left_out = self._roles(layout, used)
        self._unused = sorted(set(range(self._width)) - {*used, self.bag, self.label} - left_out)
        self.coordinates = [j for j in used if j not in {self.bag, self.label, *left_out}]
        self.names = [self._titles[j] or f"x{i}" for i, j in enumerate(self.coordinates)]
        self._check()

    def pieces(self, rows: Iterable[Row], numbers: Numbers) -> Iterator[Piece]:
        tail: deque[Piece] = deque(maxlen=8)
        for line, cells in rows:
            try:
                tail.append(self._read(line, cells, numbers))
            except ValueError as error:
                raise self._origin.error(line, str(error)) from None
            yield tail[-1]
        for last, before in pairwise(reversed(tail)):
            if before.id != last.id and TOTAL.fullmatch(last.id):
                cause = "looks like a row of totals; remove it, or rename the bag"
                raise self._origin.error(last.line, f"{quoted(last.id)} {cause}")
            if not _STATISTIC.fullmatch(last.id):
                break

    def _read(self, line: int, cells: list[str], numbers: Numbers) -> Piece:
        if self._layout.row == "bag" and max(self.bag or 0, self.label or 0) < len(cells):
            cells = cells + [""] * (self._width - len(cells))  # bags differ in size
        if len(cells) < self._width or any(cells[self._width :]):
            raise ValueError(f"the table has {self._width} columns, but this row has {len(cells)}")
        id_ = f"row-{line}" if self.bag is None else cells[self.bag]
        label = "" if self.label is None else cells[self.label]
        if self.bag is not None and not id_:
            raise ValueError(f"the bag's id is missing, in {self._name(self.bag)}")
        if "\n" in id_ or "\n" in label:
            raise ValueError("a quotation mark is not closed on its line")
        for j in self._unused:
            if cells[j]:
                raise ValueError(f"{self._name(j)} has no heading, and was empty until this row")
        values = numbers.read_all([cells[j] for j in self.coordinates])
        values = values or [self._number(j, cells[j], numbers) for j in self.coordinates]
        if self._layout.row == "point" and any(map(math.isnan, values)):
            values = []
        elif self.bag is None and all(map(math.isnan, values)):
            self._origin.warn_once(line, "a row that holds no number is read as an empty bag")
        return Piece(line, plain_name(id_), label, values)

    def _number(self, j: int, cell: str, numbers: Numbers) -> float:
        try:
            may_lack = self._layout.drop_missing or self._layout.row != "point"
            return numbers.read_or_nan(cell) if may_lack else numbers.read(cell)
        except ValueError as error:
            hint = "; if this is no coordinate, give it to --label-column or --ignore-column"
            if is_absent(cell):
                hint = "; if each row is a whole scan or bag, give --row"
            elif any(map(is_number, self._cells(j))):
                hint = ""
            raise ValueError(f"in {self._name(j)}, {error}{hint}") from None

    def _roles(self, layout: Layout, used: list[int]) -> tuple[int | None, int | None, set[int]]:
        """The bag's column, the label's, and those to leave out."""
        left_out = {self._find(column) for column in layout.ignore}
        label = None if layout.label_column is None else self._find(layout.label_column)
        bag = None if layout.bag_column is None else self._find(layout.bag_column)
        usual = layout.row == "point" and bag in (None, 0) and label in (None, self._width - 1)
        if usual and self._is_musk():
            return 0, self._width - 1, left_out | {1}
        keys = [j for name in BAG_NAMES for j in self._titled(name) if j not in {label, *left_out}]
        if bag is None and not keys and layout.row == "point":
            raise self._error(self._no_bag_column())
        bag = keys[0] if bag is None and keys else bag
        if label is None:
            label = next((j for j in self._titled("label") if j not in {bag, *left_out}), None)
        index = takewhile(lambda j: _INDEX.fullmatch(self._titles[j]), used if self._header else [])
        for j in {*keys, *index} - {bag, label} - left_out:
            self._origin.warn(self._line, f"leaving out {self._name(j)}, as an index")
            left_out.add(j)
        if label is None and layout.row != "point":
            label = self._left_over([j for j in used if j not in {bag, *left_out}])
        return bag, label, left_out

    def _left_over(self, columns: list[int]) -> int | None:
        """The last column is the label if it cannot be a reading: it is text, or is left over."""
        if len(columns) < 2:
            return None
        cells = self._cells(columns[-1])
        size = self._layout.point_size or 2
        odd_one = self._layout.row == "bag" and not self._header and len(columns) % size == 1
        if not odd_one and all(is_number(cell) or is_absent(cell) for cell in cells):
            return None
        self._origin.warn(self._line, f"taking {self._name(columns[-1])} as the label")
        return columns[-1]

    def _check(self) -> None:
        if self.bag is not None and self.bag == self.label:
            raise self._origin.error(None, "the bag and the label cannot be the same column")
        if not self.coordinates:
            raise self._error("no column is left for the coordinates")
        counts = Counter(self.names)
        for j, name in zip(self.coordinates, self.names, strict=True):
            if self._header and not self._titles[j]:
                cause = f"{self._name(j)} has no heading; give it one, or use --ignore-column"
                raise self._error(cause)
            if counts[name] > 1:
                raise self._error(f"two columns are headed {quoted(name)}")
            if _NO_COORDINATE.fullmatch(name):
                cause = f"{self._name(j)} would be learned from as a coordinate"
                raise self._error(f"{cause}; give it to --ignore-column, or rename it if it is one")
            if _BOOKKEEPING.fullmatch(name):
                remark = (
                    "as a coordinate; if it is none, give it to --ignore-column or --bag-column"
                )
                self._origin.warn(self._line, f"taking {self._name(j)} {remark}")
        if self.label is None:
            last = self._name(self.coordinates[-1])
            remark = f"no column is headed 'label', so the bags have none; {last} is a coordinate"
            self._origin.warn(self._line, f"{remark} unless --label-column names it")

    def _find(self, column: Column) -> int:
        """A heading, or else a number counted from 1, or from -1 at the right."""
        text = str(column).strip()
        number = int(text) if text.removeprefix("-").isdecimal() else None
        if isinstance(column, str) and (found := self._titled(text)):
            if number is not None and number != found[0] + 1:
                self._origin.warn(self._line, f"taking {text} as a heading, not a column's number")
            return found[0]
        if number is None:
            raise self._error(f"no column is headed {quoted(text)}{self._seen()}")
        if not 0 < abs(number) <= self._width:
            cause = f"there is no column {number}: they count from 1 to {self._width}"
            raise self._error(cause)
        return number - 1 if number > 0 else self._width + number

    def _titled(self, name: str) -> list[int]:
        found = [j for j, title in enumerate(self._titles) if title.casefold() == name.casefold()]
        if len(found) > 1:
            raise self._error(f"two columns are headed {quoted(name)}")
        return found

    def _is_musk(self) -> bool:
        """UCI's layout has no header: a bag's name, a row's own name, features, a truth value."""
        bags, rows = self._cells(0), self._cells(1)
        return (
            not self._header
            and self._width > 3
            and not any(map(is_number, bags + rows))
            and len(set(zip(bags, rows, strict=True))) == len(rows)
            and not all(map(is_truth, rows))
            and is_truth(self._cells(self._width - 1)[0])
        )

    def _no_bag_column(self) -> str:
        rows = "; if each row is a whole scan or bag, give --row scan or --row bag"
        if self._header:
            cause = f"no column is headed 'bag' or 'id'{self._seen()}"
            return f"{cause}; name it with --bag-column{rows}"
        cause = "the table has no header, so give --bag-column and --label-column by number"
        if all(map(is_truth, self._cells(0))):
            return f"{cause} (it looks like --label-column 1 --bag-column 2)"
        return f"{cause}, counting from 1{rows}"

    def _seen(self) -> str:
        if not self._header:
            return " (the table has no header)"
        more = ", ..." if self._width > 8 else ""
        return f" (there are {', '.join(map(quoted, self._titles[: self._width][:8]))}{more})"

    def _error(self, cause: str) -> ValueError:
        return self._origin.error(self._line, cause)

    def _cells(self, j: int) -> list[str]:
        return [cells[j] if j < len(cells) else "" for cells in self._sample]

    def _name(self, j: int) -> str:
        return f"column {quoted(self._titles[j]) if self._titles[j] else j + 1}"
