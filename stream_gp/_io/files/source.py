"""The bytes or lines of a user's file, however it was compressed, encoded or piped."""

import io
import json
import logging
import os
import re
import sys
import unicodedata
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from functools import cached_property
from itertools import pairwise
from pathlib import Path
from typing import Any, Self

from xopen import xopen

Line = tuple[int, str]
Progress = Callable[[str, int, int | None], None]  # a stage's name, how much is done, and of what

_LONGEST_LINE = 1 << 26  # also the most text that is held while looking ahead
_MOST_BLANK_LINES = 2_000_000  # in a row: more than a spreadsheet has
_START = 256  # the bytes by which a binary format is known
_COMPRESSED = (".gz", ".bz2", ".xz", ".zst")
_FOREIGN = {
    b"PK\x03\x04": "a zip archive or a spreadsheet: unpack it, or save it as CSV",
    b"\xd0\xcf\x11\xe0": "a spreadsheet: save it as CSV",
    b"PAR1": "a Parquet file: save it as CSV",
    b"\x1f\x9d": "packed with compress: pipe it through zcat",
}

_UNDECODED = re.compile("[\ud800-\udfff]")

_log = logging.getLogger("stream_gp.datasets")


class InputError(ValueError):
    """A file cannot be read, or could be read in more than one way."""


class Origin:
    """Where rows come from, for placing errors and remarks."""

    def __init__(self, name: str, unit: str, progress: Progress | None = None) -> None:
        self.name, self.unit = name, unit
        self.progress: Progress = progress or (lambda stage, done, total: None)
        self.quiet = False  # for a first look at a file that will be read again
        self._said: set[str] = set()

    def error(self, line: int | None, cause: str) -> InputError:
        return InputError(self._placed(line, cause))

    def warn(self, line: int | None, remark: str) -> None:
        if not self.quiet:
            _log.warning("%s", self._placed(line, remark))

    def warn_once(self, line: int | None, remark: str) -> None:
        if remark not in self._said:
            self._said.add(remark)
            self.warn(line, remark)

    def checked(self, line: int, text: str) -> str:
        """Text that will be used. To guess at its code page would misspell names in silence."""
        if not text.isascii() and _UNDECODED.search(text):
            raise self.error(line, "this is not Unicode text: save the file as UTF-8")
        return composed(text)

    def _placed(self, line: int | None, text: str) -> str:
        return (
            f"{self.name}: {text}" if line is None else f"{self.name}, {self.unit} {line}: {text}"
        )


