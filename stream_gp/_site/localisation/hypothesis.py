"""One place where a robot may be."""

import math
from dataclasses import dataclass

from stream_gp._base.compiled import exp
from stream_gp._site.localisation.evidence import Match
from stream_gp._site.map.atlas import Atlas
from stream_gp._site.map.graph import nearest_row
from stream_gp._site.odometry.poses import Pose, between, compose, rotate
from stream_gp._site.odometry.scans import least_axis

DRIFT = 0.015  # metres of error in each metre of odometry

_PRECISION = 0.25  # cells: the error of a pose that walls fix in every direction
_PASSING = 5.0  # a match's clutter, as a multiple of the share of a scan that is passers-by
_FADING = 0.9  # of a pose's clutter, at each match
_SUREST = 40.0  # log odds, beyond which one pose is as sure as another


@dataclass(eq=False)
class Hypothesis:
    submap: int  # its number
    pose: Pose  # of the robot's local map, in the submap's frame
    prior: float = 1.0  # odds, as a multiple of those of any spot in the site
    score: float = 0.0  # the log odds that the present view gives
    carried: float = 0.0  # and those from views that have been left behind
    probability: float = 0.0
    agreement: float = 0.0  # the share of judged points that agree
    slide: float = 0.0  # the standard deviation along the way that the walls fix least
    along: tuple[float, float] = (1.0, 0.0)  # that way, in the local map's frame
    clutter: float = 0.0  # the most of its latest matches', beyond what passers-by explain

    @property
    def odds(self) -> float:
        total = self.score + self.carried
        # Past the limit, evidence still ranks poses, but more gently.
        return self.prior * exp(total if total < _SUREST else _SUREST + (total - _SUREST) / 4)

    def locate(self, atlas: Atlas) -> tuple[int, Pose] | None:
        """Its slot and its pose there, though the submap may have been merged into another."""
        return atlas.resolve(self.submap, self.pose)

    def nearest(self, atlas: Atlas, robot: Pose) -> tuple[int, Pose, float] | None:
        """The submap round its own that is nearest to the robot, its pose there, and the robot's
        distance from there in spacings.
        """
        if (found := self.locate(atlas)) is None:
            return None
        walk, (x, y, _, _) = atlas.graph.around(found[0]), compose(found[1], robot)
        row, distance = nearest_row(walk.paths, x, y)
        slot = int(walk.slots[row])
        return slot, between(walk.pose(row), found[1]), distance / atlas.submaps[slot].spacing

    def observe(self, submap: int, match: Match, cell: float) -> None:
        """A Kalman update of the slide, with one measurement for each unit of support."""
        said = match.tally
        self.submap, self.pose = submap, match.pose
        self.agreement = said.agree / max(said.agree + said.conflict + said.near, 1)
        clutter = min(match.clutter, 1.0) - _PASSING * match.passing
        self.clutter = max(clutter, _FADING * self.clutter)
        self.along = least_axis(said.xx, said.xy, said.yy)
        measured = max(said.support - 0.02 * said.agree, 0.0) / (cell * cell)
        self.slide /= math.sqrt(1 + self.slide * self.slide * measured)

    def sigma(self, frame: Pose, cell: float, reach: float) -> tuple[float, float, float]:
        """Along the axes of the part, in which the local map lies at `frame`."""
        dx, dy = rotate(frame, self.slide * self.along[0], self.slide * self.along[1])
        least = _PRECISION * cell
        x, y = math.sqrt(least * least + dx * dx), math.sqrt(least * least + dy * dy)
        return x, y, least / min(max(reach, 10 * least), 20 * cell)
