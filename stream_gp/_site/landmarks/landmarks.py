"""A site's landmarks: those that labels taught, and those that were drawn."""

import math
from collections.abc import Sequence
from copy import copy, deepcopy
from typing import Self, TypeAlias

import numpy as np

from stream_gp._base.compiled import Floats, Mask
from stream_gp._base.copying import twin
from stream_gp._base.floor import Outline
from stream_gp._site.landmarks import majority, marks
from stream_gp._site.landmarks.drawn import Drawn
from stream_gp._site.landmarks.learner import MEASURE_EVERY, Claim, RegionLearner
from stream_gp._site.landmarks.marks import BACKGROUND, NAME, Marks, with_mark
from stream_gp._site.map.atlas import Atlas
from stream_gp._site.odometry.poses import Pose, inverse, rotate, transform

Place: TypeAlias = tuple[int, Pose]  # a slot, and a pose in its submap

_BESIDE = 1.0  # metres
_PARKED, _SWEPT = 20, 5  # labels in a row at one spot, and the cells that they then speak for
_OVERRULING = (
    0.6,
    0.3,
)  # the sizes within which a label moves a contested outline's vote, and how far


class Landmarks:
    """Landmarks go by number here."""

    def __init__(self, floor: int) -> None:
        self.marks, self.drawn, self.learner = Marks(), Drawn(), RegionLearner(floor)
        self.labels = self.negatives = 0

    def snapshot(self) -> Self:
        """A copy to draw from."""
        other = copy(self)
        other.marks, other.drawn = twin(self.marks), twin(self.drawn)
        other.learner = deepcopy(self.learner)
        return other

    def claims(self, atlas: Atlas, places: Sequence[Place]) -> tuple[list[Claim], float]:
        """What each landmark says of one position, the likeliest first; and how strange it is,
        from 0 to 1. Each of the places is that position, with the same axes, in another submap.
        """
        claims: list[Claim] = []
        strangeness, nearby = 1.0, marks.NONE
        if self.learner.extents and places:
            found = [self.nearby(atlas, place) for place in places]
            nearby = found[0] if len(found) == 1 else np.concatenate(found)
            claims = self.learner.claims(nearby)
            strangeness = marks.strangeness(nearby, self.learner.usual_size)
        if self.drawn.held:
            for slot, pose in places:
                if atlas.part(slot) == atlas.site:
                    claims, strangeness = self._with_drawn(atlas, slot, pose, claims, nearby), 0.0
                    break
        return sorted(claims, reverse=True), strangeness

    def nearby(self, atlas: Atlas, place: Place) -> Floats:
        walk = atlas.graph.around(place[0])
        return self.marks.gather(walk, inverse(place[1]), self.learner.radius)

    def near(self, atlas: Atlas, x: float, y: float) -> int:
        """The landmark that a position in the site lies in or beside, or else the background."""
        gaps = [(-depth, name) for name, depth in self.drawn.depths(atlas, x, y, _BESIDE).items()]
        if self.learner.extents and (place := atlas.place_of((x, y, 1.0, 0.0))):
            for _, _, name, square in marks.nearest_of_each(self.nearby(atlas, place), 1, 0.0):
                gaps.append((math.sqrt(square) - self.learner.extents[name].size / 4, int(name)))
        return min([*gaps, (_BESIDE, BACKGROUND)])[1]

    def learn(self, atlas: Atlas, place: Place, name: int, *, replace: bool) -> list[int]:
        """Returns the drawn landmarks that labels now contest."""
        (slot, (x, y, _, _)), cell, learner = place, atlas.submaps[place[0]].cell, self.learner
        self.labels += 1
        self.negatives += name == BACKGROUND
        if replace:
            self._sweep(atlas, place, 1.5 * cell, name)
        before = self.marks.of(slot)
        self.marks.set(slot, with_mark(before, x, y, float(name), float(self.labels), cell))
        if name == BACKGROUND:
            due = self.negatives % (2 * MEASURE_EVERY) == 0
        else:
            due, extent = learner.count(name, cell), learner.extents[name]
            extent.parked = extent.parked + 1 if len(self.marks.of(slot)) <= len(before) else 0
            if extent.parked == _PARKED and self._stands_alone(atlas, place, name, cell):
                self._sweep(atlas, place, _SWEPT * cell, name)
        if due and learner.extents:
            learner.measure(self.nearby(atlas, place))
        if not self.drawn.held or atlas.part(slot) != atlas.site:
            return []
        return self.drawn.test(atlas, *atlas.framed(*place)[:2], name, self.labels)

    def draw(self, atlas: Atlas, name: int, outline: Outline) -> None:
        """It overrides the earlier labels: its own, and any within the outline."""
        self.rename(atlas, name, None)
        self.drawn.put(atlas, name, outline)
        for slot in list(self.marks.held):
            if atlas.part(slot) == atlas.site:
                pose, held = atlas.graph.nodes[slot].pose, self.marks.of(slot)
                spots = (transform(pose, x, y) for x, y in held[:, :2].tolist())
                self._erase(
                    slot, np.array([name in self.drawn.depths(atlas, *s, 0) for s in spots])
                )

    def rename(self, atlas: Atlas, old: int, new: int | None) -> None:
        """Give a landmark's marks to another, or drop them."""
        for slot, held in list(self.marks.held.items()):
            if (own := held[:, NAME] == old).any():
                renamed = held.copy()  # a snapshot may share the old ones
                renamed[own, NAME] = new or BACKGROUND
                self.marks.set(slot, renamed if new else held[~own])
        extents, drawn = self.learner.extents, self.drawn.held
        # Labels that taught one of the two must go on counting beside the other's outline.
        taught = any(name in extents and name not in drawn for name in (old, new))
        if new and old in extents:
            extents.setdefault(new, extents[old])
        self.learner.drop(old)
        if new and (old in drawn or new in drawn):
            self.drawn.merge(atlas, old, new, contested=taught)
        self.drawn.set(old, None)

    def move(self, atlas: Atlas, slot: int, into: int, pose: Pose) -> None:
        """A submap is about to go, and lies at `pose` in another."""
        held, kept = self.marks.of(slot), self.marks.of(into)
        if len(held):
            cell = atlas.submaps[into].cell
            for x, y, name, stamp in sorted(held.tolist(), key=lambda mark: mark[-1]):
                kept = with_mark(kept, *transform(pose, x, y), name, stamp, cell)
            self.marks.set(into, kept)
            self.marks.set(slot, held[:0])
        self.drawn.repin(atlas, slot, into)

    def _with_drawn(
        self, atlas: Atlas, slot: int, pose: Pose, learned: list[Claim], nearby: Floats
    ) -> list[Claim]:
        """An outline has the last word on its landmark, and within it, until labels contest it."""
        here, held, claims, left = atlas.framed(slot, pose), self.drawn.held, {}, 1.0
        for chance, name, x, y, size in self.drawn.claims(atlas, here[0], here[1]):
            if held[name].contested:
                examples = majority.thin(nearby, float(name), 0.0, 0.0, size)
                reach, rate = _OVERRULING
                chance = majority.refine(chance, examples, 0.0, 0.0, reach * size, rate)
            claims[name] = Claim(chance, name, *rotate(inverse(here), x, y), size)
            left -= chance
        for claim in learned:
            if claim.name in claims and held[claim.name].contested:
                claims[claim.name] = max(claim, claims[claim.name])
            elif claim.name not in held or held[claim.name].contested:
                claims[claim.name] = claim._replace(chance=claim.chance * max(left, 0.0))
        return list(claims.values())

    def _stands_alone(self, atlas: Atlas, place: Place, name: int, cell: float) -> bool:
        """Whether a landmark's marks near a spot are all at that spot."""
        nearby = self.nearby(atlas, place)
        own = nearby[nearby[:, NAME] == name]
        return marks.count_within(own, 2 * cell) == marks.count_within(own, 2 * _SWEPT * cell)

    def _sweep(self, atlas: Atlas, place: Place, radius: float, name: int) -> None:
        """Erase the marks round a spot that say otherwise."""
        walk = atlas.graph.around(place[0])
        for row, slot in enumerate(walk.slots.tolist()):
            if len(held := self.marks.of(slot)):
                x, y = transform(inverse(walk.pose(row)), place[1][0], place[1][1])
                dx, dy = held[:, 0] - x, held[:, 1] - y
                self._erase(slot, (dx * dx + dy * dy < radius * radius) & (held[:, NAME] != name))

    def _erase(self, slot: int, gone: Mask) -> None:
        if gone.any():
            self.marks.set(slot, self.marks.of(slot)[~gone])
