"""What a robot saw over its last few metres, kept so that later passes can be matched with it."""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from stream_gp._base.compiled import Singles
from stream_gp._site.odometry.grid import SIDE, Bytes
from stream_gp._site.odometry.mapping import MAX_POINTS, moved, resampled
from stream_gp._site.odometry.matching import CONFLICTS, UNSEEN, align, tally, verdicts
from stream_gp._site.odometry.poses import Pose, inverse
from stream_gp._site.odometry.search import directions

SPACING = 7.5  # cells that a robot travels from one submap to the next
SAME_PLACE = 0.8  # spacings within which two linked submaps are merged

_WORTH_REFRESHING = 0.08  # the share of points that must differ, or storing it anew is waste
_PRIOR = 1.0
_ALIGNED_POINTS = 150


class Match(NamedTuple):
    """One submap laid on another. The counts cover the points of both."""

    pose: Pose  # of the first, in the frame of the second
    agree: int
    conflict: int
    near: int
    support: float  # how many agree in the direction with the fewest


@dataclass(frozen=True, eq=False)
class Submap:
    points: Singles
    firm: int  # the first so many were seen twice; the rest may be noise, and contradict nothing
    packed: Bytes  # a bit for each cell that was seen to be free
    cell: float
    directions: Singles
    robot: str  # that first saw the place
    bag: int  # how many scans the site had seen by then

    @classmethod
    def of(cls, points: Singles, firm: int, free: Bytes, cell: float, robot: str, bag: int) -> Self:
        return cls(points, firm, np.packbits(free), cell, directions(points[:firm]), robot, bag)

    @property
    def firm_points(self) -> Singles:
        return self.points[: self.firm]

    @property
    def free(self) -> Bytes:
        return np.unpackbits(self.packed)

    @property
    def spacing(self) -> float:
        return SPACING * self.cell

    @property
    def nbytes(self) -> int:
        return self.points.nbytes + SIDE * SIDE // 8

    def says(self, points: Singles, pose: Pose) -> Bytes:
        """This submap's verdict on each of the points, whose frame lies at `pose` in its own."""
        return verdicts(points, pose, self.points, self.free, self.cell)

    def match(self, other: "Submap", guess: Pose) -> Match:
        stride = 1 + len(self.points) // _ALIGNED_POINTS
        pose = align(self.points, other.points, other.cell, guess, _PRIOR, stride)
        ours = tally(self.points, other.says(self.points, pose), self.firm)
        theirs = tally(other.points, self.says(other.points, inverse(pose)), other.firm)
        agree, conflict, near = (a + b for a, b in zip(ours[:3], theirs[:3], strict=True))
        return Match(pose, agree, conflict, near, min(ours[3], theirs[3]))

    def refreshed(self, newer: "Submap", pose: Pose) -> "Submap":
        """With what a later pass, at `pose` in this frame, found to have come or gone."""
        said = self.says(newer.firm_points, pose)
        come = moved(newer.firm_points[(said == UNSEEN) | (said == CONFLICTS)], pose)
        come = come[np.abs(come[:, :2]).max(axis=1, initial=0) < self.cell * SIDE / 2]
        gone = newer.says(self.points, inverse(pose)) == CONFLICTS
        if len(come) + np.count_nonzero(gone) < _WORTH_REFRESHING * len(self.points):
            return self
        free = self.free | resampled(newer.free, newer.cell, inverse(pose), self.cell)
        kept, firm = self.points[~gone], int(np.count_nonzero(~gone[: self.firm]))
        points = np.concatenate([kept[:firm], come, kept[firm:]])[:MAX_POINTS]
        return Submap.of(
            points, min(firm + len(come), len(points)), free, self.cell, self.robot, self.bag
        )
