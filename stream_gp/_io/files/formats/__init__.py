"""The file formats. Each module here declares one, as `FORMAT`, and is found by itself."""

import pkgutil
import re
from collections.abc import Callable, Iterator, Set
from dataclasses import dataclass
from functools import cache
from importlib import import_module
from itertools import islice

from stream_gp._io.files.options import ReadOptions
from stream_gp._io.files.records import Item
from stream_gp._io.files.source import Source

_HEAD = 1000  # lines of comments or titles to look past
_DOCUMENT = re.compile(r"[\[{]$|\[\s*\{")


@dataclass(frozen=True)
class Format:
    """How to know a kind of file, and how to read it."""

    name: str  # completes "this is ..."
    read: Callable[[Source, ReadOptions], Iterator[Item]]
    options: Set[str] = frozenset()  # the fields of ReadOptions that apply, beside `delay`
    claims: Callable[[Source], bool] = lambda source: False  # by name or first bytes, or a folder
    sign: re.Pattern[str] | None = None  # or by the start of one of its first lines
    timed: bool = False  # its events may have times, by which several files are merged


@cache
def formats() -> dict[str, Format]:
    names = (module.name for module in pkgutil.iter_modules(__path__))
    return {
        name: import_module(f"{__name__}.{name}").FORMAT
        for name in names
        if not name.startswith("_")
    }


def claimed(source: Source) -> Format | None:
    return next((each for each in formats().values() if each.claims(source)), None)


def recognise(source: Source) -> Format | None:
    """None for text with no format's sign. It reads no more than it must: a pipe may be live."""
    if found := claimed(source):
        return found
    lines = 0
    for lines, (number, line) in enumerate(islice(source.peek(), _HEAD), 1):
        if lines == 1 and _DOCUMENT.match(line.strip()):
            cause = "this is one JSON document, but JSON Lines has one message on each line"
            raise source.error(number, f"{cause}; jq -c '.[]' turns a list into that")
        for each in formats().values():
            if each.sign and each.sign.match(line.strip()):
                return each
    if not lines:
        raise source.error(None, "there is nothing to read: it is empty")
    return None
