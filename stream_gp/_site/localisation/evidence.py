"""How strongly a robot's view speaks for one pose in one submap."""

import math
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from stream_gp._base.compiled import Singles
from stream_gp._site.map.submap import Submap
from stream_gp._site.odometry import correlation
from stream_gp._site.odometry.grid import SIDE
from stream_gp._site.odometry.local_map import LocalMap
from stream_gp._site.odometry.mapping import LIFETIME
from stream_gp._site.odometry.matching import Surfaces, Tally
from stream_gp._site.odometry.odometer import Odometer
from stream_gp._site.odometry.poses import IDENTITY, Pose, inverse
from stream_gp._site.odometry.scans import COLUMNS
from stream_gp._site.odometry.trajectory import MIRROR

_PRIOR = 1.0  # how many points' pull the expected pose has
_ALIGNED = 96  # points
_FIRM = 4.0  # points
_WRONG, _STRAYS = (
    0.5,
    10,
)  # conflicts for each point that agrees, and beyond those, that belie a pose


class Weights(NamedTuple):
    """The log odds of a pose against "somewhere unmapped", for the root of each count of points.

    Neighbouring points tell much the same, hence the roots. See `benchmarks.evidence`.
    """

    agree: float = 0.93
    support: float = 1.82
    posts: float = 0.51
    rough: float = -1.51
    near: float = -0.42
    unseen: float = -0.26
    conflict: float = -1.06
    passing: float = 5.24  # the conflicts again, times the share of the robot's scans that move
    vanished: float = -0.53
    constant: float = -5.2
    blurred_rough: float = 1.2  # these two are times the submap's blur
    blurred: float = -2.8


class Match(NamedTuple):
    pose: Pose  # of the view's frame, in the submap's
    tally: Tally  # of the view's points
    vanished: int  # the submap's points that lie in the view's free space
    passing: float  # the view's
    blur: float  # the submap's

    @property
    def conflicts(self) -> float:
        """A point that was seen only once may be a passer-by, and counts half."""
        return (self.tally.conflict + self.tally.firm_conflict) / 2

    @property
    def clutter(self) -> float:
        return (self.conflicts + self.vanished) / max(self.tally.agree, 1)

    @property
    def is_firm(self) -> bool:
        """Whether what agrees fixes the pose in every direction."""
        return self.tally.support >= _FIRM

    def belies(self, clutter: float) -> bool:
        return self.conflicts + self.vanished > (_WRONG + clutter) * self.tally.agree + _STRAYS

    @property
    def features(self) -> list[float]:
        """In the order of `Weights`."""
        said = self.tally
        signs = said.agree, said.support, said.posts, said.rough, said.near, said.unseen
        conflicts = self.conflicts, self.passing * said.conflict, self.vanished
        roots = [math.sqrt(count) for count in (*signs, *conflicts, 1)]
        return [*roots, self.blur * math.sqrt(said.rough), self.blur]

    def score(self, weights: Weights) -> float:
        total = 0.0
        for weight, feature in zip(weights, self.features, strict=True):
            total += weight * feature
        return total


class View:
    """All that has been seen from one spot and on the way there. Each surface is in it once, so a
    second look at it is no new evidence.
    """

    def __init__(
        self, surfaces: Surfaces, points: Singles, recent: Singles, pose: Pose, passing: float
    ) -> None:
        self.surfaces, self.points, self.pose = surfaces, points, pose
        self._recent = recent  # odometry has bent these least
        self._passing = passing  # the share of the robot's scans that passers-by make up

    @classmethod
    def of_robot(cls, odometer: Odometer) -> Self:
        local = odometer.local
        return cls(
            local, local.view(), local.view(LIFETIME - 2), odometer.pose, odometer.usual.conflict
        )

    @classmethod
    def of_scan(cls, odometer: Odometer, scan: Singles) -> Self:
        """The robot's latest scan alone, in the frame of its local map."""
        alone = LocalMap.empty(odometer.local.cell)
        alone.insert(scan, odometer.pose)
        return cls(alone, points := alone.view(), points, odometer.pose, odometer.usual.conflict)

    @classmethod
    def of_submap(cls, submap: Submap) -> Self:
        return cls(submap, submap.points, submap.points, IDENTITY, 0.0)

    def mirrored(self) -> "View":
        surfaces, pose = self.surfaces, self.pose
        free = np.packbits(np.unpackbits(surfaces.free).reshape(SIDE, SIDE)[::-1])
        image = Surfaces(surfaces.points[:, :COLUMNS] * MIRROR, free, surfaces.cell)
        at = pose[0], -pose[1], pose[2], -pose[3]
        return View(image, self.points * MIRROR, self._recent * MIRROR, at, self._passing)

    @cached_property
    def directions(self) -> Singles:
        return correlation.directions(self._recent)

    @cached_property
    def voters(self) -> Singles:
        """Centred on the robot, since a search shifts them to where it may stand."""
        voters = correlation.sample(self._recent, self.directions, correlation.VOTERS)
        voters[:, :2] -= np.array(self.pose[:2], np.float32)
        return voters

    @cached_property
    def _aligned(self) -> Singles:
        return correlation.sample(self._recent, self.directions, _ALIGNED)

    def match(self, submap: Submap, guess: Pose) -> Match:
        pose = submap.align(self._aligned, guess, _PRIOR, _ALIGNED + 1)
        vanished = self.surfaces.conflicts(submap.points, inverse(pose), submap.cell)
        said, gone = submap.tally(self.points, pose), int(np.count_nonzero(vanished))
        return Match(pose, said, gone, self._passing, submap.source.blur)
