"""The demo's feed: a small fleet in a building whose rooms are rebuilt one by one."""

import math
import sys
from collections import deque
from collections.abc import Callable, Iterator
from itertools import islice
from typing import NamedTuple

import msgspec

from stream_gp._apps.cli.mishaps import Scene, with_mishaps
from stream_gp.datasets import Fleet

KEY = b"robot"
DELAY = 25  # scans between a scan and its label
FIRST_REBUILD = 3200  # scans; by then the fleet has been in every room
REBUILD_EVERY = 1600
_PEOPLE = 2


class Step(NamedTuple):
    """One scan, and the labels that are due with it."""

    records: list[bytes]
    rebuilt: str | None  # the room that was rebuilt just before it


def tour(
    scans: int | None, seed: int = 0, on_mishap: Callable[[str], None] | None = None
) -> Iterator[Step]:
    """A tour that is too short to reach the usual first rebuild has one half way.

    With `on_mishap` the robots have mishaps too, and it is told of each.
    """
    first = FIRST_REBUILD if scans is None else min(FIRST_REBUILD, scans // 2)
    if first < REBUILD_EVERY // 2:
        first = sys.maxsize
    robots = 4 if on_mishap else 3  # one of four stays unseen
    start, step = (math.ceil(seen * robots / 3) for seen in (first, REBUILD_EVERY))
    rebuilds = range(start, sys.maxsize, step)
    fleet = Fleet(robots=robots, people=_PEOPLE, change_at=rebuilds, seed=seed)
    scenes: Iterator[Scene] = fleet.with_truth()
    if on_mishap:
        scenes = with_mishaps(scenes, first + first // 4, 3 * REBUILD_EVERY, on_mishap)
    labels: deque[dict[str, object]] = deque()
    for number, (scan, label, truth) in enumerate(islice(scenes, scans), 1):
        del scan["time"]  # the simulated clock runs fast, so the record's own time serves better
        labels.append({"id": number, "robot": scan["robot"], "label": label})
        held = 0 if number == scans else DELAY
        due = [labels.popleft() for _ in range(len(labels) - held)]
        messages = [{"id": number, **scan}, *(each for each in due if each["label"] is not None)]
        yield Step([*map(msgspec.json.encode, messages)], truth.rebuilt)
