"""One robot's motion from scan to scan, found by matching each scan with its recent ones."""

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from stream_gp._compiled import Singles
from stream_gp._tracking.grid import SIDE, Bytes
from stream_gp._tracking.mapping import HITS, LIFE, insert, lasting, moved, resampled, seen_through
from stream_gp._tracking.matching import align, tally, verdicts
from stream_gp._tracking.poses import IDENTITY, Pose, between, compose, gap, inverse
from stream_gp._tracking.search import directions, locate, sample, score_table, turns
from stream_gp._tracking.submap import Submap

_WHEELS, _GUESSWORK = 1.0, 0.3  # how many points' pull the wheels' guess has, and any other
_THROUGH = 1.0  # agreeing points that one point of the map cancels, if a beam passes through it
_SURPRISE, _SURPRISE_BLIND = 0.5, 0.03  # the fit that it costs to be far from the guess
_BELIED = 0.0
_GOOD = 0.8  # of the usual fit: a guess that fits this well is taken with no further search
_BAD = 0.25  # of the usual fit: under this, the scan was not recognised
_TURNS = 6  # headings to search at
_LEAP = 5.0  # usual steps beyond which the wheels' step is a restart, not a drive
_FEW = 8  # points, below which a scan says nothing
_MEMORY = 0.05  # how fast the usual fit and the usual step follow the latest


class Fit(NamedTuple):
    score: float  # the share of points that agree, less those that conflict
    agree: float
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

    def fit(self, scan: Singles, guess: Pose, prior: float) -> Fit:
        pose = align(scan, self.points, self.cell, guess, prior, 1 + len(scan) // 120)
        said = verdicts(scan, pose, self.points, self.free, self.cell)
        agree, conflict, near = (count / len(scan) for count in tally(scan, said)[:3])
        return Fit(agree - conflict, agree, 1 - agree - conflict - near, pose)

    def merit(self, scan: Singles, fit: Fit) -> float:
        """A passer-by can stand in free space, but only a wrong pose sees through a wall."""
        through = seen_through(self.points, self.counts, self.cell, scan, fit.pose)
        return fit.score - _THROUGH * through / len(scan)

    def search(self, scan: Singles, around: Pose, radius: float) -> list[Fit]:
        """The best fits at any heading."""
        histogram = directions(scan)
        angles = turns(histogram, directions(self.points), _TURNS)
        table = score_table(self.points, self.free, self.cell)
        found = locate(sample(scan, histogram), angles, table, self.cell, around[:2], radius)
        return [self.fit(scan, pose, _GUESSWORK) for _, pose in sorted(found, reverse=True)[:3]]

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
        points = self.points[lasting(self.points, self.counts, self.free, self.cell)]
        return Submap.of(points, self.free, self.cell, robot, bag)


@dataclass(eq=False)
class Odometer:
    """Keeps a robot's pose in its local map."""

    local: LocalMap
    pose: Pose = IDENTITY
    motion: Pose = IDENTITY  # the last step
    wheels: Pose | None = None  # their last reading
    usual_fit: float = 0.7
    usual_step: float = 0.5

    def advance(self, scan: Singles, wheels: Pose | None) -> bool:
        """Move on to the next scan. False if it does not follow on from the last one."""
        reported = between(self.wheels, wheels) if self.wheels and wheels else None
        self.wheels = wheels
        reach = max(_LEAP * self.usual_step, 10 * self.local.cell)
        leapt = reported is not None and gap(IDENTITY, reported)[0] > reach
        if min(len(scan), len(self.local.points)) < _FEW:
            fit = (
                None
                if leapt
                else Fit(self.usual_fit, 0, 0, compose(self.pose, reported or IDENTITY))
            )
        elif reported is None:
            fit = self._blind(scan, reach)
        elif leapt:
            fit = self._after_leap(scan, reported)
        else:
            fit = self._on_wheels(scan, reported, reach)
        if fit is None:
            return False
        self.motion, self.pose = between(self.pose, fit.pose), fit.pose
        self.usual_fit += _MEMORY * (fit.score - self.usual_fit)
        self.usual_step += _MEMORY * (gap(IDENTITY, self.motion)[0] - self.usual_step)
        return True

    def _on_wheels(self, scan: Singles, reported: Pose, reach: float) -> Fit | None:
        """The wheels are believed unless the scan fits much better elsewhere, or belies them."""
        local, guess = self.local, compose(self.pose, reported)
        first = local.fit(scan, guess, _WHEELS)
        if self._is_good(first):
            return first
        others = [local.fit(scan, compose(self.pose, self.motion), _GUESSWORK)]
        others += local.search(scan, self.pose, reach / 2)

        def merit(fit: Fit) -> float:
            distance, turn = gap(fit.pose, guess)
            surprise = min(distance / (reach / 2) + turn, 1)
            return local.merit(scan, fit) + fit.unseen / 2 - _SURPRISE * surprise

        best = max([first, *others], key=merit)
        return best if merit(best) > _BELIED else None

    def _blind(self, scan: Singles, reach: float) -> Fit | None:
        local, guess = self.local, compose(self.pose, self.motion)
        first = local.fit(scan, guess, _GUESSWORK)
        if self._is_good(first) and gap(first.pose, guess)[1] < 0.3:
            return first
        others = [local.fit(scan, self.pose, _GUESSWORK), *local.search(scan, self.pose, reach / 2)]

        def merit(fit: Fit) -> float:
            distance, turn = gap(fit.pose, guess)
            return local.merit(scan, fit) - _SURPRISE_BLIND * (distance / (reach / 2) + turn)

        best = max([first, *others], key=merit)
        return best if merit(best) > _BAD * self.usual_fit else None

    def _after_leap(self, scan: Singles, reported: Pose) -> Fit | None:
        """The wheels started again from zero, or scans were lost. Only a good fit is believed."""
        steps = (reported, self.motion, IDENTITY)
        best = max(self.local.fit(scan, compose(self.pose, step), _GUESSWORK) for step in steps)
        return best if self.local.merit(scan, best) >= _GOOD * self.usual_fit else None

    def _is_good(self, fit: Fit) -> bool:
        return fit.score >= _GOOD * self.usual_fit
