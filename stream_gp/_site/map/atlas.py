"""A site's submaps and their links. A place that is known already refreshes its submap."""

from collections.abc import Collection
from typing import NamedTuple

import numpy as np

from stream_gp._base.compiled import Floats
from stream_gp._site.localisation.signatures import SIGNATURE, signature
from stream_gp._site.map.graph import TRIAL, Graph, shortest_link
from stream_gp._site.map.submap import SAME_PLACE, SPACING, Submap
from stream_gp._site.odometry.poses import IDENTITY, Pose, compose, gap

MAX_SUBMAPS = 4096
PAGE = 128  # submaps in one page of forwarding addresses

_PAGES = 48  # so a late label can be placed until this many pages of submaps have been made
_SCRAP = 2  # a chain of fewer submaps than this is not worth keeping

ENTRY = np.dtype(
    [
        ("number", "i8"),  # counts the site's submaps from 1, and is 0 in an empty slot
        ("visited", "i8"),  # the number of the newest submap that was matched with it
        ("cell", "f8"),
    ]
)


class Removal(NamedTuple):
    slot: int
    into: int | None  # the submap that took it in
    pose: Pose = IDENTITY  # in that one's frame
    cell: float = 0.0  # of that one


class Atlas:
    def __init__(self) -> None:
        self.submaps: dict[int, Submap] = {}  # by slot; slots are used again
        self.entries = np.zeros(0, ENTRY)
        self.signatures = np.zeros((0, SIGNATURE), np.float32)
        self.graph = Graph()
        self.made = 0
        self.slots: dict[int, int] = {}  # by number
        self.forwards: dict[int, Floats] = {}  # the number and pose that a merged submap went to
        self.trials: dict[int, float] = {}  # the evidence for each
        self.clutter = 0.01  # conflicts for each point that agrees, in the latest true matches
        self.nbytes = 0
        self.changed: set[int] = set()  # slots
        self.changed_pages: set[int] = set()
        self.removals: list[Removal] = []  # for the caller to take

    def add(self, submap: Submap) -> int:
        self.made += 1
        empty = np.flatnonzero(self.entries["number"] == 0)
        slot = int(empty[0]) if len(empty) else len(self.entries)
        self.put(slot, submap, self.made, self.made)
        return slot

    def put(self, slot: int, submap: Submap, number: int, visited: int) -> None:
        self.graph.reserve(slot)
        if more := len(self.graph.ends) - len(self.entries):
            self.entries = np.concatenate([self.entries, np.zeros(more, ENTRY)])
            self.signatures = np.pad(self.signatures, ((0, more), (0, 0)))
        self.nbytes += submap.nbytes - (self.submaps[slot].nbytes if slot in self.submaps else 0)
        self.submaps[slot], self.slots[number] = submap, slot
        self.entries[slot] = number, visited, submap.cell
        self.signatures[slot] = signature(submap.firm_points, submap.directions)
        self.changed.add(slot)

    def number(self, slot: int) -> int:
        return int(self.entries["number"][slot])

    def join(self, a: int, b: int, pose: Pose, trial: int = 0) -> None:
        """Link two submaps, given the pose of `b` in the frame of `a`."""
        cost = gap(IDENTITY, pose)[0] + self.submaps[a].spacing / 2
        self.graph.link(a, b, pose, cost, trial)
        self.entries["visited"][b] = self.made

    def open_trial(self, slot: int) -> int:
        held = set(self.graph.links[self.graph.ends >= 0, TRIAL].tolist())
        self.trials = {trial: weight for trial, weight in self.trials.items() if trial in held}
        self.trials[self.number(slot)] = 0.0
        return self.number(slot)

    def end_trial(self, trial: int, *, keep: bool) -> None:
        del self.trials[trial]
        self.graph.end_trial(trial, keep=keep)

    def resolve(self, number: int) -> tuple[int, Pose] | None:
        """The slot that holds a submap or took it in, and its pose there."""
        pose = IDENTITY
        while number not in self.slots:
            page = self.forwards.get(number // PAGE)
            if page is None or not 0 < page[number % PAGE, 0] < number:
                return None
            into, x, y, cos, sin = page[number % PAGE].tolist()
            number, pose = int(into), compose((x, y, cos, sin), pose)
        return self.slots[number], pose

    def merge_duplicates(self, busy: Collection[int]) -> None:
        """Fold a submap or two into older ones that a trusted link shows to be the same place."""
        idle = np.ones(len(self.entries), bool)
        idle[list(busy)] = False
        for _ in range(2):
            reach = SAME_PLACE * SPACING * self.entries["cell"] * idle
            numbers = self.entries["number"].copy()
            slot, into = shortest_link(self.graph.ends, self.graph.links, numbers, reach)
            if slot < 0:
                return
            self._merge(slot, into)

    def _merge(self, slot: int, into: int) -> None:
        known = self.graph.neighbours(into)
        pose = known[slot][0]
        others = self.graph.neighbours(slot)
        refreshed = self.submaps[into].refreshed(self.submaps[slot], pose)
        if refreshed is not self.submaps[into]:
            self.put(into, refreshed, self.number(into), self.made)
        self._forward(self.number(slot), self.number(into), pose)
        self._remove(Removal(slot, into, pose, refreshed.cell))
        for other, (step, _, trial) in others.items():
            if other != into and other not in known:
                onward = compose(pose, step)
                cost = gap(IDENTITY, onward)[0] + refreshed.spacing
                self.graph.link(into, other, onward, cost, trial)

    def _forward(self, number: int, into: int, pose: Pose) -> None:
        page, row = divmod(number, PAGE)
        self.forwards.setdefault(page, np.zeros((PAGE, 5)))[row] = into, *pose
        self.changed_pages.add(page)
        if len(self.forwards) > _PAGES:
            del self.forwards[oldest := min(self.forwards)]
            self.changed_pages.add(oldest)

    def make_room(self, busy: Collection[int], most: int) -> None:
        """Keep to `most` submaps. A full site forgets what it visited longest ago; one that is only
        kept from growing gives up its newest.
        """
        if len(self.submaps) > most:
            order = self.entries["visited"] if most == MAX_SUBMAPS else -self.entries["number"]
            idle = [slot for slot in sorted(self.submaps) if slot not in busy]
            if idle:
                self.discard(idle[int(order[idle].argmin())])

    def ended(self, chain: list[int]) -> None:
        """Drop a chain that has ended if it is too short to be found again, and hangs alone."""
        linked = {other for slot in chain for other in self.graph.neighbours(slot)}
        if len(chain) < _SCRAP and linked <= set(chain):
            for slot in chain:
                self.discard(slot)

    def discard(self, slot: int) -> None:
        self._remove(Removal(slot, None))

    def _remove(self, removal: Removal) -> None:
        slot = removal.slot
        for other in self.graph.neighbours(slot):
            self.graph.unlink(slot, other)
        self.nbytes -= self.submaps.pop(slot).nbytes
        del self.slots[self.number(slot)]
        self.entries[slot] = 0, 0, 0.0
        self.changed.add(slot)
        self.removals.append(removal)
