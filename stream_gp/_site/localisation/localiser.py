"""Where a robot may be, beyond the ground that it is anchored in. It never writes to the site.

It weighs several poses against each other, and against "somewhere unmapped". The same search wakes
a robot, joins two parts and closes a loop: only the poses' priors differ.
"""

import math
from dataclasses import dataclass, field

import numpy as np

from stream_gp._base.compiled import Ints
from stream_gp._site.localisation import lookalikes
from stream_gp._site.localisation.evidence import Match, View
from stream_gp._site.localisation.hypothesis import DRIFT, Hypothesis
from stream_gp._site.localisation.search import search, search_near
from stream_gp._site.map.atlas import Atlas
from stream_gp._site.map.graph import COST
from stream_gp._site.map.submap import SPACING
from stream_gp._site.odometry.poses import IDENTITY, Pose, compose, gap
from stream_gp._site.tuning import Tuning

_SAME, _SAME_WAY = 5.0, 0.3  # cells and radians within which two poses are one
_WALKED = 512  # submaps within which a loop's length is known; any longer counts as the longest
_GATE = 8.0  # standard deviations of drift within which a loop can close
_HOPELESS = 1e-5  # odds, as a share of the best pose's or of "somewhere unmapped"


@dataclass(eq=False)
class Localiser:
    hypotheses: list[Hypothesis] = field(default_factory=list)  # the likeliest first
    belief: float = 0.0  # the probability of the first, and of the others within a few metres of it
    confirmed: bool = False  # the first is
    held: float = 0.0  # spacings of travel since then
    leaving: bool = False  # it has left the mapped ground
    likeness: float = lookalikes.UNLIKE  # the score that other places have lately reached

    @property
    def best(self) -> Hypothesis | None:
        return self.hypotheses[0] if self.hypotheses else None

    def shift(self, frame: Pose) -> None:
        for each in self.hypotheses:
            each.pose = compose(each.pose, frame)

    def suggest(self, atlas: Atlas, view: View, hint: Hypothesis, tuning: Tuning) -> None:
        """Add the pose that fits best near a hint. It has a head start, and no more."""
        if found := hint.nearest(atlas, view.pose):
            slot, pose, _ = found
            poses = pose, search_near(atlas, view, slot, pose, 0.4)
            tried = [_tried(atlas, view, slot, each, hint.prior, tuning) for each in poses]
            self.hypotheses.append(max(tried, key=lambda each: each.score))

    def follow(self, atlas: Atlas, view: View, travel: float, tuning: Tuning) -> None:
        """Carry each pose along by the robot's own motion, and weigh it against the new view."""
        kept, confirmed = [], self.best if self.confirmed else None
        for each in self.hypotheses:
            if (found := each.nearest(atlas, view.pose)) is None:
                continue
            slot, pose, distance = found
            submap, belied = atlas.submaps[slot], False
            each.slide += DRIFT * travel
            if distance < 2:
                slot, match = _best_match(atlas, view, each, (slot, pose), tuning)
                submap = atlas.submaps[slot]
                each.observe(atlas.number(slot), match, submap.cell)
                belied = match.belies(atlas.clutter)
            # Beyond the mapped ground, a confirmed pose neither gains nor loses.
            if distance < (1 if each is confirmed else 2):
                blur = submap.source.blur
                gain = each.score + tuning.foretold * (1 + 2 * blur * blur)
                each.carried += gain * min(travel / submap.spacing * tuning.carried, 1)
                each.score = match.score(tuning.weights)
            elif each is not confirmed or belied or distance > tuning.probation:
                continue
            if each is confirmed:
                self.confirmed = not belied and each.odds > 1
                self.held, self.leaving = self.held + travel / submap.spacing, distance > 1
            kept.append(each)
        self.hypotheses, self.confirmed = kept, self.confirmed and confirmed in kept

    def search(self, atlas: Atlas, view: View, anchor: Hypothesis | None, tuning: Tuning) -> int:
        """Look wherever the robot's own links do not rule out. Returns in how many submaps."""
        loops = _Loops(atlas, view, anchor)
        if not len(slots := loops.searchable()):
            return 0
        known = {each: found for each in self.hypotheses if (found := each.locate(atlas))}
        places, tried = {each: _place(atlas, view, *found) for each, found in known.items()}, 0
        for slot, pose in search(atlas, view, slots):
            place, prior = _place(atlas, view, slot, pose), loops.prior(slot, pose)
            if prior and not any(_is_same(place, other, view) for other in places.values()):
                self.hypotheses.append(_tried(atlas, view, slot, pose, prior, tuning))
                places[self.hypotheses[-1]] = place
                if (tried := tried + 1) == tuning.hypotheses:
                    break
        scores = [(each.score, part) for each, (part, _) in places.items()]
        self.likeness = lookalikes.likeness(self.likeness, scores)
        return len(slots)

    def weigh(self, atlas: Atlas, view: View, anchor: Hypothesis | None, tuning: Tuning) -> None:
        """Keep the likeliest few distinct poses, and give each its probability."""
        home = anchor and anchor.locate(atlas)
        own = set(atlas.graph.around(home[0]).slots.tolist()) if home else set()
        first, kept = self.best if self.confirmed else None, list[tuple[float, Hypothesis]]()
        places: list[tuple[int, Pose]] = []
        ranked = sorted(((each.odds, each) for each in self.hypotheses), key=lambda pair: -pair[0])
        for odds, each in ranked:
            likely = odds > _HOPELESS * max(ranked[0][0], 1) and len(kept) < tuning.hypotheses
            if (likely or each is first) and (found := each.locate(atlas)) and found[0] not in own:
                place = _place(atlas, view, *found)
                if not any(_is_same(place, other, view) for other in places):
                    kept.append((odds, each))
                    places.append(place)
        for (odds, each), (part, _) in zip(kept, places, strict=True):
            # Two parts may hold the same ground, so a rival in another counts for less.
            total = 1.0
            for (rival, _), (its, _) in zip(kept, places, strict=True):
                total += rival if its == part else math.sqrt(rival)
            each.probability = odds / total
        self.hypotheses = [each for _, each in kept]
        best, self.belief = self.best, 0.0
        for each, place in zip(self.hypotheses, places, strict=True):
            self.belief += each.probability * _is_same(place, places[0], view, SPACING)
        if best is None or best is not first:
            self.confirmed, self.held, self.leaving = False, 0.0, False
        if best and best.probability > tuning.confirming_odds * (1 - best.probability):
            self.confirmed = self.confirmed or self._may_confirm(atlas, view, anchor, tuning)

    def stands_out(self, atlas: Atlas, anchor: Hypothesis | None, robot: Pose) -> bool:
        return lookalikes.stands_out(atlas, self.hypotheses[0], anchor, robot, self.likeness)

    def _may_confirm(
        self, atlas: Atlas, view: View, anchor: Hypothesis | None, tuning: Tuning
    ) -> bool:
        """Beyond the mapped ground a pose keeps its odds only because nothing can test it."""
        best = self.hypotheses[0]
        if (nearest := best.nearest(atlas, view.pose)) is None or nearest[2] >= 1:
            return False
        return best.prior == tuning.hint_odds or self.stands_out(atlas, anchor, view.pose)


