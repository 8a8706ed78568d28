"""Names a landmark that has changed beyond recognition, with no labels.

Its bags match no view, or the views of some other place. But the bags just before and after it are
still recognised, and the views that they match were once followed and preceded by that landmark.
"""

from collections import Counter
from typing import NamedTuple

import msgspec
import numpy as np

from stream_gp._bags.learner import Learner, Verdict
from stream_gp._base.events import Label, Points
from stream_gp._engine.drift.events import Events

STRANGE = 0.4  # a bag of greater strangeness is not recognised, and opens a gap
FAMILIAR = 0.3  # and one of less is an end of a gap
_ENDS = 5  # recognised bags on each side that vote for the name
_VOTES, _AGREEMENT = 2, 0.7  # the least votes that the name needs, and its least share of them
_REACH = 12  # bags within which the landmark must have come, or the gap's length if that is more
_INSIDE = 1  # ends that may be at the landmark, if the gap is to count as a whole visit
_LONGEST = 40  # distinct bags: a longer gap is no single place
_DRAWN = 256  # points of a bag that are kept as evidence


class Evidence(NamedTuple):
    """A stored view and a recent bag, both from just inside the place, on their first two axes."""

    before: Points
    now: Points


class Place(NamedTuple):
    landmark: Label
    whole: bool  # the gap took up all of the visit, or nearly
    evidence: Evidence


class Gap(msgspec.Struct):
    """A run of unrecognised bags. Each of its ends is a view's stamp, and a prediction."""

    before: list[tuple[int, Label]] = []
    after: list[tuple[int, Label]] = []
    bags: int = 0  # 0 while there is no gap
    distinct: Events = msgspec.field(default_factory=Events)
    sample: np.ndarray | None = None

    def add(self, points: Points, strangeness: float, verdict: Verdict) -> bool:
        """Take a bag, and say whether it closes a gap."""
        if strangeness <= FAMILIAR:
            side = self.after if self.bags else self.before
            side.append((verdict.view, verdict.label))
            del side[:-_ENDS]
        elif self.bags or strangeness > STRANGE:
            self.bags, self.after = self.bags + 1, []
            self.distinct.add(points)
            if self.distinct.count <= 2:  # the first is still taken from outside
                self.sample = _drawn(points)
        return len(self.after) == _ENDS or self.distinct.count >= _LONGEST

    def place(self, learner: Learner) -> Place | None:
        """The landmark that used to lie between the gap's ends."""
        if not (self.before and self.after) or self.sample is None:
            return None
        reach = max(self.bags, _REACH)
        ahead = [learner.landmark_near(view, reach) for view, _ in reversed(self.before)]
        behind = [learner.landmark_near(view, -reach) for view, _ in self.after]
        found = list(filter(None, ahead + behind))
        [(name, votes)] = Counter(seen for seen, _ in found).most_common(1) or [(False, 0)]
        if votes < max(_VOTES, _AGREEMENT * len(found)):
            return None
        view = next(view for seen, view in found if seen == name)
        inside = sum(label == name for _, label in self.before + self.after)
        return Place(name, inside <= _INSIDE, Evidence(_drawn(view), self.sample))


def _drawn(points: Points) -> Points:
    kept = points[:: 1 + len(points) // _DRAWN, :2]
    return np.pad(kept, ((0, 0), (0, 2 - kept.shape[1])))
