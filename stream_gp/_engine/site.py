"""One key: its model, totals and alarms, the robots that feed it, and its recent bags."""

from collections import defaultdict

import numpy as np

from stream_gp._bags.learner import Learner
from stream_gp._base.events import Label, Points, RefusedError
from stream_gp._engine.context import Context
from stream_gp._engine.counts import Counts
from stream_gp._engine.dimension import DimensionVote
from stream_gp._engine.drift.monitor import DriftMonitor
from stream_gp._engine.join import LabelJoin
from stream_gp._engine.model import Model
from stream_gp._engine.robots import Robot, Robots
from stream_gp._site.site import TrackedSite

_SITE_BYTES = 8000  # of memory for an empty site's own objects


class Site:
    """Its events are handled by the modules `predicting` and `labelling`."""

    def __init__(self, key: bytes, model: Model, context: Context) -> None:
        self.key = key
        self.model = model
        self.context = context
        self.counts: Counts = defaultdict(int)
        self.drift = DriftMonitor()
        self.change_times: dict[int, float | None] = {}  # by the number of each kept change
        self.vote = DimensionVote()
        self.robots = Robots(self._on_robot_dropped)
        self.join = LabelJoin(self.counts)
        self.newest: Points | None = None  # the last untracked bag, for drawing
        self.is_stored = False

    @property
    def learner(self) -> Learner:
        return self.model.learner

    @property
    def tracker(self) -> TrackedSite | None:
        return self.model.tracker

    @property
    def landmarks(self) -> tuple[Label, ...]:
        return self.model.landmarks

    @property
    def time(self) -> float | None:
        """Of the newest bag."""
        return self.drift.time

    @property
    def waiting_bags(self) -> int:
        return self.join.window.waiting

    @property
    def waiting_labels(self) -> int:
        return len(self.join.early)

    def robot_counts(self) -> tuple[int, int]:
        """How many tracked robots are placed, and how many are lost."""
        placed = [] if self.tracker is None else list(self.tracker.robots.values())
        return sum(placed), len(placed) - sum(placed)

    @property
    def nbytes(self) -> int:
        """About the most memory that it holds."""
        held = self.model.nbytes + self.drift.nbytes + self.join.nbytes + self.robots.nbytes
        return _SITE_BYTES + held + (0 if self.newest is None else self.newest.nbytes)

    def new_robot(self, name: str | None) -> Robot:
        """It is not yet enrolled, as its record may be refused."""
        if name is not None and not self.context.limits.growth:
            raise RefusedError("over_budget", "the worker has no memory for another robot")
        return Robot(name, self.robots.clock, self.context.settings)

    def enrol(self, robot: Robot) -> None:
        most = self.context.settings.max_robots
        if robot.name is not None and len(self.robots.named) >= most:
            text = f"a key has more robots than --max-robots, {most}, so some are forgotten"
            self.context.notes.give("robots", text)
        if robot.name is None and not self.robots.named:
            self.join.disown_early()
        self.robots.enrol(robot, most)

    def _on_robot_dropped(self, name: str) -> None:
        self.counts["forgotten_robots"] += 1
        if self.tracker is not None:
            self.tracker.drop_robot(name)

    def keep_limits(self) -> None:
        settings, limits = self.context.settings, self.context.limits
        robots = 1 if self.model.tracker is None else len(self.robots.named) or 1
        self.join.expire(settings.window * robots, settings.max_waiting_mb << 20)
        if limits.waiting_bytes is not None:
            self.join.shed(limits.waiting_bytes)

    def start_again(self) -> None:
        """Discard what came from bags of the old dimension."""
        self.counts["reshapes"] += 1
        self.join.expire(0, 0)
        self.model = Model.untrained(self.context.settings)
        self.change_times = {}
        self.drift.forget_inputs()

    def empty_bag(self) -> Points:
        return np.empty((0, self.vote.dimension or 1))
