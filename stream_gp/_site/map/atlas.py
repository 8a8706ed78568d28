"""A site's submaps, their pose graph, and the index that a search reads."""

from copy import copy
from typing import Self

import numpy as np
from numpy.typing import NDArray

from stream_gp._base.compiled import Ints
from stream_gp._base.copying import twin
from stream_gp._base.table import Table
from stream_gp._site.map.graph import Graph, Node, nearest_row
from stream_gp._site.map.straightening import straighten
from stream_gp._site.map.submap import Submap
from stream_gp._site.odometry.correlation import DIRECTIONS, STRIDE, directions, score_table
from stream_gp._site.odometry.grid import SIDE
from stream_gp._site.odometry.poses import (
    IDENTITY,
    Pose,
    between,
    compose,
    gap,
    heading_of,
    pose_of,
)

MAX_SUBMAPS = 16_384
PAGE = 128  # submaps in one page of forwarding addresses
ADDRESS_UNIT = 1e-4  # metres and radians

_PAGES = 512  # so a late label can be placed until this many pages of submaps have been made


class Atlas:
    """One part is the site, whose frame is the public one. The others have yet to be joined to it.

    A part starts as one robot's scratch, which no other robot's search reads until it is published.
    """

    def __init__(self) -> None:
        self.submaps = Table[int, Submap]()  # by slot
        self.graph = Graph()
        self.forwards = Table[int, NDArray[np.int32]]()  # where each merged submap went, in pages
        self.made = 0
        self.site = 0
        self.floor_area = 0.0  # of the map that it was imported from, if it was
        self.published: set[int] = set()
        self.clutter = 0.02  # conflicts for each point that agrees, in the latest true matches
        self.cells = np.zeros(0)  # these three repeat the submaps by slot, for kernels
        self.directions = np.zeros((0, DIRECTIONS), np.float32)
        self.tables = np.zeros((0, STRIDE * STRIDE), np.uint8)

    @property
    def full(self) -> bool:
        return len(self.submaps) >= MAX_SUBMAPS

    @property
    def odd_clutter(self) -> float:
        """A match with more than this is suspect."""
        return 2 * self.clutter + 0.05

    def snapshot(self) -> Self:
        """A copy to draw from. It shares the submaps, and leaves out the index for searches."""
        bare = copy(self)
        bare.directions, bare.tables = self.directions[:0], self.tables[:0]
        other = twin(bare)
        other.graph = twin(self.graph)
        return other

    def found(self, submap: Submap) -> int:
        """Start a part. The first one is the site."""
        slot = self.add(submap, self.made + 1, IDENTITY, fixed=not self.site)
        if not self.site:
            self.site = self.made
            self.published.add(self.site)
        return slot

    def extend(self, slot: int, submap: Submap, pose: Pose) -> int:
        """Add a submap at `pose` in the frame of another."""
        node = self.graph.nodes[slot]
        new = self.add(submap, node.part, compose(node.pose, pose))
        self.link(slot, new, pose)
        return new

    def add(self, submap: Submap, part: int, pose: Pose, *, fixed: bool = False) -> int:
        self.made, slot = self.made + 1, self.graph.empty_slot()
        self.graph.put(slot, Node(self.made, part, pose, fixed, {}))
        self.put(slot, submap)
        return slot

    def put(self, slot: int, submap: Submap) -> None:
        self.reserve(len(self.graph.parts))
        self.submaps[slot], self.cells[slot] = submap, submap.cell
        self.directions[slot] = directions(submap.points)
        self.tables[slot] = score_table(submap.points, submap.free, submap.cell)

    def reserve(self, slots: int) -> None:
        if (more := slots - len(self.cells)) > 0:
            self.cells = np.pad(self.cells, (0, more))
            self.directions = np.pad(self.directions, ((0, more), (0, 0)))
            self.tables = np.pad(self.tables, ((0, more), (0, 0)))

    def link(self, a: int, b: int, pose: Pose) -> None:
        """Say where `b` lies in the frame of `a`."""
        self.graph.link(a, b, pose, gap(IDENTITY, pose)[0] + self.submaps[a].spacing / 4)

    def close_loop(self, a: int, b: int, pose: Pose) -> None:
        """Link two submaps of one part, and straighten the part if it said otherwise."""
        self.link(a, b, pose)
        nodes, submap = self.graph.nodes, self.submaps[a]
        distance, turn = gap(between(nodes[a].pose, nodes[b].pose), pose)
        if distance + turn * submap.spacing > submap.cell / 2:
            straighten(self.graph, nodes[a].part)

    def join(self, a: int, b: int, pose: Pose) -> None:
        """Bring the whole part of `b` into that of `a`, whose frame does not move."""
        graph, into, old = self.graph, self.graph.nodes[a], self.graph.nodes[b]
        for slot in graph.members(old.part):
            node = graph.nodes[slot]
            at = compose(compose(into.pose, pose), between(old.pose, node.pose))
            graph.put(slot, node._replace(part=into.part, pose=at, fixed=False))
        if old.part in self.published:
            self.published = self.published - {old.part} | {into.part}
        self.link(a, b, pose)

    def remove(self, slot: int) -> None:
        part = self.part(slot)
        self.graph.remove(slot)
        del self.submaps[slot]
        if part not in self.graph.sizes:
            self.published.discard(part)

    def forward(self, slot: int, into: int, pose: Pose) -> None:
        """Remove a submap, and leave word that it lies at `pose` in another."""
        number, row = divmod(self.number(slot), PAGE)
        page = self.forwards.get(number, np.zeros((PAGE, 4), np.int32))
        address = (round(value / ADDRESS_UNIT) for value in (*pose[:2], heading_of(pose)))
        page[row] = self.number(into), *address
        self.forwards[number] = page
        if len(self.forwards) > _PAGES:
            del self.forwards[next(iter(self.forwards))]
        self.remove(slot)

    def resolve(self, number: int, pose: Pose) -> tuple[int, Pose] | None:
        """The slot that holds a submap or took it in, and a pose of that submap's there."""
        hops = 0
        while (slot := self.graph.slots.get(number)) is None:
            page, hops = self.forwards.get(number // PAGE), hops + 1
            if page is None or hops > PAGE or not page[number % PAGE, 0]:
                return None
            number, *address = page[number % PAGE].tolist()
            pose = compose(pose_of(*(value * ADDRESS_UNIT for value in address)), pose)
        return slot, pose

    def place_of(self, pose: Pose) -> tuple[int, Pose] | None:
        """The site's submap that is nearest to a pose in the site's frame, and the pose there."""
        if not len(slots := self.site_slots()):
            return None
        slot = int(slots[nearest_row(self.graph.poses.take(slots, 0), pose[0], pose[1])[0]])
        return slot, between(self.graph.nodes[slot].pose, pose)

    def covers(self, x: float, y: float) -> bool:
        """Whether a position in the site's frame lies on one of its submaps."""
        slots = self.site_slots()
        gaps = np.abs(self.graph.poses[slots, :2] - (x, y)).max(axis=1, initial=0)
        return bool((gaps < SIDE / 2 * self.cells[slots]).any())

    def site_slots(self) -> Ints:
        return np.flatnonzero(self.graph.parts == self.site if self.site else [])

    def number(self, slot: int) -> int:
        return self.graph.nodes[slot].number

    def part(self, slot: int) -> int:
        return self.graph.nodes[slot].part

    def framed(self, slot: int, pose: Pose) -> Pose:
        """A pose in a submap, in the frame of its part."""
        return compose(self.graph.nodes[slot].pose, pose)
