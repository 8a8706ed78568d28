"""Finds a table's delimiter, header and rows, below any title and between any blank lines."""

import csv
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import islice
from typing import NamedTuple

from stream_gp._io.files.columns import Header, Layout, Row
from stream_gp._io.files.numbers import is_absent, is_number
from stream_gp._io.files.source import Line, Source, composed

# In order of trust: a comma may be decimal, and a space may be padding.
DELIMITERS = "\t;|, "
_HEAD = 100  # the lines that the guesses rest on


class Cells(NamedTuple):
    """A table, split up."""

    header: Header | None
    rows: Iterator[Row]
    delimiter: str = ","
    joints: Sequence[int] = ()  # the lines that repeat the header, among the rows read so far


def split_table(source: Source, layout: Layout) -> Cells:
    head = [(number, composed(line)) for number, line in islice(source.peek(), _HEAD)]
    for number, line in head:
        if "\0" in line:
            raise source.error(number, "this is binary data, not a table, a log or JSON Lines")
    names = layout.headings()
    delimiter = _delimiter(head, names)
    rows = []
    for number, line in head:
        cells = split_line(line.removeprefix("#"), delimiter)  # NumPy's header is a comment
        if not _is_comment(line, delimiter):
            rows.append((number, split_line(line, delimiter)))
        elif names & {cell.casefold() for cell in cells}:
            rows.append((number, cells))
    header, start = _top(source, [row for row in rows if _filled(row[1]) > 1], names)
    if header:
        source.checked(header[0], "".join(header[1]))
    if header and all(map(is_number, filter(None, header[1]))):
        source.warn(header[0], "taking this row for the header, since it counts 0, 1, 2")
    joints: list[int] = []
    data = split_rows(source, delimiter, header, start, joints)
    if header and delimiter.isspace() and _has_row_names(header, rows):
        header = header[0], ["", *header[1]]
    return Cells(header, data, delimiter, joints)


def _has_row_names(header: Row, rows: list[Row]) -> bool:
    """R's `write.table` starts each row with its number, and gives that column no heading."""
    below = [cells for number, cells in rows if number > header[0]]
    names = {cells[0] for cells in below if len(cells) == len(header[1]) + 1 and cells[-1]}
    return len(names) == len(below) and all(map(str.isdecimal, names))


def _delimiter(head: list[Line], names: set[str]) -> str:
    for _, line in head[:1]:
        if stated := re.match(r'"?sep=(.)', line, re.IGNORECASE):
            return stated[1]
    # A delimiter fits a line if it sets a number apart. A header breaks a tie.
    fits, named = {}, {}
    for delimiter in DELIMITERS:
        rows = [split_line(line, delimiter) for _, line in head if not _is_comment(line, delimiter)]
        fits[delimiter] = sum(_filled(cells) > 1 and any(map(is_number, cells)) for cells in rows)
        named[delimiter] = any(cell.casefold() in names for cells in rows for cell in cells)
    likely = [delimiter for delimiter in fits if 2 * fits[delimiter] >= max(fits.values())]
    return next(filter(named.get, likely), likely[0])


def _top(source: Source, rows: list[Row], names: set[str]) -> tuple[Row | None, int]:
    """The header, and the line at which the data starts."""
    numeric = [(number, cells) for number, cells in rows if not _is_heading(cells, names)]
    if not numeric:
        raise source.error(None, "there are no rows of data: a row needs a bag's id and a number")
    sizes = Counter(_filled(cells) for _, cells in numeric)
    full = max(sizes, key=lambda size: (sizes[size], size))
    first_full = next(number for number, cells in numeric if _filled(cells) >= full)
    headings = [row for row in rows if row[0] < first_full and _is_heading(row[1], names)]
    named = [row for row in headings if names & {cell.casefold() for cell in row[1]}]
    if headings := named or [row for row in headings if _filled(row[1]) >= full - 1]:
        header = max(reversed(headings), key=lambda row: _filled(row[1]))
        return header, header[0] + 1
    # A short row that holds much is faulty data, not a title.
    return None, next(number for number, cells in numeric if 2 * _filled(cells) > full)


def _is_heading(cells: list[str], names: set[str]) -> bool:
    """Whether a row holds no data. Data frames head their columns 0, 1, 2 by default."""
    numbers = [cell for cell in cells if is_number(cell) or (cell and is_absent(cell))]
    known = len(names & {cell.casefold() for cell in cells})
    counting = numbers == [str(i) for i in range(len(numbers))]
    if not numbers or known > 1:
        return True
    return counting and (known > 0 or len(numbers) == _filled(cells) > 3)


def split_rows(
    source: Source, delimiter: str, header: Row | None, start: int, joints: list[int]
) -> Iterator[Row]:
    """The rows from line `start` on. The lines that repeat the header are put in `joints`."""
    numbers: list[int] = []  # of the lines in the current row
    padding = re.compile(f'" +(?={re.escape(delimiter)}|$)')

    def lines() -> Iterator[str]:
        for number, line in source:
            if number >= start and (numbers or not _is_comment(line, delimiter)):
                numbers.append(number)
                line = source.checked(number, line.strip() if delimiter == " " else line)
                yield (padding.sub('"', line) if '" ' in line else line) + "\n"

    try:
        for row in csv.reader(lines(), delimiter=delimiter, skipinitialspace=True, strict=True):
            cells = [cell.strip() for cell in row]
            if header and cells == header[1]:
                joints.append(numbers[0])
            elif any(cells):
                yield numbers[0], cells
            numbers.clear()
    except csv.Error:
        raise source.error(numbers[0], "a quotation mark is unclosed, or out of place") from None


def split_line(line: str, delimiter: str) -> list[str]:
    line = line.strip() if delimiter == " " else line
    try:
        row = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True))
    except csv.Error:
        return []
    return [cell.strip() for cell in row]


def _is_comment(line: str, delimiter: str) -> bool:
    """`#12` may be a bag's id, so a comment also has a space after its mark, or only one cell."""
    return line.startswith("#") and (line.startswith("# ") or delimiter not in line)


def _filled(cells: list[str]) -> int:
    return sum(map(bool, cells))
