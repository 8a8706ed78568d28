"""Numbers as people write them, with a decimal point or a decimal comma."""

import math
import re
from collections.abc import Iterable
from decimal import Decimal

from stream_gp._io.files.source import Line, Origin, quoted

MISSING = frozenset({"", "?", "-", "na", "n/a", "#n/a", "<na>", "nan", "nat", "null", "\\n"})

_INFINITE = re.compile(r"[+-]?(inf|infinity|\u221e|nan)", re.IGNORECASE)
_MARKS = {".": "point", ",": "comma"}
_SPELLINGS = str.maketrans({"\u2212": "-", "\u00a0": " ", "\u202f": " ", "\u2019": " ", "'": " "})
_NUMBER = re.compile(r"[+-]?(\d[\d., ]*|[.,]\d+)([eE][+-]?\d+)?", re.ASCII)
_DOUBTFUL = re.compile(r"[+-]?[1-9]\d{0,2}[.,]\d{3}")  # 1,234 is about one, or over a thousand
_GROUPED = re.compile(r"[+-]?[1-9]\d{0,2}([., ])\d{3}(\1\d{3})*(?P<fraction>[.,]\d*)?")
_FLOATED = re.compile(r"(-?\d+)[.,](0|0{4,})")  # from a data frame, or printf's %f
_SCIENTIFIC = re.compile(r"[+-]?\d([.,]\d+)?[eE][+-]\d\d")  # 3E2 may be a room, but not 3E+02


def plain_name(cell: str) -> str:
    """An id or a name, as it was before a program wrote it out as a floating-point number."""
    if _SCIENTIFIC.fullmatch(cell):
        number = float(cell.replace(",", "."))
        whole = Decimal(cell.replace(",", "."))  # exact, so that long ids stay apart
        return str(int(whole)) if whole == int(whole) else repr(number)
    return floated[1] if (floated := _FLOATED.fullmatch(cell)) else cell


def is_number(cell: str) -> bool:
    return bool(_NUMBER.fullmatch(_plain(cell)))


def is_absent(cell: str) -> bool:
    """Whether a cell stands for a number that is missing or not finite."""
    return cell.casefold() in MISSING or bool(_INFINITE.fullmatch(cell))


def _plain(cell: str) -> str:
    return cell.translate(_SPELLINGS).strip()


class Numbers:
    """Reads numbers that have one decimal mark.

    The other mark may group thousands, but in a number like 1,234 only if `certain`.
    """

    def __init__(self, mark: str = ".", *, certain: bool = False) -> None:
        self._mark, self._certain = mark, certain
        self._other = "," if mark == "." else "."

    @classmethod
    def guess(cls, origin: Origin, cells: Iterable[Line], delimiter: str) -> "Numbers":
        """Take the decimal mark from the first number that shows it beyond doubt."""
        usual = "," if delimiter == ";" else "."
        doubtful = None
        for line, cell in cells:
            text = _plain(cell)
            marks = [letter for letter in text if letter in _MARKS]
            if not marks or not is_number(text) or marks.count(marks[-1]) > 1:
                continue
            if not _DOUBTFUL.fullmatch(text):
                return cls(marks[-1])
            if marks[0] != usual:
                doubtful = doubtful or (line, cell)
        if doubtful:
            raise origin.error(doubtful[0], _doubt(doubtful[1]))
        return cls(usual)

    def read_all(self, cells: list[str]) -> list[float] | None:
        """The quick way with a row of plain numbers. None means that each needs a closer look."""
        text = "\n".join(cells)
        if self._other in text or "_" in text or not text.isascii():
            return None
        try:
            values = list(map(float, text.replace(",", ".").split("\n")))
        except ValueError:
            return None
        return values if len(values) == len(cells) and math.isfinite(sum(values)) else None

    def read_or_nan(self, cell: str) -> float:
        return math.nan if is_absent(cell) else self.read(cell)

    def read(self, cell: str) -> float:
        if is_absent(cell):
            what = "the value is missing" if cell.casefold() in MISSING else f"{cell} is not finite"
            raise ValueError(f"{what}; fill it in, or leave such points out with --drop-missing")
        text = _plain(cell)
        if grouped := _GROUPED.fullmatch(text):
            if grouped[1] == self._other and _DOUBTFUL.fullmatch(text) and not self._certain:
                raise ValueError(_doubt(cell))
            if grouped[1] != self._mark:
                end = grouped.start("fraction") if grouped["fraction"] else len(text)
                text = text[:end].replace(grouped[1], "") + text[end:]
        if values := self.read_all([text]):
            return values[0]
        if self._other in text and Numbers(self._other).read_all([text]):
            raise ValueError(
                f"{quoted(cell)} has a decimal {_MARKS[self._other]}, but the file is being read "
                f"with a decimal {_MARKS[self._mark]}; use one throughout, or set --decimal"
            )
        raise ValueError(f"{quoted(cell)} is not a finite number")


def _doubt(cell: str) -> str:
    return (
        f"the mark in {quoted(cell)} may be decimal or may group thousands; "
        "say which the file's decimal mark is, with --decimal point or --decimal comma"
    )
