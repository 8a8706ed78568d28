"""Which files are the parts of one recording, which a recorder has split by size or by time."""

import math
import re
from collections.abc import Iterable
from pathlib import Path

from stream_gp._io.files.source import InputError, Source, natural_order

_SUFFIX = r"\.(bag(\.active)?|(mcap|db3)(\.zstd)?)"
# ROS 1 may put each part's own date before its number.
_PART = re.compile(rf"(?P<name>.*?)(?P<date>_?\d{{4}}(-\d\d){{5}})?_(?P<number>\d+){_SUFFIX}", re.I)
_OVERLAP_SECONDS, _PAUSE_SECONDS = 1, 10  # between the end of a part and the start of the next


def stored_in(folder: Path) -> list[Path]:
    """A folder's storage files, in order. One that was also unpacked counts once."""
    paths = {path for path in folder.iterdir() if re.fullmatch(f"[^.].*{_SUFFIX}", path.name, re.I)}
    paths -= {path.with_name(f"{path.name}.zstd") for path in paths}
    return sorted(paths, key=natural_order)


def name_of(part: Path) -> str:
    """The name of the whole recording."""
    found = _PART.fullmatch(part.name)
    return (found["name"] or found["date"] or part.stem) if found else part.stem


def first_part(part: Path) -> Path | None:
    """The file in which this one's recording began, if that is another. It has `/tf_static`."""
    if not _PART.fullmatch(part.name):
        return None
    alike = [path for path in stored_in(part.parent) if name_of(path) == name_of(part)]
    return next((parts[0] for parts in recordings(alike) if part in parts[1:]), None)


def recordings(paths: Iterable[Path]) -> list[list[Path]]:
    """Group the files that are numbered in turn, and each start where the last one ends.

    So `robot_1.bag` and `robot_2.bag`, which were recorded side by side, stay apart.
    """
    groups: list[list[Path]] = []
    by_last: dict[tuple[Path, str, int], list[Path]] = {}
    for path in sorted(paths, key=natural_order):
        group = []
        if found := _PART.fullmatch(path.name):
            folder, name, number = path.absolute().parent, found["name"], int(found["number"])
            earlier = by_last.get((folder, name, number - 1))
            if earlier and _follows(path, earlier[-1]):
                group = by_last.pop((folder, name, number - 1))
            by_last[folder, name, number] = group
        if not group:
            groups.append(group)
        group.append(path)
    return groups


def _follows(part: Path, earlier: Path) -> bool:
    """A part that is empty or cannot be read stays with the others."""
    pause = _span(part)[0] - _span(earlier)[1]
    return math.isnan(pause) or -_OVERLAP_SECONDS <= pause <= _PAUSE_SECONDS


def _span(part: Path) -> tuple[float, float]:
    from stream_gp._io.ros.recording.storage import open_bag

    try:
        with open_bag(Source(part), [part]) as bag:
            return bag.span if bag.counts else (math.nan, math.nan)
    except InputError:
        return math.nan, math.nan
