"""The links between submaps. There is no global frame: poses are composed along the best path."""

import heapq
import math
from typing import NamedTuple

import numpy as np

from stream_gp._base.compiled import Floats, Ints, kernel
from stream_gp._site.odometry.poses import IDENTITY, Pose, compose, inverse

DEGREE = 16  # links that one submap can have
COST, TRIAL = 4, 5  # a link's row is the other submap's pose, and then these


class Walk(NamedTuple):
    """The submaps that links lead to from one submap, that one first, in order of cost."""

    slots: Ints
    paths: Floats  # rows as a link's: the pose, the total cost, and the newest trial on the way

    def pose(self, row: int) -> Pose:
        x, y, cos, sin = self.paths[row, :4].tolist()
        return x, y, cos, sin

    def row_of(self, slot: int) -> int | None:
        rows = np.flatnonzero(self.slots == slot)
        return int(rows[0]) if len(rows) else None


class Graph:
    """A link's cost is about its length in metres. Its trial is 0 once it is trusted."""

    def __init__(self) -> None:
        self.ends = np.full((0, DEGREE), -1, np.int64)
        self.links = np.zeros((0, DEGREE, 6))
        self.version = 0
        self.changed: set[int] = set()

    def reserve(self, slot: int) -> None:
        if slot >= len(self.ends):
            more = slot + 64 - len(self.ends)
            self.ends = np.concatenate([self.ends, np.full((more, DEGREE), -1)])
            self.links = np.concatenate([self.links, np.zeros((more, DEGREE, 6))])

    def link(self, a: int, b: int, pose: Pose, cost: float, trial: int = 0) -> None:
        """Say where `b` lies in the frame of `a`. It replaces any link between the two."""
        self.unlink(a, b)
        for one, other, seen in ((a, b, pose), (b, a, inverse(pose))):
            if -1 not in self.ends[one].tolist():
                self.unlink(one, int(self.ends[one, self.links[one, :, COST].argmax()]))
            column = self.ends[one].tolist().index(-1)
            self.ends[one, column], self.links[one, column] = other, (*seen, cost, trial)
        self._touch(a, b)

    def unlink(self, a: int, b: int) -> None:
        if b in (ends := self.ends[a].tolist()):
            self.ends[a, ends.index(b)] = self.ends[b, self.ends[b].tolist().index(a)] = -1
            self._touch(a, b)

    def neighbours(self, slot: int) -> dict[int, tuple[Pose, float, int]]:
        """Each linked submap's pose, the link's cost, and its trial."""
        rows = zip(self.ends[slot].tolist(), self.links[slot].tolist(), strict=True)
        return {
            end: ((x, y, cos, sin), cost, int(trial))
            for end, (x, y, cos, sin, cost, trial) in rows
            if end >= 0
        }

    def end_trial(self, trial: int, *, keep: bool) -> None:
        """Trust the trial's links, or take them back."""
        held = (self.links[:, :, TRIAL] == trial) & (self.ends >= 0)
        self._touch(*np.nonzero(held)[0].tolist())
        self.links[held, TRIAL] = 0
        if not keep:
            self.ends[held] = -1

    def walk(self, start: int, most: int = 1 << 30) -> Walk:
        return Walk(*shortest_paths(self.ends, self.links, start, most))

    def _touch(self, *slots: int) -> None:
        self.version += 1
        self.changed.update(slots)


@kernel
def shortest_paths(ends: Ints, links: Floats, start: int, most: int) -> tuple[Ints, Floats]:
    """Dijkstra's search, which stops at the `most` cheapest submaps."""
    size = min(most, len(ends))
    slots, paths, count = np.empty(size, np.int64), np.empty((size, 6)), 0
    cheapest = np.empty(len(ends))
    for slot in range(len(ends)):
        cheapest[slot] = math.inf
    queue = [(0.0, start * DEGREE, -1)]  # the cost, the slot and column of the link, and its row
    while queue and count < size:
        cost, link, row = heapq.heappop(queue)
        slot, pose, trial = start, IDENTITY, 0.0
        if row >= 0:
            slot, step = ends[link // DEGREE, link % DEGREE], links[link // DEGREE, link % DEGREE]
            if cost > cheapest[slot]:
                continue
            here = paths[row, 0], paths[row, 1], paths[row, 2], paths[row, 3]
            pose = compose(here, (step[0], step[1], step[2], step[3]))
            trial = max(paths[row, TRIAL], step[TRIAL])
        cheapest[slot], slots[count] = -1.0, slot
        paths[count, 0], paths[count, 1], paths[count, 2], paths[count, 3] = pose
        paths[count, COST], paths[count, TRIAL] = cost, trial
        for column in range(DEGREE):
            end, further = ends[slot, column], cost + links[slot, column, COST]
            if end >= 0 and further < cheapest[end]:
                cheapest[end] = further
                heapq.heappush(queue, (further, slot * DEGREE + column, count))
        count += 1
    return slots[:count], paths[:count]


@kernel
def shortest_link(ends: Ints, links: Floats, numbers: Ints, reach: Floats) -> tuple[int, int]:
    """The ends of the shortest trusted link that goes from a submap to one of a lower number,
    within the first one's reach; or -1 twice.
    """
    best, least = (-1, -1), math.inf
    for slot in range(len(ends)):
        for column in range(DEGREE):
            end = ends[slot, column]
            if end >= 0 and numbers[end] < numbers[slot] and not links[slot, column, TRIAL]:
                x, y = links[slot, column, 0], links[slot, column, 1]
                if x * x + y * y < min(least, reach[slot] * reach[slot]):
                    best, least = (slot, end), x * x + y * y
    return best
