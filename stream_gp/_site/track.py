"""All that a site keeps of one robot."""

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from stream_gp._base.compiled import Floats
from stream_gp._site.landmarks.presence import Presence
from stream_gp._site.localisation.hypothesis import Hypothesis
from stream_gp._site.localisation.localiser import Localiser
from stream_gp._site.odometry.poses import IDENTITY, Pose, between, compose
from stream_gp._site.odometry.trajectory import Trajectory

_HELD = 40_000  # bytes, beside its points


class Pass(NamedTuple):
    """An earlier pass that a robot was matched with."""

    robot: str
    bag: int
    agreement: float  # of the points that the submap could judge


@dataclass(eq=False)
class Track:
    """Its anchor is its pose in the part that it writes to: the site, or else a part of its own.
    Every other place where it may be is a hypothesis of its localiser.
    """

    name: str
    trajectory: Trajectory = field(default_factory=Trajectory)
    localiser: Localiser = field(default_factory=Localiser)
    anchor: Hypothesis | None = None
    hint: Hypothesis | None = None  # to be tried at the next update
    told: Pose | None = None  # a hint from outside, in the site's frame
    fresh: int = 0  # updates for which its anchor's submap still holds only what it has just seen
    doubt: int = 0  # updates in a row at which its view belied its anchor
    updates: int = 0  # on this trajectory
    updated_at: Pose = IDENTITY
    unsearched: float = 0.0  # stretches since its last search
    matched: Pass | None = None
    presence: Presence = field(default_factory=Presence)
    news: Floats = field(default_factory=lambda: np.empty((0, 3)))  # of changes, not yet reported
    heard_at: int = 0  # the site's count of scans, at its latest
    waiting: bool = False  # for a search that the budget put off

    @property
    def pose(self) -> Pose:
        """In its local map."""
        return self.trajectory.odometer.pose

    @property
    def confirmed(self) -> Hypothesis | None:
        return self.localiser.best if self.localiser.confirmed else None

    @property
    def unsure(self) -> bool:
        """Whether its latest scans contradict where it was taken to be."""
        return self.trajectory.misfit or self.doubt > 0

    @property
    def nbytes(self) -> int:
        return _HELD + self.trajectory.odometer.local.points.nbytes

    def shift(self, frame: Pose) -> None:
        """The local map has moved to `frame`."""
        self.localiser.shift(frame)
        self.updated_at = between(frame, self.updated_at)
        for each in (self.anchor, self.hint):
            if each:
                each.pose = compose(each.pose, frame)
