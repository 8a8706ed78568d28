"""Linking a new submap with earlier passes: by following known links, or else by searching.

One false link would mislead a whole neighbourhood, so a match that a search found must be coherent
three ways. It has no equally good rival. It agrees with the links round any loop that it closes.
And it stands on trial, to be taken back with all that followed from it, until more travel bears it
out.
"""

from collections.abc import Collection
from dataclasses import dataclass

import numpy as np

from stream_gp._base.compiled import Singles
from stream_gp._site.localisation.signatures import likeness
from stream_gp._site.map.atlas import Atlas
from stream_gp._site.map.graph import COST, TRIAL, Walk
from stream_gp._site.map.submap import SAME_PLACE, Match, Submap
from stream_gp._site.odometry.poses import IDENTITY, Pose, compose, gap, inverse
from stream_gp._site.odometry.search import locate, sample, score_table, turns

_FOLLOWED = 3  # earlier submaps that a new one is aligned with, at most
_NEARBY = 4.0  # spacings within which an earlier submap should overlap the new one
_DETOUR = 6.0  # spacings by which a path must exceed the straight line to be worth a second link
_SHORT = 30.0  # spacings: a path this short is trusted to say that a submap is elsewhere
_DRIFT, _TWIST = 0.03, 0.003  # metres and radians of error in each metre of a path
_PULL = 5.0  # cells of error that ICP can pull in without a search

# Submaps searched for each new one: a fixed budget, which bounds the time in a large site.
_SEARCHED_LOST, _SEARCHED_EXPLORING, _SEARCHED_PLACED = 64, 32, 12
_LEAST_VOTE = 0.66  # the mean score of the voting points, out of 2, that earns an alignment
_VERIFIED, _VERIFIED_RIVALS = 4, 10  # alignments for each search, and for one that finds a match
_RIVAL = 0.9  # the share of the best match's merit at which another place is as good
_BETTER = 0.8  # and at which a match on trial is worse

_PROOF, _DISPROOF = 60.0, -15.0  # the evidence, in points, that ends a trial either way
_MOST_EVIDENCE = 6.0  # that one new submap gives for a trial, since it is much like the last
_TELLING = 0.2  # and for each point of support, since one stretch of corridor is like any other
_CLUTTER_RATE = 0.05


@dataclass(frozen=True)
class Standard:
    """What a match needs. The site's clutter is how much its trusted matches conflict."""

    agree: int
    support: float
    conflict: float  # points allowed, for each that agrees
    clutter: float  # and this many times the clutter

    def margin(self, match: Match, clutter: float) -> float:
        return (self.conflict + self.clutter * clutter) * match.agree - match.conflict

    def met(self, match: Match, clutter: float) -> bool:
        enough = match.agree >= self.agree and match.support >= self.support
        return enough and self.margin(match, clutter) >= 0


_EXPECTED = Standard(agree=40, support=0, conflict=0.15, clutter=1.5)  # where short paths say
_ROUND_A_LOOP = Standard(agree=60, support=5, conflict=0.08, clutter=1.5)  # where long ones do
_UNEXPECTED = Standard(agree=70, support=8, conflict=0.045, clutter=1.5)  # found by a search
_ON_TRIAL = Standard(agree=0, support=0, conflict=0.04, clutter=1.5)  # its margin is evidence
_POSSIBLE = Standard(agree=0, support=0, conflict=0.3, clutter=1.5)
_STRAYS = 20  # conflicts past that, which make a contradiction


