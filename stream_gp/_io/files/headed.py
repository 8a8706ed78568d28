"""A table whose columns are known by their headings, such as a list of intervals or of places."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import islice
from typing import Literal

from stream_gp._io.files.dialect import DELIMITERS, split_line, split_rows
from stream_gp._io.files.numbers import Numbers, is_absent
from stream_gp._io.files.source import Source, composed, quoted

HeadedRow = tuple[int, dict[str, str]]  # a line's number, and its cells by heading

_HEAD = 100  # lines in which the header is sought
_TRIMMINGS = re.compile(r"(?<=\w)(\s*[(\[]m[)\]]|[ _.-](m|id|name))$")  # as in `x (m)`, `robot_id`


class HeadedTable:
    """The delimiter is the one that sets the needed headings apart. Other columns are ignored."""

    def __init__(
        self, source: Source, what: str, needed: Sequence[str], optional: Sequence[str]
    ) -> None:
        self._source, self._known = source, (*needed, *optional)
        for self._top, line in islice(source.peek(), _HEAD):
            for self._delimiter in DELIMITERS:
                self._titles = split_line(composed(line).lstrip("# "), self._delimiter)
                self._names = self._named([title.casefold() for title in self._titles])
                if set(needed) <= set(self._names):
                    self._check(optional)
                    return
        listed = f"{', '.join(needed[:-1])} and {needed[-1]}"
        raise source.error(None, f"{what} needs a header with the columns {listed}")

    def _named(self, titles: list[str]) -> list[str]:
        exact = set(titles)
        return [title if (name := _TRIMMINGS.sub("", title)) in exact else name for title in titles]

    def _check(self, optional: Sequence[str]) -> None:
        for name in self._known:
            if self._names.count(name) > 1:
                raise self._source.error(self._top, f"there are two columns named {name}")
        for name in set(optional) - set(self._names):
            for near in (title for title in self._titles if name in title.casefold()):
                cause = f"if the column {quoted(near)} is the {name}, head it {name}"
                raise self._source.error(self._top, f"{cause}; if not, leave that word out")

    def __iter__(self) -> Iterator[HeadedRow]:
        names, header = self._names, (self._top, self._titles)
        width = max(place for place, name in enumerate(names, 1) if name in self._known)
        for number, cells in split_rows(self._source, self._delimiter, header, self._top + 1, []):
            if len(cells) < width or any(cells[len(names) :]):
                cause = f"the header has {len(names)} cells, and this row has {len(cells)}"
                raise self._source.error(number, cause)
            yield number, dict(zip(names, cells, strict=False))

    def numbers(
        self,
        rows: Iterable[HeadedRow],
        names: Sequence[str],
        decimal: Literal["point", "comma"] | None,
    ) -> Callable[[int, str], float]:
        """Reads a line's cell with the decimal mark that these columns show."""
        if decimal:
            numbers = Numbers("." if decimal == "point" else ",", certain=True)
        else:
            cells = ((line, row.get(name, "")) for line, row in rows for name in names)
            numbers = Numbers.guess(self._source, cells, self._delimiter)

        def read(line: int, cell: str) -> float:
            if is_absent(cell):
                raise self._source.error(line, "a number is missing, or is not finite")
            try:
                return numbers.read(cell)
            except ValueError as error:
                raise self._source.error(line, str(error)) from None

        return read