class _Loops:
    """What a robot's anchor says of the rest of its own part, given the drift on the way there."""

    def __init__(self, atlas: Atlas, view: View, anchor: Hypothesis | None) -> None:
        self._atlas, self._view = atlas, view
        self._home = anchor and anchor.locate(atlas)
        self._costs: dict[int, float] = {}

    def searchable(self) -> Ints:
        atlas, graph = self._atlas, self._atlas.graph
        own = atlas.part(self._home[0]) if self._home else 0
        wanted = np.zeros(len(graph.parts), bool)
        for part in atlas.published - {own}:
            wanted |= graph.parts == part
        if self._home and graph.sizes[own] > len(graph.around(self._home[0]).slots):
            wanted[self._within_drift(self._home[0], own)] = True
        return np.flatnonzero(wanted)

    def prior(self, slot: int, pose: Pose) -> float:
        if not self._home or slot not in self._costs:
            return 1.0
        atlas, submap, robot = self._atlas, self._atlas.submaps[slot], self._view.pose
        expected = atlas.framed(self._home[0], compose(self._home[1], robot))
        distance, turn = gap(expected, atlas.framed(slot, compose(pose, robot)))
        slack = submap.cell + DRIFT * self._costs[slot]
        twist = 0.02 + DRIFT / 4 * self._costs[slot] / submap.spacing
        distance, turn = distance / slack, turn / twist
        if max(distance, turn) > _GATE:
            return 0.0
        tails = 1 + (distance * distance + turn * turn) / 4
        return submap.spacing * submap.spacing / (slack * slack * twist * tails * tails)

    def _within_drift(self, slot: int, part: int) -> Ints:
        assert self._home
        atlas, graph = self._atlas, self._atlas.graph
        x, y, _, _ = atlas.framed(slot, compose(self._home[1], self._view.pose))
        walk = graph.walk(slot, _WALKED)
        costs = np.full(len(graph.parts), walk.paths[-1, COST])
        costs[walk.slots] = walk.paths[:, COST]
        reach = atlas.submaps[slot].spacing + _GATE * DRIFT * costs
        dx, dy = graph.poses[:, 0] - x, graph.poses[:, 1] - y
        near = (graph.parts == part) & (dx * dx + dy * dy < reach * reach)
        near[graph.around(slot).slots] = False
        slots = np.flatnonzero(near)
        self._costs = dict(zip(slots.tolist(), costs[slots].tolist(), strict=True))
        return slots


def _best_match(
    atlas: Atlas, view: View, each: Hypothesis, nearest: tuple[int, Pose], tuning: Tuning
) -> tuple[int, Match]:
    """In the nearest submap, or in the last one while that has seen more of the view.

    Imported submaps have all seen as much, so to choose between them would only add noise.
    """
    match, last = view.match(atlas.submaps[nearest[0]], nearest[1]), each.locate(atlas)
    if last and last[0] != nearest[0] and not (match.blur or match.belies(atlas.clutter)):
        submap = atlas.submaps[last[0]]
        if gap(IDENTITY, compose(last[1], view.pose))[0] < 2 * submap.spacing:
            before = view.match(submap, last[1])
            if before.score(tuning.weights) > match.score(tuning.weights):
                return last[0], before
    return nearest[0], match


def _tried(
    atlas: Atlas, view: View, slot: int, pose: Pose, prior: float, tuning: Tuning
) -> Hypothesis:
    submap = atlas.submaps[slot]
    match = view.match(submap, pose)
    score = match.score(tuning.weights)
    hypothesis = Hypothesis(0, pose, prior, score, slide=submap.spacing / 2)
    hypothesis.observe(atlas.number(slot), match, submap.cell)
    return hypothesis


def _place(atlas: Atlas, view: View, slot: int, pose: Pose) -> tuple[int, Pose]:
    return atlas.part(slot), atlas.framed(slot, compose(pose, view.pose))


def _is_same(
    one: tuple[int, Pose], other: tuple[int, Pose], view: View, cells: float = _SAME
) -> bool:
    if one[0] != other[0]:
        return False
    distance, turn = gap(one[1], other[1])
    return distance < cells * view.surfaces.cell and turn < _SAME_WAY
