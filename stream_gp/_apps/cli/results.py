"""The files that `evaluate` writes beside its model, and the checks that they destroy nothing."""

import json
import math
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from functools import cache
from pathlib import Path
from typing import Any, BinaryIO

from stream_gp._base.keys import key_named
from stream_gp._base.outputs import Output

_MOST_READ = 1 << 24  # of an existing file, to tell its kind
_TRAIL_STEP = 0.1  # metres
_READINGS = {"points", "scan", "signature", "array"}


def _first_line_has(*names: str) -> Callable[[BinaryIO], bool]:
    """A line with a reading in it is a feed, whatever else it has."""

    def recognises(file: BinaryIO) -> bool:
        try:
            fields = json.loads(file.readline(_MOST_READ)).keys()
        except (ValueError, AttributeError, RecursionError):
            return False
        return bool(fields >= set(names) and fields.isdisjoint(_READINGS))

    return recognises


def _is_plot(file: BinaryIO) -> bool:
    """Matplotlib signs its files. A map's image or a photograph is no plot."""
    data = file.read(_MOST_READ)
    return data.startswith((b"\x89PNG", b"<?xml", b"%PDF")) and b"matplotlib.org" in data


PREDICTIONS = Output("a file of predictions", _first_line_has("id", "prediction", "probability"))
EVENTS = Output("a file of events", _first_line_has("event"))
PLOT = Output("a plot", _is_plot)


class Watcher:
    """Passes predictions on, and sees whether they were tracked and where the robots drove."""

    def __init__(self, publish: Callable[[bytes], object], with_trails: bool) -> None:
        self._publish, self._with_trails = publish, with_trails
        self.any_tracked = self.any_untracked = False
        # By key and robot. None is a gap, while the robot was not placed.
        self.trails: dict[bytes, dict[str, list[tuple[float, float] | None]]] = {}

    def __call__(self, line: bytes) -> None:
        self._publish(line)
        if b'"state":' not in line:
            self.any_untracked = True
            return
        self.any_tracked = True
        if self._with_trails:
            self._extend_trail(json.loads(line))

    def _extend_trail(self, answer: dict[str, Any]) -> None:
        robots = self.trails.setdefault(key_named(answer.get("key", "default")), {})
        trail = robots.setdefault(str(answer["robot"]), [])
        at = tuple(answer["pose"][:2]) if answer["state"] == "placed" else None
        last = trail[-1] if trail else None
        if at != last and not (at and last and math.dist(at, last) < _TRAIL_STEP):
            trail.append(at)


def check_apart(outputs: Mapping[str, Path], sources: Iterable[str | Path]) -> None:
    """No output, named by its flag, may be an input, lie in a folder of inputs, or be another."""
    read = [source for source in map(Path, sources) if source.exists()]
    taken: dict[Path, str] = {}
    for flag, path in outputs.items():
        if str(path) == "-":
            raise ValueError("standard output holds the summary: name a file to write to")
        if path.exists() and not path.is_file():
            continue
        for source in read if path.exists() else ():
            if path.samefile(source) or source.resolve() in path.resolve().parents:
                raise ValueError(f"{path} is among the input files, and would be overwritten")
        if (other := taken.setdefault(path.resolve(), flag)) != flag:
            raise ValueError(f"{other} and {flag} each need a file of their own")


@contextmanager
def lines_to(path: Path | None, kind: Output) -> Iterator[Callable[[bytes], object]]:
    """An earlier file is replaced only by a run that ends well.

    Where there is none to lose, lines go straight to the file, so that a live feed can be followed
    and keeps its results when it is interrupted.
    """
    if path is None:
        yield lambda line: None
        return

    @cache
    def opened() -> BinaryIO:
        if path.exists() and path.stat().st_size:
            return stack.enter_context(kind.open(path))
        return stack.enter_context(path.open("ab"))

    with ExitStack() as stack:
        yield lambda line: opened().write(line)
        opened()  # a run with no lines must not leave an earlier run's
