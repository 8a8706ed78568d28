"""What one robot has seen over its last few metres."""

from typing import NamedTuple, Self

import numpy as np

from stream_gp._base.compiled import Singles
from stream_gp._site.odometry import correlation
from stream_gp._site.odometry.grid import MAX_POINTS, SIDE, Bytes
from stream_gp._site.odometry.mapping import LIFE, insert, resampled, seen_through, settled
from stream_gp._site.odometry.matching import Surfaces, moved
from stream_gp._site.odometry.poses import Pose, inverse

_WEAK_PRIOR = 0.3  # how many points' pull a mere guess has
_ALIGNED_POINTS = 100
_TURNS, _REFINED = 6, 3  # headings to search at, and the best of them to align


class Fit(NamedTuple):
    """A scan laid on the map. The figures are shares of the scan's points."""

    score: float  # those that agree, less those that conflict
    conflict: float
    unseen: float
    pose: Pose


class LocalMap(Surfaces):
    """Its frame follows the robot in whole cells, and does not turn."""

    def __init__(self, points: Singles, ages: Bytes, cell: float) -> None:
        self.ages = ages  # the stretches for which each cell still counts as free
        self._set(points, cell)

    @classmethod
    def empty(cls, cell: float) -> Self:
        return cls(np.empty((0, LIFE + 1), np.float32), np.zeros(SIDE * SIDE, np.uint8), cell)

    def insert(self, scan: Singles, pose: Pose) -> None:
        points = insert(self.points, self.starts, self.ages, self.cell, scan, pose)
        if len(points) > MAX_POINTS:
            points = points[np.argsort(-points[:, LIFE], kind="stable")[:MAX_POINTS]]
        self._set(points, self.cell)

    def recentre(self, x: float, y: float, cell: float) -> Pose:
        """Move the origin to the cell at (x, y), and forget the oldest stretch. Returns the new
        frame, in the old one.
        """
        frame = (round(x / self.cell) * self.cell, round(y / self.cell) * self.cell, 1.0, 0.0)
        self.ages = resampled(self.ages, self.cell, frame, cell)
        self.ages -= self.ages > 0
        points = moved(self.points[self.points[:, LIFE] > 1], inverse(frame))
        points[:, LIFE] -= 1
        self._set(points, cell)
        return frame

    def view(self, life: int = 0) -> Singles:
        """The surfaces with at least this much life left, without passers-by."""
        return settled(self.points, self.free, self.cell, life)

    def fit(self, scan: Singles, guess: Pose, prior: float = _WEAK_PRIOR) -> Fit:
        return self.judge(scan, self.align(scan, guess, prior, _ALIGNED_POINTS))

    def judge(self, scan: Singles, pose: Pose) -> Fit:
        said, count = self.tally(scan, pose), len(scan)
        unseen = 1 - (said.agree + said.conflict + said.near) / count
        return Fit((said.agree - said.conflict) / count, said.conflict / count, unseen, pose)

    def seen_through(self, scan: Singles, pose: Pose) -> float:
        """The settled points that the scan's beams would pass through, for each of its own."""
        return seen_through(self.points, self.cell, scan, pose) / len(scan)

    def search(self, scan: Singles, around: Pose, radius: float) -> list[Fit]:
        """The best fits at any heading."""
        histogram = correlation.directions(scan)
        voters = correlation.sample(scan, histogram, correlation.VOTERS)
        angles = correlation.sweep(voters, self.cell)
        if not len(angles):
            angles = correlation.turns(histogram, correlation.directions(self.points), _TURNS)
        table = correlation.score_table(self.points, self.free, self.cell)
        reach = int(radius / (correlation.COARSE * self.cell)) + 1
        found = correlation.correlate_at(voters, angles, table, self.cell, *around[:2], reach)
        best = sorted(found.tolist(), reverse=True)[:_REFINED]
        return [self.fit(scan, (x, y, cos, sin)) for _, x, y, cos, sin in best]

    def _set(self, points: Singles, cell: float) -> None:
        super().__init__(points, np.packbits(self.ages), cell)
