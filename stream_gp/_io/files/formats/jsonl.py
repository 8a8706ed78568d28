"""Files of the service's messages, one a line."""

import math
import os
import re
from collections import OrderedDict
from collections.abc import Iterator
from typing import Any

import msgspec
from river.datasets import base

from stream_gp._base import events
from stream_gp._base.settings import ModelSettings
from stream_gp._io.files.formats import Format
from stream_gp._io.files.labels import Label
from stream_gp._io.files.options import ReadOptions
from stream_gp._io.files.records import Verbatim
from stream_gp._io.files.source import Source, quoted
from stream_gp._io.json.encoding import as_message
from stream_gp._io.json.messages import decode
from stream_gp._io.json.nonfinite import as_null

_MOST_WARNINGS = 5
_NULL = msgspec.Raw(b"null")
_HAS_START = re.compile(rb'"(start|angle_min)"\s*:\s*[-\d]')
_WINDOW = ModelSettings().window  # bags that may wait for a label, as in the service
_ANY_SIZE = ModelSettings(max_points=1 << 30, max_dimensions=1 << 30)

# Values stay as they were written, so that splitting off a label cannot change a bag.
_decode_raw = msgspec.json.Decoder(dict[str, msgspec.Raw]).decode


class JsonLines(base.Dataset):
    """The bags in a file of the service's messages, each joined to its label.

    Bags come in the file's order. One whose label does not follow within 10,000 bags has `None`.
    A raw reading is given as the `encoders` take it, and other kinds of message are passed
    over. A line that is not a message raises a `ValueError` that names it. The file may be
    compressed.

    Parameters
    ----------
    path
        The file, or `"-"` for standard input.
    key
        Read only the lines that have this `key`. Lines with none have the key `"default"`.

    Examples
    --------
    >>> import pathlib, tempfile
    >>> from stream_gp import datasets
    >>> text = '''{"id": 1, "points": [[0.5, 2], [1.5, 3]]}
    ... {"id": 1, "label": "dock"}'''
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     path = pathlib.Path(folder, "feed.jsonl")
    ...     _ = path.write_text(text)
    ...     list(datasets.JsonLines(path))
    [({'x0': [0.5, 1.5], 'x1': [2.0, 3.0]}, 'dock')]

    """

    def __init__(self, path: str | os.PathLike[str], *, key: str = "default") -> None:
        super().__init__(task=base.MULTI_CLF, n_features=None)
        self.path = path
        self.key = key

    def __iter__(self) -> Iterator[tuple[dict[str, Any], Label]]:
        with Source(self.path) as source:
            yield from _joined(source, self._events(source))

    def _events(self, source: Source) -> Iterator[tuple[int, events.Event]]:
        found = False
        for number, line in source:
            value = line.encode("utf-8", "surrogateescape")
            try:
                event, key = decode(value, _ANY_SIZE), _verbatim(value).key
            except (events.RefusedError, ValueError) as error:
                raise source.error(number, f"this is not a message: {error}") from None
            if self.key.encode() == (events.DEFAULT_KEY if key is None else key):
                found = True
                scan = getattr(event, "reading", None)
                if isinstance(scan, events.Scan) and not _HAS_START.search(value):
                    scan.start = math.nan  # so that the encoder's own applies
                yield number, event
        if not found:
            raise source.error(None, f"no message has the key {quoted(self.key)}")


def _joined(
    source: Source, lines: Iterator[tuple[int, events.Event]]
) -> Iterator[tuple[dict[str, Any], Label]]:
    waiting: OrderedDict[tuple[Any, str], events.Bag] = OrderedDict()
    robots: set[Any] = set()
    for number, event in lines:
        if isinstance(event, events.Bag):
            while (event.robot, str(event.id)) in waiting:  # a robot restarted, and counts anew
                yield _example(waiting.popitem(last=False)[1])
            waiting[event.robot, str(event.id)] = event
            robots.add(event.robot)
        elif isinstance(event, events.BagLabel):
            owners = robots if event.robot is None else (event.robot, None)
            bags = [waiting[key] for robot in owners if (key := (robot, str(event.id))) in waiting]
            if len(bags) == 1 and bags[0].label is None:
                bags[0].label = event.label
            else:
                source.warn(number, "no bag is waiting for this label, or more than one is")
        elif not isinstance(event, events.Forget):
            source.warn_once(number, "passing over intervals, renames and separate odometry")
        while waiting and (
            len(waiting) > _WINDOW or next(iter(waiting.values())).label is not None
        ):
            yield _example(waiting.popitem(last=False)[1])
    yield from map(_example, waiting.values())


def _example(bag: events.Bag) -> tuple[dict[str, Any], Label]:
    """The bag, or a raw reading as the encoders take it."""
    label = bag.label if isinstance(bag.label, bool | None) else str(bag.label)
    match bag.reading:
        case events.Scan():
            scan = msgspec.json.decode(msgspec.json.encode(as_message(bag)["scan"]))  # NaN to None
            return {name: value for name, value in scan.items() if value is not None}, label
        case events.Signature(values):
            return {"signature": values}, label
        case events.Array(cells):
            return {"array": cells}, label
        case points:
            return {f"x{j}": column for j, column in enumerate(points.T.tolist())}, label


def _read(source: Source, options: ReadOptions) -> Iterator[Verbatim]:
    """A bad line goes on as it is, for the service to refuse."""
    bad = 0
    for number, line in source:
        value = line.encode("utf-8", "surrogateescape")
        try:
            message = _verbatim(value)
        except (ValueError, RecursionError) as error:
            message, bad = Verbatim(None, value, {}), bad + 1
            if bad <= _MOST_WARNINGS:
                source.warn(number, f"this is not a message: {error}")
        yield message
    if bad > _MOST_WARNINGS:
        source.warn(None, f"{bad:,} lines in all are not messages")


def _verbatim(value: bytes) -> Verbatim:
    value.decode()  # the parser would skip bad bytes
    try:
        fields = _decode_raw(value)
    except msgspec.DecodeError:
        fields = _decode_raw(as_null(value))
    fields = {name: text for name, text in fields.items() if text != _NULL}
    key = bytes(fields["key"]) if "key" in fields else None
    if key and key.startswith(b'"'):
        key = msgspec.json.decode(key, type=str).encode()
    return Verbatim(key, value, fields)


FORMAT = Format(
    name="JSON Lines",
    read=_read,
    options={"label_file"},
    claims=lambda source: not source.is_folder and source.suffix in (".jsonl", ".ndjson"),
    sign=re.compile(r'\{\s*("[^"]*"\s*:|\}$)'),
    timed=True,
)
