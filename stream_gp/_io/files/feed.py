"""Makes one feed of several files and folders."""

import heapq
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import groupby, islice
from operator import itemgetter

from msgspec.structs import replace

from stream_gp._base.events import Bag, BagLabel, RefusedError
from stream_gp._io.files.files import File, find_files
from stream_gp._io.files.label_file import LabelFile
from stream_gp._io.files.labels import is_truth
from stream_gp._io.files.numbers import is_number
from stream_gp._io.files.options import ReadOptions
from stream_gp._io.files.records import Item, Verbatim
from stream_gp._io.files.source import Progress
from stream_gp._io.json.messages import decode

_FIRST_ITEMS = 100  # among which a file's first time is sought


def read_feed(
    paths: Sequence[str], options: ReadOptions, progress: Progress | None = None
) -> Iterator[Item]:
    """The files' items, labels undelayed. Neighbours that have times are merged by them."""
    files = find_files(paths, options, progress)
    intervals = LabelFile(options.label_file, options) if options.label_file else None
    several = len(files) > 1
    first_of_kind: dict[str, File] = {}

    def items(file: File) -> Iterator[Item]:
        own = _with_ids(file, options, several)
        yield from intervals.apply(own, file.name) if intervals else own
        if file.labels and "labels" in file.format.options and not options.labels:
            _check_labels_alike(file, first_of_kind)

    starts = ((file, _first_time(file, options) if several else None) for file in files)
    for _, group in groupby(starts, lambda pair: pair[1] is not None):
        streams = [_timed(items(file), start) for file, start in group]
        merged = heapq.merge(*streams, key=itemgetter(0))
        yield from (item for _, item in merged if item is not None)
    if intervals:
        intervals.note_unused()


def _check_labels_alike(file: File, first_of_kind: dict[str, File]) -> None:
    """Each file's labels are judged alone, so `1` could be true in one and a name in another."""
    if file.labels <= {True, False}:
        first_of_kind.setdefault("truths", file)
    elif any(isinstance(name, str) and (is_truth(name) or is_number(name)) for name in file.labels):
        first_of_kind.setdefault("names", file)
    if len(first_of_kind) == 2:
        truths, names = first_of_kind["truths"].source, first_of_kind["names"].source
        cause = f"its labels read as true and false, but as names in {names.name}"
        raise truths.error(None, f"{cause}; --labels names reads them alike")


def _with_ids(file: File, options: ReadOptions, several: bool) -> Iterator[Item]:
    """A robot's ids are its own. Other bags' ids get their file's name, if there are several."""
    for item in file.read(options):
        if isinstance(item, Bag | BagLabel):
            if item.label is not None:
                file.labels.add(item.label)
            prefix = options.id_prefix + (f"{file.name}/" if several and item.robot is None else "")
            yield replace(item, id=f"{prefix}{item.id}") if prefix else item
        else:
            yield item


def _first_time(file: File, options: ReadOptions) -> float | None:
    if not (file.format.timed and file.source.can_reopen):
        return None
    times = map(_time_of, islice(file.read(options, quiet=True), _FIRST_ITEMS))
    return next((time for time in times if time is not None), None)


def _timed(items: Iterator[Item], start: float | None) -> Iterator[tuple[float, Item | None]]:
    """Each item with its time, or else the last one. With no `start`, all the times are equal."""
    time = start or 0.0
    yield time, None  # so that the merge opens a file only when it reaches the file's start
    for item in items:
        if start is not None and (own := _time_of(item)) is not None:
            time = own
        yield time, item


def _time_of(item: Item) -> float | None:
    if isinstance(item, Verbatim) and "time" in item.fields:
        with suppress(RefusedError):
            item = decode(item.value)
    return getattr(item, "time", None)