class Linker:
    """Links one new submap. `own` are those that share scans with it.

    A place that is busy with passers-by changes in other ways too, so their share of a robot's
    scans is the `least_clutter` to expect.
    """

    def __init__(self, atlas: Atlas, slot: int, own: Collection[int], least_clutter: float) -> None:
        self.matches: dict[int, Match] = {}
        self.contradicted = False  # the links put it somewhere that looks otherwise
        self._atlas, self._slot, self._own = atlas, slot, [slot, *own]
        self._new = atlas.submaps[slot]
        self._walk = atlas.graph.walk(slot)
        self._clutter = max(atlas.clutter, least_clutter)
        self._trial = 0  # that its matches rest on, if all do

    def follow(self) -> None:
        """Align it with the earlier submaps that the links place near it."""
        tried, spacing = np.zeros(len(self._atlas.entries), bool), self._new.spacing
        tried[self._own] = True
        for _ in range(_FOLLOWED):
            x, y, _, _, cost, _ = self._walk.paths.T
            distance = np.sqrt(x * x + y * y)
            worth = ~tried[self._walk.slots] & (distance < _NEARBY * spacing + _DRIFT * cost)
            if self.matches:
                worth &= (cost > distance + _DETOUR * spacing) | (distance < SAME_PLACE * spacing)
            if not worth.any():
                return
            row = int(np.where(worth, distance, np.inf).argmin())
            tried[self._walk.slots[row]] = True
            self._check(row)

    def search(self, *, lost: bool) -> None:
        """Look for it where no trusted path says that it is not."""
        if self.contradicted or (lost and not self.matches):
            budget = _SEARCHED_LOST
        else:
            budget = _SEARCHED_PLACED if self.matches and not self._trial else _SEARCHED_EXPLORING
        if not (candidates := self._candidates(budget)):
            return
        voters, guesses = sample(self._new.firm_points, self._new.directions), []
        good: list[tuple[float, int, Match]] = []
        for other in candidates:
            for score, pose in self._locate(voters, self._atlas.submaps[other]):
                if score >= _LEAST_VOTE * len(voters):
                    known = self.matches and self._agrees(self._walk, other, pose)
                    guesses += [] if known else [(score, other, pose)]
        for rank, (_, other, guess) in enumerate(sorted(guesses, reverse=True)):
            if rank >= (_VERIFIED_RIVALS if good else _VERIFIED):
                break
            match = self._new.match(self._atlas.submaps[other], guess)
            if _UNEXPECTED.met(match, self._clutter):
                good.append((self._merit(match), other, match))
        if good:
            (_, other, match), *rivals = sorted(good, reverse=True)
            if not self._has_rival(other, match, rivals) and self._closes_loop(other, match):
                self._link(other, match, self._atlas.open_trial(self._slot))

    def _check(self, row: int) -> None:
        atlas, other = self._atlas, int(self._walk.slots[row])
        cost, trial = float(self._walk.paths[row, COST]), int(self._walk.paths[row, TRIAL])
        target, guess = atlas.submaps[other], inverse(self._walk.pose(row))
        slack, twist = self._error(cost)
        start, far = guess, slack > _PULL * target.cell
        if far:
            poses = self._locate(
                sample(self._new.firm_points, self._new.directions), target, guess, slack
            )
            start = max((p for p in poses if gap(p[1], guess)[1] < twist), default=(0, guess))[1]
        match = self._new.match(target, start)
        distance, turn = gap(match.pose, guess)
        fits = (_ROUND_A_LOOP if far else _EXPECTED).met(match, self._clutter)
        fits &= distance < 1.5 * slack and turn < 1.5 * twist
        first = not self.matches
        if fits:
            self._trial = 0 if self.matches and not self._trial else trial
            self._link(other, match, trial)
        elif far or not first:
            return
        else:
            self.contradicted |= _POSSIBLE.margin(match, self._clutter) < -_STRAYS
        if trial:
            self._weigh(trial, match, first)
        elif fits:
            atlas.clutter += _CLUTTER_RATE * (match.conflict / match.agree - atlas.clutter)
        self._walk = atlas.graph.walk(self._slot)

    def _weigh(self, trial: int, match: Match, first: bool) -> None:
        atlas, most = self._atlas, min(_TELLING * match.support, _MOST_EVIDENCE) if first else 0.0
        atlas.trials[trial] += min(_ON_TRIAL.margin(match, self._clutter), most)
        if atlas.trials[trial] >= _PROOF:
            atlas.end_trial(trial, keep=True)
            self._trial = 0
        elif atlas.trials[trial] <= _DISPROOF:
            self._take_back(trial)

    def _take_back(self, trial: int) -> None:
        self._atlas.end_trial(trial, keep=False)
        linked = self._atlas.graph.neighbours(self._slot)
        self.matches = {other: match for other, match in self.matches.items() if other in linked}
        self._trial, self.contradicted = 0, True

    def _link(self, other: int, match: Match, trial: int) -> None:
        self._atlas.join(self._slot, other, inverse(match.pose), trial)
        self.matches[other] = match

    def _locate(
        self, voters: Singles, target: Submap, around: Pose = IDENTITY, radius: float = 1e3
    ) -> list[tuple[int, Pose]]:
        angles = turns(self._new.directions, target.directions, 4)
        table = score_table(target.points, target.free, target.cell)
        return locate(voters, angles, table, target.cell, around[:2], radius)

    def _candidates(self, budget: int) -> list[int]:
        """Half by their signatures, and half in rotation, so that each gets its turn."""
        atlas, walk = self._atlas, self._walk
        unknown, trusted = atlas.entries["number"] > 0, walk.paths[:, TRIAL] == 0
        if self.matches:
            unknown[walk.slots[trusted] if self._trial else walk.slots] = False
        elif not self.contradicted:
            short = walk.paths[:, COST] < _SHORT * self._new.spacing
            unknown[walk.slots[trusted & short]] = False
        unknown[self._own] = False
        slots, half = np.flatnonzero(unknown), budget // 2
        if not len(slots) or 2 * len(self._new.points) < _UNEXPECTED.agree:
            return []
        alike = likeness(atlas.signatures, atlas.signatures[self._slot])[slots]
        ranked = slots[(-alike).argsort(kind="stable")]
        rest = np.sort(ranked[half:])
        stride = max(len(rest) // half, 1)
        return [
            *ranked[:half].tolist(),
            *rest[atlas.made * 7919 % stride :: stride][:half].tolist(),
        ]

    def _closes_loop(self, other: int, match: Match) -> bool:
        """Whether a match can stand beside the path that already leads there, if one does.

        A path that is on trial gives way to a better match.
        """
        row = self._walk.row_of(other)
        if row is None or self._agrees(self._walk, other, match.pose):
            return True
        trial = int(self._walk.paths[row, TRIAL])
        if self.matches:
            better = self._beats(match, max(self.matches.values(), key=self._merit))
        else:
            better = self.contradicted or self._atlas.trials.get(trial, 0) < 0
        if better and trial:
            self._take_back(trial)
        return better

    def _beats(self, match: Match, held: Match) -> bool:
        """Size alone is not enough: in a symmetric building a false match may overlap more."""
        ours, theirs = self._merit(match), self._merit(held)
        return _BETTER * ours > theirs and ours * held.agree > theirs * match.agree

    def _has_rival(self, other: int, match: Match, rivals: list[tuple[float, int, Match]]) -> bool:
        """Whether a match nearly as good puts the robot somewhere else."""
        walk = self._atlas.graph.walk(other, 256)
        return any(
            merit > _RIVAL * self._merit(match)
            and walk.row_of(rival) is not None
            and not self._agrees(walk, rival, second.pose, match.pose)
            for merit, rival, second in rivals
        )

    def _agrees(self, walk: Walk, other: int, pose: Pose, own: Pose = IDENTITY) -> bool:
        """Whether the new submap can lie both at `pose` in `other`, and at `own` in the walk."""
        if (row := walk.row_of(other)) is None:
            return False
        distance, turn = gap(compose(walk.pose(row), pose), own)
        slack, twist = self._error(walk.paths[row, COST])
        return distance < 2.5 * slack and turn < 2 * twist

    def _error(self, cost: float) -> tuple[float, float]:
        """How far off a path of this cost may be, in metres and in radians."""
        return 2.5 * self._new.cell + _DRIFT * cost, 0.1 + _TWIST * cost

    def _merit(self, match: Match) -> float:
        """A conflict counts for more where true matches have few."""
        return match.agree - match.conflict / (0.1 + 2 * self._clutter)
