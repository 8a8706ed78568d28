"""What one robot has seen over its last few metres."""

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from stream_gp._base.compiled import Singles
from stream_gp._site.map.submap import Submap
from stream_gp._site.odometry.grid import SIDE, Bytes
from stream_gp._site.odometry.mapping import HITS, LIFE, insert, moved, resampled, seen_through
from stream_gp._site.odometry.matching import align, open_to_view, tally, verdicts
from stream_gp._site.odometry.poses import Pose, inverse
from stream_gp._site.odometry.search import directions, locate, sample, score_table, turns

_WEAK_PRIOR = 0.3  # how many points' pull a mere guess has
_ALIGNED_POINTS = 120
_TURNS = 6  # headings to search at


class Fit(NamedTuple):
    """A scan laid on the map. The figures are shares of the scan's points."""

    score: float  # those that agree, less those that conflict
    conflict: float
    unseen: float
    pose: Pose


@dataclass(eq=False)
class LocalMap:
    """The points and the free space of the last few metres, in the newest submap's frame."""

    cell: float
    points: Singles = field(default_factory=lambda: np.empty((0, 4), np.float32))
    counts: Bytes = field(default_factory=lambda: np.empty((0, 2), np.uint8))
    free: Bytes = field(default_factory=lambda: np.zeros(SIDE * SIDE, np.uint8))

    def insert(self, scan: Singles, pose: Pose) -> None:
        self.points, self.counts = insert(
            self.points, self.counts, self.free, self.cell, scan, pose
        )

    def fit(self, scan: Singles, guess: Pose, prior: float = _WEAK_PRIOR) -> Fit:
        stride = 1 + len(scan) // _ALIGNED_POINTS
        return self.judge(scan, align(scan, self.points, self.cell, guess, prior, stride))

    def judge(self, scan: Singles, pose: Pose) -> Fit:
        said = verdicts(scan, pose, self.points, self.free, self.cell)
        agree, conflict, near, _ = tally(scan, said, len(scan))
        count = len(scan)
        return Fit(
            (agree - conflict) / count,
            conflict / count,
            1 - (agree + conflict + near) / count,
            pose,
        )

    def seen_through(self, scan: Singles, pose: Pose) -> float:
        """The settled points that the scan's beams would pass through, for each of its own."""
        return seen_through(self.points, self.counts, self.cell, scan, pose) / len(scan)

    def search(self, scan: Singles, around: Pose, radius: float) -> list[Fit]:
        """The best fits at any heading."""
        histogram = directions(scan)
        angles = turns(histogram, directions(self.points), _TURNS)
        table = score_table(self.points, self.free, self.cell)
        found = locate(sample(scan, histogram), angles, table, self.cell, around[:2], radius)
        return [self.fit(scan, pose) for _, pose in sorted(found, reverse=True)[:3]]

    def recentre(self, x: float, y: float, cell: float, *, age: bool) -> Pose:
        """Move the origin to the cell at (x, y). Returns the new frame, in the old one."""
        frame = (round(x / self.cell) * self.cell, round(y / self.cell) * self.cell, 1.0, 0.0)
        self.free = resampled(self.free, self.cell, frame, cell)
        self.points, self.cell = moved(self.points, inverse(frame)), cell
        if age:
            self.free -= self.free > 0
            self.counts[:, LIFE] -= 1
            alive = self.counts[:, LIFE] > 0
            self.points, self.counts = self.points[alive], self.counts[alive]
        return frame

    def seen(self, times: int) -> Singles:
        return self.points[self.counts[:, HITS] >= times]

    def submap(self, robot: str, bag: int) -> Submap:
        twice = self.counts[:, HITS] >= 2
        once = ~twice & ~open_to_view(self.points, self.free, self.cell)  # the rest are passers-by
        points = np.concatenate([self.points[twice], self.points[once]])
        firm = int(np.count_nonzero(twice))
        firm = firm if 4 * firm > len(points) else len(points)
        return Submap.of(points, firm, self.free, self.cell, robot, bag)