class Source(Origin):
    """One pass over a file, or over standard input if the path is `-`. It opens on first use.

    Iterating gives the numbered lines that are not blank, stripped of their ends. Bytes that are
    not Unicode are kept as surrogates, which `checked` refuses.
    """

    def __init__(self, path: str | os.PathLike[str], progress: Progress | None = None) -> None:
        self.path = None if path == "-" else Path(path).expanduser()
        super().__init__(str(self.path or "standard input"), "line", progress)
        plain = Path(os.path.abspath(self.path or "robot"))  # noqa: PTH100 (a link keeps its name)
        if plain.suffix.casefold() in _COMPRESSED:
            plain = plain.with_suffix("")
        self.is_folder = bool(self.path and self.path.is_dir())
        self.can_reopen = self.is_folder or bool(self.path and self.path.is_file())  # not a pipe
        self.suffix = plain.suffix.casefold()
        name = os.fsencode(plain.name if self.is_folder else plain.stem)
        self.robot = composed(name.decode(errors="backslashreplace"))
        self._opened = ExitStack()
        self._lines = self._read_lines()
        self._ahead: deque[Line] = deque()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._opened.close()

    @cached_property
    def stream(self) -> io.BufferedReader:
        """The bytes, decompressed."""
        file: Any = (
            self._opened.enter_context(self.path.open("rb")) if self.path else sys.stdin.buffer
        )
        size, done = self.path.stat().st_size if self.path else 0, 0

        def read_counted(buffer: Any) -> int:
            nonlocal done
            count: int = file.readinto1(buffer)
            done += count
            self.progress("Reading", done, size or None)
            return count

        def read_unpacked(buffer: Any) -> int:
            try:
                return int(unpacked.readinto1(buffer))
            except Exception as error:  # each decompressor has exceptions of its own
                cause = f"the compressed data is damaged or cut short ({error})"
                raise self.error(None, cause) from None

        packed = _buffered(read_counted)
        unpacked: Any = xopen(packed, "rb", threads=0)
        return packed if unpacked is packed else _buffered(read_unpacked)

    @cached_property
    def start(self) -> bytes:
        """The first bytes, not used up. A folder has none."""
        return b"" if self.is_folder else self.stream.peek(_START)[:_START]

    @property
    def is_binary(self) -> bool:
        return b"\0" in self.start or not self.start.isascii()

    def limit(self, size: int) -> None:
        """Refuse a file that unpacks to more than `size` bytes. Call it before reading lines."""
        data = self.stream.read(size + 1)
        if len(data) > size:
            raise self.error(None, f"it is larger than {size >> 20} MiB")
        self.stream = _buffered(io.BytesIO(data).readinto)

    def text(self, size: int) -> str:
        """All of a file of at most `size` characters, with each line at its number."""
        text, last = io.StringIO(), 1
        for number, line in self:
            text.write("\n" * (number - last) + self.checked(number, line))
            last = number
            if text.tell() > size:
                raise self.error(None, f"it is larger than {size >> 20} MiB")
        return text.getvalue()

    def __iter__(self) -> Iterator[Line]:
        while line := self._ahead.popleft() if self._ahead else next(self._lines, None):
            yield line

    def peek(self) -> Iterator[Line]:
        """The next lines, read no sooner than they are asked for, and not used up."""
        yield from list(self._ahead)
        held = sum(len(text) for _, text in self._ahead)
        while held < _LONGEST_LINE and (line := next(self._lines, None)):
            self._ahead.append(line)
            held += len(line[1])
            yield line

    def _read_lines(self) -> Iterator[Line]:
        for magic, what in _FOREIGN.items():
            if self.start.startswith(magic):
                raise self.error(None, f"this is {what}")
        text = io.TextIOWrapper(self.stream, json.detect_encoding(self.start), "surrogateescape")
        number = last_filled = 0
        try:
            while line := text.readline(_LONGEST_LINE):
                number += 1
                if len(line) == _LONGEST_LINE:
                    raise self.error(number, "the line is longer than 64 MiB")
                # Joined files have a byte-order mark at each joint.
                line = line.rstrip("\n\x1a").lstrip("\ufeff")
                if line and not line.isspace():
                    last_filled = number
                    yield number, line
                elif number - last_filled > _MOST_BLANK_LINES:
                    cause = f"more than {_MOST_BLANK_LINES:,} blank lines in a row start here"
                    raise self.error(last_filled + 1, cause)
        except UnicodeError:
            raise self.error(number + 1, "the Unicode text is damaged or cut short") from None


def composed(text: str) -> str:
    """macOS writes an accent apart from its letter, and a name must be one name either way."""
    return unicodedata.normalize("NFC", text)


def natural_order(path: Path) -> list[str | int]:
    return natural_key(path.name)


def natural_key(name: str) -> list[str | int]:
    """So that run2 comes before run10."""
    parts = re.split(r"([0-9]+)", name)
    return [int(part) if i % 2 else part for i, part in enumerate(parts)]


def misnumbered(names: list[str]) -> str | None:
    """Says where the numbers in some names fall, as when sorting as text puts r10 before r2."""
    numbered = filter(None, (re.fullmatch(r"(\D*)(\d+)", name) for name in names))
    for one, other in pairwise(numbered):
        if one[1] == other[1] and int(one[2]) > int(other[2]):
            return f"{quoted(one[0])} stands before {quoted(other[0])}"
    return None


def quoted(text: str) -> str:
    """A user's text, made short and safe enough for a message."""
    return repr(text if len(text) <= 40 else text[:37] + "...")


def _buffered(read: Callable[[Any], int]) -> io.BufferedReader:
    """A stream over a function that fills a buffer. It never waits for more than one call."""

    class Raw(io.RawIOBase):
        def readable(self) -> bool:
            return True

        def readinto(self, buffer: Any) -> int:
            return read(buffer)

    return io.BufferedReader(Raw(), 1 << 16)
