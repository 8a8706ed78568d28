"""The pose graph: where each submap lies in its part, and the links that were measured."""

import heapq
import math
from collections import Counter
from typing import NamedTuple

import numpy as np

from stream_gp._base.compiled import Floats, Ints, kernel, lean_kernel
from stream_gp._base.table import Table
from stream_gp._site.odometry.poses import IDENTITY, Pose, compose, inverse

DEGREE = 16  # links that one submap can have
COST = 4  # a link's row is the other submap's pose, and then about its length in metres

_NEIGHBOURS = 40  # submaps whose poses, composed along links, are trusted


class Node(NamedTuple):
    number: int  # counts the site's submaps from 1; slots are used again, and numbers never
    part: int  # linked submaps are one part, and share a frame
    pose: Pose
    fixed: bool  # it was imported, or it founded the site, so it never moves
    links: dict[int, tuple[Pose, float]]  # by slot

    @property
    def nbytes(self) -> int:
        """With its rows in the graph's arrays."""
        return 900 + 300 * len(self.links)


class Walk(NamedTuple):
    """The submaps that links lead to from one submap, that one first, in order of cost."""

    slots: Ints
    paths: Floats  # rows as a link's: the pose, and the total cost

    def pose(self, row: int) -> Pose:
        x, y, cos, sin = self.paths[row, :4].tolist()
        return x, y, cos, sin


class Graph:
    """`nodes` is the truth. The arrays repeat it by slot, for kernels."""

    def __init__(self) -> None:
        self.nodes = Table[int, Node]()
        self.slots: dict[int, int] = {}  # by number
        self.sizes = Counter[int]()  # of the parts
        self.parts = np.zeros(0, np.int64)  # 0 in an empty slot
        self.poses = np.zeros((0, 4))
        self.ends = np.zeros((0, DEGREE), np.int64)
        self.links = np.zeros((0, DEGREE, COST + 1))
        self.moves = 0  # changes whenever a submap does
        self._around: dict[int, Walk] = {}

    def empty_slot(self) -> int:
        return len(self.parts) if self.parts.all() else int(self.parts.argmin())

    def put(self, slot: int, node: Node) -> None:
        if slot >= len(self.parts):
            self.reserve(slot + 16 + slot // 4)
        if old := self.nodes.get(slot):
            self._count(old.part, -1)
            self.moves += old.pose != node.pose
        self._count(node.part, 1)
        self.nodes[slot], self.slots[node.number] = node, slot
        self.parts[slot], self.poses[slot] = node.part, node.pose
        if not old or old.links is not node.links:
            self.ends[slot] = -1
            for column, (end, (pose, cost)) in enumerate(sorted(node.links.items())):
                self.ends[slot, column], self.links[slot, column] = end, (*pose, cost)
            if old:
                self._around = {}

    def remove(self, slot: int) -> None:
        for other in list(self.nodes[slot].links):
            self._unlink(slot, other)
        node = self.nodes.pop(slot)
        self._count(node.part, -1)
        self._around.pop(slot, None)
        del self.slots[node.number]
        self.parts[slot] = 0

    def link(self, a: int, b: int, pose: Pose, cost: float) -> None:
        """Say where `b` lies in the frame of `a`. A submap with no room loses its longest link."""
        for one, other, seen in ((a, b, pose), (b, a, inverse(pose))):
            links = self.nodes[one].links
            if len(links) == DEGREE and other not in links:
                self._unlink(one, max((length, end) for end, (_, length) in links.items())[1])
            node = self.nodes[one]
            self.put(one, node._replace(links=node.links | {other: (seen, cost)}))

    def members(self, part: int) -> list[int]:
        slots: list[int] = np.flatnonzero(self.parts == part).tolist()
        return slots

    def walk(self, start: int, most: int) -> Walk:
        return Walk(*shortest_paths(self.ends, self.links, start, most))

    def around(self, slot: int) -> Walk:
        """A submap's neighbourhood."""
        if slot not in self._around:
            if len(self._around) > 512:
                self._around = {}
            self._around[slot] = self.walk(slot, _NEIGHBOURS)
        return self._around[slot]

    def _unlink(self, a: int, b: int) -> None:
        for one, other in ((a, b), (b, a)):
            node = self.nodes[one]
            links = {end: link for end, link in node.links.items() if end != other}
            self.put(one, node._replace(links=links))

    def _count(self, part: int, change: int) -> None:
        self.sizes[part] += change
        if not self.sizes[part]:
            del self.sizes[part]

    def reserve(self, slots: int) -> None:
        more = max(slots - len(self.parts), 0)
        self.parts = np.pad(self.parts, (0, more))
        self.poses = np.pad(self.poses, ((0, more), (0, 0)))
        self.ends = np.pad(self.ends, ((0, more), (0, 0)), constant_values=-1)
        self.links = np.pad(self.links, ((0, more), (0, 0), (0, 0)))


@kernel
def shortest_paths(ends: Ints, links: Floats, start: int, most: int) -> tuple[Ints, Floats]:
    """Dijkstra's search, which stops at the `most` cheapest submaps."""
    size = min(most, len(ends))
    slots, paths, count = np.empty(size, np.int64), np.empty((size, COST + 1)), 0
    cheapest = np.empty(len(ends))
    for slot in range(len(ends)):
        cheapest[slot] = math.inf
    queue = [(0.0, start * DEGREE, -1)]  # the cost, the slot and column of the link, and its row
    while queue and count < size:
        cost, link, row = heapq.heappop(queue)
        slot, pose = start, IDENTITY
        if row >= 0:
            slot, step = ends[link // DEGREE, link % DEGREE], links[link // DEGREE, link % DEGREE]
            if cost > cheapest[slot]:
                continue
            here = paths[row, 0], paths[row, 1], paths[row, 2], paths[row, 3]
            pose = compose(here, (step[0], step[1], step[2], step[3]))
        cheapest[slot], slots[count], paths[count, COST] = -1.0, slot, cost
        paths[count, 0], paths[count, 1], paths[count, 2], paths[count, 3] = pose
        for column in range(DEGREE):
            end, further = ends[slot, column], cost + links[slot, column, COST]
            if end >= 0 and further < cheapest[end]:
                cheapest[end] = further
                heapq.heappush(queue, (further, slot * DEGREE + column, count))
        count += 1
    return slots[:count], paths[:count]


@lean_kernel
def nearest_row(paths: Floats, x: float, y: float) -> tuple[int, float]:
    """The row whose origin is nearest to (x, y), and how far that is."""
    best, least = 0, math.inf
    for row in range(len(paths)):
        dx, dy = paths[row, 0] - x, paths[row, 1] - y
        if dx * dx + dy * dy < least:
            best, least = row, dx * dx + dy * dy
    return best, math.sqrt(least)
