"""Refuses bags that are unlike every view, on a feed that never says "no landmark".

Labels of no landmark teach the views how far they reach. Without them the reach only grows, until
every bag is given a name. So a limit is then set from the labelled bags alone.

Some feeds have no such label because every bag does belong to a class. No limit applies where the
labels show that: if far views still give the right name, or if the classes border on each other.
"""

import numpy as np

from stream_gp._bags.classifiers.memory import Memory
from stream_gp._bags.winnow import votes
from stream_gp._base.compiled import Floats, Records
from stream_gp._storage.schemas import classifiers as stored

# Distances are strangeness, as `votes.nearest` gives it.
ALIKE = 0.4  # on laser logs, nine scans in ten are this near a view of their place, if it has one
_RARE = 50  # the limit applies while under one label in this many is the background
_HISTORY = 64  # distances of labelled bags that are kept
_USUAL, _TIMES_USUAL = 4, 2.0  # where bags lie further apart, it is twice their lower quartile
_FADE = 0.2  # a name fades out from this share below the limit to this share above it
_KEPT_SHARE = 0.01  # but is never ruled out
_DECAY = 0.99  # of the record of far views, at each bag that adds to it
_RELIABLE = 0.6  # no limit applies if far views are right with this kappa,
_DOUBT = 5.0  # after counting this many failures against them
_BORDER = 0.25  # a bag this near the views of two classes lies on their border
_BORDERING, _STRAY_BORDERS = 0.015, 2  # they border if this share of bags does, and so many more


class OpenSet:
    def __init__(self) -> None:
        self.labels = 0
        self.background_labels = 0
        self.borders = 0
        self.distances: list[float] = []
        self.beyond_chance = 0.0  # how much more often than chance far views have been right,
        self.possible = 0.0  # and the most that this could have been
        self.limit: float | None = None

    def observe(self, label: int, candidates: Records | None, memory: Memory) -> None:
        """Note a labelled bag, before it becomes a view."""
        self.labels += 1
        self.background_labels += label == 0
        if self.background_labels * _RARE >= self.labels:
            self.limit = None
            return
        if label and candidates is not None and len(candidates):
            self.distances = [*self.distances[1 - _HISTORY :], votes.nearest(candidates, True)[1]]
            self.borders += votes.on_border(candidates, label, _BORDER)
            # The newest views would be right merely by repeating the last label.
            settled, distance = votes.nearest(candidates, False)
            if settled >= 0 and distance > ALIKE:
                labels = memory.metadata["label"][: memory.held]
                chance = int(np.count_nonzero(labels == label)) / len(labels)
                right = int(candidates["label"][settled] == label)
                self.beyond_chance = _DECAY * self.beyond_chance + right - chance
                self.possible = _DECAY * self.possible + 1 - chance
        self._set_limit()

    def discounted(self, shares: Floats, candidates: Records) -> Floats:
        """Move the landmarks' shares to the background, as far as the bag is beyond the limit."""
        assert self.limit is not None
        excess = votes.nearest(candidates, True)[1] / self.limit - 1
        if excess > -_FADE:
            kept = max(0.5 - excess / (2 * _FADE), _KEPT_SHARE)
            shares *= kept
            shares[0] += 1 - kept
        return shares

    def dump(self) -> stored.OpenSet:
        counts = self.labels, self.background_labels, self.borders
        return stored.OpenSet(*counts, self.distances, self.beyond_chance, self.possible)

    def restore(self, state: stored.OpenSet) -> None:
        self.labels, self.background_labels = state.labels, state.background_labels
        self.borders, self.distances = state.borders, state.distances
        self.beyond_chance, self.possible = state.beyond_chance, state.possible
        self._set_limit()

    def _set_limit(self) -> None:
        self.limit = None
        reliable = self.beyond_chance > _RELIABLE * (self.possible + _DOUBT)
        bordering = self.borders > _BORDERING * self.labels + _STRAY_BORDERS
        lacks_background = self.background_labels * _RARE < self.labels
        if self.distances and lacks_background and not (reliable or bordering):
            usual = sorted(self.distances)[len(self.distances) // _USUAL]
            self.limit = max(ALIKE, _TIMES_USUAL * usual)
