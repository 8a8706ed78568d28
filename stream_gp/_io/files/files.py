"""Finds the files that some paths name, and gives each its format and its name."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import groupby
from pathlib import Path

from stream_gp._base.events import GivenLabel
from stream_gp._base.settings import flag
from stream_gp._io.files.formats import Format, claimed, formats, recognise
from stream_gp._io.files.options import ReadOptions
from stream_gp._io.files.parts import join_parts
from stream_gp._io.files.records import Item
from stream_gp._io.files.source import InputError, Progress, Source, natural_order

_TABLE_SUFFIXES = (".csv", ".tsv", ".tab", ".txt", ".dat", ".data", ".tra", ".tes")
_NOT_DATA = re.compile(
    r"(readme|licen[cs]e|notes?)(\.|$)|.*\.(md|names|ya?ml|toml|png|jpe?g|pdf|zip)$", re.I
)


@dataclass
class File:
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


def find_files(paths: Sequence[str], options: ReadOptions, progress: Progress | None) -> list[File]:
    files = [file for path in paths for file in _files(Source(path, progress), options)]
    files = join_parts(files)
    _check_options(files, options)
    _name_apart(files, options)
    return files


def _files(source: Source, options: ReadOptions) -> list[File]:
    if not (source.path and source.is_folder):
        return [File(source, _recognised(source) or formats()["table"], source.robot)]
    if whole := claimed(source):
        return [File(source, whole, source.robot)]
    if files := list(_files_within(source, source.path, options)):
        return files
    raise source.error(None, "the folder holds no file that can be read")


def _files_within(parent: Source, folder: Path, options: ReadOptions) -> Iterator[File]:
    named = {Path(path).resolve() for path in (options.label_file, options.odometry_log) if path}
    for path in sorted(folder.iterdir(), key=natural_order):
        if path.name.startswith(".") or path.resolve() in named:
            continue
        source = Source(path, parent.progress)
        if source.is_folder and not claimed(source):
            yield from _files_within(source, path, options)
        elif found := _format_within(source):
            yield File(source, found, source.robot)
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


def _check_options(files: list[File], options: ReadOptions) -> None:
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


def _name_apart(files: list[File], options: ReadOptions) -> None:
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
