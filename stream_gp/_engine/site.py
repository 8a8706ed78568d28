"""One key: its model, totals and alarms, the robots that feed it, and its recent bags."""

from collections import defaultdict

import numpy as np

from stream_gp._bags.learner import Learner
from stream_gp._base.events import BagLabel, Interval, Label, Points, Reason, RefusedError
from stream_gp._engine import standing
from stream_gp._engine.answers import DroppedLabel
from stream_gp._engine.context import Context
from stream_gp._engine.counts import Counts
from stream_gp._engine.dimension import DimensionVote
from stream_gp._engine.drift.monitor import DriftMonitor
from stream_gp._engine.event_log import EventLog
from stream_gp._engine.join import LabelJoin
from stream_gp._engine.model import Model
from stream_gp._engine.robots import Cause, Robot, Robots
from stream_gp._io.json.encoding import encode
from stream_gp._site.site import TrackedSite

_SITE_BYTES = 10_000  # of memory for an empty site's own objects


class Site:
    """Its events are handled by the modules `predicting`, `labelling` and `editing`."""

    def __init__(self, key: bytes, model: Model, context: Context) -> None:
        self.key = key
        self.model = model
        self.context = context
        self.counts: Counts = defaultdict(int)
        self.drift = DriftMonitor()
        self.change_times: dict[int, float | None] = {}  # by the number of each kept change
        self.changes_known = model.tracker.change_count if model.tracker else 0  # and announced
        self.vote = DimensionVote()
        self.robots = Robots(self._on_robot_dropped)
        self.join = LabelJoin(self.counts, self._on_held_label_dropped)
        self.events = EventLog(key, context, self.counts)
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
        return len(self.join.early.held) + self.join.intervals.unused

    @property
    def nbytes(self) -> int:
        """About the most memory that it holds."""
        held = self.model.nbytes + self.drift.nbytes + self.join.nbytes + self.robots.nbytes
        return (
            _SITE_BYTES
            + held
            + self.events.nbytes
            + (0 if self.newest is None else self.newest.nbytes)
        )

    def new_robot(self, name: str | None) -> Robot:
        """It is not yet enrolled, as its record may be refused."""
        if name is not None and not self.context.limits.growth:
            raise RefusedError("over_budget", "the worker has no memory for another robot")
        return Robot(name, self.robots.clock, self.context.settings)

    def enrol(self, robot: Robot) -> None:
        most = self.context.settings.max_robots
        if robot.name is not None:
            self.context.notes.on_new_robot(robot.name, self.robots.named)
            if len(self.robots.named) >= most:
                text = f"a key has more robots than --max-robots, {most}, so some are forgotten"
                self.context.notes.give("robots", text)
        elif not self.robots.named:
            self.join.early.disown(self.join.window.next)
        self.robots.enrol(robot, most)

    def _on_robot_dropped(self, robot: Robot, cause: Cause) -> None:
        self.counts["forgotten_robots"] += cause != "dismissed"
        standing.close(self.events, robot, self.time_of(robot), cause)
        if self.tracker is not None and robot.name is not None:
            self.tracker.drop_robot(robot.name)

    def time_of(self, robot: Robot) -> float | None:
        """The present time by a robot's own clock, which need not agree with the others'."""
        if robot.time is None:
            return self.time
        return round(robot.time + (self.robots.clock - robot.clock), 6)

    def drop_label(self, label: BagLabel | Interval, reason: Reason, detail: str) -> None:
        """Refuse a label, though its record is accepted."""
        refusal = self.context.refuse(self.key, reason, detail)
        if self.context.listener:
            self.context.listener(DroppedLabel(self.key, encode(label), refusal))

    def _on_held_label_dropped(
        self, label: BagLabel | Interval, reason: Reason, detail: str
    ) -> None:
        self.counts["expired_labels"] += reason in ("unmatched_label", "over_budget")
        self.drop_label(label, reason, detail)

    @property
    def window_size(self) -> int:
        robots = 1 if self.model.tracker is None else len(self.robots.named) or 1
        return self.context.settings.window * robots

    def keep_limits(self) -> None:
        context, bags = self.context, self.window_size
        self.join.expire(bags, context.settings.max_waiting_mb << 20)
        if context.limits.waiting_bytes is not None:
            self.join.shed(context.limits.waiting_bytes, bags)

    def start_again(self) -> None:
        """Discard what the classifier had from bags of the old dimension."""
        self.counts["reshapes"] += 1
        for bag in self.join.window.entries:
            if bag.label is not None and not bag.packed_fix:
                detail = "the key's later bags have another dimension, so its bag was unlearned"
                self.drop_label(BagLabel(bag.id, bag.label, bag.robot), "wrong_dimension", detail)
        self.join.expire(0, self.context.settings.max_waiting_mb << 20)
        self.model = Model.untrained(self.context.settings, self.tracker)
        self.drift.forget_inputs()

    def close(self) -> None:
        """Pair every entry, and give up the held labels, before the site is dropped."""
        for robot in self.robots.named.values():
            standing.close(self.events, robot, self.time_of(robot), "reset")
        self.join.give_up("unmatched_label", "its key was reset or seeded before its bags came")

    def empty_bag(self) -> Points:
        return np.empty((0, self.vote.dimension or 1))
