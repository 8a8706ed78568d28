"""Linking a new submap with earlier passes: by following known links, or else by searching.

One false link would mislead a whole neighbourhood, so a match that a search found must be coherent
three ways. It has no equally good rival. It agrees with the links round any loop that it closes.
And it stands on trial, to be taken back with all that followed from it, until more travel bears it
out.
"""

from collections.abc import Collection
from dataclasses import dataclass

import numpy as np

from stream_gp._tracking.atlas import Atlas
from stream_gp._tracking.graph import COST, TRIAL
from stream_gp._tracking.poses import Pose, compose, gap, inverse
from stream_gp._tracking.search import locate, sample, score_table, turns
from stream_gp._tracking.signatures import likeness
from stream_gp._tracking.submap import Match, Submap

_FOLLOWED = 3  # earlier submaps that a new one is aligned with, at most
_NEARBY = 3.0  # spacings within which an earlier submap should overlap the new one
_DETOUR = 6.0  # spacings by which a path must exceed the straight line to be worth a second link
_DRIFT, _TWIST = 0.03, 0.003  # metres and radians of error in each metre of a path

_SEARCHED_LOST, _SEARCHED = 24, 8  # submaps searched for each new one, while lost and otherwise
_LEAST_VOTE = 0.66  # the mean score of the voting points, out of 2, that earns an alignment
_VERIFIED = 3  # alignments for each search
_RIVAL = 0.7  # the share of the best match's merit at which another place is as good
_PROOF = 6  # later matches that end a trial


@dataclass(frozen=True)
class Standard:
    """What a match needs. Clutter is the share of points that conflict in the site's true ones."""

    agree: int
    support: float
    conflict: float  # for each point that agrees
    clutter: float  # times the clutter, more

    def met(self, match: Match, clutter: float) -> bool:
        allowed = (self.conflict + self.clutter * clutter) * match.agree
        enough = match.agree >= self.agree and match.support >= self.support
        return enough and match.conflict <= allowed


_EXPECTED = Standard(agree=40, support=0, conflict=0.15, clutter=1.0)  # where short paths say
_ROUND_A_LOOP = Standard(agree=60, support=6, conflict=0.08, clutter=1.0)  # where long ones do
_UNEXPECTED = Standard(agree=100, support=12, conflict=0.05, clutter=2.0)  # found by a search
_CONTRADICTION = 0.3  # conflicts for each point that agrees, beyond the clutter
_STRAYS = 20  # conflicts that say nothing, however few points agree


