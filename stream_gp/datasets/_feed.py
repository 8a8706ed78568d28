"""Makes one feed of several files and folders."""

import heapq
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import groupby, islice
from operator import itemgetter
from pathlib import Path

from msgspec.structs import replace

from stream_gp._codecs.messages import decode
from stream_gp._events import Bag, BagLabel, GivenLabel, RefusedError
from stream_gp._read_options import ReadOptions
from stream_gp._settings import flag
from stream_gp.datasets._formats import Format, claimed, formats, recognise
from stream_gp.datasets._label_file import LabelFile
from stream_gp.datasets._labels import is_truth
from stream_gp.datasets._numbers import is_number
from stream_gp.datasets._records import Item, Verbatim
from stream_gp.datasets._source import InputError, Progress, Source, natural_order, quoted

_TABLE_SUFFIXES = (".csv", ".tsv", ".tab", ".txt", ".dat", ".data", ".tra", ".tes")
_NOT_DATA = re.compile(
    r"(readme|licen[cs]e|notes?)(\.|$)|.*\.(md|names|ya?ml|toml|png|jpe?g|pdf|zip)$", re.I
)
_FIRST_ITEMS = 100  # among which a file's first time is sought


@dataclass
class _File:
    source: Source  # a pipe's can be read only once; any other is opened afresh for each reading
    format: Format
    name: str  # of its robot, and what keeps its ids apart from another file's
    labels: set[GivenLabel] = field(default_factory=set)  # those that it has given

    def read(self, options: ReadOptions, quiet: bool = False) -> Iterator[Item]:
        source = self.source
        if source.path and source.can_reopen:
            source = Source(source.path, source.progress)
        source.robot, source.quiet = self.name, quiet
        with source:
            yield from self.format.read(source, options)


def read_feed(
    paths: Sequence[str], options: ReadOptions, progress: Progress | None = None
) -> Iterator[Item]:
    """The files' items, labels undelayed. Neighbours that have times are merged by them."""
    files = [file for path in paths for file in _files(Source(path, progress), options)]
    _check_options(files, options)
    _name_apart(files, options)
    intervals = LabelFile(options.label_file, options) if options.label_file else None
    several = len(files) > 1

    def items(file: _File) -> Iterator[Item]:
        own = _with_ids(file, options, several)
        return intervals.apply(own, file.name) if intervals else own

    starts = ((file, _first_time(file, options) if several else None) for file in files)
    for _, group in groupby(starts, lambda pair: pair[1] is not None):
        streams = [_timed(items(file), start) for file, start in group]
        merged = heapq.merge(*streams, key=itemgetter(0))
        yield from (item for _, item in merged if item is not None)
    if intervals:
        intervals.note_unused()
    if not options.labels:
        _note_unlike_labels(files)


def _note_unlike_labels(files: list[_File]) -> None:
    """Each file's labels are judged alone, so `1` may be true in one and a name in another."""
    truths = [file for file in files if file.labels and file.labels <= {True, False}]
    names = [label for file in files for label in file.labels if isinstance(label, str)]
    alike = [name for name in names if is_truth(name) or is_number(name)]
    if truths and alike:
        remark = f"its labels were read as true and false, but {quoted(min(alike))} in another file"
        truths[0].source.warn(None, f"{remark} as a name; --labels names reads them alike")


def _files(source: Source, options: ReadOptions) -> list[_File]:
    if not (source.path and source.is_folder):
        return [_File(source, _recognised(source) or formats()["table"], source.robot)]
    if whole := claimed(source):
        return [_File(source, whole, source.robot)]
    if files := list(_files_within(source, source.path, options)):
        return files
    raise source.error(None, "the folder holds no file that can be read")


def _files_within(parent: Source, folder: Path, options: ReadOptions) -> Iterator[_File]:
    named = {Path(path).resolve() for path in (options.label_file, options.odometry_log) if path}
    for path in sorted(folder.iterdir(), key=natural_order):
        if path.name.startswith(".") or path.resolve() in named:
            continue
        source = Source(path, parent.progress)
        if source.is_folder and not claimed(source):
            yield from _files_within(source, path, options)
        elif found := _format_within(source):
            yield _File(source, found, source.robot)
        else:
            source.warn(None, "passing over this file; name it to have it read")


def _format_within(source: Source) -> Format | None:
    """A folder may also hold notes, settings and empty files."""
    if not (source.path and source.can_reopen) or _NOT_DATA.match(source.path.name):
        return None
    if not (source.is_folder or source.path.stat().st_size):
        return None
    fallback = formats()["table"] if source.suffix in _TABLE_SUFFIXES else None
    return _recognised(source) or fallback


def _recognised(source: Source) -> Format | None:
    if not source.can_reopen:
        return recognise(source)
    with Source(source.name) as glance:  # closed again, since a folder may hold thousands
        return recognise(glance)


def _check_options(files: list[_File], options: ReadOptions) -> None:
    """An option that does nothing means that a file is not what the user thinks it is."""
    allowed = {"delay"}.union(*(file.format.options for file in files))
    allowed |= {"labels", "decimal"} if options.label_file else set()
    for name in options.given():
        if name not in allowed:
            cause = f"{flag(name)} does not apply, since this is {files[0].format.name}"
            raise files[0].source.error(None, cause)
    if options.robot is not None and len(files) > 1:
        raise InputError("--robot names the robot of one file; several are named after their files")
    if options.robot == "":
        raise InputError("--robot needs a name")


def _name_apart(files: list[_File], options: ReadOptions) -> None:
    """Where two files have one name, say more of their paths."""
    if options.robot:
        files[0].name = options.robot
    for _, group in groupby(sorted(files, key=lambda file: file.name), lambda file: file.name):
        alike = list(group)
        paths = [Path(file.source.name).absolute().parts for file in alike]
        if len(set(paths)) < len(paths):
            raise alike[0].source.error(None, "it is given twice")
        depth = 1
        while len({parts[-depth:] for parts in paths}) < len(paths):
            depth += 1
        for file, parts in zip(alike, paths, strict=True) if len(alike) > 1 else ():
            file.name = "/".join(parts[-depth:])


def _with_ids(file: _File, options: ReadOptions, several: bool) -> Iterator[Item]:
    """A robot's ids are its own. Other bags' ids get their file's name, if there are several."""
    for item in file.read(options):
        if isinstance(item, Bag | BagLabel):
            if item.label is not None:
                file.labels.add(item.label)
            prefix = options.id_prefix + (f"{file.name}/" if several and item.robot is None else "")
            yield replace(item, id=f"{prefix}{item.id}") if prefix else item
        else:
            yield item


def _first_time(file: _File, options: ReadOptions) -> float | None:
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
