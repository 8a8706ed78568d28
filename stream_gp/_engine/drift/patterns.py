"""Notices that a label's pattern has been replaced, by a new one or by one that is back.

The learner follows a change within a few mistakes, which is too few for a trend to show. So the
pattern that it has left stays on trial, until it has missed more matches than chance explains.
"""

import math

import msgspec

from stream_gp._bags.learner import Learner, Pattern
from stream_gp._base.events import Label, Points
from stream_gp._engine.drift.events import Events

# A visit is a run of one label. Its bags may be much alike, so it is one piece of evidence.
_RUN, _VISITS = 5, 3  # a run of misses must be so long, and span so many visits,
_CHANCE = 0.004  # and be less likely than this
_FIRST_RATE, _DECAY = 0.3, 0.05  # of visits with a miss; the newest visit's part in that rate
_TRIAL = 24  # matches after which a successor takes over, with no alarm


class Followed(msgspec.Struct):
    """How one label's pattern fares on matches, of which near copies count once."""

    number: int  # the learner's, for the pattern
    miss_rate: float = _FIRST_RATE  # by visit, before the present run
    run: int = 0  # of misses
    visits: int = 0  # that it spans
    on_trial: int = 0  # matches since the learner left it
    last_fit: int = 0  # the count of bags when it last fitted one
    distinct: Events = msgspec.field(default_factory=Events)

    def add(
        self, learner: Learner, label: Label, points: Points, arrives: bool, bags: int
    ) -> Pattern | None:
        """Take a match that is yet to be learned. Returns the successor, if this one has gone."""
        if not self.distinct.add(points):
            return None
        missed, current = learner.misses(label, self.number, points), learner.pattern(label)
        if missed is False:
            for outcome in [1] * self.visits + [0] * arrives:
                self.miss_rate += _DECAY * (outcome - self.miss_rate)
            self.run, self.visits, self.last_fit = 0, 0, bags
        else:
            self.visits = min(self.visits + (arrives or not self.run), _TRIAL)
            self.run = min(self.run + 1, _TRIAL)
        if current is None or current.number == self.number:
            self.on_trial = 0
            return None
        self.on_trial += 1
        reliable = self.miss_rate < _FIRST_RATE  # so it has fitted on some visits
        unlikely = reliable and math.prod([self.miss_rate] * self.visits) < _CHANCE
        gone = missed is not None and unlikely and self.run >= _RUN and self.visits >= _VISITS
        if gone or missed is None or self.on_trial >= _TRIAL:
            self.number, self.miss_rate = current.number, _FIRST_RATE
            self.run = self.visits = self.on_trial = 0
        return current if gone else None