class Linker:
    """Links one new submap. `own` are those that share scans with it."""

    def __init__(self, atlas: Atlas, slot: int, own: Collection[int]) -> None:
        self.matches: dict[int, Match] = {}
        self.contradicted = False  # the links said that it is somewhere that looks otherwise
        self._atlas, self._slot, self._own = atlas, slot, [slot, *own]
        self._new = atlas.submaps[slot]
        self._voters = sample(self._new.points, self._new.directions)
        self._walk = atlas.graph.walk(slot)

    def follow(self) -> None:
        """Align it with the earlier submaps that the links place near it."""
        tried, spacing = np.zeros(len(self._atlas.entries), bool), self._new.spacing
        tried[self._own] = True
        for _ in range(_FOLLOWED):
            x, y, _, _, cost, _ = self._walk.paths.T
            distance = np.sqrt(x * x + y * y)
            worth = ~tried[self._walk.slots] & (distance < _NEARBY * spacing + _DRIFT * cost)
            if self.matches:
                worth &= (cost > distance + _DETOUR * spacing) | (distance < 0.8 * spacing)
            if not worth.any():
                return
            row = int(np.where(worth, distance, np.inf).argmin())
            tried[self._walk.slots[row]] = True
            self._check(row)

    def search(self, *, lost: bool) -> None:
        """Look for it among the submaps that no short path leads to."""
        found = []
        for other in self._candidates(_SEARCHED_LOST if lost else _SEARCHED):
            for score, pose in self._locate(self._atlas.submaps[other]):
                if score >= _LEAST_VOTE * len(self._voters):
                    found.append((score, other, pose))
        good = []
        for _, other, guess in sorted(found, reverse=True)[:_VERIFIED]:
            match = self._new.match(self._atlas.submaps[other], guess)
            if _UNEXPECTED.met(match, self._atlas.clutter) and self._closes(other, match):
                good.append((match.agree - 5 * match.conflict, other, match))
        if not good:
            return
        (merit, other, match), *rest = sorted(good, reverse=True)
        if not self._has_rival(other, match, [one[1:] for one in rest if one[0] > _RIVAL * merit]):
            trial = self._atlas.number(self._slot)
            self._atlas.trials[trial] = 0
            self._link(other, match, trial)

    def _check(self, row: int) -> None:
        atlas, other = self._atlas, int(self._walk.slots[row])
        cost, trial = float(self._walk.paths[row, COST]), int(self._walk.paths[row, TRIAL])
        target, guess = atlas.submaps[other], inverse(self._walk.pose(row))
        slack, twist = self._error(cost)
        far = slack > 5 * target.cell  # beyond what ICP can pull in
        start = guess
        if far:
            poses = self._locate(target, guess, slack)
            start = max((p for p in poses if gap(p[1], guess)[1] < twist), default=(0, guess))[1]
        match = self._new.match(target, start)
        distance, turn = gap(match.pose, guess)
        fits = (_ROUND_A_LOOP if far else _EXPECTED).met(match, atlas.clutter)
        clashes = match.conflict > (_CONTRADICTION + atlas.clutter) * match.agree + _STRAYS
        if fits and distance < 1.5 * slack and turn < 1.5 * twist:
            self._link(other, match, trial)
            atlas.clutter += 0.05 * (match.conflict / match.agree - atlas.clutter)
            if trial:
                atlas.trials[trial] += 1
                if atlas.trials[trial] >= _PROOF:
                    atlas.end_trial(trial, keep=True)
        elif clashes and not far and not self.matches:
            self.contradicted = True
            if trial:
                atlas.end_trial(trial, keep=False)
        else:
            return
        self._walk = atlas.graph.walk(self._slot)

    def _link(self, other: int, match: Match, trial: int) -> None:
        self._atlas.join(self._slot, other, inverse(match.pose), trial)
        self.matches[other] = match

    def _error(self, cost: float) -> tuple[float, float]:
        """How far off a path of this cost may be, in metres and in radians."""
        return 2.5 * self._new.cell + _DRIFT * cost, 0.1 + _TWIST * cost

    def _locate(
        self, target: Submap, around: Pose = (0.0, 0.0, 1.0, 0.0), radius: float = 1e3
    ) -> list[tuple[int, Pose]]:
        angles = turns(self._new.directions, target.directions, 4)
        table = score_table(target.points, target.free, target.cell)
        return locate(self._voters, angles, table, target.cell, around[:2], radius)

    def _candidates(self, budget: int) -> list[int]:
        """Half by their signatures, and half in rotation, so that each gets its turn."""
        atlas, walk = self._atlas, self._walk
        unknown = atlas.entries["number"] > 0
        if self.matches:
            unknown[walk.slots] = False
        elif not self.contradicted:
            unknown[walk.slots[walk.paths[:, COST] < 30 * self._new.spacing]] = False
        unknown[self._own] = False
        slots, half = np.flatnonzero(unknown), budget // 2
        if not len(slots) or 2 * len(self._new.points) < _UNEXPECTED.agree:
            return []
        alike = likeness(atlas.signatures, atlas.signatures[self._slot])[slots]
        ranked = slots[(-alike).argsort(kind="stable")]
        rest = np.sort(ranked[half:])
        stride = max(len(rest) // half, 1)
        return [*ranked[:half].tolist(), *rest[atlas.made * 7 % stride :: stride][:half].tolist()]

    def _closes(self, other: int, match: Match) -> bool:
        """Whether a match agrees with the path that already leads there, if one does."""
        row = self._walk.row_of(other)
        if row is None or self.contradicted:
            return True
        distance, turn = gap(inverse(self._walk.pose(row)), match.pose)
        slack, twist = self._error(self._walk.paths[row, COST])
        return distance < 3 * slack and turn < 2 * twist

    def _has_rival(self, other: int, match: Match, rest: list[tuple[int, Match]]) -> bool:
        """Whether one of the other good matches puts the robot somewhere else."""
        walk = self._atlas.graph.walk(other, 256)
        for rival, second in rest:
            if (row := walk.row_of(rival)) is not None:
                distance, turn = gap(compose(walk.pose(row), second.pose), match.pose)
                slack, twist = self._error(walk.paths[row, COST])
                if distance > 2 * slack or turn > 2 * twist:
                    return True
        return False
